package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/workload"
)

func TestPhraseIsFoundHoweverItIsCut(t *testing.T) {
	padding := strings.Repeat("CUPTI_ERROR ", 9)
	for text, want := range map[string]bool{
		padding + lockedOutPhrase + padding:     true,
		padding + lockedOutPhrase[1:] + padding: false,
	} {
		for size := 1; size <= len(text); size++ {
			watch := newPhraseWatch(lockedOutPhrase)
			for chunk := range slices.Chunk([]byte(text), size) {
				watch.tap(workload.Stderr, chunk)
				watch.tap(workload.Stdout, []byte("noise"))
			}
			watch.stop()
			require.Equal(t, want, watch.wait(), "chunks of %d", size)
		}
	}
}
