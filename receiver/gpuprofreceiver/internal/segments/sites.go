package segments

import (
	"slices"
	"strings"
	"unique"

	"github.com/gpuprof/gpuprof/internal/base/redact"
	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/kernel"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// sites divides the changes of kernel rows among the places, shapes and phases in which they were launched.
type sites struct {
	// active are the sites that have launched something, and isActive marks those by their index in the segment.
	active   []site
	isActive []bool
	// newest begins each row's linked list of them, which holds no pointers. A link is one more than the index.
	newest []int32
	// launches are the labels of the shapes, which most processes share.
	launches []unique.Handle[string]
	// places and gained are room for the row that is being divided.
	places []*site
	gained []weight
	// masked holds the texts that the workload chose, as they may be shown.
	masked map[segment.Name]string
	// phases holds the work that has been divided since it was last taken, by device.
	phases []devicePhases
}

type site struct {
	index, older int32
	// used is its totals as of the last change of its row, and latest its part in the last change that had any launches.
	used, latest weight
}

// divideAll keeps the time of phases up to date where no profile is written.
func (t *sites) divideAll(s *segment.Snapshot) {
	t.follow(s)
	var parts []part
	var change sample.Sample
	for row := range s.Kernels {
		if t.newest[row] != 0 && (row >= len(s.Before) || s.Kernels[row] != s.Before[row]) {
			readChange(&change, s, row)
			parts = t.divide(parts[:0], s, row, &change)
		}
	}
}

type weight struct{ calls, untimed, time float64 }

func weightOf(site *segment.Site) weight {
	return weight{float64(site.Calls), float64(site.Untimed_calls), float64(site.Ns)}
}

func (w *weight) add(other weight) {
	*w = weight{w.calls + other.calls, w.untimed + other.untimed, w.time + other.time}
}

// part is what one site has of a row's change.
type part struct {
	site   *segment.Site
	change sample.Sample
	// from and to are the fractions of the row's time between which it lies.
	from, to float64
}

// noSite has no labels.
var noSite segment.Site

// follow takes in the sites and shapes that are new.
func (t *sites) follow(s *segment.Snapshot) {
	if len(s.Sites) < len(t.isActive) {
		*t = sites{masked: t.masked, launches: t.launches}
	}
	t.phases = lengthened(t.phases, max(1, len(s.Devices)))
	t.newest = lengthened(t.newest, len(s.Kernels))
	t.isActive = lengthened(t.isActive, len(s.Sites))
	for i := range s.Sites {
		if given := &s.Sites[i]; !t.isActive[i] && given.Calls|given.Ns != 0 && int(given.Row) < len(t.newest) {
			t.active = append(t.active, site{index: int32(i), older: t.newest[given.Row]})
			t.isActive[i], t.newest[given.Row] = true, int32(len(t.active))
		}
	}
	t.launches = lengthened(t.launches, s.EarlierLaunches)[:s.EarlierLaunches]
	for _, given := range s.Launches {
		t.launches = append(t.launches, unique.Make(kernel.Launch{
			Grid: given.Grid, Block: given.Block, SharedBytes: given.Shared_bytes, Registers: given.Registers, BlocksPerSM: given.Blocks_per_sm, SMs: given.Sms,
		}.String()))
	}
}

// of returns a row's sites, oldest first. They are valid until the next call.
func (t *sites) of(row int) []*site {
	t.places = t.places[:0]
	for next := t.newest[row]; next != 0; next = t.active[next-1].older {
		t.places = append(t.places, &t.active[next-1])
	}
	slices.Reverse(t.places)
	return t.places
}

func (t *sites) annotation(s *segment.Snapshot, name segment.Name) string {
	if name.Length == 0 {
		return ""
	}
	shown, known := t.masked[name]
	if !known {
		ranges := strings.Split(s.HostText(name), vocab.RangeSeparator)
		for i := range ranges {
			ranges[i] = redact.Annotation(ranges[i])
		}
		if shown = strings.Join(ranges, vocab.RangeSeparator); t.masked == nil {
			t.masked = map[segment.Name]string{}
		}
		t.masked[name] = shown
	}
	return shown
}

func (t *sites) launch(number uint16) string {
	if number == 0 || int(number) > len(t.launches) || t.launches[number-1] == (unique.Handle[string]{}) {
		return ""
	}
	return t.launches[number-1].Value()
}

// weights returns what each of a row's sites has launched since the row last changed. CUPTI's times come after their
// launches have been used up, and then the latest serve again.
func (t *sites) weights(s *segment.Snapshot, places []*site) (weights []weight, all weight) {
	t.gained = slices.Grow(t.gained[:0], len(places))[:len(places)]
	weights = t.gained
	for i, place := range places {
		now, used := weightOf(&s.Sites[place.index]), &place.used
		weights[i], *used = weight{max(0, now.calls-used.calls), max(0, now.untimed-used.untimed), max(0, now.time-used.time)}, now
		all.add(weights[i])
	}
	if all.calls > 0 {
		return weights, all
	}
	all = weight{}
	for i, place := range places {
		weights[i] = place.latest
		all.add(weights[i])
	}
	return weights, all
}

// divide appends the parts of a row's change, which add up to it exactly.
func (t *sites) divide(parts []part, s *segment.Snapshot, row int, change *sample.Sample) []part {
	places := t.of(row)
	isKnown := func(place *site) bool {
		site := &s.Sites[place.index]
		return site.Calls > 0 && (site.Stack.Length+site.Range.Length > 0 || site.Phase != 0 || site.Launch != 0)
	}
	if !slices.ContainsFunc(places, isKnown) {
		for _, place := range places {
			place.used = weightOf(&s.Sites[place.index])
		}
		return append(parts, part{site: &noSite, change: *change, to: 1})
	}
	weights, all := t.weights(s, places)
	if all.calls == 0 {
		return append(parts, part{site: &noSite, change: *change, to: 1})
	}
	// Untimed launches have added no time to the row either, unless CUPTI or another graph's samples have timed them.
	byTime := all.time > 0 && (all.untimed == 0 || all.time == change.Values[sample.Time])
	// CUPTI's times may be of the launches before.
	active, rivals, first := 0, phaseSet(0), len(parts)
	for i, place := range places {
		if weights[i].calls > 0 || place.latest.calls > 0 {
			active, rivals = active+1, rivals|1<<s.Sites[place.index].Phase
		}
		place.latest = weights[i]
	}
	var reached weight
	for i, place := range places {
		if weights[i].calls == 0 && weights[i].time == 0 {
			continue
		}
		before := reached
		reached.add(weights[i])
		site := &s.Sites[place.index]
		parts = slices.Grow(parts, 1)[:len(parts)+1]
		next := &parts[len(parts)-1]
		next.site = site
		next.change = *change
		if next.from, next.to = before.calls/all.calls, reached.calls/all.calls; byTime {
			next.from, next.to = before.time/all.time, reached.time/all.time
		}
		values := &next.change.Values
		if len(places) > 1 {
			*values = change.Values.Portion(next.from, next.to)
			for _, column := range []sample.Column{sample.Calls, sample.TimedCalls, sample.EstimatedCalls} {
				values[column] = sample.PortionOf(change.Values[column], before.calls/all.calls, reached.calls/all.calls)
			}
		}
		if !byTime && active > 1 {
			values[sample.DividedByCalls] = values[sample.Time]
		}
	}
	t.phases[s.Kernels[row].Device].addRow(parts[first:], rivals)
	return parts
}

// appendBusy appends the part's busy time in each of the row's slices.
func (p *part) appendBusy(to []sample.Slice, row []segment.Slice) []sample.Slice {
	for _, each := range row {
		to = append(to, sample.Slice{Start: each.Start_ns, Busy: int64(sample.PortionOf(float64(each.Ns), p.from, p.to))})
	}
	return to
}

// lengthened adds zeros to a list that is shorter than length.
func lengthened[Entry any](list []Entry, length int) []Entry {
	return append(list, make([]Entry, max(0, length-len(list)))...)
}
