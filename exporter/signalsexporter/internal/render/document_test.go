package render

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func documentOf(t *testing.T, run *storetest.Run, span store.Request, match string) *document.Document {
	t.Helper()
	doc := Document(run.View(t, span), Options{Match: regexp.MustCompile(match)})
	documenttest.Require(t, doc)
	return doc
}

func TestAnEmptyRunHasEveryKey(t *testing.T) {
	doc := documentOf(t, storetest.New(), store.Request{}, "")
	require.Equal(t, []document.Metric{}, doc.Metrics)
	require.Nil(t, doc.Summary.Engine)
}

func TestOverlapDoesNotInflateShares(t *testing.T) {
	run := storetest.New()
	p := run.Process(0)
	p.Kernel("gemm", "matmul", 3, 200*time.Millisecond)
	p.Kernel("allreduce", "communication", 1, 500*time.Millisecond)
	p.Add(vocab.KernelOverlap, 3e8, vocab.AttrHWID, p.Device, vocab.AttrKernelName, "_Zallreduce")
	p.Add(vocab.CategoryOverlap, 3e8, vocab.AttrHWID, p.Device, vocab.AttrCategory, "communication")
	p.Add(vocab.DeviceBusyTime, -3e8, vocab.AttrHWID, p.Device)
	run.Seconds(1, nil)
	summary := documentOf(t, run, store.Request{}, "").Summary
	summary.Categories[1].Margins, summary.Kernels[0].Margins = document.Margins{}, document.Margins{}
	require.Equal(t, document.Category{
		Name: "communication", Nanoseconds: new(int64(5e8)), BusyNanoseconds: new(int64(2e8)), Share: new(0.25), Calls: 1,
	}, summary.Categories[1])
	require.Equal(t, document.Kernel{
		Name: "_Zgemm", ShortName: "gemm", Category: "matmul", Nanoseconds: new(int64(6e8)), BusyNanoseconds: new(int64(6e8)), Share: new(0.75),
		Calls: 3, Coverage: new(1.0), MinNanoseconds: new(int64(2e8)), MaxNanoseconds: new(int64(2e8)), NanosecondsPerCall: new(2e8), TimedCalls: 3,
	}, summary.Kernels[0])
	require.Equal(t, 0.8, *summary.Devices[0].BusyRatio)
}

func TestKernelsInGraphsAreMarkedAndUnsampledOnesHaveNoTime(t *testing.T) {
	run := storetest.New()
	p := run.Process(0)
	p.Time(vocab.GraphKernelDuration, 100, 1000, vocab.AttrKernelName, "sampled")
	p.Add(vocab.GraphKernelSampledCalls, 2, vocab.AttrKernelName, "sampled")
	p.Time(vocab.GraphKernelDuration, 7, 0, vocab.AttrKernelName, "unsampled")
	run.Seconds(1, nil)
	doc := documentOf(t, run, store.Request{}, "graph_kernels")
	sampled, unsampled := doc.Summary.Kernels[0], doc.Summary.Kernels[1]
	require.True(t, sampled.Estimated)
	require.Equal(t, 0.02, *sampled.Coverage)
	require.Equal(t, uint64(7), unsampled.Calls)
	require.Nil(t, unsampled.Nanoseconds)
	require.Nil(t, doc.Metrics[0].Stats.Frames[1].Value)
}

func TestAWindowHasItsOwnKernelsQuantilesAndGauges(t *testing.T) {
	run := storetest.New()
	p, device := run.Process(0), run.Device(0)
	phase := func(kernel string, gap time.Duration, watts float64) {
		run.Seconds(10, func() {
			p.Kernel(kernel, "matmul", 10, time.Millisecond)
			p.Gaps(10, gap)
			device.Set(vocab.HWPower, watts)
		})
	}
	phase("warm_up", 1<<20, 100)
	phase("steady", 1<<10, 600)
	for span, want := range map[store.Request]struct {
		kernels    int
		p95, watts float64
	}{{}: {2, 1 << 20, 350}, {Last: 10 * time.Second}: {1, 1 << 10, 600}} {
		doc := documentOf(t, run, span, "idle_gap|power_usage")
		require.Len(t, doc.Summary.Kernels, want.kernels, "match picks only among metrics")
		require.Len(t, doc.Metrics, 2)
		require.Equal(t, want.p95, *doc.Metrics[0].Stats.P95)
		require.Equal(t, &document.Gauge{Value: 600, Average: want.watts}, doc.Metrics[1].Stats.Gauge)
	}
}

func TestAContainersPIDIsNotTheHosts(t *testing.T) {
	run := storetest.New()
	run.Process(0, vocab.ResUserID, "7", vocab.ResPIDNamespace, "4026532000")
	run.Source(vocab.KindProcess, vocab.ResPID, "100", vocab.ResUserID, "7").Set(vocab.ProcessMemoryUsage, 1e9)
	run.Seconds(2, nil)
	doc := documentOf(t, run, store.Request{}, "")
	require.Nil(t, doc.Summary.Processes[0].ResidentBytes)
	require.Len(t, doc.Resources, 3, "the host and two processes")
}

func TestTheTimeBetweenTwoProcessesIsIdleWithNoCause(t *testing.T) {
	run := storetest.New()
	for range 2 {
		p := run.Process(0)
		run.Seconds(2, func() { p.Kernel("gemm", "matmul", 1, time.Second) })
		p.End()
		run.ReadAfter(0)
		run.Seconds(16, nil)
	}
	doc := documentOf(t, run, store.Request{}, "")
	require.InDelta(t, 0.2, *doc.Summary.Devices[0].BusyRatio, 1e-6)
	require.Equal(t, []any{"unknown", int64(16e9)}, []any{doc.Summary.Idle.Causes[0].Name, doc.Summary.Idle.Causes[0].Nanoseconds})
	require.NotContains(t, fmt.Sprint(doc.Findings), "gpu_bound")
}
