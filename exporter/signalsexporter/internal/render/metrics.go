package render

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// draft gathers the points that make one metric.
type draft struct {
	Listed
	key    string
	scale  float64
	frames []document.Frame
	// places finds the frames that are made from points.
	places map[string]int
}

// drafts are keyed by name, tags and type.
type drafts struct {
	byKey map[string]*draft
	// made is in the order of the points, which is nearly that of the keys.
	made []*draft
	// match, if set, picks metrics by name, and matched holds its answers.
	match   *regexp.Regexp
	matched map[string]bool
	// tags holds one copy of each set, which many metrics have in common.
	tags map[string]map[string]string
	// kernels is used again for each process.
	kernels *sample.Grouping
}

// draftsOf returns a view's metrics in the order in which they are listed.
func draftsOf(view *store.View, known catalog, match *regexp.Regexp) (sorted []*draft) {
	scraped := 0
	for i := range view.Readings {
		if view.Readings[i].Resource[vocab.ResKind] == "" && match == nil {
			scraped += len(view.Readings[i].Points)
		}
	}
	all := drafts{make(map[string]*draft, scraped), make([]*draft, 0, scraped), match, map[string]bool{}, map[string]map[string]string{}, sample.GroupBy(sample.Kernel)}
	for i := range view.Readings {
		all.addReading(&view.Readings[i], known.seriesTags(&view.Readings[i]))
	}
	sorted = slices.DeleteFunc(all.made, func(each *draft) bool { return !all.wants(each.Name) })
	slices.SortFunc(sorted, func(a, b *draft) int { return strings.Compare(a.key, b.key) })
	return sorted
}

func (l *drafts) wants(name string) bool {
	wanted, known := l.matched[name]
	if !known && l.match != nil {
		wanted = l.match.MatchString(name)
		l.matched[name] = wanted
	}
	return wanted || l.match == nil
}

func metrics(view *store.View, known catalog, options Options) []document.Metric {
	drafts := draftsOf(view, known, options.Match)
	finished := make([]document.Metric, len(drafts))
	for i, each := range drafts {
		if each.Type == document.TypeProfile {
			each.frames = sample.Top(each.frames, options.Top, (*document.Frame).Weigh, (*document.Frame).Fold)
		}
		finished[i] = each.finish()
	}
	return finished
}

func (l *drafts) addReading(reading *store.Reading, shared map[string]string) {
	if vocab.IsProbeScope(reading.Scope) {
		l.addProbes(reading, shared)
		return
	}
	l.addSamples(reading, shared)
	// A profile has thousands of points, which all lead to the same draft.
	profiles, tags := map[string]*draft{}, map[string]string{}
	for i := range reading.Points {
		point := &reading.Points[i]
		entry, renames := namingOf(reading, point)
		if entry.name == "" || point.Label("gt") != "" || !strings.Contains(entry.name, "{") && !l.wants(entry.name) {
			continue
		}
		target := profiles[entry.name]
		if target == nil {
			clear(tags)
			maps.Copy(tags, shared)
			target = l.draft(entry.expand(reading, point, renames, tags), typeOf(entry, point), tags)
			target.scale = cmp.Or(entry.scale, 1)
			target.Estimated = target.Estimated || entry.followsKernels && reading.HasLightTimes()
		}
		target.UpdatedNS = max(target.UpdatedNS, point.Updated)
		if entry.frame == "" {
			target.Points = append(target.Points, point)
		} else {
			profiles[entry.name] = target
			target.addFrame(entry, point, reading.IsLight())
		}
	}
}

// addSamples adds the profiles of a process's kernels and categories. One that has worked has them even in an idle window.
func (l *drafts) addSamples(reading *store.Reading, tags map[string]string) {
	add := func(name string, known bool, by sample.Label, samples []sample.Sample, holds func(*sample.Sample) bool) {
		if name = withBackend(name, reading); !reading.IsTraced() || !l.wants(name) {
			return
		}
		groups := l.kernels
		if groups.Reset(); by != sample.Kernel {
			groups = sample.GroupBy(by)
		}
		for i := range samples {
			if holds(&samples[i]) && samples[i].Values.HasWork() {
				groups.AddOne(&samples[i])
			}
		}
		if len(groups.Groups) == 0 && !known {
			return
		}
		target := l.draft(name, document.TypeProfile, tags)
		target.UpdatedNS, target.frames = max(target.UpdatedNS, reading.To), slices.Grow(target.frames, len(groups.Groups))
		times := make([]float64, len(groups.Groups))
		for i := range groups.Groups {
			target.frames = append(target.frames, frameOf(&groups.Groups[i], by, &times[i]))
		}
	}
	_, worked := reading.Total(vocab.DeviceBusyTime)
	add(kernelsProfile, worked, sample.Kernel, reading.Samples, func(s *sample.Sample) bool { return !s.InGraph() })
	add(graphKernelsProfile, false, sample.Kernel, reading.Samples, (*sample.Sample).InGraph)
	add(categoriesProfile, worked, sample.Category, reading.Categories, func(*sample.Sample) bool { return true })
}

// frameOf is given room for the value, which spares an allocation for each kernel of each process.
func frameOf(group *sample.Sample, by sample.Label, time *float64) document.Frame {
	frame := document.Frame{Name: group.Label(by), Samples: uint64(group.Values[sample.Calls]), Estimated: group.Values[sample.EstimatedTime] > 0}
	if by == sample.Kernel {
		frame.ShortName, frame.Category = group.Label(sample.ShortName), group.Label(sample.Category)
	}
	if *time = group.Values[sample.Time]; *time > 0 {
		frame.Value = time
	}
	return frame
}

// addProbes adds what a workload has named and tagged itself. Its names and tags are kept as they are.
func (l *drafts) addProbes(reading *store.Reading, shared map[string]string) {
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
			target.Points = append(target.Points, point)
		}
	}
}

func typeOf(entry naming, point *store.Point) string {
	if entry.frame != "" {
		return document.TypeProfile
	}
	return [...]string{store.Gauge: document.TypeGauge, store.Counter: document.TypeCounter, store.Histogram: document.TypeHistogram}[point.Kind]
}

func (l *drafts) draft(name, kind string, tags map[string]string) *draft {
	key := sortKey(name, tags, kind)
	found := l.byKey[key]
	if found == nil {
		set := key[len(name) : len(key)-len(kind)]
		if l.tags[set] == nil {
			l.tags[set] = maps.Clone(tags)
		}
		found = &draft{Listed: Listed{Metric: document.Metric{Name: name, Type: kind, Tags: l.tags[set]}}, key: key}
		l.byKey[key], l.made = found, append(l.made, found)
	}
	return found
}

func (d *draft) addFrame(entry naming, point *store.Point, light bool) {
	value, samples := point.Value, 0.0
	if point.Kind == store.Histogram {
		value, samples = point.Sum, point.Value
	}
	if samples == 0 && !isMeasured(value) {
		return
	}
	name := point.Label(entry.frame)
	at, known := d.places[name]
	if !known {
		if at = len(d.frames); d.places == nil {
			d.places = map[string]int{}
		}
		d.places[name], d.frames = at, append(d.frames, document.Frame{Name: name, ShortName: point.Label(vocab.AttrGraphName)})
	}
	frame := &d.frames[at]
	frame.Samples += uint64(samples)
	// Light mode counts transfers apart from their time, so there zero means that it is missing.
	estimated := light && (point.Name() == vocab.CopyDuration.Name || point.Name() == vocab.MemsetDuration.Name)
	frame.Estimated = frame.Estimated || estimated && isMeasured(value)
	if isMeasured(value) || (value == 0 && !estimated) {
		frame.Value = new(document.OrZero(frame.Value) + value*d.scale)
	}
}

func (d *draft) finish() document.Metric {
	switch d.Type {
	case document.TypeGauge:
		last := slices.MaxFunc(d.Points, func(a, b *store.Point) int { return cmp.Compare(a.Updated, b.Updated) })
		d.Stats.Gauge = &document.Gauge{Value: tidy(last.Value * d.scale), Average: tidy(last.Average * d.scale)}
	case document.TypeCounter:
		d.Stats.Counter = &document.Counter{}
		for _, point := range d.Points {
			d.Stats.Total += point.Value
		}
		d.Stats.Total = tidy(d.Stats.Total * d.scale)
	case document.TypeHistogram:
		d.Stats.Histogram = mergeHistograms(d.Points).stats(d.scale)
	default:
		d.Stats.Profile = &document.Profile{Frames: d.frames}
	}
	return d.Metric
}
