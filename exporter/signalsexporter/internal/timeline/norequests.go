package timeline

import (
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// The values of sample.Pause. A receiver gives the first, and a Timeline the second.
const (
	InPause         = "true"
	WithoutRequests = vocab.CauseNoRequests
)

// NoteNoRequests takes a span, or a moment, in which the engine was read to have none. The samples of a pause that
// touches it, which come a little later, are then marked WithoutRequests.
func (t *Timeline) NoteNoRequests(from, to int64) {
	copy(t.noRequests[1:], t.noRequests[:])
	t.noRequests[0] = edge{from - t.offset, to - t.offset}
}

// marked returns the labels of the sample whose slices have just been read.
func (w *writer) marked(labels *work) *work {
	if len(w.slices) == 0 || labels.Get(sample.Pause) != InPause {
		return labels
	}
	from, to := w.slices[0].start, w.slices[len(w.slices)-1].start+w.timeline.levels[buckets].width
	if !slices.ContainsFunc(w.timeline.noRequests[:], func(e edge) bool { return from <= e.to && e.from < to }) {
		return labels
	}
	marked := labels.Labels
	marked.Set(sample.Pause, WithoutRequests)
	return w.timeline.intern(marked)
}

func unmarked(labels sample.Labels) sample.Labels {
	if labels.Get(sample.Pause) != "" {
		labels.Set(sample.Pause, InPause)
	}
	return labels
}
