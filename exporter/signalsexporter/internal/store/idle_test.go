package store

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

func sampled(cause string, seconds float64, inPause bool) sample.Sample {
	each := idleOf(&sample.Labels{}, cause, sample.Values{sample.Calls: 100 * seconds, sample.Time: seconds * 1e9})
	if inPause {
		each.Work.Set(sample.Pause, timeline.InPause)
	}
	return each
}

func secondsByCause(samples []sample.Sample) map[string]float64 {
	seconds := map[string]float64{}
	for i := range samples {
		seconds[samples[i].Label(sample.Cause)] += samples[i].Values[sample.Time] / 1e9
	}
	return seconds
}

func TestCausesAddUpToTheIdleTime(t *testing.T) {
	for seed := range uint64(200) {
		random, samples := rand.New(rand.NewPCG(seed, 25)), []sample.Sample{}
		for range random.IntN(6) {
			samples = append(samples, sampled([]string{"blocked", "python", "gc"}[random.IntN(3)], float64(random.IntN(20)), random.IntN(2) == 0))
		}
		stalled := map[place]float64{{cause: "blocked"}: random.Float64() * 10e9}
		idle, all := float64(random.IntN(60)), 0.0
		for _, seconds := range secondsByCause(markNoRequests(fitIdle(samples, &sample.Labels{}, idle*1e9, 60e9), 60e9, requestTimes{60e9, random.Float64() * 60e9}, stalled)) {
			require.GreaterOrEqual(t, seconds, 0.0, "seed %d", seed)
			all += seconds
		}
		require.InDelta(t, idle, all, 1e-6, "seed %d", seed)
	}
}

func TestTimeThatWasNotSampledHasNoCause(t *testing.T) {
	fit := func(seconds float64) map[string]float64 {
		return secondsByCause(fitIdle([]sample.Sample{sampled("python", seconds, false)}, &sample.Labels{}, 30e9, 60e9))
	}
	require.InDeltaMapValues(t, map[string]float64{"python": 30}, fit(29), 1e-6)
	require.InDeltaMapValues(t, map[string]float64{"python": 11.3, "unknown": 18.7}, fit(10), 0.1)
}

func TestOnlyWaitsInLongGapsAreForLackOfRequests(t *testing.T) {
	mark := func(seconds float64) map[string]float64 {
		samples := []sample.Sample{sampled("blocked", 10, true), sampled("python", 4, true), sampled("python", 3, false), sampled("compile", 2, true)}
		return secondsByCause(markNoRequests(samples, 60e9, requestTimes{60e9, 60e9 - seconds*1e9}, nil))
	}
	require.InDeltaMapValues(t, map[string]float64{"no_requests": 8, "blocked": 2, "python": 7, "compile": 2}, mark(8), 1e-6)
	require.InDeltaMapValues(t, map[string]float64{"no_requests": 14, "blocked": 0, "python": 3, "compile": 2}, mark(50), 1e-6)
}

func TestAStallUnderLoadIsNotForLackOfRequests(t *testing.T) {
	blockedIn := func(stack string, seconds float64, pause string) sample.Sample {
		each := sampled("blocked", seconds, true)
		each.Work.Set(sample.Stack, stack)
		each.Work.Set(sample.Pause, pause)
		return each
	}
	for name, each := range map[string]struct {
		waits   []sample.Sample
		engine  requestTimes
		stalled map[place]float64
		want    float64
	}{
		"it waits elsewhere":         {[]sample.Sample{blockedIn("get", 5, timeline.WithoutRequests), blockedIn("get", 1, timeline.InPause)}, requestTimes{20e9, 12e9}, nil, 6},
		"every reading had some":     {nil, requestTimes{18e9, 18e9}, nil, 0},
		"it is a slow step":          {nil, requestTimes{20e9, 18e9}, map[place]float64{{"blocked", "nap"}: 3e9}, 0},
		"it waits in the same place": {[]sample.Sample{blockedIn("nap", 6, timeline.WithoutRequests)}, requestTimes{20e9, 12e9}, map[place]float64{{"blocked", "nap"}: 3e9}, 6},
	} {
		marked := markNoRequests(append(each.waits, blockedIn("nap", 3, timeline.InPause)), 20e9, each.engine, each.stalled)
		require.InDelta(t, each.want, secondsByCause(marked)["no_requests"], 1e-6, name)
		require.InDelta(t, 3, secondsByCause(sample.Filter{}.And(sample.Stack, "nap").Select(marked))["blocked"], 1e-6, name)
	}
}
