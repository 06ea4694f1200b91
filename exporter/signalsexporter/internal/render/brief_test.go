package render

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/query"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// crowdedRun has so many of everything, and takes every name from text.
func crowdedRun(count int, text func() string) *storetest.Run {
	run := storetest.New()
	engine := run.Engine(text())
	run.Source(vocab.KindEngine, vocab.ResEngineVersion, text())
	for _, metric := range []*vocab.Metric{
		vocab.GenAIServerRequestDuration, vocab.GenAIServerTimeToFirstToken, vocab.EngineInterTokenDuration, vocab.EngineQueueDuration,
	} {
		engine.Observe(metric, 123456, 1.234567)
	}
	for rank := range count {
		run.Source(vocab.KindHost, text(), text())
		run.Device(rank).Add(vocab.GPUThrottleTime, 5e9, vocab.AttrThrottleReason, "sw_thermal_slowdown")
		run.State(text(), vocab.StateDegraded, text())
		run.Error("cuda_error", text(), vocab.LogStacktrace, strings.Repeat(text(), 20), vocab.ResProcessName, text())
		run.Request(1234567 * time.Microsecond)
		p := run.Process(rank, vocab.ResProcessName, text())
		for range 10 {
			p.Kernel(text(), text(), 12345, 1234)
		}
		p.Gaps(123450, 20*time.Microsecond)
		p.Copy(text(), 1e9, time.Millisecond)
		p.Time(vocab.SyncDuration, 1, 1e6, vocab.AttrKind, text())
		p.Time(vocab.GraphDuration, 1, 1e6, vocab.AttrHWID, p.Device, vocab.AttrGraphID, text(), vocab.AttrGraphName, text())
	}
	run.Seconds(5, nil)
	return run
}

func totals(doc *document.Document) (sums [7]int64) {
	for _, each := range doc.Summary.Categories {
		sums[0] += orZero(each.Nanoseconds)
	}
	for _, each := range doc.Summary.Kernels {
		sums[1] += orZero(each.Nanoseconds) + int64(each.Calls)
	}
	for _, each := range doc.Summary.Graphs {
		sums[2] += orZero(each.Nanoseconds)
	}
	for _, each := range doc.Summary.Copies {
		sums[3] += each.Bytes
	}
	for _, each := range doc.Summary.Waits {
		sums[4] += each.Nanoseconds
	}
	for _, each := range doc.Summary.Processes {
		sums[5] += orZero(each.GPUNanoseconds)
	}
	for _, each := range doc.Errors {
		sums[6] += each.Count
	}
	return sums
}

func TestTheSummaryFitsWhateverTheRunHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	// JSON takes up to six bytes for one of these.
	for _, letter := range []string{"x", "\x01", "é", `"`, "\xff", "\u2028"} {
		for _, count := range []int{1, 8, 40} {
			longest := 1 << random.IntN(13)
			run := crowdedRun(count, func() string { return strings.Repeat(letter, random.IntN(longest)) + fmt.Sprint(random.Uint32()) })
			view := run.View(t, store.Request{})
			doc, whole := Document(view, Options{SummaryOnly: true, Top: query.All}), Document(view, Options{Top: query.All})
			require.Less(t, len(documenttest.Require(t, doc)), MaxSummaryBytes)
			require.Equal(t, totals(whole), totals(doc))
			require.Equal(t, "crash", doc.Findings[0].ID)
			require.Equal(t, len(whole.Summary.Devices), len(doc.Summary.Devices)+doc.Omitted["summary.devices"])
			require.Equal(t, len(whole.Summary.Kernels), len(doc.Summary.Kernels)+max(0, doc.Omitted["summary.kernels"]-1))
		}
	}
}

func TestTheLeastDetailFitsWithRoomToSpare(t *testing.T) {
	number := 0
	run := crowdedRun(3, func() string { number++; return strings.Repeat("\x01", 5000) + fmt.Sprint(number) })
	least := abridge(Document(run.View(t, store.Request{}), Options{}), detail{})
	require.Less(t, len(documenttest.Require(t, least)), MaxSummaryBytes*3/4)
}

func TestTheSummaryOfAnEightGPUServerStaysUseful(t *testing.T) {
	run := storetest.New()
	run.Engine("vllm").Observe(vocab.GenAIServerRequestDuration, 100, 1.5)
	run.Request(time.Second)
	for _, source := range []string{"cuda", "nvml", "processes", "host", "engine", "console", "workload"} {
		run.State(source, vocab.StateOK, "")
	}
	for rank := range 8 {
		run.Device(rank).Set(vocab.HWPower, 512.25)
		p := run.Process(rank)
		for kernel := range 200 {
			p.Kernel(fmt.Sprint("kernel_with_a_template_argument_", kernel), fmt.Sprint("category", kernel%12), 1000, time.Duration(kernel+1)*50)
		}
	}
	run.Seconds(1, nil)
	doc := Document(run.View(t, store.Request{}), Options{SummaryOnly: true})
	require.Greater(t, len(doc.Summary.Kernels), 5)
	require.Greater(t, len(doc.Summary.Categories), 8)
	require.NotEmpty(t, doc.Findings[0].Evidence)
	require.Len(t, doc.Sources, 7)
}

func TestASmallSummaryIsWhole(t *testing.T) {
	run := storetest.New()
	run.Process(0).Kernel("gemm", "matmul", 1, time.Second)
	run.Error("other", "oops", vocab.LogStacktrace, "Traceback")
	run.Seconds(1, nil)
	view := run.View(t, store.Request{})
	want := Document(view, Options{})
	want.Metrics, want.Resources, want.Omitted = nil, nil, map[string]int{}
	require.Equal(t, want, Document(view, Options{SummaryOnly: true}))
}
