package store

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/record"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/base/clock"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// savedStore is the head of a record. The package record says how the saved* types may change.
type savedStore struct {
	Fleet                     bool
	Expired, Evicted, Refused int64
}

// savedRun has the fields of an instance. Arrived, Heard and ClockArrived are on the collector's wall clock.
type savedRun struct {
	ID, Host                                                string
	Start, First, Latest, SetBack                           int64
	Arrived, Heard, ClockRead, ClockArrived                 int64
	StatedStart, WorkStart, EndedAt                         int64
	HostStaleAfter, Horizon, Tidied, Refused, History, Step int64
	Exit                                                    savedExit

	Streams               []savedStream
	Sources               []savedSource
	Errors                savedErrors
	Requests              []record.ID
	Timeline, Idle, Steps timeline.Saved
	StepLog               steplog.Saved
	SeenLogs, Retired     savedRecent
}

// savedExit has no time if the run has not said how it ended.
type savedExit struct {
	Time, Code  int64
	Signal      string
	Interrupted bool
}

type savedSource struct {
	Name, State, Reason string
	Updated, Since      int64
}

// Save implements record.Data. Runs with new errors come first, and then those that have waited longest.
func (s *Store) Save(tx *record.Tx) any {
	s.mu.RLock()
	head := &savedStore{Fleet: s.sole == nil, Expired: s.expired, Evicted: s.evicted, Refused: s.refused}
	runs := slices.Collect(s.all)
	if s.sole != nil && s.sole.id == "" && s.received {
		runs = append(runs, s.sole)
	}
	turn := func(run *instance) int64 {
		if saved := tx.Saved(run); run.loggedIn <= saved {
			return saved
		}
		return -1
	}
	slices.SortFunc(runs, func(a, b *instance) int { return cmp.Compare(turn(a), turn(b)) })
	s.mu.RUnlock()
	for _, run := range runs {
		func() {
			s.mu.RLock()
			defer s.mu.RUnlock()
			tx.Write(run, run.changedIn, run.save)
		}()
	}
	return head
}

func (run *instance) save(w *record.Writer) any {
	saved := &savedRun{
		ID: run.id, Host: run.host, Start: run.start, First: run.first, Latest: run.latest, SetBack: run.setBack,
		Arrived: run.arrived.UnixNano(), Heard: run.heard.UnixNano(), ClockRead: run.clock.read, ClockArrived: run.clock.arrived.UnixNano(),
		StatedStart: run.statedStart, WorkStart: run.workStart, EndedAt: run.endedAt, HostStaleAfter: run.hostStaleAfter,
		Horizon: run.horizon, Tidied: run.tidied, Refused: run.refused, History: int64(run.limits.History), Step: int64(run.limits.Step),
		Errors: run.errors.save(w), Requests: run.requests.Save(w), Timeline: run.timeline.Save(w), Idle: run.idle.Save(w),
		Steps: run.steps.Save(w), StepLog: run.stepLog.Save(w, run.endedAt != 0), SeenLogs: run.seenLogs.save(w), Retired: run.retired.save(w),
	}
	if exit := run.exit; exit != nil {
		saved.Exit = savedExit{exit.TimeNS, *cmp.Or(exit.Code, new(int64)), *cmp.Or(exit.Signal, new(string)), exit.Interrupted}
	}
	for _, each := range run.streams {
		saved.Streams = append(saved.Streams, each.save(w))
	}
	for _, name := range slices.Sorted(maps.Keys(run.sources)) {
		for _, each := range run.sources[name] {
			saved.Sources = append(saved.Sources, savedSource{name, each.State, each.Reason, *cmp.Or(each.UpdatedNS, new(int64)), each.Since})
		}
	}
	return saved
}

// RestoreRun implements record.Data.
func (s *Store) RestoreRun(r *record.Reader) (any, error) {
	var saved savedRun
	if err := r.Head(&saved); err != nil {
		return nil, err
	}
	now, limits := s.now(), s.limits
	if s.replay {
		limits.History, limits.Step = time.Duration(saved.History), time.Duration(saved.Step)
	}
	at := func(wall int64) time.Time { return clock.Anchor(time.Unix(0, min(wall, now.UnixNano())), now) }
	run := newInstance(saved.ID, limits, now)
	run.host, run.start, run.first, run.latest, run.setBack = saved.Host, saved.Start, saved.First, saved.Latest, saved.SetBack
	run.arrived, run.heard, run.clock = at(saved.Arrived), at(saved.Heard), senderClock{saved.ClockRead, at(saved.ClockArrived)}
	run.statedStart, run.workStart, run.endedAt, run.hostStaleAfter = saved.StatedStart, saved.WorkStart, saved.EndedAt, saved.HostStaleAfter
	run.horizon, run.tidied, run.refused, run.restoredUntil = saved.Horizon, saved.Tidied, saved.Refused, saved.Latest
	if exit := saved.Exit; exit.Time != 0 {
		run.exit = document.Exit(exit.Time, exit.Code, exit.Signal, exit.Interrupted)
	}
	for _, each := range saved.Sources {
		state := Source{document.Source{Name: each.Name, State: each.State, Reason: each.Reason}, each.Since}
		if each.Updated != 0 {
			state.UpdatedNS = new(each.Updated)
		}
		run.sources[each.Name] = append(run.sources[each.Name], state)
	}
	run.errors.restore(r, &saved.Errors)
	run.requests.Restore(r, saved.Requests)
	run.stepLog.Restore(r, &saved.StepLog)
	if whole := run.seenLogs.restore(r, saved.SeenLogs); !whole || run.seenLogs.old != nil {
		run.logsKnownUntil = run.errors.latest()
	}
	if !run.retired.restore(r, saved.Retired) {
		return nil, record.ErrDamaged // Processes would count twice.
	}
	return run, run.restorePast(r, &saved)
}

// restorePast lets no window begin in or before what was lost to damage.
func (run *instance) restorePast(r *record.Reader, saved *savedRun) error {
	for into, from := range map[*timeline.Timeline]*timeline.Saved{run.timeline: &saved.Timeline, run.idle: &saved.Idle, run.steps: &saved.Steps} {
		lostUntil, err := into.Restore(r, from)
		if err != nil {
			return err
		}
		run.horizon = max(run.horizon, lostUntil)
	}
	for i := range saved.Streams {
		if err := run.restoreStream(r, &saved.Streams[i]); err != nil {
			return err
		}
	}
	return nil
}

// Restore implements record.Data. A run that has reported while the record was being read stays as it is.
func (s *Store) Restore(head func(into any) error, runs []any) error {
	var saved savedStore
	if err := head(&saved); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired, s.evicted, s.refused = s.expired+saved.Expired, s.evicted+saved.Evicted, s.refused+saved.Refused
	restored := make([]*instance, len(runs))
	for i, run := range runs {
		restored[i] = run.(*instance)
	}
	slices.SortFunc(restored, func(a, b *instance) int { return b.heard.Compare(a.heard) })
	if len(restored) > 0 && !s.received {
		if s.received = true; saved.Fleet && len(restored) > 1 || s.limits.Fleet || saved.Fleet && s.replay {
			s.sole = nil
		} else {
			s.sole = restored[0]
		}
		if s.replay {
			s.stopClock(restored[0])
		}
	}
	for _, run := range restored {
		timedOut := run != s.sole && s.now().Sub(run.heard) > s.limits.Timeout
		if run.id != "" && !timedOut && s.on(run.id, run.host) == nil && s.count < s.limits.Instances {
			s.add(run)
		}
	}
	return nil
}

// NewReplay returns a Store that only shows a record, as it was when last saved.
func NewReplay() *Store {
	s := New(Limits{Instances: math.MaxInt, Timeout: math.MaxInt64}, time.Now)
	s.replay = true
	return s
}

// stopClock keeps the last gauges of a record from going stale, and ends a sole run where its readings stop.
func (s *Store) stopClock(last *instance) {
	stopped := last.heard
	if s.sole != nil {
		stopped, last.endedAt = last.arrived, last.latest
	}
	s.now = func() time.Time { return stopped }
}

// SetExit says how the sole run of a replay ended, which its runner may know better than its record.
// It returns how long after its last reading that was.
func (s *Store) SetExit(exit *document.Ending) (unrecorded time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sole != nil && s.sole.exit == nil {
		s.sole.exit, unrecorded = exit, time.Duration(exit.TimeNS-s.sole.latest)
	}
	return unrecorded
}

// SetRecording adds a source to every view, which says what is wrong with the record.
func (s *Store) SetRecording(state, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now().UnixNano()
	s.recording = &Source{document.Source{Name: vocab.SourceHistory, State: state, Reason: reason, UpdatedNS: &now}, now}
}
