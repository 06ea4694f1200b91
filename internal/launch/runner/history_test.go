package runner

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARecordKeepsNoPromptOfItsCommand(t *testing.T) {
	require.Equal(t, []string{"python3", "gen.py", "--prompt", "[omitted]", "--api-key", "[redacted]", "--port", "1"},
		masked([]string{"python3", "gen.py", "--prompt", "my private words", "--api-key", "hunter2hunter2", "--port", "1"}))
}
