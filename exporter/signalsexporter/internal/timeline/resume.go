package timeline

import (
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// A restarted receiver begins with a profile of all that a process has done, and of the slices that its segment still
// has. A track that was restored from a record holds most of that, so only the rest is added.

// resumes tells whether a first profile repeats what a track holds, rather than being of a process that began anew.
func (k *track) resumes(observed *sample.Values) bool {
	return k != nil && k.restored && k.exact && observed[sample.Time] >= k.rows[observedRow].time
}

// undivided leaves out the labels among which the receiver divides a row of a segment. It divides the whole run's
// time a little differently from how it divided each second's.
func undivided(labels sample.Labels) sample.Labels {
	for label := range sample.Label(len(labels)) {
		if label.IsDivided() {
			labels.Set(label, "")
		}
	}
	return labels
}

// gain is what a row of a segment has done that a track lacks, and how much of that has been given to its samples.
type gain struct{ values, weight, given sample.Values }

// addUnseen adds what the track lacks of a first profile's samples.
func (w *writer) addUnseen(recentOnly bool) {
	var entries []sample.Entry
	for next := (sample.Entry{}); w.entries.Next(&next); next.Slices = nil {
		entries = append(entries, next)
	}
	if recentOnly {
		w.unseenSlices(entries)
	} else {
		w.unseen(entries)
	}
	for i := range entries {
		if entries[i].Change.Values != (sample.Values{}) {
			w.addSample(&entries[i])
		}
	}
}

// publishedWithin is how long after its end a step or a sample of idle time can still be published.
const publishedWithin = 30 * second

// unseenSlices takes from each sample's slices what the track holds in their buckets, and keeps that part of its values.
func (w *writer) unseenSlices(entries []sample.Entry) {
	type place struct {
		work  sample.Labels
		start int64
	}
	l, held := &w.timeline.levels[buckets], map[place]int64{}
	from := max(l.since, floor(w.heldUntil-publishedWithin, l.width))
	for _, each := range l.between(from, math.MaxInt64) {
		eachBusy(each.entriesOf(w.track), func(row int32, ns float64, _ bool) {
			held[place{unmarked(w.track.work[row].Labels), each.start}] += int64(ns)
		})
	}
	for i := range entries {
		var all, unseen float64
		work, entry := w.labelsOf(&entries[i]).work.Labels, &entries[i]
		for j := range entry.Slices {
			each := &entry.Slices[j]
			start := floor(int64(each.Start)+w.shift, l.width)
			if all += float64(each.Busy); start < from {
				each.Busy = 0
			}
			for part := int64(0); part < w.parts && each.Busy > 0; part++ {
				at := place{work, start + part*l.width}
				taken := min(each.Busy, held[at])
				each.Busy, held[at] = each.Busy-taken, held[at]-taken
			}
			unseen += float64(each.Busy)
		}
		entry.Slices = slices.DeleteFunc(entry.Slices, func(s sample.Slice) bool { return s.Busy == 0 })
		entry.Change = sample.Sample{Values: entry.Change.Values.Portion(1-unseen/max(all, 1), 1)}
	}
	w.heldUntil = math.MinInt64
}

// unseen turns the totals of a first profile's samples into what the track lacks of them.
func (w *writer) unseen(entries []sample.Entry) {
	k, gains, of := w.track, map[sample.Labels]*gain{}, make([]*gain, len(entries))
	for i := range entries {
		work := w.labelsOf(&entries[i]).work
		if of[i] = gains[undivided(work.Labels)]; of[i] == nil {
			of[i] = new(gain)
			gains[undivided(work.Labels)] = of[i]
		}
		values := &entries[i].Change.Values
		of[i].values.Add(values)
		if row, known := k.places[work.id]; known {
			for column, held := range k.sample(int(row)).Values {
				values[column] = max(0, values[column]-held)
			}
		}
		of[i].weight.Add(values)
	}
	for row := observedRow + 1; row < len(k.rows); row++ {
		if found := gains[undivided(k.work[row].Labels)]; found != nil {
			found.values.Subtract(new(k.sample(row).Values))
		}
	}
	for i := range entries {
		g, values := of[i], &entries[i].Change.Values
		for column, weight := range values {
			if weight > 0 {
				values[column] = sample.PortionOf(max(0, g.values[column]), g.given[column]/g.weight[column], (g.given[column]+weight)/g.weight[column])
				g.given[column] += weight
			}
		}
	}
}

// unseenPart is the part of a slice that lies after what a resumed track holds.
func (w *writer) unseenPart(start, ns int64) int64 {
	if start >= w.heldUntil {
		return ns
	}
	return int64(math.Round(float64(ns) * float64(start+w.period-w.heldUntil) / float64(w.period)))
}
