package render

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// stepTally sums steps of one kind.
type stepTally struct {
	all      stepSum
	byDevice map[steppingDevice]*stepCounts
	byLength map[string]*stepSum
	// marked counts those whose phase the engine gave.
	marked float64
}

// steppingDevice is a GPU in a group that takes each step together: the ranks of a run, or else one process.
type steppingDevice struct {
	group  steppingGroup
	device string
}

type (
	steppingGroup struct{ instance, process string }
	stepSum       struct{ count, time float64 }
	stepCounts    struct{ all, slow float64 }
)

func (s *stepSum) add(other stepSum) { s.count, s.time = s.count+other.count, s.time+other.time }

func (t *stepTally) addKind(kind *stepKind) {
	if t.byDevice == nil {
		t.byDevice, t.byLength = map[steppingDevice]*stepCounts{}, map[string]*stepSum{}
	}
	for device, count := range kind.byDevice {
		counts := entryOf(t.byDevice, device)
		if counts.all += *count; kind.slow {
			counts.slow += *count
		}
	}
	for _, each := range kind.classes {
		t.all.add(each.stepSum)
		if entryOf(t.byLength, each.labels.Get(sample.LengthClass)).add(each.stepSum); each.labels.Get(sample.Inferred) == "false" {
			t.marked += each.count
		}
	}
}

// counts add up those of each group's GPU with the most.
func (t *stepTally) counts() (all, slow uint64) {
	most := map[steppingGroup]stepCounts{}
	for at, each := range t.byDevice {
		most[at.group] = stepCounts{max(most[at.group].all, each.all), max(most[at.group].slow, each.slow)}
	}
	for _, each := range most {
		all, slow = all+uint64(each.all), slow+uint64(each.slow)
	}
	return all, slow
}

func (t *stepTally) count() uint64 {
	all, _ := t.counts()
	return all
}

func (t *stepTally) times() (times document.StepTimes) {
	count := t.all.count
	if count <= 0 {
		return times
	}
	times.MeanNanoseconds = knownInt(t.all.time / count)
	type class struct{ length, count float64 }
	var classes []class
	for name, values := range t.byLength {
		least, longest, ok := step.LengthsOf(name)
		if steps := values.count; steps > 0 && !ok {
			return times
		} else if steps > 0 {
			classes = append(classes, class{min(max(values.time/steps, least), longest), steps})
		}
	}
	slices.SortFunc(classes, func(a, b class) int { return cmp.Compare(a.length, b.length) })
	quantile := func(q float64) *int64 {
		left := math.Ceil(q * count)
		for _, each := range classes {
			if left -= each.count; left <= 0 {
				return knownInt(each.length)
			}
		}
		return nil
	}
	times.P50Nanoseconds, times.P99Nanoseconds = quantile(0.5), quantile(0.99)
	return times
}

// stepWork sums the steps and the phases of one or more views.
type stepWork struct {
	kinds map[stepKey]*stepKind
	// classes are by their labels, which processes share.
	classes map[*sample.Labels]*stepClass
	// phases are by phase and then by category.
	phases *sample.Grouping
	// stalls counts the slow steps that are kept. Ranks can stall at different times, and then no GPU has them all.
	stalls uint64
}

type stepKey struct {
	phase, batch string
	slow         bool
}

// stepKind is the steps that go to the same tallies.
type stepKind struct {
	stepKey
	classes []*stepClass
	// byDevice counts them on each GPU. latest is its entry for origin, whose steps come together.
	byDevice map[steppingDevice]*float64
	origin   *sample.Labels
	latest   *float64
}

// stepClass is the steps that agree in all their labels.
type stepClass struct {
	stepSum
	labels *sample.Labels
	kind   *stepKind
}

func newStepWork() *stepWork {
	return &stepWork{kinds: map[stepKey]*stepKind{}, classes: map[*sample.Labels]*stepClass{}, phases: sample.GroupBy(sample.Phase, sample.Category)}
}

func (w *stepWork) add(view *store.View) *stepWork {
	starting, serving := view.SlowByReadiness()
	w.stalls += uint64(len(starting) + len(serving))
	for i := range view.Readings {
		reading, group := &view.Readings[i], steppingGroup{instance: view.Instance}
		if !reading.IsRank {
			group.process = reading.Resource[vocab.ResID]
		}
		if w.phases.Add(reading.Phases); slices.ContainsFunc(reading.Phases, func(s sample.Sample) bool { return s.Values[sample.DividedByCalls] > 0 }) {
			w.phases.AddDivisionErrors(reading.Samples, sample.Phase)
		}
		for _, each := range reading.Steps {
			class := w.classOf(each.Work)
			class.add(stepSum{each.Count, each.Time})
			kind := class.kind
			if kind.origin != each.Origin {
				kind.origin, kind.latest = each.Origin, entryOf(kind.byDevice, steppingDevice{group, each.Origin.Get(sample.Device)})
			}
			*kind.latest += each.Count
		}
	}
	return w
}

func (w *stepWork) classOf(labels *sample.Labels) *stepClass {
	class := w.classes[labels]
	if class == nil {
		key := stepKey{labels.Get(sample.Phase), labels.Get(sample.Batch), labels.Get(sample.Cause) != ""}
		if w.kinds[key] == nil {
			w.kinds[key] = &stepKind{stepKey: key, byDevice: map[steppingDevice]*float64{}}
		}
		class = &stepClass{labels: labels, kind: w.kinds[key]}
		w.classes[labels], class.kind.classes = class, append(class.kind.classes, class)
	}
	return class
}

func (w *stepWork) fill(summary *document.Summary, top int, work *gpuWork) {
	all, byPhase, byBatch := stepTally{}, map[string]*stepTally{}, map[string]*stepTally{}
	for _, kind := range w.kinds {
		if all.addKind(kind); kind.phase != "" {
			entryOf(byPhase, kind.phase).addKind(kind)
		}
		if kind.phase == vocab.PhaseDecode {
			entryOf(byBatch, kind.batch).addKind(kind)
		}
	}
	if count, slow := all.counts(); count > 0 {
		summary.Steps = &document.Steps{Count: count, Slow: max(slow, w.stalls), StepTimes: all.times()}
	}
	summary.Phases, summary.Batches = w.listPhases(byPhase, work), listBatches(byBatch, top)
}

func (w *stepWork) listPhases(byPhase map[string]*stepTally, work *gpuWork) (list []document.Phase) {
	categories := map[string][]sample.Sample{}
	for _, each := range w.phases.Groups {
		if name := each.Label(sample.Phase); name != "" {
			categories[name] = append(categories[name], each)
			entryOf(byPhase, name)
		}
	}
	whole := work.wholeOf(work.categories.Groups)
	for name, steps := range byPhase {
		var sum sample.Values
		for _, each := range sample.GroupBy(sample.Phase).Add(categories[name]).Groups {
			sum = each.Values
		}
		phase := document.Phase{Category: dividedFigures(name, &sum, whole), Steps: steps.count(), StepTimes: steps.times(), Categories: []document.Category{}}
		phase.Inferred = steps.marked == 0 || steps.marked < steps.all.count
		if !slices.ContainsFunc(categories[name], func(s sample.Sample) bool { return !s.Has(sample.Category) }) {
			phase.Categories = work.listCategories(categories[name])
		}
		if phase.Steps > 0 || sum.HasWork() {
			list = append(list, phase)
		}
	}
	if list == nil {
		return nil
	}
	return sample.Top(list, math.MaxInt, func(p *document.Phase) (float64, string) { return weighCategory(&p.Category) }, nil)
}

// listBatches puts first the sizes in which the most time was spent.
func listBatches(byBatch map[string]*stepTally, top int) (list []document.Batch) {
	for name, steps := range byBatch {
		size, _ := strconv.ParseUint(name, 10, 32)
		if times := steps.times(); size > 0 && times.MeanNanoseconds != nil {
			list = append(list, document.Batch{Size: uint32(size), Steps: steps.count(), StepTimes: times, NanosecondsPerToken: *times.MeanNanoseconds / int64(size)})
		}
	}
	if list == nil {
		return nil
	}
	return sample.Top(list, top, func(b *document.Batch) (float64, string) {
		return float64(b.Steps) * float64(*b.MeanNanoseconds), strconv.Itoa(int(b.Size))
	}, nil)
}
