package timeline

import (
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// The times that stand for the two ends of a run.
const (
	Beginning = math.MinInt64
	Present   = math.MaxInt64
)

// Window reads the samples of spans. It is valid until the Timeline changes.
type Window struct {
	timeline *Timeline
	// steps are the fewest that cover the span, and edges the parts of seconds that are left.
	steps []*step
	edges []edge
	// fromTotals is set for a span from the Beginning, which is the totals less the steps after it.
	fromTotals bool

	sums, second sums
	weights      [][3]float64
}

type edge struct{ from, to int64 }

// Window returns a Window with no span yet.
func (t *Timeline) Window() *Window { return &Window{timeline: t} }

// Cover sets the span. Its ends are those of the run, or come from Snap.
func (w *Window) Cover(start, end int64) {
	t := w.timeline
	w.steps, w.edges, w.fromTotals = w.steps[:0], w.edges[:0], start == Beginning && end != Beginning
	if w.fromTotals {
		start, end = end, Present
	}
	if t.levels[buckets].width == 0 || start >= end {
		return
	}
	last := ceil(t.newest+2*holdBack, t.levels[seconds].width)
	if end != Present {
		last = min(last, end-t.offset)
	}
	w.cover(len(t.levels)-1, start-t.offset, last)
}

func (w *Window) cover(index int, from, to int64) {
	if from >= to {
		return
	}
	l := &w.timeline.levels[index]
	first, end := ceil(from, l.width), floor(min(to, l.until), l.width)
	switch {
	case index == buckets:
		w.edges = append(w.edges, edge{from, to})
	case first > end || first == end && index > seconds:
		w.cover(index-1, from, to)
	default:
		w.steps = append(w.steps, l.between(first, end)...)
		w.cover(index-1, from, first)
		w.cover(index-1, end, to)
	}
}

// Use is what a process did on one device in a span. With no device, it is the process's waits.
type Use struct {
	Device           string
	Observed, Waited float64
}

// Read appends the samples of an exact process, device by device.
func (w *Window) Read(process string, samples []sample.Sample) ([]sample.Sample, []Use) {
	var uses []Use
	for _, k := range w.timeline.tracks[process] {
		touched, first := w.sum(k), len(samples)
		use := Use{Device: k.device()}
		if touched || w.fromTotals {
			var observed sample.Sample
			w.readRow(k, observedRow, touched, &observed)
			use.Observed = observed.Values[sample.Time]
			// Samples are made in place, since copying them would take as long again.
			samples = slices.Grow(samples, len(k.rows)-1)
			for row := observedRow + 1; row < len(k.rows); row++ {
				if more := samples[:len(samples)+1]; w.readRow(k, row, touched, &more[len(samples)]) {
					samples = more
				}
			}
		}
		if use.Device == "" {
			for i := range samples[first:] {
				use.Waited += samples[first+i].Values[sample.Time]
			}
			samples = samples[:first]
		}
		uses = append(uses, use)
	}
	return samples, uses
}

// readRow gives a row's part in the span, and tells whether it has one.
func (w *Window) readRow(k *track, row int, touched bool, into *sample.Sample) bool {
	switch whole := &k.rows[row]; {
	case !touched:
		k.readTotals(row, into)
		return true
	case w.fromTotals:
		k.readTotals(row, into)
		into.Values.Subtract(&w.sums[row])
	case w.sums[row] == sample.Values{}:
		return false
	default:
		into.Origin, into.Work, into.Min, into.Max = k.origin, &k.work[row].Labels, whole.min, whole.max
		into.Values = w.sums[row]
	}
	// Extremes cannot be subtracted.
	if into.Values[sample.Calls] != k.rows[row].calls {
		into.Min, into.Max = 0, 0
	}
	for i := range sample.StoredColumns {
		if into.Values[i] < 0 { // The counters of a segment are not trusted to rise.
			into.Values[i] = 0
		}
	}
	// A variance is rounded each time that it is summed, so subtracting can leave a trace of one.
	return !w.fromTotals || into.Values.HasWork()
}

// sum adds up a track's entries in the span, and tells whether there are any.
func (w *Window) sum(k *track) bool {
	if len(w.edges) == 0 && !slices.ContainsFunc(w.steps, func(s *step) bool { return s.entriesOf(k) != nil }) {
		return false
	}
	w.sums.reset(k)
	w.sums.add(k, w.steps...)
	for _, each := range w.edges {
		w.addEdge(k, each)
	}
	return true
}

// addEdge takes of each row's values in a second the part that its busy time has in the edge.
func (w *Window) addEdge(k *track, e edge) {
	const before, upTo, all = 0, 1, 2
	levels := &w.timeline.levels
	start := floor(e.from, levels[seconds].width)
	w.second.reset(k)
	w.second.add(k, levels[seconds].between(start, start+1)...)
	w.weights = slices.Grow(w.weights[:0], len(k.rows))[:len(k.rows)]
	clear(w.weights)
	for _, bucket := range levels[buckets].between(start, start+levels[seconds].width) {
		eachBusy(bucket.entriesOf(k), func(row int32, ns float64, _ bool) {
			weight := &w.weights[row]
			if weight[all] += ns + touch; bucket.start < e.to {
				weight[upTo] = weight[all]
			}
			if bucket.start < e.from {
				weight[before] = weight[all]
			}
		})
	}
	for row, weight := range w.weights {
		if weight[upTo] > weight[before] {
			part := w.second[row].Portion(weight[before]/weight[all], weight[upTo]/weight[all])
			w.sums[row].Add(&part)
		} else if weight[all] == 0 && e.from == start { // What has no bucket counts at the start of its second.
			w.sums[row].Add(&w.second[row])
		}
	}
}
