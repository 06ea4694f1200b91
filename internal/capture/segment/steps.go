//go:build unix

package segment

import (
	"errors"
	"os"
)

// Loop is what a segment says of the program's steps.
type Loop struct {
	// Launches are the shapes of kernels that follow the EarlierLaunches of the readings before. A site's Launch counts all from 1.
	Launches        []Launch
	EarlierLaunches int
	// Steps and Events hold those written since the reading before. The first events may have lost their excerpt.
	Steps  []Step
	Events []Event
}

func (r *Reader) readLoopTables(file *os.File, s *Snapshot) error {
	launches, known := s.Tables[tableLaunches], r.good.Tables[tableLaunches].Count
	if launches.Count < known {
		known = 0
	}
	s.Launches, s.EarlierLaunches, s.Steps, s.Events = nil, int(known), s.Steps[:0], s.Events[:0]
	if launches.Count > maxLaunches {
		return errors.New("it is corrupt: it claims too many shapes of launches")
	}
	_, stepsErr := readRing(r, file, s.Tables[tableSteps], r.stepsRead, maxSteps, &s.Steps)
	_, eventsErr := readRing(r, file, s.Tables[tableEvents], r.eventsRead, maxEvents, &s.Events)
	return errors.Join(stepsErr, eventsErr, readEntries(r, file, launches, span{known, launches.Count - known}, maxLaunches, &s.Launches))
}

func (s *Snapshot) validateLoop() error {
	for i := range s.Steps {
		step := &s.Steps[i]
		if int(step.Device) >= len(s.Devices) || step.Phase >= Phases || step.Count == 0 || step.End_ns < step.Start_ns || !plausible(step.End_ns, step.Usual_ns) {
			return errors.New("a step holds an impossible number")
		}
	}
	for i := range s.Events {
		if event := &s.Events[i]; int(event.Device) >= len(s.Devices) || !plausible(event.Start_ns, event.Ns) {
			return errors.New("an event of the trace holds an impossible number")
		}
	}
	return nil
}
