package timeline

import "github.com/gpuprof/gpuprof/internal/model/sample"

// ObservedSince returns when the time began for which a process's waits have been observed.
func (t *Timeline) ObservedSince(process string) (since int64, known bool) {
	host := t.find(process, "")
	if host == nil {
		return 0, false
	}
	var observed sample.Sample
	host.readTotals(observedRow, &observed)
	return host.to + t.offset - int64(observed.Values[sample.Time]), true
}

// ShareBefore returns what part of a process's work and waits in a span came before a time that Snap has given.
// It is 0 if there were none, or if the span's buckets are gone.
func (t *Timeline) ShareBefore(process string, from, at, to int64) float64 {
	finest := &t.levels[buckets]
	if from, at, to = from-t.offset, at-t.offset, to-t.offset; from < finest.since {
		return 0
	}
	var before, all float64
	for _, bucket := range finest.between(floor(from, finest.width), to) {
		within := float64(min(to, bucket.start+finest.width) - max(from, bucket.start))
		for _, k := range t.tracks[process] {
			eachBusy(bucket.entriesOf(k), func(row int32, ns float64, _ bool) {
				if row != observedRow {
					all += ns * within
				}
			})
		}
		if bucket.start < at {
			before = all
		}
	}
	if all == 0 {
		return 0
	}
	return before / all
}
