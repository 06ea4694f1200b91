package render

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/query"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const ms = time.Millisecond

func kernelNamed(s document.Summary, name string) document.Kernel {
	return s.Kernels[slices.IndexFunc(s.Kernels, func(k document.Kernel) bool { return k.ShortName == name })]
}

func categoryNamed(s document.Summary, name string) document.Category {
	return s.Categories[slices.IndexFunc(s.Categories, func(c document.Category) bool { return c.Name == name })]
}

// requireMargin allows for rounding up to three digits.
func requireMargin[Number int64 | float64](t *testing.T, want float64, got *Number) {
	t.Helper()
	require.NotNil(t, got)
	require.GreaterOrEqual(t, float64(*got), want*(1-1e-9))
	require.LessOrEqual(t, float64(*got), want*1.01+1e-5)
}

func TestEveryEstimateHasItsMargin(t *testing.T) {
	run := storetest.New()
	p := run.LightProcess(0)
	p.Estimate("gemm", "matmul", 6, 100*ms, margin.Error{Variance: 9e14, Bias: 1e7})
	p.Estimate("add", "elementwise", 2, 100*ms, margin.Error{Variance: 16e14})
	p.Time(vocab.KernelDuration, 1, 0, vocab.AttrKernelName, "rare", vocab.AttrKernelShortName, "rare")
	p.Replay("g", 10, ms)
	p.AddError(vocab.GraphError, margin.Error{Variance: 1e10}, vocab.AttrGraphID, "g")
	p.Copy("host_to_device", 1e6, ms)
	p.Copy("device_to_host", 1e9, 0)
	p.AddError(vocab.TransferError, margin.Error{Bias: 5e4}, vocab.AttrKind, "host_to_device")
	p.AddError(vocab.TransferError, margin.Error{Bias: 5e4}, vocab.AttrKind, vocab.KindMemset)
	run.Seconds(1, nil)
	doc := Document(run.View(t, store.Request{}), Options{})
	documenttest.Require(t, doc)
	s := doc.Summary

	const rare = 20e3
	for _, each := range []document.Margins{s.Kernels[0].Margins, s.Categories[0].Margins} {
		requireMargin(t, 1.96*3e7+1e7, each.NanosecondsMargin)
		requireMargin(t, (1.96*math.Hypot(0.25*3e7, 0.75*4e7)+0.25*1e7+0.75*rare)/8e8, each.ShareMargin)
		require.False(t, each.Extrapolated)
	}
	require.Nil(t, kernelNamed(s, "rare").NanosecondsMargin)
	require.Nil(t, kernelNamed(s, "rare").ShareMargin)
	busy := 1.96*5e7 + 1e7 + rare
	requireMargin(t, busy, s.Processes[0].GPUNanosecondsMargin)
	requireMargin(t, busy/1e9, s.Processes[0].BusyRatioMargin)
	requireMargin(t, busy/1e9, s.Devices[0].BusyRatioMargin)
	requireMargin(t, 1.96e5, s.Graphs[0].NanosecondsMargin)
	require.Len(t, s.Copies, 2)
	requireMargin(t, 5e4, s.Copies[0].NanosecondsMargin)
	require.Equal(t, document.Copy{Kind: "device_to_host", Calls: 1, Bytes: 1e9}, s.Copies[1])
	for _, metric := range doc.Metrics {
		require.NotRegexp(t, "variance|bias|extrapolated", metric.Name)
	}
}

func TestMeasuredFiguresHaveNoMargin(t *testing.T) {
	run, _ := randomRun(rand.New(rand.NewPCG(8, 8)), time.Second)
	// Sampled replays say how a graph's measured time is divided, and nothing of the rest.
	p := run.Process(2)
	p.Kernel("sampled", "attention", 1, ms)
	p.AddError(vocab.KernelError, margin.Error{Bias: 1e5}, vocab.AttrKernelName, "_Zsampled")
	p.AddError(vocab.CategoryError, margin.Error{Bias: 1e5}, vocab.AttrCategory, "attention")
	run.Seconds(1, nil)
	s := Document(run.View(t, store.Request{}), Options{Top: query.All}).Summary
	for _, kernel := range s.Kernels {
		sampled := kernel.ShortName == "sampled"
		require.Equal(t, []bool{sampled, sampled, sampled, false}, []bool{*kernel.NanosecondsMargin > 0, *kernel.ShareMargin > 0, kernel.Estimated, kernel.Extrapolated})
	}
	for _, process := range s.Processes {
		require.Zero(t, float64(*process.GPUNanosecondsMargin)+*process.BusyRatioMargin)
	}
	require.Zero(t, float64(*s.Copies[0].NanosecondsMargin)+*s.Devices[2].BusyRatioMargin)
}

func TestErrorsAddUpOverWindowsProcessesAndFoldedKernels(t *testing.T) {
	for seed := range uint64(10) {
		random, run := rand.New(rand.NewPCG(seed, 9)), storetest.New()
		workers, edges := []*storetest.Process{run.LightProcess(0), run.LightProcess(1)}, []int64{run.Now.UnixNano()}
		var added [][12]margin.Error // For each second and kernel.
		for range 40 {
			var second [12]margin.Error
			for i := range 24 {
				e := margin.Error{Variance: 1e9 * random.Float64(), Bias: float64(random.IntN(1e4))}
				workers[i/12].Estimate(fmt.Sprint("k", i%12), fmt.Sprint("c", i%3), 10, time.Duration(12-i%12)*ms, e)
				second[i%12].Add(e)
			}
			run.Seconds(1, nil)
			added, edges = append(added, second), append(edges, run.Now.UnixNano())
		}
		from := random.IntN(39)
		to, top := from+1+random.IntN(40-from), 1+random.IntN(10)
		want := func(holds func(kernel int) bool) float64 {
			var sum margin.Error
			for _, second := range added[from:to] {
				for kernel, e := range second {
					if holds(kernel) {
						sum.Add(e)
					}
				}
			}
			return sum.Margin()
		}
		view := run.View(t, store.Request{Start: edges[from], End: edges[to]})
		require.Equal(t, []int64{edges[from], edges[to]}, []int64{view.From, view.To})
		s := Document(view, Options{Top: top}).Summary
		requireMargin(t, want(func(k int) bool { return k == 0 }), s.Kernels[0].NanosecondsMargin)
		requireMargin(t, want(func(k int) bool { return k >= top }), s.Kernels[top].NanosecondsMargin)
		requireMargin(t, want(func(k int) bool { return k%3 == 1 }), categoryNamed(s, "c1").NanosecondsMargin)

		brief := document.Brief(Document(view, Options{}), 3500+500*random.IntN(4)).Summary
		top = len(brief.Kernels) - 1
		require.InEpsilon(t, *Document(view, Options{Top: top}).Summary.Kernels[top].ShareMargin, *brief.Kernels[top].ShareMargin, 0.02)
		requireMargin(t, want(func(int) bool { return true }), document.Brief(Document(view, Options{}), 0).Summary.Processes[0].GPUNanosecondsMargin)
	}
}

func TestUnpinnedTimeWidensEachEagerEntryOfItsProcessOnce(t *testing.T) {
	run := storetest.New()
	p, other := run.LightProcess(0), run.LightProcess(1)
	for _, name := range []string{"a", "b", "c"} {
		p.Estimate(name, "matmul", 1, 100*ms, margin.Error{})
	}
	p.Kernel("in_graph", "attention", 1, 450*ms)
	p.Unpinned(50 * ms)
	other.Estimate("elsewhere", "sampling", 1, 200*ms, margin.Error{})
	run.Seconds(1, nil)
	s := Document(run.View(t, store.Request{}), Options{Top: 3}).Summary
	for _, owner := range []document.Margins{kernelNamed(s, "a").Margins, kernelNamed(s, document.Other).Margins, categoryNamed(s, "matmul").Margins} {
		requireMargin(t, 5e7, owner.NanosecondsMargin)
		requireMargin(t, 0.05, owner.ShareMargin)
	}
	require.Zero(t, *kernelNamed(s, "in_graph").NanosecondsMargin+*kernelNamed(s, "elsewhere").NanosecondsMargin+*categoryNamed(s, "attention").NanosecondsMargin)
	unpinned := categoryNamed(s, vocab.CategoryUnattributed)
	require.True(t, unpinned.Estimated && !unpinned.Extrapolated)

}

func TestAWindowSaysWhenItsFiguresAreNotFromItsOwnSamples(t *testing.T) {
	run := storetest.New()
	p := run.LightProcess(0)
	run.Seconds(3, func() { p.Estimate("gemm", "matmul", 10, ms, margin.Error{}) })
	run.Seconds(3, func() {
		p.Estimate("gemm", "matmul", 10, ms, margin.Error{})
		p.Add(vocab.KernelSampledCalls, -1, vocab.AttrHWID, p.Device, vocab.AttrKernelName, "_Zgemm")
		p.Estimate("mostly", "attention", 10, ms, margin.Error{Extrapolated: 6e6})
		p.Estimate("partly", "sampling", 10, ms, margin.Error{Extrapolated: 4e6})
	})
	recent, all := documentOf(t, run, store.Request{Last: 2 * time.Second}, "").Summary, documentOf(t, run, store.Request{}, "").Summary
	for name, want := range map[[2]string]bool{{"gemm", "matmul"}: true, {"mostly", "attention"}: true, {"partly", "sampling"}: false} {
		require.Equal(t, []bool{want, want}, []bool{kernelNamed(recent, name[0]).Extrapolated, categoryNamed(recent, name[1]).Extrapolated}, name)
	}
	require.False(t, kernelNamed(all, "gemm").Extrapolated || categoryNamed(all, "matmul").Extrapolated)
}

func TestFiguresAreNullOnlyIfMostWorkMayHaveNoTime(t *testing.T) {
	for name, each := range map[string]struct {
		work func(*storetest.Process)
		// margin is 0 for null.
		margin float64
	}{
		"rare kernels":  {func(p *storetest.Process) { p.Kernel("short", "matmul", 1000, 0) }, 2e7},
		"most kernels":  {func(p *storetest.Process) { p.Kernel("short", "matmul", 6000, 0) }, 0},
		"a few replays": {func(p *storetest.Process) { p.Replay("g", 10, 0) }, 2e6},
		"most replays":  {func(p *storetest.Process) { p.Replay("g", 600, 0) }, 0},
		"in whole graph": {func(p *storetest.Process) {
			p.Replay("g", 600, 1)
			p.Time(vocab.GraphKernelDuration, 1e6, 0)
			p.Kernel("short", "matmul", 1, 0)
		}, 2e4},
	} {
		t.Run(name, func(t *testing.T) {
			run := storetest.New()
			p := run.LightProcess(0)
			p.Estimate("gemm", "matmul", 1, 100*ms, margin.Error{})
			each.work(p)
			run.Seconds(1, nil)
			s := documentOf(t, run, store.Request{}, "").Summary
			for _, figure := range []*float64{s.Kernels[0].Share, s.Kernels[0].ShareMargin, s.Devices[0].BusyRatio, s.Processes[0].BusyRatioMargin} {
				require.Equal(t, each.margin == 0, figure == nil)
			}
			if each.margin > 0 {
				requireMargin(t, each.margin, s.Processes[0].GPUNanosecondsMargin)
				requireMargin(t, each.margin/1e8, s.Kernels[0].ShareMargin)
			}
		})
	}
}

func TestAGraphSaysWhyItIsUnattributedWhileItIs(t *testing.T) {
	run := storetest.New()
	p := run.LightProcess(0)
	p.Set(vocab.GraphObstacle, segment.ObstacleAllocates, p.Replay("allocating", 1, 3*ms)...)
	p.Set(vocab.GraphObstacle, 99, p.Replay("newer", 1, 2*ms)...)
	p.Set(vocab.GraphObstacle, segment.ObstacleNoSampleYet, p.Replay("young", 1, ms)...)
	run.Seconds(2, nil)
	graphs := documentOf(t, run, store.Request{}, "").Summary.Graphs
	for i, want := range []string{"allocates", "newer gpuprof", "yet"} {
		require.Contains(t, *graphs[i].UnattributedReason, want)
	}
	require.Empty(t, documentOf(t, run, store.Request{Last: time.Second}, "").Summary.Graphs, "an obstacle is no work")

	p.Drop(vocab.GraphObstacle)
	run.Seconds(1, nil)
	require.Nil(t, documentOf(t, run, store.Request{}, "").Summary.Graphs[2].UnattributedReason)
}

func TestAPhasesMarginGrowsOnlyByWhatWasDividedByCalls(t *testing.T) {
	marginsWith := func(divided float64) (margins []float64) {
		run := storetest.NewExact()
		p := run.Process(0)
		work := func(phase string, time float64) storetest.Work {
			return storetest.Work{
				Symbol: "gemm", Category: "matmul", Attributes: []string{vocab.AttrPhase, phase}, Slices: []storetest.Slice{{At: run.Now, Time: 90 * ms}},
				Change: sample.Sample{Values: sample.Values{sample.Calls: 9, sample.Time: time, sample.EstimatedTime: time, sample.Bias: time / 10, sample.DividedByCalls: divided}},
			}
		}
		p.Do(work(vocab.PhaseDecode, 90e6), work(vocab.PhasePrefill, 10e6))
		run.Seconds(3, nil)
		for _, phase := range Document(run.View(t, store.Request{}), Options{}).Summary.Phases {
			margins = append(margins, *phase.ShareMargin)
		}
		return margins
	}
	require.InDeltaSlice(t, []float64{0.018, 0.018}, marginsWith(0), 1e-3)
	require.InDeltaSlice(t, []float64{0.028, 0.028}, marginsWith(1e6), 1e-3)
}

func TestAPhaseFromMetricsHasItsOwnMargin(t *testing.T) {
	phasesWith := func(kernels, decode, prefill margin.Error) (margins []float64) {
		run := storetest.New()
		p := run.LightProcess(0)
		p.Estimate("gemm", "matmul", 100, ms, kernels)
		p.Add(vocab.PhaseTime, 90e6, vocab.AttrHWID, p.Device, vocab.AttrPhase, vocab.PhaseDecode)
		p.Add(vocab.PhaseTime, 10e6, vocab.AttrHWID, p.Device, vocab.AttrPhase, vocab.PhasePrefill)
		p.AddError(vocab.PhaseError, decode, vocab.AttrPhase, vocab.PhaseDecode)
		p.AddError(vocab.PhaseError, prefill, vocab.AttrPhase, vocab.PhasePrefill)
		run.Seconds(3, nil)
		for _, phase := range Document(run.View(t, store.Request{}), Options{}).Summary.Phases {
			margins = append(margins, float64(*phase.NanosecondsMargin)/1e8, *phase.ShareMargin)
		}
		return margins
	}
	doubt := margin.Error{Bias: 5e6}
	require.InDeltaSlice(t, []float64{0, 0.045, 0.05, 0.045}, phasesWith(doubt, margin.Error{}, doubt), 1e-3, "only prefill is in doubt")
	require.InDeltaSlice(t, []float64{0.05, 0.05, 0.05, 0.05}, phasesWith(margin.Error{}, doubt, doubt), 1e-3, "only the division is")
}
