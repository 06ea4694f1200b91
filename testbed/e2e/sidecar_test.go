package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

func TestAKilledCollectorComesBackWithItsTotals(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Script: append(gemmAndWait, gemmAndWait...)})
	before := run.Await(sawGemm)

	require.NoError(t, syscall.Kill(run.Collector().PID, syscall.SIGKILL))
	run.AwaitOutput("restarting the collector")
	run.Proceed()
	after := run.Await(func(doc *document.Document) bool { return harness.Kernel(doc, "sgemm").Calls == 2 })

	require.Equal(t, before.StartNS, after.StartNS)
	require.Equal(t, before.Context, after.Context)
	require.Equal(t, "launched\nlaunched\n", run.Finish().Stdout)
}

func TestTheReportSurvivesACollectorThatIsDownAtTheEnd(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		run := harness.Start(t, harness.Spec{Script: []string{"await-stdin", "kernel sgemm 1ms", "sync", "exit 3"}})
		run.Get("/health")
		require.NoError(t, syscall.Kill(run.Collector().PID, signal))
		result := run.Finish()
		require.Equal(t, 3, result.Code)
		require.True(t, sawGemm(result.Report), "after %v", signal)
	}
}

func TestAKilledRunnerLeavesNoCollectorAndNoFiles(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Script: gemmAndWait})
	run.Await(sawGemm)
	collector := run.Collector()
	require.False(t, run.TempDirIsEmpty())

	require.NoError(t, syscall.Kill(run.PID(), syscall.SIGKILL))

	run.Until("the scratch folder to go", run.TempDirIsEmpty)
	run.Until("the collector to end", func() bool {
		stat, err := collector.Stat()
		return err != nil || stat.State == "Z"
	})
}
