package store

import (
	"fmt"
	"math"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// View is what one run did in a span. It shares nothing that the Store will change.
type View struct {
	Instance string
	// Start is when the run began, and Now is the present on its clock.
	Start, Now int64
	// From and To are the span really covered.
	From, To int64
	// Latest is the time of the run's last reading. Empty is set if nothing is known of the span.
	Latest   int64
	Empty    bool
	Readings []Reading
	Errors   []document.Error
	Sources  []Source
	Requests *document.Requests
	// Lulls are shortest first. Only a run with an engine has them.
	Lulls []Lull
	// LastWork is each process's last before the span's end, by its ResID.
	LastWork map[string][]timeline.LastWork
}

// Times that stand for the ends of a run.
const (
	beginning = math.MinInt64
	present   = math.MaxInt64
)

func (run *instance) view(request Request, now time.Time) *View {
	start, end := run.settle(request.span(run.latest))
	view := &View{Instance: run.id, Start: run.start, Latest: run.latest, Now: run.latest + int64(now.Sub(run.arrived))}
	view.From, view.To = run.covered(start), run.covered(end)
	view.From = min(view.From, view.To)
	view.Readings = run.read(run.streams, start, end, view.Now, nil)
	view.Lulls, view.LastWork = run.lulls(end, view.Now), run.timeline.LastWork(end)
	// Events are cut where the readings are, so that the whole view is of the span that it states.
	if start != beginning && start != present {
		start = view.From
	}
	if end != beginning && end != present {
		end = view.To
	}
	view.Errors, view.Requests, view.Sources = run.errors.within(start, end), run.requests.Within(start, end), run.sources.asOf(end)
	// A run's first reading is data, though it may cover no time.
	view.Empty = view.From == view.To && len(view.Errors) == 0 && (start != beginning || len(view.Readings) == 0)
	if run.refused > 0 {
		reason := fmt.Sprintf("a run is limited to %d series from %d resources; %d points were left out", maxSeries, maxStreams, run.refused)
		state := document.Source{Name: "store", State: vocab.StateDegraded, Reason: reason, UpdatedNS: new(run.latest)}
		view.Sources = append(view.Sources, Source{state, run.latest})
	}
	return view
}

// read gives every series, or if wanted is set those that it picks.
func (run *instance) read(streams []*stream, start, end, now int64, wanted func(*Identity) bool) (readings []Reading) {
	for _, each := range streams {
		if reading, ok := each.read(each.rowAt, start, end, min(end, now), run.staleAfter(each), wanted); ok {
			readings = append(readings, reading)
		}
	}
	return readings
}

// settle moves a span's ends to times whose values are kept.
func (run *instance) settle(start, end int64) (int64, int64) {
	move := func(t int64) int64 {
		if t = max(history.Snap(t, run.latest), run.horizon); t >= run.latest {
			return present
		}
		return t
	}
	switch {
	case end == 0 || run.limits.History == 0:
		end = present
	case end <= run.start:
		return beginning, beginning
	default:
		end = move(end)
	}
	if start <= run.start || run.limits.History == 0 {
		return beginning, end
	}
	return min(move(start), end), end
}

// covered returns the time of the last reading up to t.
func (run *instance) covered(t int64) int64 {
	if t == present {
		return run.latest
	}
	last := run.start
	for _, each := range run.streams {
		if at, ok := each.history.Time(t); ok {
			last = max(last, at)
		}
	}
	return last
}
