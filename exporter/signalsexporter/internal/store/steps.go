package store

import (
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// StepSum is a sample of steps. A process has one for each batch size and class of length, so it has only the columns that they use.
type StepSum struct {
	Origin, Work *sample.Labels
	Count, Time  float64
}

func hasPhase(s sample.Sample) bool { return s.Has(sample.Phase) }

// setPhases takes the samples by phase and category. It falls back on the metrics of phases, which are all that a gateway has.
func (r *Reading) setPhases(sums *sample.Grouping) {
	if r.Phases = nil; slices.ContainsFunc(sums.Groups, hasPhase) {
		r.Phases = slices.DeleteFunc(sums.Groups, func(s sample.Sample) bool { return !hasPhase(s) })
		return
	}
	if !r.exact {
		r.phasesFromMetrics()
	}
}

// phasesFromMetrics gives each phase its own calls and error, and the rest of its values in proportion to its time.
func (r *Reading) phasesFromMetrics() {
	type devicePhase struct{ device, phase string }
	calls, errs, biases := map[devicePhase]float64{}, map[devicePhase]margin.Error{}, map[string]float64{}
	keyOf := func(p *Point) devicePhase { return devicePhase{p.Label(vocab.AttrHWID), p.Label(vocab.AttrPhase)} }
	var times []*Point
	for i := range r.Points {
		switch point := &r.Points[i]; point.Name() {
		case vocab.PhaseTime.Name:
			times = append(times, point)
		case vocab.PhaseCalls.Name:
			calls[keyOf(point)] = point.Value
		default:
			if part, found := vocab.PhaseError.Read(point.Name(), point.Value); found {
				key := keyOf(point)
				biases[key.device] += part.Bias
				part.Add(errs[key])
				errs[key] = part
			}
		}
	}
	for _, point := range times {
		key := keyOf(point)
		if phase, all := r.sampleOf(point), r.sumOn(key.device); point.Value > 0 && all[sample.Time] > 0 {
			values := &phase.Values
			*values = all.Portion(0, min(1, point.Value/all[sample.Time]))
			values[sample.Calls], values[sample.Variance], values[sample.Bias] = calls[key], errs[key].Variance, errs[key].Bias
			// What the phases have beyond their kernels' bias is time that one may have from another, and both count it.
			values[sample.DivisionBias] = min(errs[key].Bias, max(0, biases[key.device]-all[sample.Bias])/2)
			r.Phases = append(r.Phases, phase)
		}
	}
}

// sampleOf has the labels of a point of the metrics of steps.
func (r *Reading) sampleOf(point *Point) sample.Sample {
	var work sample.Labels
	if phase := point.Label(vocab.AttrPhase); phase != sample.None {
		work.Set(sample.Phase, phase)
	}
	work.Set(sample.Cause, point.Label(vocab.AttrStepCause))
	return sample.Sample{Origin: r.Origin(point.Label(vocab.AttrHWID)), Work: &work}
}

// addSteps gives each traced process its steps, from the timeline if that has all of them.
func (run *instance) addSteps(view *View, covers span) {
	window, room := covers.within(run.steps), &view.room
	room.steps = withRoom(room.steps, run.steps.Rows())
	for i := range view.Readings {
		r := &view.Readings[i]
		r.IsRank = r.Resource[vocab.ResRank] != "" || slices.ContainsFunc(r.Categories, func(s sample.Sample) bool { return s.Label(sample.Category) == vocab.CategoryCommunication })
		if id := r.Resource[vocab.ResID]; r.IsTraced() && run.steps.IsExact(id) {
			first := len(room.steps)
			room.ofProcess, _ = window.Read(id, room.ofProcess[:0])
			for j := range room.ofProcess {
				each := &room.ofProcess[j]
				room.steps = append(room.steps, StepSum{each.Origin, each.Work, each.Values[sample.Calls], each.Values[sample.Time]})
			}
			r.Steps = slices.Clip(room.steps[first:])
		} else if r.IsTraced() {
			r.stepsFromMetrics()
		}
	}
}

func selectSteps(all []StepSum, filter sample.Filter) (selected []StepSum) {
	var labels sample.Sample
	for _, each := range all {
		if labels.Origin, labels.Work = each.Origin, each.Work; filter.Matches(&labels) {
			selected = append(selected, each)
		}
	}
	return selected
}

// stepsFromMetrics gives steps with no batch size or class of length. Slow ones have no time of their own.
func (r *Reading) stepsFromMetrics() {
	for i := range r.Points {
		switch point := &r.Points[i]; point.Name() {
		case vocab.StepDuration.Name:
			all := r.sampleOf(point)
			r.Steps = append(r.Steps, StepSum{all.Origin, all.Work, point.Value, point.SumOrZero()})
		case vocab.StepSlow.Name:
			slow, others := r.sampleOf(point), r.sampleOf(point)
			others.Work.Set(sample.Cause, "")
			r.Steps = append(r.Steps, StepSum{slow.Origin, slow.Work, point.Value, 0}, StepSum{others.Origin, others.Work, -point.Value, 0})
		}
	}
}

func (run *instance) slowSteps(start, end int64, requests *document.Requests) []steplog.Slow {
	for i := 0; requests != nil && i < len(requests.Slowest); i++ {
		start = min(start, requests.Slowest[i].StartNS)
	}
	return run.stepLog.Slow(start, end)
}

// SlowByReadiness returns the stalls that ended in the span, before and after the engine was ready.
func (v *View) SlowByReadiness() (starting, serving []steplog.Slow) {
	for _, each := range steplog.Distinct(v.SlowSteps) {
		switch end := each.End(); {
		case end <= v.From || end > v.To:
		case end <= v.ready:
			starting = append(starting, each)
		default:
			serving = append(serving, each)
		}
	}
	return starting, serving
}

// SlowDuring returns the stalls that a request lived through, and how much longer they took than usual.
func (v *View) SlowDuring(request *document.Request) (during []steplog.Slow, lost float64) {
	for _, each := range steplog.Distinct(v.SlowSteps) {
		// A request's own prefill did not cut in on it.
		own := each.Slow.Cause == vocab.CausePrefill && float64(each.At-request.StartNS) < document.OrZero(request.TTFTSeconds)*1e9
		if together := min(each.End(), request.EndNS) - max(each.At, request.StartNS); together > 0 && !own {
			during, lost = append(during, each), lost+float64(min(together, each.Excess()))
		}
	}
	return during, lost
}

var stepMetrics = map[string]bool{
	vocab.StepDuration.Name: true, vocab.StepSequences.Name: true, vocab.StepSlow.Name: true,
	vocab.PhaseTime.Name: true, vocab.PhaseCalls.Name: true, vocab.PhaseTimeVariance.Name: true, vocab.PhaseTimeBias.Name: true,
}

// carrySteps keeps the counters that a restarted sender begins from zero, where it works its others out again.
func (run *instance) carrySteps(old, into *stream) {
	for _, from := range old.series {
		if stepMetrics[from.Name()] && run.reserveSeries() {
			to := into.add(from.hash(), from.Identity)
			addSeries(into, to, old, from)
			to.start = from.start
		}
	}
}
