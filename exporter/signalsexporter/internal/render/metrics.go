package render

import (
	"cmp"
	"maps"
	"math"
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

type metricList struct {
	options Options
	drafts  map[string]*draft
}

func metrics(view *store.View, known catalog, options Options) []document.Metric {
	list := metricList{options, map[string]*draft{}}
	for i := range view.Readings {
		list.addReading(&view.Readings[i], known.seriesTags(&view.Readings[i]))
	}
	finished := make([]document.Metric, 0, len(list.drafts))
	for _, key := range slices.Sorted(maps.Keys(list.drafts)) {
		if each := list.drafts[key]; options.Match == nil || options.Match.MatchString(each.Name) {
			finished = append(finished, each.finish(options.Top))
		}
	}
	return finished
}

func (l metricList) addReading(reading *store.Reading, shared map[string]string) {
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
			target.Estimated = target.Estimated || entry.followsKernels && hasLightTimes(reading)
		}
		target.UpdatedNS = max(target.UpdatedNS, point.Updated)
		if entry.frame == "" {
			target.points = append(target.points, point)
		} else {
			profiles[entry.name] = target
			target.addFrame(entry, point, isLight(reading))
		}
	}
}

func typeOf(entry naming, point *store.Point) string {
	if entry.frame != "" {
		return document.TypeProfile
	}
	return [...]string{store.Gauge: document.TypeGauge, store.Counter: document.TypeCounter, store.Histogram: document.TypeHistogram}[point.Kind]
}

func (l metricList) draft(name, kind string, tags map[string]string) *draft {
	key := name + sortKey(tags) + "\x00" + kind
	if l.drafts[key] == nil {
		l.drafts[key] = &draft{Metric: document.Metric{Name: name, Type: kind, Tags: tags}, frames: map[string]*document.Frame{}}
	}
	return l.drafts[key]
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
	timeMayLag := entry.samples || point.Name() == vocab.GraphKernelDuration.Name || light && point.Name() == vocab.KernelDuration.Name
	if isMeasured(value) || (value == 0 && !timeMayLag) {
		frame.Value = new(orZero(frame.Value) + value*d.scale)
	}
}

// isEstimate tells whether a kernel's time is a share of its graph's.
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

// tidy drops the noise that scaling leaves in the last digits: 57, not 56.99999999999999.
func tidy(value float64) float64 {
	if whole := math.Round(value); math.Abs(value-whole) < 1e-12*math.Abs(whole) {
		return whole
	}
	return value
}
