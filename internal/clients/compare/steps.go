package compare

import (
	"math"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// ofStep ends the names of the totals that compare steps of equal phase and size.
const ofStep = "_step"

const (
	// fewestSteps is how many steps of one kind each run needs for them to be compared.
	fewestSteps = 10
	// stepResolution is how far a step's median may be from the true one.
	stepResolution = 0.044
)

// stepKind is a run's steps of one phase and size.
type stepKind struct {
	count float64
	document.StepTimes
}

// usual is the median, which a few stalls do not move. A gateway knows only the mean.
func (k stepKind) usual() float64 {
	if k.P50Nanoseconds == nil {
		return number(k.MeanNanoseconds)
	}
	return number(k.P50Nanoseconds)
}

// standardError is that of usual, as a fraction. It takes the lengths to be log-normal.
func (k stepKind) standardError() float64 {
	const p99Deviations, ofMedian, widest = 2.33, 1.25, 0.5
	deviation := math.Log(number(k.P99Nanoseconds)/number(k.P50Nanoseconds)) / p99Deviations
	if !(deviation < widest) {
		deviation = widest
	}
	return ofMedian * deviation / math.Sqrt(k.count)
}

// stepChange is B's steps over A's, as a mean over the kinds that both have, weighted by their time.
type stepChange struct{ weight, usual, mean, variance, steps float64 }

func (c *stepChange) add(a, b stepKind) {
	steps := min(a.count, b.count)
	if steps < fewestSteps || !(a.usual() > 0 && b.usual() > 0) {
		return
	}
	weight := steps * a.usual()
	c.weight, c.steps = c.weight+weight, c.steps+steps
	c.usual += weight * b.usual() / a.usual()
	c.mean += weight * number(b.MeanNanoseconds) / number(a.MeanNanoseconds)
	c.variance += math.Pow(weight*math.Hypot(a.standardError(), b.standardError()), 2)
}

// total counts as noise how far the means disagree with the medians, up to a limit.
func (c *stepChange) total(phase, label string, a, doubt, disagreement float64) Total {
	if c.weight == 0 {
		a = unknown
	}
	total := newTotal(phase+ofStep, label, unitTime, a, a*c.usual/c.weight)
	total = total.judged(doubt + min(disagreement, orZero(apart(c.usual, c.mean))))
	return total.against(total.doubt + studentT(c.steps-1, significance)*math.Sqrt(c.variance)/c.weight)
}

// decodeStep has A's usual step, and what B would take for the same batch sizes.
func (p *pair) decodeStep() Total {
	inB := map[uint32]stepKind{}
	for _, each := range p.b.doc.Summary.Batches {
		inB[each.Size] = stepKind{float64(each.Steps), each.StepTimes}
	}
	var change stepChange
	var steps, time float64
	for _, each := range p.a.doc.Summary.Batches {
		kind := stepKind{float64(each.Steps), each.StepTimes}
		change.add(kind, inB[each.Size])
		steps, time = steps+kind.count, time+kind.count*kind.usual()
	}
	if steps == 0 || len(inB) == 0 {
		return p.phaseStep(vocab.PhaseDecode, apart(p.a.meanBatch(), p.b.meanBatch()))
	}
	return change.total(vocab.PhaseDecode, "decode step at equal batch size", time/steps, p.contextDoubt(vocab.PhaseDecode), stepResolution)
}

// phaseStep compares all the steps of a phase, and judges them if their mean sizes are close. Sizes that are not known are taken to be.
func (p *pair) phaseStep(name string, sizesApart float64) Total {
	a, b := p.a.phase(name), p.b.phase(name)
	var change stepChange
	first := stepKind{float64(a.Steps), a.StepTimes}
	change.add(first, stepKind{float64(b.Steps), b.StepTimes})
	doubt := document.ZeroIfNaN(sizesApart) + p.contextDoubt(name)
	if sizesApart > agreement {
		doubt = unknown
	}
	// Their sizes vary, so the median can jump from one to another.
	return change.total(name, name+" step", first.usual(), doubt, math.Inf(1))
}

func (r *run) promptTokensOfAStep() float64 { return number(r.engine.PromptTokens) / r.promptSteps() }

// steps returns the totals that hold whatever the mix is.
func (p *pair) steps() []Total {
	prompts := apart(p.a.promptTokensOfAStep(), p.b.promptTokensOfAStep())
	mixed := max(document.ZeroIfNaN(prompts), document.ZeroIfNaN(apart(p.a.meanBatch(), p.b.meanBatch())))
	return []Total{p.decodeStep(), p.phaseStep(vocab.PhasePrefill, prompts), p.phaseStep(vocab.PhaseMixed, mixed)}
}

// efficiency is not judged. It goes by the mix and by idle time, and GPU time has a verdict already.
func (p *pair) efficiency() []Total {
	of := func(r *run) document.Efficiency {
		if r.doc.Summary.Efficiency == nil {
			return document.Efficiency{}
		}
		return *r.doc.Summary.Efficiency
	}
	a, b := of(p.a), of(p.b)
	margins := orZero(number(a.GPUNanosecondsPerTokenMargin)) + orZero(number(b.GPUNanosecondsPerTokenMargin))
	ofEnergy := orZero(number(a.JoulesPerTokenMargin)) + orZero(number(b.JoulesPerTokenMargin))
	estimated := textOf(a.Source) == document.FromEngine || textOf(b.Source) == document.FromEngine
	return []Total{
		newTotal("joules_per_token", "energy for a token", unitJoules, number(a.JoulesPerToken), number(b.JoulesPerToken)).estimatedIf(ofEnergy > 0).within(ofEnergy),
		newTotal("gpu_time_per_token", "GPU time for a token", unitTime, number(a.GPUNanosecondsPerToken), number(b.GPUNanosecondsPerToken)).estimatedIf(margins > 0).within(margins),
		newTotal("bandwidth_share", "of memory bandwidth", unitRatio, number(a.BandwidthShare), number(b.BandwidthShare)).estimatedIf(estimated),
		newTotal("arithmetic_share", "of peak arithmetic", unitRatio, number(a.ArithmeticShare), number(b.ArithmeticShare)).estimatedIf(estimated),
	}
}
