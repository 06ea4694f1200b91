package traceevent_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/traceevent"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func read(t *testing.T, run *storetest.Run, filter sample.Filter) (traceevent.About, []documenttest.Slice) {
	t.Helper()
	kept, err := run.Store.Trace(store.Request{})
	require.NoError(t, err)
	trace := traceevent.Build(kept, filter)
	text, err := json.Marshal(trace)
	require.NoError(t, err)
	return trace.About, documenttest.ReadTrace(t, text)
}

func only(category string, all []documenttest.Slice) []documenttest.Slice {
	return slices.DeleteFunc(slices.Clone(all), func(s documenttest.Slice) bool { return s.Category != category })
}

func TestEveryLaunchIsShownOnceHoweverTheyOverlap(t *testing.T) {
	for seed := range uint64(20) {
		random, run := rand.New(rand.NewPCG(seed, 0)), storetest.NewExact()
		p, began := run.Process(0), run.Now
		excerpt := step.Excerpt{Texts: []string{"", "gemm", "a", "a > b", "c > b", "python", "f (f.py:1)\nmain (m.py:2)", "g (g.py:1)\nmain (m.py:2)"}}
		var want [][2]int64
		for i := range int64(200) {
			span := step.Span{At: i*1000 + random.Int64N(1000), Length: 1 + random.Int64N(5000)}
			excerpt.Kernels = append(excerpt.Kernels, step.Launch{Span: span, Name: 1, Ranges: 2 + random.IntN(3), Stream: random.IntN(2), Measured: i%2 == 0})
			excerpt.HostWork, excerpt.Waits = append(excerpt.HostWork, step.Host{Span: span, Cause: 5, Stack: 6 + random.IntN(2)}), append(excerpt.Waits, span)
			want = append(want, [2]int64{began.UnixNano() + span.At, began.UnixNano() + span.At + span.Length})
		}
		p.Send(vocab.SampleExcerpt, began, time.Millisecond, &excerpt)
		p.Send(vocab.SampleExcerpt, began, time.Millisecond, &excerpt)
		run.Seconds(1, nil)
		_, all := read(t, run, sample.Filter{})
		var got [][2]int64
		for _, each := range only("kernel", all) {
			require.Zero(t, each.Depth, "a kernel within another's span is no part of it")
			require.Equal(t, each.Name == "≈ gemm", each.Args["estimated"])
			got = append(got, [2]int64{each.Start, each.End})
		}
		require.ElementsMatch(t, want, got)
		for _, each := range only("host", all) {
			require.Equal(t, map[string]int{"python": 0, "main (m.py:2)": 1, "f (f.py:1)": 2, "g (g.py:1)": 2}[each.Name], each.Depth)
		}
	}
}

func TestALongTraceEndsEarlyOnEveryGPUAlike(t *testing.T) {
	run := storetest.NewExact()
	excerpt := step.Excerpt{Texts: []string{"", "gemm"}}
	for i := range int64(15_000) {
		excerpt.Kernels = append(excerpt.Kernels, step.Launch{Span: step.Span{At: i * 10_000, Length: 9000}, Name: 1})
	}
	for rank := range 8 {
		run.Process(rank).Send(vocab.SampleExcerpt, run.Now, 150*time.Millisecond, &excerpt)
	}
	run.Seconds(1, nil)
	about, all := read(t, run, sample.Filter{})
	require.True(t, about.Truncated)
	require.InDelta(t, traceevent.MaxEvents-10, len(all), 10)
	ends := map[string]int64{}
	for _, each := range only("kernel", all) {
		ends[each.Process] = each.End
	}
	require.Len(t, ends, 8)
	for _, end := range ends {
		require.InDelta(t, 0, about.EndNS-end, 10_000)
	}
	about, all = read(t, run, sample.Filter{}.And(sample.Rank, "3"))
	require.False(t, about.Truncated)
	require.Len(t, only("kernel", all), 15_000)
}

func TestNonsenseInAPayloadGivesAValidTrace(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	const most = math.MaxInt64
	for _, payload := range [][]byte{
		nil, []byte(`"text"`), step.Append(nil, &step.Log{{At: -5, Length: -5}, {Length: most, Slow: &step.Slow{Usual: 1}}, {At: 5, Length: 5, Slow: &step.Slow{}}}),
		step.Append(nil, &step.Excerpt{
			Kernels: []step.Launch{
				{Span: step.Span{At: most, Length: 5}, Name: 99, Stream: -4}, {Span: step.Span{At: 5, Length: -5}, Name: -1, Ranges: 7}, {Span: step.Span{At: -most, Length: most}},
			},
			HostWork: []step.Host{{Span: step.Span{At: 1, Length: 1}, Cause: 3}},
		}),
	} {
		for _, kind := range []string{vocab.SampleExcerpt, vocab.SampleStepLog, vocab.SampleSlowSteps} {
			p.SendBytes(kind, run.Now, time.Second, payload)
		}
	}
	run.Seconds(1, nil)
	_, all := read(t, run, sample.Filter{})
	require.Len(t, only("step", all), 1)
}
