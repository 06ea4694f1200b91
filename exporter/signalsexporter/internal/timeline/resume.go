package timeline

import (
	"math"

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

// unseenSlices keeps of each sample the part that its slices have after what the track holds.
func (w *writer) unseenSlices(entries []sample.Entry) {
	for i := range entries {
		var held, all float64
		for _, each := range entries[i].Slices {
			if all += float64(each.Busy) + touch; int64(each.Start)+w.shift < w.heldUntil {
				held = all
			}
		}
		entries[i].Change = sample.Sample{Values: entries[i].Change.Values.Portion(held/max(all, touch), 1)}
	}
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
