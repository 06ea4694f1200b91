package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// steadyLightRun works until it is finished, and then prints what it did.
func steadyLightRun(t *testing.T, env ...string) *harness.Run {
	t.Helper()
	run := harness.Start(t, harness.Spec{Env: env, Script: []string{
		"capture g", "kernel softmax 3ms", "end",
		"both", "await-stdin", "post over", "end", "until over", "kernel sgemm 7ms", "replay g", "copy htod 1000 50us", "sync", "end", "end", "stats",
	}})
	run.Await(func(doc *document.Document) bool { return harness.Kernel(doc, "sgemm").Estimated })
	return run
}

func traceCommand(t *testing.T, tempDir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := harness.Command(t, append([]string{"trace"}, args...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+tempDir)
	return cmd
}

func pidOf(run *harness.Run) string { return strconv.Itoa(run.PID()) }

func TestTraceGivesAWindowOfMeasuredTimes(t *testing.T) {
	t.Parallel()
	run := steadyLightRun(t)
	// The run's folder is not where this command would look.
	said := output(t, traceCommand(t, t.TempDir(), "--for", "4s", "--pid", pidOf(run)), 0)
	require.Regexp(t, `(?s)part of its cost stays.*measured times: .*summary of.*sgemm`, said)
	query := regexp.MustCompile(`/signals(\?start=\d+&end=\d+)`).FindStringSubmatch(said)[1]

	var doc document.Document
	run.GetJSON("/signals"+query, &doc)
	eager, inGraph := harness.Kernel(&doc, "sgemm"), harness.Kernel(&doc, "softmax")
	require.False(t, eager.Estimated || inGraph.Estimated || doc.Summary.Devices[0].BusyEstimated)
	require.Empty(t, estimatedMetrics(&doc))
	// The window's edges cut through kernels.
	require.InEpsilon(t, 7*ms, *eager.NanosecondsPerCall, 0.05)
	require.InEpsilon(t, 3*ms, *inGraph.NanosecondsPerCall, 0.15)
	copied := doc.Summary.Copies[0]
	require.InEpsilon(t, 50*us, float64(*copied.Nanoseconds)/float64(copied.Calls), 0.15)
	require.Zero(t, *copied.NanosecondsMargin)
	require.Greater(t, *inGraph.Coverage, 0.5)

	measured := harness.Kernel(run.Await(func(*document.Document) bool { return true }), "sgemm").Calls
	run.Await(func(now *document.Document) bool { return harness.Kernel(now, "sgemm").Calls > measured+150 })
	var timeline document.Timeline
	run.GetJSON("/timeline"+query, &timeline)
	isEstimate := func(bucket document.Bucket) bool { return bucket.Estimated }
	require.False(t, slices.ContainsFunc(timeline.Buckets, isEstimate))
	run.GetJSON("/timeline", &timeline)
	require.True(t, slices.ContainsFunc(timeline.Buckets, isEstimate))

	result := run.Finish()
	calls := harness.Kernel(result.Report, "sgemm").Calls
	require.Equal(t, calls, harness.Kernel(result.Report, "softmax").Calls)
	require.Contains(t, result.Stdout, " replays="+strconv.FormatUint(calls, 10)+" ")
	require.InEpsilon(t, calls*10*ms, *result.Report.Summary.Processes[0].GPUNanoseconds, 0.15)
}

func TestTraceEndsAtAnInterruptAndAdmitsNoSecond(t *testing.T) {
	t.Parallel()
	run := steadyLightRun(t)
	var said bytes.Buffer
	first := traceCommand(t, run.TempDir, "--for", "20m", "--pid", pidOf(run))
	first.Stdout = &said
	require.NoError(t, first.Start())
	t.Cleanup(func() { _ = first.Process.Kill() })
	run.Until("readings with no estimate", func() bool {
		var doc document.Document
		run.GetJSON("/signals?window=4s", &doc)
		return harness.Kernel(&doc, "sgemm").Nanoseconds != nil && !harness.Kernel(&doc, "sgemm").Estimated
	})
	requests, err := filepath.Glob(filepath.Join(run.TempDir, "gpuprof-*/segments/trace-until"))
	require.NoError(t, err)
	info, err := os.Stat(requests[0])
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	require.Contains(t, output(t, traceCommand(t, run.TempDir, "--for", "2s", "--pid", pidOf(run)), 1), "another `gpuprof trace`")

	require.NoError(t, first.Process.Signal(os.Interrupt))
	require.NoError(t, first.Wait())
	require.Contains(t, said.String(), "measured times: "+run.URL())
	require.NoFileExists(t, requests[0])
}

func TestTraceFailsWithTheReason(t *testing.T) {
	t.Parallel()
	refusing := steadyLightRun(t, "GPUPROF_CUPTI_PATH=/no/libcupti.so")
	idle := harness.Start(t, harness.Spec{Script: []string{"say ready", "await-stdin"}})
	measuring := harness.Start(t, harness.Spec{Flags: full, Script: gemmAndWait})
	off := harness.Start(t, harness.Spec{Flags: []string{"--trace", "off"}, Script: []string{"say ready", "await-stdin"}})
	idle.AwaitOutput("ready")
	off.AwaitOutput("ready")
	measuring.Await(sawGemm)
	for run, want := range map[*harness.Run]string{
		refusing:  `(?s)is not traced.*GPUPROF_CUPTI_PATH does not load.*no process could be traced`,
		idle:      "no process of this run is using CUDA",
		measuring: "^[^\n]*in full mode, which measures every kernel already; read any window at " + measuring.URL(),
		off:       "is not a .gpuprof run. of yours that traces CUDA",
	} {
		require.Regexp(t, want, output(t, traceCommand(t, run.TempDir, "--for", "2s", "--pid", pidOf(run)), 1))
	}
	for _, args := range [][]string{{}, {"--for", "1s"}, {"--for", "1h"}, {"--for", "soon"}, {"--for", "5s", "--pid", "0"}} {
		require.Contains(t, output(t, traceCommand(t, t.TempDir(), args...), 2), "gpuprof trace --help")
	}
}
