//go:build cgo && linux

package nvml

import (
	"fmt"
	"time"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// A call that has taken this many intervals is hung. GPUs take seconds to wake, so there is a floor.
const (
	hungIntervals = 3
	hungFloor     = 3 * time.Second
)

// worker runs one job at a time, so a call that blocks for ever holds one thread and no more.
// What a job touches is its own until collect has seen it end.
type worker[Outcome any] struct {
	// outcome and panicked are those of the last job to end.
	outcome  Outcome
	panicked error

	started time.Time
	running *job[Outcome]
}

type job[Outcome any] struct {
	done     chan struct{}
	part     *source.Reading
	outcome  Outcome
	panicked error
}

// start gives work a reading of its own to fill in, unless the last job is still running.
func (w *worker[Outcome]) start(reading *source.Reading, scope string, work func(*source.Reading) Outcome) {
	if w.collect(reading, 0); w.running != nil {
		return
	}
	next := &job[Outcome]{done: make(chan struct{}), part: reading.Part(scope)}
	w.started, w.running = time.Now(), next
	go func() {
		defer close(next.done)
		defer func() {
			if failure := recover(); failure != nil {
				next.panicked = fmt.Errorf("gpuprof failed while reading it: %v", failure)
			}
		}()
		next.outcome = work(next.part)
	}()
}

// collect waits until the job has ended or has run for patience. What an ended job wrote goes to reading.
func (w *worker[Outcome]) collect(reading *source.Reading, patience time.Duration) {
	if w.running == nil {
		return
	}
	if left := patience - time.Since(w.started); left > 0 {
		select {
		case <-w.running.done:
		case <-time.After(left):
		}
	}
	select {
	case <-w.running.done:
		reading.Absorb(w.running.part)
		w.outcome, w.panicked, w.running = w.running.outcome, w.running.panicked, nil
	default:
	}
}

// trouble says what is wrong with the job itself, or returns "".
func (w *worker[Outcome]) trouble(interval time.Duration) string {
	if w.running != nil && time.Since(w.started) > max(hungFloor, hungIntervals*interval) {
		return "a call to the driver has not returned"
	}
	if w.panicked != nil {
		return w.panicked.Error()
	}
	return ""
}
