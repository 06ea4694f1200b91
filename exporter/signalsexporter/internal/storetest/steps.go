package storetest

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// loop is the steps of a process since the last reading. Their times count from that.
type loop struct {
	steps    step.Log
	reached  time.Duration
	profiles uint64
}

// Steps makes so many steps, one after another, each of which runs the kernel PHASE_gemm for nine tenths of its length.
// The steps between two readings must fit that time.
func (p *Process) Steps(phase string, batch uint32, count int, each time.Duration) {
	for range count {
		p.addStep(step.Step{Phase: phase, Batch: batch, Length: int64(each)}, each*9/10)
	}
}

// SlowStep makes a step whose kernel takes the usual time. Its excerpt is kept.
func (p *Process) SlowStep(phase string, batch uint32, took time.Duration, why step.Slow) {
	p.addStep(step.Step{Phase: phase, Batch: batch, Length: int64(took), Slow: &why}, time.Duration(why.Usual))
}

func (p *Process) addStep(next step.Step, busy time.Duration) {
	next.At, next.Count, next.Inferred = int64(p.loop.reached), 1, true
	name, labels := next.Phase+"_gemm", []string{vocab.AttrHWID, p.Device, vocab.AttrPhase, cmp.Or(next.Phase, sample.None)}
	if p.run.exact {
		p.Do(Work{
			Symbol: "_Z" + name, Name: name, Category: "matmul", Attributes: []string{vocab.AttrPhase, next.Phase},
			Change: sample.Sample{Values: sample.Values{sample.Calls: 1, sample.Time: float64(busy)}},
			Slices: []Slice{{At: p.run.Now.Add(p.loop.reached).Truncate(Bucket), Time: busy}},
		})
	} else {
		p.Kernel(name, "matmul", 1, busy)
	}
	p.Observe(vocab.StepDuration, 1, float64(next.Length), labels...)
	if p.Add(vocab.StepSequences, float64(next.Batch), labels...); next.Phase != "" {
		p.Add(vocab.PhaseTime, float64(busy), labels...)
		p.Add(vocab.PhaseCalls, 1, labels...)
	}
	if next.Slow != nil {
		p.Add(vocab.StepSlow, 1, append(labels, vocab.AttrStepCause, next.Slow.Cause)...)
	}
	p.loop.steps, p.loop.reached = append(p.loop.steps, next), p.loop.reached+time.Duration(next.Length)
}

func (p *Process) sendSteps(from time.Time, elapsed time.Duration) {
	if len(p.loop.steps) == 0 {
		return
	}
	var counted []Work
	for _, each := range p.loop.steps {
		counted = append(counted, Work{
			Symbol: "(step)", Change: sample.Sample{Values: sample.Values{sample.Calls: 1, sample.Time: float64(each.Length)}},
			Slices: []Slice{{At: from.Add(time.Duration(each.At + each.Length - 1)).Truncate(Bucket), Time: time.Duration(each.Length)}},
			Attributes: []string{
				vocab.AttrPhase, each.Phase, vocab.AttrStepBatch, strconv.Itoa(int(each.Batch)), vocab.AttrStepLength, strconv.Itoa(step.LengthClass(uint64(each.Length))),
				vocab.AttrStepInferred, "true", vocab.AttrIdleCause, cmp.Or(each.Slow, &step.Slow{}).Cause,
			},
		})
	}
	p.SendCounted(p.loop.profiles, from, elapsed, counted...)
	slow := slices.DeleteFunc(slices.Clone(p.loop.steps), func(s step.Step) bool { return s.Slow == nil })
	p.Send(vocab.SampleSlowSteps, from, p.loop.reached, &slow)
	p.Send(vocab.SampleStepLog, from, p.loop.reached, &p.loop.steps)
	for _, each := range slow {
		p.Send(vocab.SampleExcerpt, from.Add(time.Duration(each.At)), time.Duration(each.Length), &step.Excerpt{
			Texts:    []string{"", "_Z" + each.Phase + "_gemm", each.Slow.Cause, each.Slow.Stack},
			Kernels:  []step.Launch{{Span: step.Span{Length: each.Slow.Usual}, Name: 1}},
			HostWork: []step.Host{{Span: step.Span{At: each.Slow.Usual, Length: each.Length - each.Slow.Usual}, Cause: 2, Stack: 3}},
		})
	}
	p.loop = loop{profiles: p.loop.profiles + 1}
}

// SendCounted stores at once a profile that counts steps.
func (p *Process) SendCounted(number uint64, from time.Time, length time.Duration, steps ...Work) {
	p.run.Store.AddProfiles(ofType(vocab.SampleSteps, ExactProfile(p.attributes, p.Device, number, from, length, 0, steps...)))
}

// Send stores at once a profile whose payload is a list of steps, or an excerpt.
func (p *Process) Send(sampleType string, from time.Time, length time.Duration, value step.Payload) {
	p.SendBytes(sampleType, from, length, step.Append(nil, value))
}

// SendBytes is Send for a payload that may be nonsense.
func (p *Process) SendBytes(sampleType string, from time.Time, length time.Duration, payload []byte) {
	profiles := ofType(sampleType, Profile(p.attributes, p.Device, from, length))
	firstOf(profiles).OriginalPayload().FromRaw(payload)
	if firstOf(profiles).SetOriginalPayloadFormat(step.LogFormat); sampleType == vocab.SampleExcerpt {
		firstOf(profiles).SetOriginalPayloadFormat(step.ExcerptFormat)
	}
	p.run.Store.AddProfiles(profiles)
}

func firstOf(profiles pprofile.Profiles) pprofile.Profile {
	return profiles.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0)
}

func ofType(sampleType string, profiles pprofile.Profiles) pprofile.Profiles {
	firstOf(profiles).SampleType().SetTypeStrindex(vocab.NewDictionary(profiles.Dictionary()).String(sampleType))
	return profiles
}
