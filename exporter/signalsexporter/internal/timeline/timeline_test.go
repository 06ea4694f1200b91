package timeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

const ms = time.Millisecond

func at(offset time.Duration) time.Time { return storetest.Began.Add(offset) }

func ns(offset time.Duration) int64 { return at(offset).UnixNano() }

func slice(offset time.Duration, kernel, category string, took time.Duration) storetest.Slice {
	return storetest.Slice{At: at(offset), Kernel: kernel, Category: category, Time: took}
}

func add(line *timeline.Timeline, process, device string, from, to time.Duration, work ...storetest.Slice) {
	profiles := storetest.Profile(nil, device, at(from), to-from, work...)
	line.Add(process, profiles.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0), vocab.Lookup{Tables: profiles.Dictionary()})
}

func TestABucketHoldsWorkIdleTimeAndWaits(t *testing.T) {
	var line timeline.Timeline
	documenttest.Require(t, line.Read(0, 0, timeline.Shape{}))
	add(&line, "a", "GPU-0", 0, 1200*ms, slice(0, "gemm", "matmul", 50*ms), slice(0, "add", "elementwise", 10*ms))
	add(&line, "b", "GPU-1", 0, 1200*ms, slice(0, "gemm", "matmul", 20*ms), slice(0, "gemv", "matmul", 5*ms))
	add(&line, "a", "", 0, 1200*ms, slice(100*ms, "(host wait)", "", 30*ms))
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
	var line timeline.Timeline
	add(&line, "a", "GPU-0", 0, time.Second)
	add(&line, "a", "GPU-0", 5*time.Second, 10*time.Second)
	require.Equal(t, []document.Bucket{{StartNS: ns(2 * time.Second), Categories: map[string]int64{}, Kernels: []document.BucketKernel{}}},
		line.Read(ns(2*time.Second), ns(2100*ms), timeline.Shape{}).Buckets)
}

func TestTheWindowIsWhatTheBucketsCover(t *testing.T) {
	var line timeline.Timeline
	add(&line, "a", "GPU-0", 0, 10*time.Second)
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
	var line timeline.Timeline
	want := map[string]int64{}
	for from := time.Duration(0); from < 30*time.Second; from += time.Second {
		var work []storetest.Slice
		for range 300 {
			kernel := random.IntN(40)
			each := slice(from+storetest.Below(random, time.Second).Truncate(storetest.Bucket), fmt.Sprint("k", kernel), fmt.Sprint("c", kernel%5), 1+storetest.Below(random, ms))
			work = append(work, each)
			want[each.Category] += int64(each.Time)
		}
		add(&line, "a", "GPU-0", from, from+time.Second, work...)
	}
	add(&line, "a", "GPU-0", 30*time.Second, 31*time.Second)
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

func TestOldBucketsGoAndAStepOfTheClockStartsAnew(t *testing.T) {
	var line timeline.Timeline
	for from := time.Duration(0); from < time.Hour; from += 5 * time.Second {
		add(&line, "a", "GPU-0", from, from+5*time.Second, slice(from, "gemm", "matmul", ms))
	}
	held := line.Read(0, 0, timeline.Shape{Bucket: time.Minute}).Window
	require.InDelta(t, 10*time.Minute, held.EndNS-held.StartNS, float64(15*time.Second))

	add(&line, "a", "GPU-0", 0, 2*time.Second)
	require.Equal(t, document.Window{StartNS: ns(0), EndNS: ns(time.Second)}, line.Read(0, 0, timeline.Shape{}).Window)
}

func TestLastWorkIsTheLastBucketBeforeALongPause(t *testing.T) {
	var line timeline.Timeline
	add(&line, "a", "GPU-0", 0, time.Second, slice(900*ms, "small", "other", ms), slice(0, "early", "other", 90*ms))
	add(&line, "a", "GPU-0", time.Second, 2*time.Second, slice(900*ms, "large", "other", 2*ms))
	require.Empty(t, line.LastWork(math.MaxInt64))
	add(&line, "a", "GPU-0", 2*time.Second, 20*time.Second)
	want := map[string][]timeline.LastWork{"a": {{Device: "GPU-0", End: ns(time.Second), Kernels: []string{"large", "small"}}}}
	require.Equal(t, want, line.LastWork(math.MaxInt64))
	add(&line, "a", "GPU-0", 20*time.Second, 25*time.Second, slice(20*time.Second, "later", "other", ms))
	require.Empty(t, line.LastWork(math.MaxInt64))
	require.Equal(t, want, line.LastWork(ns(15*time.Second)))
}

func TestAFloodOfNamesKeepsTheLargestAndTheTotal(t *testing.T) {
	const rounds, each = 5, 10_000
	var line timeline.Timeline
	for round := range rounds {
		work := []storetest.Slice{slice(0, "gemm", "matmul", ms)}
		for i := range each {
			work = append(work, slice(0, fmt.Sprint(round, "k", i), "other", 1))
		}
		add(&line, "a", "GPU-0", 0, 2*time.Second, work...)
	}
	bucket := line.Read(0, 0, timeline.Shape{Top: 1}).Buckets[0]
	require.Equal(t, map[string]int64{"matmul": rounds * 1e6, "other": rounds * each}, bucket.Categories)
	require.Equal(t, document.BucketKernel{ShortName: "gemm", Category: "matmul", Nanoseconds: rounds * 1e6}, bucket.Kernels[0])
}
