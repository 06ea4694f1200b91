package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// startOnGPU runs the script behind a launcher, and returns once NVML has listed its process.
func startOnGPU(t *testing.T, flags, launcher []string, script ...string) (run *harness.Run, pid string) {
	t.Helper()
	events := newNVMLEvents(t)
	run = harness.Start(t, harness.Spec{
		Flags: flags, Env: events.env(1), Command: slices.Concat(launcher, harness.Load(append([]string{"say %p is up"}, script...)...)),
	})
	run.AwaitOutput(" is up\n")
	pid = strings.Fields(run.Stdout())[0]
	events.set("process 0 " + pid + " 1000")
	run.Await(func(doc *document.Document) bool {
		return slices.ContainsFunc(doc.Metrics, func(m document.Metric) bool {
			return m.Name == "process_gpu_memory_used_bytes" && m.Tags["process.pid"] == pid
		})
	})
	return run, pid
}

func TestAGPUProcessThatIsNotTracedIsNamed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		launcher     []string
		state, cause string
	}{
		"with no variables":   {[]string{"env", "-i"}, "unavailable", "env -i"},
		"under another tool":  {[]string{"env", "CUDA_INJECTION64_PATH=/nsight/tool.so"}, "unavailable", "Nsight"},
		"as another user":     {[]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, "unavailable", "another user"},
		"beside a traced one": {append(shell(`"$1" 'kernel softmax 1ms'; exec env -i "$@"`), "sh"), "degraded", "env -i"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.launcher[0] == "setpriv" {
				needRoot(t)
				if exec.Command("setpriv", slices.Concat(test.launcher[1:], []string{"test", "-x"}, harness.Load())...).Run() != nil {
					t.Skip("another user cannot reach this checkout")
				}
			}
			run, pid := startOnGPU(t, nil, test.launcher, gemmAndWait...)
			run.AwaitOutput("process " + pid + " (load) has used a GPU and is not traced")
			result := run.Finish()
			requireCUDA(t, result, test.state, test.cause)
			require.True(t, slices.ContainsFunc(result.Report.Findings, func(f document.Finding) bool { return f.ID == "incomplete_data" }))
		})
	}
}

func TestAGPUProcessThatHasYetToPublishIsNotNamed(t *testing.T) {
	t.Parallel()
	run, _ := startOnGPU(t, nil, nil, "await-stdin", "sleep 2s", "kernel sgemm 1ms", "sync")
	result := run.Finish()
	requireNothingLost(t, result.Report, 1)
	require.NotContains(t, result.Stderr, "not traced")
}

func TestNoProcessIsNamedWhileTracingIsOff(t *testing.T) {
	t.Parallel()
	run, _ := startOnGPU(t, []string{"--trace", "off"}, nil, gemmAndWait...)
	result := run.Finish()
	require.Equal(t, "off", harness.Source(result.Report, "cuda").State)
	require.NotContains(t, result.Stderr, "not traced")
}
