package render_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/render"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const millisecond = time.Millisecond

func summaryOfSteps(t *testing.T, run *storetest.Run, request store.Request, filter sample.Filter) document.Summary {
	t.Helper()
	doc := render.Document(run.View(t, request), render.Options{Filter: filter})
	documenttest.Require(t, doc)
	return doc.Summary
}

func TestStepsAddUpAndTheirQuantilesAreClose(t *testing.T) {
	for seed := range uint64(10) {
		random, run := rand.New(rand.NewPCG(seed, 0)), storetest.NewExact()
		ranks, lengths, steps := []*storetest.Process{run.Process(0), run.Process(1)}, []float64{}, map[uint32]uint64{}
		run.Seconds(8, func() {
			for range 20 + random.IntN(20) {
				length, batch := time.Duration(1e6*math.Exp(3*random.Float64())), 1+random.Uint32N(4)
				for _, rank := range ranks {
					rank.Steps(vocab.PhaseDecode, batch, 1, length)
				}
				lengths, steps[batch] = append(lengths, float64(length)), steps[batch]+1
			}
		})
		slices.Sort(lengths)
		summary := summaryOfSteps(t, run, store.Request{}, sample.Filter{})
		require.EqualValues(t, len(lengths), summary.Steps.Count, "two ranks make each step together")
		require.InEpsilon(t, lengths[(len(lengths)-1)/2], *summary.Steps.P50Nanoseconds, 0.045)
		require.InEpsilon(t, lengths[int(math.Ceil(0.99*float64(len(lengths))))-1], *summary.Steps.P99Nanoseconds, 0.045)
		require.Equal(t, summary.Steps.StepTimes, summary.Phases[0].StepTimes)
		require.Len(t, summary.Batches, len(steps))
		for _, batch := range summary.Batches {
			require.Equal(t, steps[batch.Size], batch.Steps)
			require.Equal(t, *batch.MeanNanoseconds/int64(batch.Size), batch.NanosecondsPerToken)
		}
	}
}

func TestAWindowHasOnlyItsOwnPhases(t *testing.T) {
	for name, run := range map[string]*storetest.Run{"from profiles": storetest.NewExact(), "from metrics": storetest.New()} {
		p := run.Process(0)
		run.Seconds(10, func() { p.Steps(vocab.PhasePrefill, 1, 5, 100*millisecond) })
		run.Seconds(10, func() { p.Steps(vocab.PhaseDecode, 8, 100, 10*millisecond) })
		whole := summaryOfSteps(t, run, store.Request{}, sample.Filter{})
		require.Equal(t, []string{"decode", "prefill"}, []string{whole.Phases[0].Name, whole.Phases[1].Name}, name)
		require.Equal(t, []uint64{1000, 50}, []uint64{whole.Phases[0].Steps, whole.Phases[1].Steps}, name)
		require.Equal(t, []uint64{1000, 50}, []uint64{whole.Phases[0].Calls, whole.Phases[1].Calls}, name)
		require.InDelta(t, 2.0/3, *whole.Phases[0].Share, 1e-4, name)
		require.Equal(t, name == "from metrics", whole.Phases[0].P50Nanoseconds == nil)

		recent := summaryOfSteps(t, run, store.Request{Last: 5 * time.Second}, sample.Filter{})
		require.Len(t, recent.Phases, 1, name)
		require.Equal(t, []int64{500, 10e6}, []int64{int64(recent.Steps.Count), *recent.Steps.MeanNanoseconds}, name)

		prefill := summaryOfSteps(t, run, store.Request{}, sample.Filter{}.And(sample.Phase, vocab.PhasePrefill))
		require.EqualValues(t, 50, prefill.Steps.Count, name)
		require.Len(t, prefill.Phases, 1, name)
	}
}

func TestAStallIsListedOnceAndLinkedToTheRequestsThatItHeldUp(t *testing.T) {
	run := storetest.NewExact()
	waiting, stalled := run.Process(0), run.Process(1)
	run.Seconds(3, func() { run.Request(500 * millisecond) })
	waiting.SlowStep(vocab.PhaseDecode, 4, 310*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CausePeer, Kernel: "_Zdecode_gemm"})
	stalled.SlowStep(vocab.PhaseDecode, 4, 300*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseGC, Stack: "schedule (scheduler.py:9)\nmain (main.py:1)"})
	run.Seconds(1, nil)
	run.Request(1200 * millisecond)
	run.Seconds(9, nil)

	doc := render.Document(run.View(t, store.Request{}), render.Options{})
	require.Len(t, doc.Summary.SlowSteps, 1)
	slow := doc.Summary.SlowSteps[0]
	require.Equal(t, []any{"gc", int64(1), "schedule (scheduler.py:9)", int64(290e6)}, []any{slow.Cause, *slow.Rank, slow.Frames[0], slow.Excess()})
	require.Equal(t, &document.Stalls{Count: 1, Seconds: 0.29, Worst: []document.SlowStep{slow}}, doc.Requests.Slowest[0].SlowSteps)
	require.Nil(t, doc.Requests.Slowest[1].SlowSteps)

	ofRank := summaryOfSteps(t, run, store.Request{}, sample.Filter{}.And(sample.Rank, "0")).SlowSteps
	require.Equal(t, []string{"peer", "decode_gemm"}, []string{ofRank[0].Cause, ofRank[0].Kernel})
	require.Empty(t, summaryOfSteps(t, run, store.Request{Last: 5 * time.Second}, sample.Filter{}).SlowSteps)
	require.Empty(t, summaryOfSteps(t, run, store.Request{}, sample.Filter{}.And(sample.Phase, vocab.PhasePrefill)).SlowSteps)

	series, err := render.Series(run.Store, store.Request{}, time.Second)
	require.NoError(t, err)
	require.Len(t, series.SlowSteps, 1)
	mark := series.SlowSteps[0]
	require.True(t, series.EdgesNS[mark.Step] < slow.StartNS+slow.Nanoseconds && slow.StartNS+slow.Nanoseconds <= series.EdgesNS[mark.Step+1])
	require.Positive(t, *series.Work.Phases["decode"][3]+*series.Work.Phases["decode"][4])
}

func TestRoutineSlowStepsPushOutNoStall(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	p.SlowStep(vocab.PhaseDecode, 1, 900*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseCompile})
	run.Seconds(1, nil)
	run.Seconds(100, func() {
		for range 10 {
			p.SlowStep(vocab.PhaseMixed, 2, 50*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CausePrefill})
			p.SlowStep(vocab.PhaseDecode, 2, 40*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseGIL})
		}
	})
	view := run.View(t, store.Request{})
	require.Len(t, view.SlowSteps, 1024)
	summary := render.Summarise(view, render.Options{Top: 3})
	require.EqualValues(t, 2001, summary.Steps.Slow)
	require.Equal(t, vocab.CauseCompile, summary.SlowSteps[0].Cause)
}

func TestStallsOfAnEnginesStartUpComeLastAndMakeNoFinding(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	decode := func() { p.Steps(vocab.PhaseDecode, 1, 50, 10*millisecond) }
	findings := func() (messages []string) {
		for _, each := range render.Findings(run.View(t, store.Request{})) {
			if each.ID == "slow_steps" {
				messages = append(messages, each.Message)
			}
		}
		return messages
	}
	p.SlowStep(vocab.PhaseOther, 0, 900*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseCompile})
	run.Seconds(5, nil)
	run.Engine("vllm")
	run.Seconds(5, decode)
	require.Empty(t, findings())

	p.SlowStep(vocab.PhaseDecode, 1, 200*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseGC})
	run.Seconds(5, decode)
	slow := summaryOfSteps(t, run, store.Request{}, sample.Filter{}).SlowSteps
	require.Equal(t, []string{vocab.CauseGC, vocab.CauseCompile}, []string{slow[0].Cause, slow[1].Cause})
	require.Regexp(t, "^1 of .* garbage collection", findings()[0])
	require.Len(t, render.Summarise(run.View(t, store.Request{}), render.Options{Top: 1}).SlowSteps, 1)
}

// serving is an engine that starts up for 20 s, and then gives 1,000 tokens a second from two GPUs. A third is another program's.
func serving(name, model string, each func(gpus []*storetest.Source, engine *storetest.Source)) *storetest.Run {
	run := storetest.NewExact()
	ranks, gpus := []*storetest.Process{run.Process(0), run.Process(1)}, []*storetest.Source{}
	for _, id := range []string{"GPU-0", "GPU-1", "GPU-2"} {
		gpus = append(gpus, run.Source(vocab.KindDevice, vocab.AttrHWID, id, vocab.AttrHWName, model))
		gpus[len(gpus)-1].Add(vocab.HWEnergy, 5e9)
		// Several sources report on each GPU.
		run.Source(vocab.KindDevice, vocab.AttrHWID, id).Add(vocab.GPUThrottleObservedTime, 1)
	}
	work := func(watts float64, phase string, batch uint32) {
		for i, gpu := range gpus {
			if gpu.Add(vocab.HWEnergy, watts); i < len(ranks) {
				ranks[i].Steps(phase, batch*uint32(1-i), 100, 10*millisecond)
			}
		}
	}
	run.Seconds(20, func() { work(100, vocab.PhaseOther, 0) })
	engine := run.Engine(name)
	run.Seconds(30, func() {
		work(400, vocab.PhaseDecode, 10)
		engine.Add(vocab.EngineOutputTokens, 1000)
		each(gpus, engine)
	})
	return run
}

func TestEfficiencyIsOfTheRunsOwnGPUsWhileItServed(t *testing.T) {
	run := serving("vllm", "NVIDIA H200", func(gpus []*storetest.Source, _ *storetest.Source) {
		for i, gpu := range gpus {
			gpu.Set(vocab.GPUDRAMActivity, []float64{0.7, 0.76, 0}[i])
			gpu.Set(vocab.GPUTensorActivity, 0.1)
		}
	})
	for _, request := range []store.Request{{}, {Last: 40 * time.Second}, {Last: 10 * time.Second}} {
		e := summaryOfSteps(t, run, request, sample.Filter{}).Efficiency
		require.InEpsilon(t, 0.8, *e.JoulesPerToken, 1e-6)
		require.InEpsilon(t, 1.8e6, *e.GPUNanosecondsPerToken, 1e-6)
		require.Equal(t, []any{0.73, 0.1, 0.9, "gpm"}, []any{*e.BandwidthShare, *e.ArithmeticShare, *e.BusyShare, *e.Source})
	}
	require.Nil(t, summaryOfSteps(t, run, store.Request{Last: 2 * time.Second}, sample.Filter{}).Efficiency.JoulesPerToken)
	require.Nil(t, summaryOfSteps(t, run, store.Request{}, sample.Filter{}.And(sample.Rank, "0")).Efficiency)
	verdict := render.Findings(run.View(t, store.Request{Last: 10 * time.Second}))[0]
	require.Contains(t, verdict.Message, "Decode is at 81% of memory bandwidth: faster arithmetic will not help.")
	require.NotContains(t, verdict.Suggestion, "arithmetic")
}

func TestWithoutGPMTheEnginesEstimatesGiveTheShares(t *testing.T) {
	estimate := func(_ []*storetest.Source, engine *storetest.Source) {
		engine.Add(vocab.EngineEstimatedOperations, 156e12)
		engine.Add(vocab.EngineEstimatedIO, 155.5e9)
	}
	run := serving("vllm", "NVIDIA A100-SXM4-40GB", estimate)
	e := summaryOfSteps(t, run, store.Request{}, sample.Filter{}).Efficiency
	require.Equal(t, []any{0.1, 0.5, "engine", 156e12}, []any{*e.BandwidthShare, *e.ArithmeticShare, *e.Source, *e.FLOPSPerSecond})
	require.Contains(t, render.Findings(run.View(t, store.Request{Last: 10 * time.Second}))[0].Message, "by the engine's estimate, is at 56% of peak arithmetic")

	e = summaryOfSteps(t, serving("vllm", "a GPU whose peaks are not known", estimate), store.Request{}, sample.Filter{}).Efficiency
	require.True(t, e.Source == nil && e.ArithmeticShare == nil && e.FLOPSPerSecond != nil)
}

func TestTokensThatLlamaCppHasYetToCountGiveNoFigure(t *testing.T) {
	for uncounted, isKnown := range map[float64]bool{0: true, 500: false} {
		run := serving("llamacpp", "NVIDIA H200", func(_ []*storetest.Source, engine *storetest.Source) {
			engine.Add(vocab.EngineOutputTokens, -uncounted)
		})
		e := summaryOfSteps(t, run, store.Request{}, sample.Filter{}).Efficiency
		require.Equal(t, isKnown, e != nil && e.JoulesPerToken != nil)
	}
}

func TestStepsCountOnceForRanksAndAddUpForOtherProcesses(t *testing.T) {
	for collectives, want := range map[int]uint64{0: 50, 1: 30} {
		run := storetest.NewExact()
		for i, count := range []int{30, 20} {
			p := run.Process(i, vocab.ResRank, "")
			if p.Steps(vocab.PhaseDecode, 1, count, 10*millisecond); collectives > 0 {
				p.Kernel("all_reduce", vocab.CategoryCommunication, collectives, millisecond)
			}
		}
		run.Seconds(3, nil)
		for _, filter := range []sample.Filter{{}, sample.Filter{}.And(sample.Category, "matmul")} {
			summary := summaryOfSteps(t, run, store.Request{}, filter)
			require.Equal(t, []uint64{want, want}, []uint64{summary.Steps.Count, summary.Phases[0].Steps})
		}
	}
}

func TestRanksThatStallAtDifferentTimesMakeTwoSlowSteps(t *testing.T) {
	run := storetest.NewExact()
	for _, rank := range []*storetest.Process{run.Process(0), run.Process(1)} {
		rank.Steps(vocab.PhaseDecode, 4, 5, 10*millisecond)
		rank.SlowStep(vocab.PhaseDecode, 4, 300*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseGC})
		run.Seconds(2, nil)
	}
	require.EqualValues(t, 2, summaryOfSteps(t, run, store.Request{}, sample.Filter{}).Steps.Slow)
}

func TestFiguresPerTokenAllowForReadingsThatAreNotTakenTogether(t *testing.T) {
	run := serving("vllm", "NVIDIA H200", func([]*storetest.Source, *storetest.Source) {})
	e := summaryOfSteps(t, run, store.Request{Last: 10 * time.Second}, sample.Filter{}).Efficiency
	require.InEpsilon(t, 0.8/5, *e.JoulesPerTokenMargin, 1e-3)
	require.InEpsilon(t, 1.8e6/5, *e.GPUNanosecondsPerTokenMargin, 1e-2)
}

func TestARequestIsNotSaidToHaveLostItsTimeInAnotherWindowsStep(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	run.Seconds(5, nil)
	p.SlowStep(vocab.PhaseDecode, 4, 900*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CauseBlocked})
	run.Seconds(2, nil)
	start := run.Now.UnixNano()
	p.SlowStep(vocab.PhaseDecode, 4, 150*millisecond, step.Slow{Usual: 10e6, Cause: vocab.CausePython})
	run.Seconds(1, nil)
	run.Request(3100 * millisecond)
	run.Seconds(5, func() { run.Request(2 * time.Second) })
	message := func(request store.Request) string {
		found := render.Findings(run.View(t, request))
		return found[slices.IndexFunc(found, func(f document.Finding) bool { return f.ID == "slow_steps" })].Message
	}
	require.Contains(t, message(store.Request{}), "The slowest request")
	require.NotContains(t, message(store.Request{Start: start}), "The slowest request")
}
