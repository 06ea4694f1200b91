package traceevent

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// worker is one process on one GPU.
type worker struct {
	origin *sample.Labels
	tracks map[int][]slice
	seen   map[identity]bool
}

// slice is a span on a track. It has a name, or else a path of nested names, outermost first.
type slice struct {
	start, end     int64
	name, category string
	path           []string
	args           any
}

type identity struct {
	track      int
	start, end int64
	name       string
}

// events is the most that it can take.
func (s *slice) events() int { return max(1, len(s.path)) }

func (w *worker) earliest() int64 {
	first := int64(math.MaxInt64)
	for _, track := range w.tracks {
		for i := range track {
			first = min(first, track[i].start)
		}
	}
	return first
}

func (w *worker) endAt(end int64) {
	for number, track := range w.tracks {
		w.tracks[number] = slices.DeleteFunc(track, func(s slice) bool { return s.start >= end })
	}
	maps.DeleteFunc(w.seen, func(key identity, _ bool) bool { return key.start >= end })
	for i := range w.tracks[excerptsTrack] {
		w.tracks[excerptsTrack][i].end = min(end, w.tracks[excerptsTrack][i].end)
	}
}

func (w *worker) appendEvents(events []Event, pid int, start int64) []Event {
	// Perfetto joins threads of one id, whatever their processes.
	tid := len(events) + 1
	metadata := func(kind, key string, value any) {
		events = append(events, Event{Name: kind, Phase: "M", PID: pid, TID: tid, Args: map[string]any{key: value}})
	}
	metadata("process_name", "name", processName(w.origin))
	for _, number := range slices.Sorted(maps.Keys(w.tracks)) {
		track := w.tracks[number]
		slices.SortStableFunc(track, func(a, b slice) int { return cmp.Compare(a.start, b.start) })
		lanes := [][]slice{nil}
		if len(track) > 0 && track[0].path != nil {
			lanes[0] = nested(track, number == rangesTrack)
		} else {
			lanes = apart(track)
		}
		for lane, all := range lanes {
			tid = len(events) + 1
			metadata("thread_name", "name", trackName(number, lane))
			metadata("thread_sort_index", "sort_index", tid)
			for _, each := range all {
				name := strings.ToValidUTF8(each.name[:min(len(each.name), maxNameBytes)], "")
				events = append(events, Event{name, each.category, "X", float64(each.start-start) / 1e3, float64(each.end-each.start) / 1e3, pid, tid, each.args})
			}
		}
	}
	return events
}

// apart puts slices that overlap on lanes of their own, since a viewer may drop those that do not nest.
func apart(track []slice) (lanes [][]slice) {
	const mostLanes = 64
	for _, next := range track {
		at := slices.IndexFunc(lanes, func(lane []slice) bool { return lane[len(lane)-1].end <= next.start })
		switch {
		case at >= 0:
			lanes[at] = append(lanes[at], next)
		case len(lanes) < mostLanes:
			lanes = append(lanes, []slice{next})
		}
	}
	return lanes
}

// nested joins neighbours as far as their paths agree, as a flame chart does. Ranges also last through the short gaps between their kernels.
func nested(track []slice, bridges bool) (joined []slice) {
	const shortGap = 1e6
	var open []int
	reached := int64(math.MinInt64)
	for _, next := range track {
		if next.end <= reached {
			continue
		}
		same := 0
		for touches := next.start <= reached || bridges && next.start <= reached+shortGap; touches && same < min(len(open), len(next.path)); same++ {
			if joined[open[same]].name != next.path[same] {
				break
			}
			joined[open[same]].end = next.end
		}
		open = open[:same]
		for _, name := range next.path[same:] {
			open, joined = append(open, len(joined)), append(joined, slice{start: max(next.start, reached), end: next.end, name: name, category: next.category})
		}
		reached = next.end
	}
	return joined
}
