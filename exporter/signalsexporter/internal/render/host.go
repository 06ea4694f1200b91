package render

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// /profile has every stack, and all its frames.
const (
	idleFrames, mostIdleStacks = 12, 100
	siteFrames, mostSites      = 8, 5
)

// idleSummary is nil where busy time is not known, or is that of only some kernels.
func idleSummary(view *store.View, devices deviceList, options Options) *document.Idle {
	var observed, idle float64
	var busyError margin.Error
	var samples []sample.Sample
	for uuid, each := range devices {
		traced, _ := each.observed()
		own := max(0, traced-each.busy)
		observed, idle, samples = observed+traced, idle+own, append(samples, idleOn(view, uuid, own)...)
		busyError.Add(each.busyError)
	}
	if observed == 0 || math.IsNaN(idle) || options.Filter.RestrictsWork() {
		return nil
	}
	type place struct{ stack, cause, thread string }
	causes, places, count := map[string]float64{}, map[place]float64{}, 0.0
	for i := range samples {
		each := &samples[i]
		at := place{vocab.Innermost(each.Label(sample.Stack), idleFrames), cmp.Or(each.Label(sample.Cause), vocab.CauseUnknown), each.Label(sample.Thread)}
		if count += each.Values[sample.Calls]; each.Values[sample.Time] >= 1 {
			if causes[at.cause] += each.Values[sample.Time]; at.stack != "" || at.thread != "" {
				places[at] += each.Values[sample.Time]
			}
		}
	}
	part := func(time float64) document.IdlePart {
		share, within := document.Ratio(time, idle), margin.OfProportion(time/idle, count)
		if count == 0 {
			within = 0 // All of it is unknown, for certain.
		}
		return document.IdlePart{
			Nanoseconds: int64(math.Round(time)), Share: document.OrZero(share), ShareMargin: document.RatioMargin(share, within),
		}
	}
	share := document.Ratio(idle, observed)
	summary := &document.Idle{
		Nanoseconds: int64(math.Round(idle)), Share: *share, ShareMargin: document.RatioMargin(share, busyError.Margin()/observed), Samples: int64(math.Round(count)),
	}
	for name, time := range causes {
		summary.Causes = append(summary.Causes, document.IdleCause{Name: name, IdlePart: part(time)})
	}
	summary.Causes = sample.Top(summary.Causes, math.MaxInt, func(c *document.IdleCause) (float64, string) { return float64(c.Nanoseconds), c.Name }, nil)
	summary.Stacks = []document.IdleStack{}
	order := func(at *place) (float64, string) { return math.Round(places[*at]), at.cause + at.thread + at.stack }
	for _, at := range sample.Top(slices.Collect(maps.Keys(places)), min(options.Top, mostIdleStacks), order, nil) {
		summary.Stacks = append(summary.Stacks, document.IdleStack{Frames: vocab.Frames(at.stack, idleFrames), Cause: at.cause, Thread: at.thread, IdlePart: part(places[at])})
	}
	return summary
}

// idleOn returns the processes' samples on a GPU, scaled to its idle time. One that shares it idles for longer than the GPU.
func idleOn(view *store.View, device string, idle float64) (samples []sample.Sample) {
	all, onDevice := 0.0, sample.Filter{}.And(sample.Device, device)
	for i := range view.Readings {
		samples = append(samples, onDevice.Select(view.Readings[i].Idle)...)
	}
	for i := range samples {
		all += samples[i].Values[sample.Time]
	}
	// The time between two processes has no cause.
	if all <= idle {
		return append(samples, sample.Sample{Origin: &sample.Labels{}, Work: &sample.Labels{}, Values: sample.Values{sample.Time: idle - all}})
	}
	for i := range samples {
		samples[i].Values[sample.Time] *= idle / all
	}
	return samples
}

// origins sums GPU time by where in the program it was launched, and in what shape.
type origins struct {
	sites, ranges, shapes *sample.Grouping
	// alone is the time of each kernel outside graphs, where its call sites rest on a sample.
	alone map[string]*sample.Values
}

func newOrigins() *origins {
	return &origins{
		sample.GroupBy(sample.Kernel, sample.Stack), sample.GroupBy(sample.Kernel, sample.Range), sample.GroupBy(sample.Kernel, sample.Shape), map[string]*sample.Values{},
	}
}

func (o *origins) add(samples []sample.Sample) {
	for i := range samples {
		each := &samples[i]
		if each.Has(sample.Range) || each.Values[sample.DividedByCalls] > 0 {
			o.ranges.AddOne(each)
		}
		if each.Has(sample.Shape) {
			o.shapes.Of(each).Values[sample.Calls] += each.Values[sample.Calls]
		}
		if !each.Has(sample.Stack) {
			continue
		}
		if o.sites.AddOne(each); !each.InGraph() {
			entryOf(o.alone, each.Label(sample.Kernel)).Add(&each.Values)
		}
	}
}

// addCallSites goes by time, and by calls for a kernel that has none.
func (o *origins) addCallSites(kernels []document.Kernel, sums *sample.Grouping) {
	byKernel, wholes := map[string]map[string]*sample.Values{}, map[string]sample.Values{}
	for i := range kernels {
		byKernel[kernels[i].Name] = map[string]*sample.Values{}
	}
	for i := range o.sites.Groups {
		each := &o.sites.Groups[i]
		if sites := byKernel[each.Label(sample.Kernel)]; sites != nil && each.Values.HasWork() {
			entryOf(sites, vocab.Innermost(each.Label(sample.Stack), siteFrames)).Add(&each.Values)
			wholes[each.Label(sample.Kernel)] = sums.Of(each).Values
		}
	}
	for i := range kernels {
		k := &kernels[i]
		column, all, alone := sample.Time, k.Part.Time, entryOf(o.alone, k.Name)
		if all == 0 {
			column, all = sample.Calls, float64(k.Calls)
		}
		for stack, values := range byKernel[k.Name] {
			if share := document.Ratio(values[column], all); share != nil && k.Name != document.Other {
				// A stack is read at some of the launches that are timed, so this is the least that the margin can be.
				within := alone[column] / all * margin.OfProportion(*share, min(alone[sample.TimedCalls], alone[sample.Calls]/32+1))
				within += values.DivisionError(new(wholes[k.Name])) / all
				k.CallSites = append(k.CallSites, document.CallSite{Frames: vocab.Frames(stack, siteFrames), Share: *share, ShareMargin: document.RatioMargin(share, within)})
			}
		}
		slices.SortFunc(k.CallSites, func(a, b document.CallSite) int {
			return cmp.Or(cmp.Compare(b.Share, a.Share), slices.Compare(a.Frames, b.Frames))
		})
		k.CallSites = k.CallSites[:min(len(k.CallSites), mostSites)]
	}
}

// listRanges gives each range the time of those inside it too, so there is no sum to end the list with.
func (o *origins) listRanges(top int, kernels *sample.Grouping, whole margin.Whole) []document.Range {
	type key struct {
		name   string
		kernel int
	}
	var order []key
	parts := map[key]*sample.Values{}
	for i := range o.ranges.Groups {
		each := &o.ranges.Groups[i]
		for _, name := range slices.Compact(slices.Sorted(strings.SplitSeq(each.Label(sample.Range), vocab.RangeSeparator))) {
			at := key{name, kernels.Place(each)}
			if parts[at] == nil {
				order = append(order, at)
			}
			entryOf(parts, at).Add(&each.Values)
		}
	}
	byName := map[string]*sample.Values{}
	for _, at := range order {
		parts[at].AddDivisionError(parts[at].DivisionError(&kernels.Groups[at.kernel].Values))
		entryOf(byName, at.name).Add(parts[at])
	}
	list := make([]document.Range, 0, len(byName))
	for name, values := range byName {
		if name != "" && values.HasWork() {
			list = append(list, dividedFigures(name, values, whole))
		}
	}
	// The space keeps a range named "(other)" in its place.
	return sample.Top(list, top, func(r *document.Range) (float64, string) { return r.Part.Time, " " + r.Name }, nil)
}
