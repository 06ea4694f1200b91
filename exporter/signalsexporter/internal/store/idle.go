package store

import (
	"math"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// sampleLag is how long a sample of the host may wait to be matched with the GPU's gaps.
const sampleLag = float64(2 * time.Second)

// HeldTime is the longest for which one series of these engine gauges stayed above zero, and whether there is any.
func HeldTime(readings []Reading, metrics ...*vocab.Metric) (longest float64, found bool) {
	for i := range readings {
		for _, points := range [][]Point{readings[i].Points, readings[i].Lapsed} {
			for j := 0; j < len(points) && readings[i].Resource[vocab.ResKind] == ""; j++ {
				if slices.ContainsFunc(metrics, func(metric *vocab.Metric) bool { return points[j].Name() == metric.Name }) {
					longest, found = max(longest, points[j].Held), true
				}
			}
		}
	}
	return longest, found
}

// requestTimes say for how long an engine was read, and for how much of that it had requests.
type requestTimes struct{ read, pending float64 }

// requestTimesOf is nil if no engine's gauges were read.
func requestTimesOf(readings []Reading) *requestTimes {
	pending, found := HeldTime(readings, vocab.EngineRequestsRunning, vocab.EngineRequestsWaiting)
	if !found {
		return nil
	}
	engine := &requestTimes{pending: pending}
	for i := range readings {
		if r := &readings[i]; r.Resource[vocab.ResKind] == "" {
			engine.read = max(engine.read, float64(r.To-max(r.From, r.FirstSeen)))
		}
	}
	return engine
}

// addIdle gives each traced process its idle time.
func (run *instance) addIdle(view *View, covers span) {
	window, engine, slow := covers.within(run.idle), requestTimesOf(view.Readings), run.stepLog.Slow(view.From, view.To)
	for i := range view.Readings {
		if r := &view.Readings[i]; r.IsTraced() && !r.LacksTimes {
			r.addIdle(window, engine, slow, view)
		}
	}
}

func (r *Reading) addIdle(window *timeline.Window, engine *requestTimes, slow []steplog.Slow, view *View) {
	sampled, _ := window.Read(r.Resource[vocab.ResID], nil)
	for i := range r.Points {
		point := &r.Points[i]
		if point.Name() != vocab.DeviceObservedTime.Name || !(point.Value > 0) {
			continue
		}
		device, observed := point.Label(vocab.AttrHWID), point.Value
		origin, own := r.Origin(device), sample.Filter{}.And(sample.Device, device).Select(sampled)
		own = fitIdle(own, origin, max(0, observed-r.sumOn(device).Busy()), observed)
		if engine != nil {
			own = markNoRequests(own, observed, *engine, stalledIn(slow, origin, view))
		}
		r.Idle = append(r.Idle, own...)
	}
}

func idleOf(origin *sample.Labels, cause string, values sample.Values) sample.Sample {
	var work sample.Labels
	work.Set(sample.Cause, cause)
	return sample.Sample{Origin: origin, Work: &work, Values: values}
}

// fitIdle makes samples add up to the idle time, which is known better than they tell it. They are stretched only as
// far as chance and their lag explain, and the rest has no cause.
func fitIdle(samples []sample.Sample, origin *sample.Labels, idle, observed float64) []sample.Sample {
	var sum sample.Values
	for i := range samples {
		sum.Add(&samples[i].Values)
	}
	explained := 0.0
	if sum[sample.Time] > 0 {
		chance := 3 / math.Sqrt(max(1, sum[sample.Calls]))
		explained = min(idle, sum[sample.Time]*(1+chance+min(1, sampleLag/observed)))
	}
	for i := range samples {
		if explained > 0 {
			samples[i].Values[sample.Time] *= explained / sum[sample.Time]
		} else {
			samples[i].Values[sample.Time] = 0
		}
	}
	if explained < idle {
		samples = append(samples, idleOf(origin, vocab.CauseUnknown, sample.Values{sample.Time: idle - explained}))
	}
	return samples
}

// place is where a thread was while the GPU idled.
type place struct{ cause, stack string }

func placeOf(s *sample.Sample) place { return place{s.Label(sample.Cause), s.Label(sample.Stack)} }

// stalledIn gives the time that a process's slow steps lost in each place, within a view's span.
func stalledIn(slow []steplog.Slow, origin *sample.Labels, view *View) map[place]float64 {
	lost := map[place]float64{}
	for i := range slow {
		if each := &slow[i]; *each.Origin == *origin {
			lost[place{each.Slow.Cause, each.Slow.Stack}] += float64(min(each.Excess(), min(each.End(), view.To)-max(each.At, view.From)))
		}
	}
	return lost
}

// waitingCauses are those of an engine that has no requests, which may block or spin. Blocked time goes first.
var waitingCauses = [][]string{{vocab.CauseBlocked}, {vocab.CausePython, vocab.CauseNative, vocab.CauseCPUWait, vocab.CauseGIL}}

// markNoRequests gives time in long gaps to the lack of requests, as far as the engine's gauges allow. It takes that
// time from the places in which the engine was seen to have none, if there are any, and never from a stalled step.
func markNoRequests(samples []sample.Sample, observed float64, engine requestTimes, stalled map[place]float64) []sample.Sample {
	waitsIn, paused, anyWaiting := map[string]bool{}, map[place]float64{}, slices.Concat(waitingCauses...)
	for i := range samples {
		each := &samples[i]
		if each.Label(sample.Pause) == timeline.WithoutRequests && slices.Contains(anyWaiting, each.Label(sample.Cause)) {
			waitsIn[each.Label(sample.Stack)] = true
		}
		if each.Has(sample.Pause) {
			paused[placeOf(each)] += each.Values[sample.Time]
		}
	}
	// Before its first reading and after its last, the engine is taken to have none only if it is where it waits for them.
	without := observed - engine.pending
	if len(waitsIn) == 0 {
		without = min(observed, engine.read) - engine.pending
	}
	var moved sample.Values
	for _, causes := range waitingCauses {
		// waiting is the share of a sample that may have been without requests.
		waiting := func(s *sample.Sample) float64 {
			at := placeOf(s)
			if !s.Has(sample.Pause) || !slices.Contains(causes, at.cause) || len(waitsIn) > 0 && !waitsIn[at.stack] || paused[at] <= stalled[at] {
				return 0
			}
			return 1 - stalled[at]/paused[at]
		}
		time := 0.0
		for i := range samples {
			time += samples[i].Values[sample.Time] * waiting(&samples[i])
		}
		taken := min(without, time)
		for i := 0; taken > 0 && i < len(samples); i++ {
			values, share := &samples[i].Values, waiting(&samples[i])*(taken/time)
			part := sample.Values{sample.Calls: values[sample.Calls] * share, sample.Time: values[sample.Time] * share}
			values.Subtract(&part)
			moved.Add(&part)
		}
		without -= taken
	}
	if moved[sample.Time] > 0 {
		samples = append(samples, idleOf(samples[0].Origin, vocab.CauseNoRequests, moved))
	}
	return samples
}
