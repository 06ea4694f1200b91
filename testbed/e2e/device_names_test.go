package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/testbed/harness"
)

func TestWorkThatComesBeforeItsGPUHasBeenNamedIsKept(t *testing.T) {
	t.Parallel()
	inBothTraceModes(t, func(t *testing.T, flags []string) {
		summary := harness.Complete(t, harness.Spec{
			Flags: flags, Env: []string{"STANDIN_DEVICE_NAME_MS=2500"}, Script: []string{"repeat 400", "kernel sgemm 10ms", "sync", "end"},
		}).Report.Summary
		require.Len(t, summary.Devices, 1)
		require.Len(t, summary.Processes[0].Devices, 1)
		require.NotEmpty(t, summary.Kernels)
		require.EqualValues(t, 400, summary.Kernels[0].Calls)
	})
}
