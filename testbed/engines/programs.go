package engines

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/testbed/harness"
)

func program(tb testing.TB, variable, what string) string {
	tb.Helper()
	path := os.Getenv(variable)
	if path == "" {
		tb.Skipf("set %s to %s; testbed/engines/README.md says where to get it", variable, what)
	}
	require.FileExists(tb, path, variable)
	return path
}

// LlamaServer returns the path of the real program, or skips the test.
func LlamaServer(tb testing.TB) string {
	tb.Helper()
	return program(tb, "TEST_LLAMA_SERVER", "the path of llama-server")
}

// StandIns returns the variables with which vllm, sglang, trtllm-serve and python3 are the stand-ins', or skips the test.
// Modules in the folders given hide those that are installed.
func StandIns(tb testing.TB, folders ...string) []string {
	tb.Helper()
	python := program(tb, "TEST_ENGINE_PYTHON", "a Python with the OpenTelemetry SDK")
	modules := harness.Path("testbed/engines")
	for _, folder := range folders {
		modules = folder + ":" + modules
	}
	return []string{
		"PATH=" + harness.Path("testbed/engines/bin") + ":" + filepath.Dir(python) + ":/usr/bin:/bin",
		"PYTHONPATH=" + modules, "PYTHONDONTWRITEBYTECODE=1",
	}
}
