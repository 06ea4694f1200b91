package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// View is what one run did in a span. It shares nothing that the Store will change.
type View struct {
	Instance string
	// InFleet is set if a request must name the instance.
	InFleet bool
	// Start is when the run began, and Now is the present on its clock.
	Start, Now int64
	// From and To are the span really covered.
	From, To int64
	// Moved is set if that is not the span that was asked for, since what is kept of its time is too coarse.
	Moved bool
	// Latest is the time of the run's last reading. Empty is set if nothing is known of the span.
	Latest   int64
	Empty    bool
	Readings []Reading
	Errors   []document.Error
	Sources  []Source
	Requests *document.Requests
	// RestoredUntil is the last reading that came from a record, or 0.
	RestoredUntil int64
	// Replay is set if the run is shown from its record.
	Replay bool
	// Ended is nil while the run goes on.
	Ended *document.Ending
	// Stalls are shortest first. Only a run with an engine has them.
	Stalls []Stall
	// SlowSteps are those that are kept of the span, and of the slowest requests, which may have begun before it.
	SlowSteps []steplog.Slow
	// Serving has what efficiency is worked out from, for the part of the span in which the engine was ready.
	Serving     []Reading
	ServingFrom int64
	// ready is when the engine first answered, or 0.
	ready int64
	// LastWork is each process's last before the span's end, by its ResID.
	LastWork map[string][]timeline.LastWork

	room room
}

// Times that stand for the ends of a run.
const (
	beginning = timeline.Beginning
	present   = timeline.Present
)

// span is the ends of a window. The samples' are those of the readings, but in a window of the latest work.
type span struct{ start, end, samplesStart, samplesEnd int64 }

// within returns the span in a timeline that goes beside that of GPU time, and may be coarser.
func (s span) within(beside *timeline.Timeline) *timeline.Window {
	snap := func(t int64) int64 {
		if t == beginning || t == present {
			return t
		}
		return beside.Snap(t, 0)
	}
	window := beside.Window()
	window.Cover(snap(s.samplesStart), snap(s.samplesEnd))
	return window
}

func (run *instance) hasExactStream() bool { return slices.ContainsFunc(run.streams, run.isExact) }

// spanOf also tells whether the span had to move.
func (run *instance) spanOf(request Request, exact bool) (s span, moved bool) {
	start, end := request.span(run.latest)
	s.start, s.end = run.settle(start, end)
	s.samplesStart, s.samplesEnd = s.start, s.end
	// Work is still arriving for the last second, which would pass for idle time. A window that is longer than the run is all of it.
	if settled := run.timeline.Settled(run.latest); exact && request.Last > 0 && request.End == 0 && min(start, settled) > run.start {
		start, end = request.span(settled)
		s.samplesStart, s.samplesEnd = run.settle(start, settled)
	}
	slack := int64(1500 * time.Millisecond)
	if exact {
		slack = run.timeline.Resolution(run.latest)
	}
	hasMoved := func(asked, given int64) bool {
		return asked > run.start && asked < run.latest && time.Duration(run.covered(given, exact)-asked).Abs() > time.Duration(slack)
	}
	return s, hasMoved(start, s.samplesStart) || hasMoved(end, s.samplesEnd)
}

func (run *instance) view(request Request, now time.Time) *View {
	exact := run.hasExactStream()
	covers, moved := run.spanOf(request, exact)
	start, end := covers.samplesStart, covers.end
	view := &View{Instance: run.id, Start: run.start, Latest: run.latest, Now: run.latest + int64(now.Sub(run.arrived)), Moved: moved, Ended: run.ending()}
	view.RestoredUntil = run.restoredUntil
	view.From, view.To = run.covered(covers.samplesStart, exact), run.covered(covers.samplesEnd, exact)
	view.From = min(view.From, view.To)
	view.Readings = run.read(covers, view, request.SummaryOnly)
	run.addIdle(view, covers)
	run.addSteps(view, covers)
	view.Serving, view.ServingFrom = run.serving(view, covers)
	view.Stalls, view.LastWork = run.stalls(end, view.Now), run.timeline.LastWork(end)
	// Events are cut where the readings are, so that the whole view is of the span that it states.
	if start != beginning && start != present {
		start = view.From
	}
	if end != beginning && end != present {
		end = view.To
	}
	view.Errors, view.Requests, view.Sources = run.errors.within(start, end), run.requests.Within(start, end), run.sources.asOf(end)
	view.SlowSteps = run.slowSteps(start, end, view.Requests)
	// A run's first reading is data, though it may cover no time.
	view.Empty = view.From == view.To && len(view.Errors) == 0 && (start != beginning || len(view.Readings) == 0)
	if run.refused > 0 {
		reason := fmt.Sprintf("a run is limited to %d series from %d resources; %d points were left out", maxSeries, maxStreams, run.refused)
		state := document.Source{Name: "store", State: vocab.StateDegraded, Reason: reason, UpdatedNS: new(run.latest)}
		view.Sources = append(view.Sources, Source{state, run.latest})
	}
	return view
}

func (run *instance) read(covers span, view *View, summaryOnly bool) (readings []Reading) {
	window := run.timeline.Window()
	window.Cover(covers.samplesStart, covers.samplesEnd)
	view.room = takeRoom()
	view.room.samples = withRoom(view.room.samples, run.timeline.Rows())
	for _, each := range run.streams {
		if summaryOnly && each.attributes[vocab.ResKind] == "" && !each.hasEngineFigures {
			continue
		}
		reading, ok := each.read(each.rowAt, covers.start, covers.end, min(covers.end, view.Now), run.staleAfter(each), nil)
		if !ok {
			if reading = each.blankReading(); !run.livedIn(each, covers.samplesStart, covers.samplesEnd) {
				continue
			}
		}
		reading.forgetUnread()
		reading.Progress = each.progressAsOf(covers.end)
		view.room.samples = run.addSamples(&reading, each, window, view.From, view.To, view.room.samples)
		if reading.exact {
			run.divideAtEdges(&reading, each, covers)
		}
		readings = append(readings, reading)
	}
	return readings
}

// livedIn tells whether the timeline may have work of a process in a span, though that holds no reading of it.
func (run *instance) livedIn(s *stream, start, end int64) bool {
	return s.start < end && (!s.ended || s.last > start) && run.isExact(s)
}

// settle moves a span's ends to times whose values are kept.
func (run *instance) settle(start, end int64) (int64, int64) {
	exact := run.hasExactStream()
	move := func(t int64) int64 {
		if t = max(history.Snap(t, run.latest), run.horizon); exact && t < run.latest {
			t = run.timeline.Snap(t, run.horizon)
		}
		if t >= run.latest {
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

// covered returns the time that an end of a span stands for. Unless the samples are exact, it is that of the reading before.
func (run *instance) covered(t int64, exact bool) int64 {
	if t == present || exact {
		return max(run.start, min(t, run.latest))
	}
	last := run.start
	for _, each := range run.streams {
		if at, ok := each.history.Time(t); ok {
			last = max(last, at)
		}
	}
	return last
}
