package record_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/record"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// A receiver that restarts sends all its totals again, with as many slices as its segment still has.
func TestWorkThatARestartedReceiverRepeatsCountsOnce(t *testing.T) {
	began, resource := storetest.Began.Truncate(time.Second), []string{vocab.ResKind, vocab.KindProcess, vocab.ResID, "p"}
	at := func(second int) time.Time { return began.Add(time.Duration(second) * time.Second) }
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		saved, restart, end, kept := 5+random.IntN(5), 10+random.IntN(5), 20, random.IntN(5)
		busy := make([]time.Duration, end)
		for i := range busy {
			busy[i] = time.Millisecond + storetest.Below(random, 90*time.Millisecond)
		}
		run := storetest.New()
		send := func(number, from, slicesFrom, to int) {
			work := storetest.Work{Symbol: "gemm", Category: "matmul"}
			for second := from; second < to; second++ {
				if work.Change.Values.Add(&sample.Values{sample.Calls: 1, sample.Time: float64(busy[second])}); second >= slicesFrom {
					work.Slices = append(work.Slices, storetest.Slice{At: at(second), Time: busy[second]})
				}
			}
			run.Store.AddProfiles(storetest.ExactProfile(resource, "GPU-0", uint64(number), at(slicesFrom), at(to).Sub(at(slicesFrom)), at(to).Sub(at(from)), work))
		}
		for second := range saved {
			send(second, second, second, second+1)
		}
		disk := new(storetest.Storage)
		save(t, record.NewManifest(run.Store), disk)
		run.Store = run.EmptyStore()
		load(t, run.Store, disk)
		send(0, 0, kept, restart)
		for second := restart; second < end; second++ {
			send(second-restart+1, second, second, second+1)
		}

		line, err := run.Store.Timeline(store.Request{}, timeline.Shape{Bucket: time.Second, Top: 1})
		require.NoError(t, err)
		require.Len(t, line.Buckets, end-1)
		for second, bucket := range line.Buckets {
			require.Equal(t, []int64{int64(busy[second]), 1e9}, []int64{bucket.BusyNS, bucket.BusyNS + bucket.IdleNS}, "seed %d, second %d", seed, second)
		}
	}
}

func TestACounterThatARestartedReceiverWorksOutAgainCountsOnce(t *testing.T) {
	for after, want := range map[float64]float64{0: 1005, 30: 1035, 999: 1005, 1000: 1005, 1200: 1205} {
		run, disk := storetest.New(), new(storetest.Storage)
		run.Host.Set(vocab.EngineStartupTime, 1000)
		run.Seconds(2, nil)
		save(t, record.NewManifest(run.Store), disk)
		run.Store = run.EmptyStore()
		load(t, run.Store, disk)
		run.Host.Set(vocab.EngineStartupTime, after)
		run.Seconds(2, nil)
		run.Seconds(1, func() { run.Host.Add(vocab.EngineStartupTime, 5) })
		total, _ := run.View(t, store.Request{}).Readings[0].Total(vocab.EngineStartupTime)
		require.Equal(t, want, total, after)
	}
}

func TestARecordHasTheTracesOfStallsAndOnceTheRunHasEndedItsLastSteps(t *testing.T) {
	run, disk := storetest.NewExact(), new(storetest.Storage)
	p, manifest := run.Process(0), record.NewManifest(run.Store)
	p.SlowStep(vocab.PhaseDecode, 1, 300*time.Millisecond, step.Slow{Usual: 5e6, Cause: vocab.CauseGC})
	run.Seconds(1, nil)
	run.Seconds(5, func() { p.Steps(vocab.PhaseDecode, 1, 10, 5*time.Millisecond) })
	traces := func() (live, restored string) {
		save(t, manifest, disk)
		replay := store.NewReplay()
		load(t, replay, disk)
		return replies(t, run.Store, []string{"/trace"})[0], replies(t, replay, []string{"/trace"})[0]
	}
	live, restored := traces()
	require.Contains(t, restored, `"name":"gc"`)
	require.Equal(t, []int{50, 0}, []int{strings.Count(live, `"name":"decode"`), strings.Count(restored, `"name":"decode"`)})
	run.End(1, "")
	live, restored = traces()
	require.Equal(t, live, restored)
}

// A step is published up to seconds after its end, so a record can lack some that ended before it was saved.
func TestStepsThatWerePublishedLateCountOnceAfterARestart(t *testing.T) {
	for seed := range uint64(20) {
		random, run := rand.New(rand.NewPCG(seed, 0)), storetest.NewExact()
		p, began := run.Process(0), run.Now.Truncate(storetest.Bucket)
		steps := func(from, to int) storetest.Work {
			work := storetest.Work{Symbol: "(step)", Change: sample.Sample{Values: sample.Values{sample.Calls: float64(to - from), sample.Time: float64(to-from) * 30e6}}}
			for i := from; i < to; i++ {
				work.Slices = append(work.Slices, storetest.Slice{At: began.Add(time.Duration(i+1) * 30 * time.Millisecond).Truncate(storetest.Bucket), Time: 30 * time.Millisecond})
			}
			return work
		}
		run.Seconds(6, nil)
		p.SendCounted(0, began, 6*time.Second, steps(0, 130+random.IntN(60)))
		disk := new(storetest.Storage)
		save(t, record.NewManifest(run.Store), disk)
		run.Store = run.EmptyStore()
		load(t, run.Store, disk)
		run.Seconds(4, nil)
		p.SendCounted(0, began, 10*time.Second, steps(random.IntN(100), 300))

		var count float64
		for _, reading := range run.View(t, store.Request{}).Readings {
			for _, each := range reading.Steps {
				count += each.Count
			}
		}
		require.InDelta(t, 300, count, 0, "seed %d", seed)
	}
}
