package findings_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/render"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func TestAWorkingGPUGetsOneVerdictWhateverItsPauses(t *testing.T) {
	for _, step := range []time.Duration{ms, 50 * ms, 250 * ms, time.Second} {
		for busy := 2; busy < 100; busy += 7 {
			run, kernel := storetest.New(), step*time.Duration(busy)/100
			run.Seconds(10, paced(run.Process(0), kernel, step-kernel))
			want := "gpu_bound"
			if busy < 70 {
				want = "host_bound"
			} else if busy < 85 {
				want = "mixed"
			}
			found := render.Findings(run.View(t, whole))
			require.Len(t, found, 1, "%d%% of %v", busy, step)
			require.Equal(t, want, found[0].ID, "%d%% of %v", busy, step)
			require.InDelta(t, float64(busy)/100, found[0].Evidence["busy_share"], 0.002)
		}
	}
}

func TestLongPausesAreBlamedOnlyOnWhatIsKnown(t *testing.T) {
	run := storetest.New()
	work := paced(run.Process(0), 31*ms, 69*ms)
	run.Seconds(10, work)
	found := expect(t, run, whole, hostOrLoad)
	require.Equal(t, "Host-bound or short of work. The GPU sat idle for 69% of the time, and nothing tells a slow host from a lack of requests.", found.Message)
	require.Subset(t, found.Evidence, map[string]any{"cause": "unknown", "idle_share": 0.69, "category": "matmul"})

	engine := run.Engine("vllm")
	run.Seconds(12, together(work, serving(engine, 0, 0)))
	require.Equal(t, 0.69, expect(t, run, last(10*time.Second), underused).Evidence["idle_share"])

	run.Seconds(12, together(work, serving(engine, 2, 0)))
	require.Equal(t, "host", expect(t, run, last(10*time.Second), hostBound).Evidence["cause"])
	expect(t, run, last(3*time.Second), hostOrLoad)
}

func TestTheTurnsOfOtherProgramsAreNotBlamedOnTheHost(t *testing.T) {
	for _, each := range []struct {
		utilization float64
		outsider    bool
		want        string
	}{{0.99, true, "shared_gpu"}, {0.42, true, "host_bound"}, {0.99, false, "host_bound"}} {
		run := storetest.New()
		device := run.Device(0)
		if device.Set(vocab.HWGPUUtilization, each.utilization); each.outsider {
			device.Set(vocab.GPUMemoryOutside, 4<<30, vocab.AttrHolderPid, "7")
		}
		run.Seconds(10, paced(run.Process(0), ms, 3*ms))
		found := render.Findings(run.View(t, whole))
		require.Len(t, found, 1, each)
		require.Equal(t, each.want, found[0].ID, each)
		require.Equal(t, 0.25, found[0].Evidence["busy_share"])
	}
}

func TestEachGPUHasItsOwnVerdict(t *testing.T) {
	run := storetest.New()
	run.Seconds(10, together(
		eagerDecode(run.Process(0)), prefill(run.Process(1)), paced(run.Process(2), 40*ms, 10*ms), paced(run.Process(3), 25*ms, 25*ms)))
	found := expect(t, run, whole, hostBound, gpuBound, mixed)
	require.Subset(t, found.Evidence, map[string]any{"devices": []any{"GPU-0"}, "other_idle_devices": []any{"GPU-3"}})
	require.Equal(t, "Mixed: neither the GPU nor the host is the only limit. The GPU of rank 2 (GPU-2) ran kernels for 80% of the time and sat idle for 20%.",
		render.Findings(run.View(t, whole))[2].Message)
}
