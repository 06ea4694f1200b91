package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// draft gathers the points that make one metric.
type draft struct {
	document.Metric
	scale  float64
	points []*store.Point
	frames map[string]*document.Frame
}

// drafts are keyed by name, tags and type.
type drafts map[string]*draft

// draftsOf returns a view's metrics in the order in which they are listed.
func draftsOf(view *store.View, known catalog) (sorted []*draft) {
	all := drafts{}
	for i := range view.Readings {
		all.addReading(&view.Readings[i], known.seriesTags(&view.Readings[i]))
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[key])
	}
	return sorted
}

func metrics(view *store.View, known catalog, options Options) []document.Metric {
	finished := []document.Metric{}
	for _, each := range draftsOf(view, known) {
		if options.Match == nil || options.Match.MatchString(each.Name) {
			finished = append(finished, each.finish(options.Top))
		}
	}
	return finished
}

func (l drafts) addReading(reading *store.Reading, shared map[string]string) {
	if vocab.IsProbeScope(reading.Scope) {
		l.addProbes(reading, shared)
		return
	}
	// A profile has thousands of points, which all lead to the same draft.
	profiles := map[string]*draft{}
	for i := range reading.Points {
		point := &reading.Points[i]
		entry, renames := namingOf(reading, point)
		if entry.name == "" || point.Label("gt") != "" {
			continue
		}
		target := profiles[entry.name]
		if target == nil {
			tags := maps.Clone(shared)
			target = l.draft(entry.expand(reading, point, renames, tags), typeOf(entry, point), tags)
			target.scale = cmp.Or(entry.scale, 1)
			target.Estimated = target.Estimated || entry.followsKernels && reading.HasLightTimes()
		}
		target.UpdatedNS = max(target.UpdatedNS, point.Updated)
		if entry.frame == "" {
			target.points = append(target.points, point)
		} else {
			profiles[entry.name] = target
			target.addFrame(entry, point, reading.IsLight())
		}
	}
}

// addProbes adds what a workload has named and tagged itself. Its names and tags are kept as they are.
func (l drafts) addProbes(reading *store.Reading, shared map[string]string) {
	for i := range reading.Points {
		point := &reading.Points[i]
		entry, ours := namings[point.Name()]
		if !ours {
			entry.name = point.Name()
			if builtInName.MatchString(entry.name) { // The two would be added together.
				entry.name = "probe_" + entry.name
			}
		} else if entry.name == "" {
			continue
		}
		tags := maps.Clone(shared)
		for key, value := range point.Labels {
			switch key {
			case vocab.AttrProbeFrame:
				entry.frame = key
			case vocab.AttrHWID:
				tags[tagDeviceUUID] = value
			default:
				tags[key] = value
			}
		}
		target := l.draft(entry.name, typeOf(entry, point), tags)
		target.scale, target.UpdatedNS = 1, max(target.UpdatedNS, point.Updated)
		if target.Type == document.TypeProfile {
			target.addFrame(entry, point, false)
		} else {
			target.points = append(target.points, point)
		}
	}
}

func typeOf(entry naming, point *store.Point) string {
	if entry.frame != "" {
		return document.TypeProfile
	}
	return [...]string{store.Gauge: document.TypeGauge, store.Counter: document.TypeCounter, store.Histogram: document.TypeHistogram}[point.Kind]
}

func (l drafts) draft(name, kind string, tags map[string]string) *draft {
	key := name + sortKey(tags) + "\x00" + kind
	if l[key] == nil {
		l[key] = &draft{Metric: document.Metric{Name: name, Type: kind, Tags: tags}, frames: map[string]*document.Frame{}}
	}
	return l[key]
}

func (d *draft) addFrame(entry naming, point *store.Point, light bool) {
	value, samples := point.Value, 0.0
	if point.Kind == store.Histogram {
		value, samples = point.Sum, point.Value
	} else if entry.samples {
		value, samples = 0, point.Value
	}
	if samples == 0 && !isMeasured(value) {
		return
	}
	name := point.Label(entry.frame)
	frame := d.frames[name]
	if frame == nil {
		frame = &document.Frame{Name: name, ShortName: cmp.Or(point.Label(vocab.AttrKernelShortName), point.Label(vocab.AttrGraphName))}
		if entry.frame == vocab.AttrKernelName {
			frame.Category, frame.Estimated = point.Label(vocab.AttrCategory), isEstimate(point)
		}
		d.frames[name] = frame
	}
	if entry.estimates {
		frame.Estimated = true
		return
	}
	frame.Samples += uint64(samples)
	// Where calls can come without their time, zero means that it is missing.
	isTransfer := point.Name() == vocab.CopyDuration.Name || point.Name() == vocab.MemsetDuration.Name
	timeMayLag := entry.samples || point.Name() == vocab.GraphKernelDuration.Name || light && (isTransfer || point.Name() == vocab.KernelDuration.Name)
	frame.Estimated = frame.Estimated || light && isTransfer && isMeasured(value)
	if isMeasured(value) || (value == 0 && !timeMayLag) {
		frame.Value = new(orZero(frame.Value) + value*d.scale)
	}
}

// isEstimate tells whether a kernel's time comes from sampled replays of its graph.
func isEstimate(point *store.Point) bool {
	return point.Name() == vocab.GraphKernelDuration.Name && point.Label(vocab.AttrKernelName) != vocab.NameUnattributed
}

func (d *draft) finish(top int) document.Metric {
	switch d.Type {
	case document.TypeGauge:
		last := slices.MaxFunc(d.points, func(a, b *store.Point) int { return cmp.Compare(a.Updated, b.Updated) })
		d.Stats.Gauge = &document.Gauge{Value: tidy(last.Value * d.scale), Average: tidy(last.Average * d.scale)}
	case document.TypeCounter:
		d.Stats.Counter = &document.Counter{}
		for _, point := range d.points {
			d.Stats.Total += point.Value
		}
		d.Stats.Total = tidy(d.Stats.Total * d.scale)
	case document.TypeHistogram:
		d.Stats.Histogram = mergeHistograms(d.points).stats(d.scale)
	default:
		d.Stats.Profile = &document.Profile{Frames: topFrames(d.frames, top)}
	}
	return d.Metric
}

func topFrames(frames map[string]*document.Frame, top int) []document.Frame {
	kept, rest := ranked(frames, top, func(f *document.Frame) (float64, string) { return orZero(f.Value), f.Name })
	if len(rest) == 0 {
		return kept
	}
	other := document.Frame{Name: document.Other}
	for _, frame := range rest {
		other.Samples += frame.Samples
		other.Estimated = other.Estimated || frame.Estimated
		if frame.Value != nil {
			other.Value = new(orZero(other.Value) + *frame.Value)
		}
	}
	return append(kept, other)
}
