package timeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const ms = time.Millisecond

func at(offset time.Duration) time.Time { return storetest.Began.Add(offset) }

func ns(offset time.Duration) int64 { return at(offset).UnixNano() }

func slice(offset time.Duration, kernel, category string, took time.Duration) storetest.Slice {
	return storetest.Slice{At: at(offset), Kernel: kernel, Category: category, Time: took}
}

func add(line *timeline.Timeline, process, device string, from, to time.Duration, work ...storetest.Slice) {
	store(line, process, storetest.Profile(nil, device, at(from), to-from, work...))
}

func store(line *timeline.Timeline, process string, profiles pprofile.Profiles) {
	resource := profiles.ResourceProfiles().At(0)
	timeline.NewBatch(profiles).Add(line, process, resource.Resource().Attributes(), resource.ScopeProfiles().At(0).Profiles().At(0), 0)
}

func TestABucketHoldsWorkIdleTimeAndWaits(t *testing.T) {
	line := timeline.New(time.Hour, false)
	documenttest.Require(t, line.Read(0, 0, timeline.Shape{}))
	add(line, "a", "GPU-0", 0, 1200*ms, slice(0, "gemm", "matmul", 50*ms), slice(0, "add", "elementwise", 10*ms))
	add(line, "b", "GPU-1", 0, 1200*ms, slice(0, "gemm", "matmul", 20*ms), slice(0, "gemv", "matmul", 5*ms))
	add(line, "a", "", 0, 1200*ms, slice(100*ms, "(host wait)", "", 30*ms))
	reply := line.Read(0, 0, timeline.Shape{Top: 1})
	documenttest.Require(t, reply)
	require.Equal(t, document.Window{StartNS: ns(0), EndNS: ns(200 * ms)}, reply.Window, "the newest second is not yet whole")
	require.Equal(t, []document.Bucket{{
		StartNS: ns(0), Devices: 2, Processes: 1, BusyNS: 85e6, IdleNS: 115e6, Categories: map[string]int64{"matmul": 75e6, "elementwise": 10e6},
		Kernels: []document.BucketKernel{
			{ShortName: "gemm", Category: "matmul", Nanoseconds: 70e6}, {ShortName: document.Other, Category: document.Other, Nanoseconds: 15e6},
		},
	}, {
		StartNS: ns(100 * ms), Devices: 2, Processes: 1, IdleNS: 200e6, HostWaitNS: 30e6, Categories: map[string]int64{}, Kernels: []document.BucketKernel{},
	}}, reply.Buckets)
}

func TestTimeThatWasNotTracedIsNotIdle(t *testing.T) {
	line := timeline.New(time.Hour, false)
	add(line, "a", "GPU-0", 0, time.Second)
	add(line, "a", "GPU-0", 5*time.Second, 10*time.Second)
	require.Equal(t, []document.Bucket{{StartNS: ns(2 * time.Second), Categories: map[string]int64{}, Kernels: []document.BucketKernel{}}},
		line.Read(ns(2*time.Second), ns(2100*ms), timeline.Shape{}).Buckets)
}

func TestTheWindowIsWhatTheBucketsCover(t *testing.T) {
	line := timeline.New(time.Hour, false)
	add(line, "a", "GPU-0", 0, 10*time.Second)
	hourly := line.Read(0, 0, timeline.Shape{Bucket: time.Hour})
	require.Equal(t, document.Window{StartNS: ns(0), EndNS: ns(9 * time.Second)}, hourly.Window)
	require.Equal(t, int64(9*time.Second), hourly.Buckets[0].IdleNS)
	for _, outside := range [][2]time.Duration{{-time.Minute, -time.Second}, {time.Minute, time.Hour}} {
		for _, width := range []time.Duration{0, time.Hour} {
			reply := line.Read(ns(outside[0]), ns(outside[1]), timeline.Shape{Bucket: width})
			require.Empty(t, reply.Buckets)
			require.Equal(t, reply.Window.StartNS, reply.Window.EndNS)
		}
	}
}

func TestEveryShapeKeepsTheTotals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	line := timeline.New(time.Hour, false)
	want := map[string]int64{}
	for from := time.Duration(0); from < 30*time.Second; from += time.Second {
		var work []storetest.Slice
		for range 300 {
			kernel := random.IntN(40)
			each := slice(from+storetest.Below(random, time.Second).Truncate(storetest.Bucket), fmt.Sprint("k", kernel), fmt.Sprint("c", kernel%5), 1+storetest.Below(random, ms))
			work = append(work, each)
			want[each.Category] += int64(each.Time)
		}
		add(line, "a", "GPU-0", from, from+time.Second, work...)
	}
	add(line, "a", "GPU-0", 30*time.Second, 31*time.Second)
	for range 20 {
		got, traced := map[string]int64{}, int64(0)
		for _, bucket := range line.Read(0, 0, timeline.Shape{Bucket: storetest.Below(random, 7*time.Second), Top: 1 + random.IntN(20)}).Buckets {
			named := int64(0)
			for _, kernel := range bucket.Kernels {
				named += kernel.Nanoseconds
			}
			require.Equal(t, bucket.BusyNS, named)
			for category, time := range bucket.Categories {
				got[category] += time
			}
			traced += bucket.BusyNS + bucket.IdleNS
		}
		require.Equal(t, want, got)
		require.Equal(t, int64(30*time.Second), traced)
	}
}

func TestOldBucketsGoAndAStepOfTheClockMovesTheOthers(t *testing.T) {
	line := timeline.New(time.Hour, false)
	for from := time.Duration(0); from < time.Hour; from += 5 * time.Second {
		add(line, "a", "GPU-0", from, from+5*time.Second, slice(from, "gemm", "matmul", ms))
	}
	held := line.Read(0, 0, timeline.Shape{Bucket: time.Minute}).Window
	require.InDelta(t, 10*time.Minute, held.EndNS-held.StartNS, float64(15*time.Second))

	add(line, "a", "GPU-0", 0, 2*time.Second)
	moved := line.Read(0, 0, timeline.Shape{Bucket: time.Minute}).Window
	require.Equal(t, ns(time.Second), moved.EndNS)
	require.InDelta(t, 10*time.Minute, moved.EndNS-moved.StartNS, float64(15*time.Second))
}

func TestLastWorkIsTheLastBucketBeforeALongPause(t *testing.T) {
	line := timeline.New(time.Hour, false)
	add(line, "a", "GPU-0", 0, time.Second, slice(900*ms, "small", "other", ms), slice(0, "early", "other", 90*ms))
	add(line, "a", "GPU-0", time.Second, 2*time.Second, slice(900*ms, "large", "other", 2*ms))
	require.Empty(t, line.LastWork(math.MaxInt64))
	add(line, "a", "GPU-0", 2*time.Second, 20*time.Second)
	want := map[string][]timeline.LastWork{"a": {{Device: "GPU-0", End: ns(time.Second), Kernels: []string{"large", "small"}}}}
	require.Equal(t, want, line.LastWork(math.MaxInt64))
	add(line, "a", "GPU-0", 20*time.Second, 25*time.Second, slice(20*time.Second, "later", "other", ms))
	require.Empty(t, line.LastWork(math.MaxInt64))
	require.Equal(t, want, line.LastWork(ns(15*time.Second)))
}

func TestAFloodOfNamesKeepsTheLargestAndTheTotal(t *testing.T) {
	const rounds, each = 5, 10_000
	line := timeline.New(time.Hour, false)
	for round := range rounds {
		work := []storetest.Slice{slice(0, "gemm", "matmul", ms)}
		for i := range each {
			work = append(work, slice(0, fmt.Sprint(round, "k", i), "other", 1))
		}
		add(line, "a", "GPU-0", 0, 2*time.Second, work...)
	}
	bucket := line.Read(0, 0, timeline.Shape{Top: 1}).Buckets[0]
	require.Equal(t, map[string]int64{"matmul": rounds * 1e6, "other": rounds * each}, bucket.Categories)
	require.Equal(t, document.BucketKernel{ShortName: "gemm", Category: "matmul", Nanoseconds: rounds * 1e6}, bucket.Kernels[0])
}

func calls(name string, count int, took time.Duration, slices ...storetest.Slice) storetest.Work {
	return storetest.Work{Symbol: name, Change: sample.Sample{Values: sample.Values{sample.Calls: float64(count), sample.Time: float64(took)}}, Slices: slices}
}

func read(line *timeline.Timeline, start, end int64) (sum sample.Values, observed time.Duration) {
	window := line.Window()
	window.Cover(start, end)
	samples, uses := window.Read("a", nil)
	for i := range samples {
		sum.Add(&samples[i].Values)
	}
	return sum, time.Duration(uses[0].Observed)
}

func TestAProcessIsExactOnlyWithAllItsProfiles(t *testing.T) {
	line := timeline.New(time.Hour, false)
	for _, each := range []struct {
		number uint64
		exact  bool
		calls  float64
	}{{0, true, 1}, {1, true, 2}, {3, false, 3}, {4, false, 4}, {0, true, 1}} {
		store(line, "a", storetest.ExactProfile(nil, "GPU-0", each.number, at(0), time.Second, time.Second, calls("gemm", 1, ms)))
		all, _ := read(line, timeline.Beginning, timeline.Present)
		require.Equal(t, []any{each.exact, each.calls}, []any{line.IsExact("a"), all[sample.Calls]}, each.number)
	}
}

func TestWorkWhoseSlicesWereLostIsInTheTotalsAndInNoBucket(t *testing.T) {
	line := timeline.New(time.Hour, false)
	store(line, "a", storetest.ExactProfile(nil, "GPU-0", 0, at(time.Minute), 3*time.Second, 63*time.Second,
		calls("gemm", 1000, 50*time.Second, slice(time.Minute, "", "", 50*ms))))
	all, observed := read(line, timeline.Beginning, timeline.Present)
	require.Equal(t, []any{sample.Values{sample.Calls: 1000, sample.Time: 50e9}, 63 * time.Second}, []any{all, observed})
	known, observed := read(line, ns(time.Minute), ns(62*time.Second))
	require.Equal(t, []any{sample.Values{sample.Calls: 1, sample.Time: 50e6}, 2 * time.Second}, []any{known, observed})
	require.Equal(t, int64(50e6), line.Read(0, 0, timeline.Shape{Bucket: time.Hour}).Buckets[0].BusyNS)
}

func TestManyBusyKernelsCoarsenOldWindowsAndLoseNothing(t *testing.T) {
	const kernels, seconds = 500, 150
	line := timeline.New(time.Hour, true) // A gateway's bounds are small.
	for second := range seconds {
		work, start := make([]storetest.Work, kernels), time.Duration(second)*time.Second
		for i := range work {
			work[i] = calls(fmt.Sprint("k", i), 10, ms)
			for bucket := range 10 {
				work[i].Slices = append(work[i].Slices, slice(start+time.Duration(bucket)*100*ms, "", "", ms/10))
			}
		}
		store(line, "a", storetest.ExactProfile(nil, "GPU-0", uint64(second), at(start), time.Second, time.Second, work...))
	}
	require.Equal(t, []int64{1e9, 1e8}, []int64{line.Resolution(ns(10 * time.Second)), line.Resolution(ns(140 * time.Second))})
	start, end := line.Snap(ns(10*time.Second), 0), line.Snap(ns(140*time.Second), 0)
	sum, observed := read(line, start, end)
	require.Equal(t, []float64{float64(end - start), float64(end-start) / 2}, []float64{float64(observed), sum[sample.Time]})
	coarse := line.Read(start, end, timeline.Shape{})
	require.Equal(t, []int64{1e9, 5e8, 5e8}, []int64{coarse.BucketNS, coarse.Buckets[0].BusyNS, coarse.Buckets[0].IdleNS})
	require.Equal(t, int64(1e8), line.Read(0, 0, timeline.Shape{}).BucketNS)
}

func TestCallsThatAreCountedApartFromTheirTimesStayWithThem(t *testing.T) {
	counted := storetest.Work{Symbol: "gemm", Graph: "1", Change: sample.Sample{Values: sample.Values{sample.Calls: 60}}}
	timed := func(offset time.Duration) storetest.Work {
		return storetest.Work{Symbol: "gemm", Change: sample.Sample{Values: sample.Values{sample.Time: 50e6}}, Slices: []storetest.Slice{{At: at(offset), Time: 50 * ms}}}
	}
	for name, seconds := range map[string][][]storetest.Work{
		"in one profile":    {{timed(0)}, {counted, timed(1900 * ms)}, nil},
		"the times go late": {{timed(0)}, {counted}, {timed(1900 * ms)}},
	} {
		line := timeline.New(time.Hour, false)
		for i, work := range seconds {
			store(line, "a", storetest.ExactProfile(nil, "GPU-0", uint64(i), at(time.Duration(i)*time.Second), time.Second, time.Second, work...))
		}
		window := line.Window()
		window.Cover(ns(1800*ms), ns(2200*ms))
		samples, _ := window.Read("a", nil)
		sum := sample.GroupBy(sample.Kernel).Add(samples).Groups[0].Values
		require.Equal(t, []float64{60, 50e6}, []float64{sum[sample.Calls], sum[sample.Time]}, name)
	}
}

func TestStepsBeyondTheLimitOfRowsKeepTheirLengthsAndCauses(t *testing.T) {
	const sizes = 25_000
	work := make([]storetest.Work, sizes)
	for i := range work {
		work[i] = calls("(step)", 1, ms)
		work[i].Attributes = []string{vocab.AttrStepBatch, fmt.Sprint(i), vocab.AttrStepLength, "318", vocab.AttrIdleCause, vocab.CauseGC}
	}
	line := timeline.New(time.Hour, false)
	store(line, "ended", storetest.ExactProfile(nil, "GPU-0", 0, at(0), time.Second, time.Second, work...))
	line.Merge("ended", "a")
	require.Less(t, line.Rows(), sizes)
	window := line.Window()
	window.Cover(timeline.Beginning, timeline.Present)
	samples, _ := window.Read("a", nil)
	kept := sample.Filter{}.And(sample.LengthClass, "318").And(sample.Cause, vocab.CauseGC).Select(samples)
	require.InDelta(t, sizes, sample.GroupBy(sample.Cause).Add(kept).Groups[0].Values[sample.Calls], 0)
}

func TestWorkThatAFilterLeavesOutIsNotIdleTime(t *testing.T) {
	line := timeline.New(time.Hour, false)
	add(line, "a", "GPU-0", 0, 1100*ms, slice(0, "gemm", "matmul", 50*ms), slice(0, "add", "elementwise", 10*ms))
	reply := line.Read(0, 0, timeline.Shape{Filter: sample.Filter{}.And(sample.Category, "elementwise")})
	documenttest.Require(t, reply)
	bucket := reply.Buckets[0]
	require.Equal(t, []int64{10e6, 50e6, 40e6}, []int64{bucket.BusyNS, bucket.UnselectedNS, bucket.IdleNS})
}
