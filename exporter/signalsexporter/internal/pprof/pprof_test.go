package pprof

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// samples are by their stacks, from the root, after a trip through the format.
func samples(t *testing.T, view *store.View) map[string]*profile.Sample {
	t.Helper()
	var encoded bytes.Buffer
	require.NoError(t, Write(&encoded, view))
	parsed, err := profile.Parse(&encoded)
	require.NoError(t, err)
	require.Equal(t, view.To-view.From, parsed.DurationNanos)
	require.Equal(t, []any{view.From, "time", "time", "nanoseconds", "gpuprof", true, true, true, 1}, []any{
		parsed.TimeNanos, parsed.DefaultSampleType, parsed.PeriodType.Type, parsed.PeriodType.Unit,
		parsed.Mapping[0].File, parsed.Mapping[0].HasFunctions, parsed.Mapping[0].HasFilenames, parsed.Mapping[0].HasLineNumbers, len(parsed.Comments),
	})
	found := map[string]*profile.Sample{}
	for _, sample := range parsed.Sample {
		var names []string
		for _, location := range slices.Backward(sample.Location) {
			names = append(names, location.Line[0].Function.Name)
		}
		found[strings.Join(names, ";")] = sample
	}
	return found
}

func replay(run *storetest.Run, p *storetest.Process, graph string) {
	p.Time(vocab.GraphDuration, 2, 600, vocab.AttrHWID, p.Device, vocab.AttrGraphID, graph, vocab.AttrGraphNodes, "3")
	p.Do(storetest.Work{Symbol: "_Zgemm", Name: "gemm", Category: "matmul", Graph: graph, Slices: []storetest.Slice{{At: run.Now, Time: 1100}},
		Change: sample.Sample{Values: sample.Values{sample.Calls: 6, sample.Time: 1200, sample.Overlap: 100, sample.EstimatedTime: 1200}}})
}

func TestStacksRunFromTheProcessToTheKernel(t *testing.T) {
	run := storetest.NewExact()
	first, second := run.Process(0), run.Process(1)
	run.Seconds(5, func() { replay(run, first, "aa") })
	run.Seconds(3, func() {
		replay(run, first, "bb")
		first.Kernel("gemm", "matmul", 10, time.Microsecond)
		second.Kernel("a\x1b[2J\n\xff<b>", "other", 1, time.Microsecond)
	})

	recent := samples(t, run.View(t, store.Request{Start: run.Now.Add(-2 * time.Second).UnixNano()}))
	want := map[string][valueCount]int64{
		"python rank 0;matmul;gemm":                    {calls: 20, kernelTime: 20000, busy: 20000, observed: 20000},
		"python rank 0;matmul;graph bb (3 nodes);gemm": {calls: 12, kernelTime: 2400, busy: 2200, observed: 2200},
		"python rank 0;graph bb (3 nodes)":             {replays: 4, graphTime: 2400},
		"python rank 1;other;a�[2J��<b>":               {calls: 2, kernelTime: 2000, busy: 2000, observed: 2000},
		"python rank 0;(idle: unknown)":                {idle: 2e9 - 22200, observed: 2e9 - 22200},
		"python rank 1;(idle: unknown)":                {idle: 2e9 - 2000, observed: 2e9 - 2000},
	}
	require.Len(t, recent, len(want))
	for stack, values := range want {
		require.Contains(t, recent, stack)
		require.Equal(t, values[:], recent[stack].Value, stack)
		require.Equal(t, strings.HasSuffix(stack, ");gemm"), recent[stack].HasLabel("estimated", "true"), stack)
	}
	require.Equal(t, map[string][]string{"device": {"GPU-0"}, "pid": {"100"}, "rank": {"0"}}, recent["python rank 0;matmul;gemm"].Label)

	whole := samples(t, run.View(t, store.Request{}))
	require.Equal(t, int64(5*1200), whole["python rank 0;matmul;graph aa (3 nodes);gemm"].Value[kernelTime])
	require.Equal(t, int64(5*1200), whole["python rank 0;graph aa (3 nodes)"].Value[graphTime])
}

func TestLightModesEstimatesAreTagged(t *testing.T) {
	run := storetest.New()
	p := run.Process(0)
	run.Seconds(1, func() {
		p.Kernel("guessed", "matmul", 10, time.Microsecond)
		p.Kernel("timed", "matmul", 10, time.Microsecond)
		p.Add(vocab.KernelEstimatedTime, 9000, vocab.AttrHWID, p.Device, vocab.AttrKernelName, "_Zguessed")
	})
	found := samples(t, run.View(t, store.Request{}))
	require.True(t, found["python rank 0;matmul;guessed"].HasLabel("estimated", "true"))
	require.False(t, found["python rank 0;matmul;timed"].HasLabel("estimated", "true"))
}

func TestARunWithNoWorkHasAnEmptyProfile(t *testing.T) {
	require.Empty(t, samples(t, storetest.New().View(t, store.Request{})))
}
