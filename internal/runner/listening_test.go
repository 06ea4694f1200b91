package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/journal"
	"github.com/gpuprof/gpuprof/internal/workload"
)

// announced passes output in chunks of one size, and returns what was recorded.
func announced(t *testing.T, output string, size int) (found []journal.Listening) {
	t.Helper()
	events := make(chan journal.Event)
	watch := listeningWatch{record: func(event journal.Event) { events <- event }}
	var passed strings.Builder
	tap := watch.before(func(_ workload.Stream, chunk []byte) { passed.Write(chunk) })
	for chunk := range slices.Chunk([]byte(output), size) {
		tap(0, chunk)
	}
	require.Equal(t, output, passed.String())
	for range min(watch.found.Load(), maxAnnouncements) {
		found = append(found, *(<-events).Listening)
	}
	return found
}

func TestAListeningLineIsFoundOnceHoweverItIsCut(t *testing.T) {
	filler := strings.Repeat("loading ", 40) + "\n"
	output := filler + "Starting vLLM server on http://0.0.0.0:8001\n" + filler + "Uvicorn running on http://[::]:8002\n"
	for size := 1; size <= len(output); size++ {
		require.ElementsMatch(t, []journal.Listening{{Engine: "vllm", Port: 8001}, {Port: 8002}}, announced(t, output, size), size)
	}
}
