package render

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/margin"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// work is the calls and time of a kernel or a category.
type work struct {
	name, shortName, category string

	calls, timedCalls, time, overlap float64
	estimated, callsEstimated        bool
	// least and most hold only while every call has been timed alone.
	least, most float64
	hasExtremes bool
	// doubt holds its errors. Its times are set by part.
	doubt margin.Part
}

func (w *work) busy() float64 { return max(0, w.time-w.overlap) }

// part takes all of an estimate for extrapolated if the window holds no timed call of it.
func (w *work) part() margin.Part {
	part := w.doubt
	if part.Time, part.Busy = w.time, w.busy(); w.estimated && w.calls > 0 && w.timedCalls == 0 {
		part.Error.Extrapolated = w.time
	}
	return part
}

func (w *work) addError(part margin.Error) {
	w.doubt.Error.Add(part)
	w.estimated = true
}

// times are null for calls that have not been given any.
func (w *work) times(allBusy float64) (time, busy *int64, share *float64) {
	if w.time == 0 {
		return nil, nil, nil
	}
	return knownInt(w.time), knownInt(w.busy()), ratio(w.busy(), allBusy)
}

func (w *work) weight() (float64, string) { return w.time, w.name }

func (w *work) addCalls(point *store.Point) {
	if point.Value > 0 {
		if !w.hasExtremes {
			w.least, w.most, w.hasExtremes = point.Min, point.Max, true
		}
		w.least, w.most = min(w.least, point.Min), max(w.most, point.Max)
	}
	w.calls += point.Value
	if isMeasured(point.Sum) {
		w.time += point.Sum
		w.estimated = w.estimated || isEstimate(point)
	}
}

// gpuWork sums kernels and categories over processes and devices.
type gpuWork struct {
	kernels, categories map[string]*work
	// incomplete is set if too much of the time is unknown for shares to mean anything.
	incomplete bool
	// doubts are those of the whole that no entry's error holds.
	doubts margin.Whole
}

func newGPUWork() gpuWork {
	return gpuWork{kernels: map[string]*work{}, categories: map[string]*work{}}
}

func (g gpuWork) kernel(point *store.Point) *work {
	name := point.Label(vocab.AttrKernelName)
	entry := entryOf(g.kernels, name)
	if entry.name = name; entry.shortName == "" {
		entry.shortName, entry.category = point.Label(vocab.AttrKernelShortName), point.Label(vocab.AttrCategory)
	}
	return entry
}

func (g gpuWork) category(point *store.Point) *work {
	entry := entryOf(g.categories, point.Label(vocab.AttrCategory))
	entry.name = point.Label(vocab.AttrCategory)
	return entry
}

func (g gpuWork) add(reading *store.Reading, point *store.Point) {
	if point.Value == 0 && !isMeasured(point.Sum) {
		return
	}
	switch point.Name() {
	case vocab.KernelDuration.Name:
		entry := g.kernel(point)
		if entry.addCalls(point); !reading.IsLight() {
			entry.timedCalls += point.Value
		}
	case vocab.KernelEstimatedTime.Name:
		g.kernel(point).estimated = true
	case vocab.GraphKernelDuration.Name:
		g.kernel(point).addCalls(point)
	case vocab.KernelOverlap.Name, vocab.GraphKernelOverlap.Name:
		g.kernel(point).overlap += point.Value
	case vocab.KernelSampledCalls.Name, vocab.GraphKernelSampledCalls.Name:
		g.kernel(point).timedCalls += point.Value
	case vocab.GraphKernelEstimatedCalls.Name:
		g.kernel(point).callsEstimated = true
	case vocab.CategoryCalls.Name:
		g.category(point).calls += point.Value
	case vocab.CategoryTime.Name:
		g.category(point).time += point.Value
	case vocab.CategoryOverlap.Name:
		g.category(point).overlap += point.Value
	case vocab.CategoryEstimatedTime.Name:
		g.category(point).estimated = true
	default:
		if part, found := vocab.KernelError.Read(point.Name(), point.Value); found {
			g.kernel(point).addError(part)
		} else if part, found := vocab.CategoryError.Read(point.Name(), point.Value); found {
			g.category(point).addError(part)
		}
	}
}

// addDoubts follows the points of the same reading.
func (g *gpuWork) addDoubts(doubts store.Doubts) {
	g.doubts.Add(doubts.Whole)
	add := func(entries map[string]*work, parts map[string]margin.Part) {
		for name, part := range parts {
			if entry := entries[name]; entry != nil {
				entry.doubt.Add(part)
			}
		}
	}
	add(g.kernels, doubts.Kernels)
	add(g.categories, doubts.Categories)
}

func (g gpuWork) wholeOf(entries map[string]*work) margin.Whole {
	whole := g.doubts
	// In the map's order, rounding would make two replies on one span differ.
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		whole.Include(entries[name].part())
	}
	if g.incomplete {
		whole.Busy = math.NaN()
	}
	return whole
}

// listed leaves out the entries of which only an overlap or an error has come, a little after the work itself.
func listed(entries map[string]*work, top int) (kept []work, rest []*work) {
	kept, rest = ranked(entries, top, (*work).weight)
	idle := func(w *work) bool { return w.calls == 0 && w.time == 0 }
	return slices.DeleteFunc(kept, func(w work) bool { return idle(&w) }), slices.DeleteFunc(rest, idle)
}

// countTimedCalls takes them from the kernels. Those that a sender has folded count for each category that has calls among them.
func (g gpuWork) countTimedCalls(categories []work) {
	calls, timed := map[string]float64{}, map[string]float64{}
	for _, kernel := range g.kernels {
		calls[kernel.category] += kernel.calls
		timed[kernel.category] += kernel.timedCalls
	}
	for i := range categories {
		entry := &categories[i]
		if entry.timedCalls = timed[entry.name]; entry.calls > calls[entry.name] {
			entry.timedCalls += timed[""]
		}
	}
}

func (g gpuWork) listCategories() []document.Category {
	kept, _ := listed(g.categories, math.MaxInt)
	g.countTimedCalls(kept)
	list, whole := make([]document.Category, len(kept)), g.wholeOf(g.categories)
	for i := range kept {
		entry := &kept[i]
		list[i] = document.Category{Name: entry.name, Calls: uint64(entry.calls), Estimated: entry.estimated}
		list[i].Nanoseconds, list[i].BusyNanoseconds, list[i].Share = entry.times(whole.Busy)
		list[i].Margins = marginsOf(entry.part(), whole, list[i].Nanoseconds, list[i].Share)
	}
	return list
}

func (g gpuWork) listKernels(top int) []document.Kernel {
	kept, rest := listed(g.kernels, top)
	if len(rest) > 0 {
		other := work{name: document.Other, shortName: document.Other, category: document.Other}
		for _, entry := range rest {
			other.calls += entry.calls
			other.timedCalls += entry.timedCalls
			other.time += entry.time
			other.overlap += entry.time - entry.busy()
			other.estimated = other.estimated || entry.estimated
			other.callsEstimated = other.callsEstimated || entry.callsEstimated
			other.doubt.Add(entry.part())
		}
		kept = append(kept, other)
	}
	list, whole := make([]document.Kernel, len(kept)), g.wholeOf(g.kernels)
	for i := range kept {
		entry := &kept[i]
		list[i] = document.Kernel{
			Name: entry.name, ShortName: cmp.Or(entry.shortName, entry.name), Category: cmp.Or(entry.category, "other"),
			Calls: uint64(entry.calls), Estimated: entry.estimated, CallsEstimated: entry.callsEstimated,
			Coverage: ratio(entry.timedCalls, entry.calls),
		}
		list[i].Nanoseconds, list[i].BusyNanoseconds, list[i].Share = entry.times(whole.Busy)
		list[i].Margins = marginsOf(entry.part(), whole, list[i].Nanoseconds, list[i].Share)
		if entry.hasExtremes {
			list[i].MinNanoseconds, list[i].MaxNanoseconds = knownInt(entry.least), knownInt(entry.most)
		}
	}
	return list
}
