package store

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/requests"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// The bounds of one run.
const (
	maxSeries  = 400_000
	maxStreams = 8192
)

const (
	tidyInterval = int64(10 * time.Second)
	// A reading this much older than the latest means that the clock has stepped back.
	clockStep = int64(time.Minute)
	// catchUp is how long after a run's first reading its other sources take to report.
	catchUp = int64(15 * time.Second)
	// unseen is how long before a run's first reading a counter must have begun, to hold work that nobody saw.
	unseen = int64(5 * time.Second)
)

// instance is one run.
type instance struct {
	id, host string
	limits   Limits
	// start is when the run began, first and latest are the times of its readings.
	start, first, latest int64
	// setBack is how far the clock has been stepped back, less any steps forward. start moves with it, so that the run keeps its length.
	setBack int64
	// arrived is when the latest reading came, and heard when anything did, on our own clock.
	arrived, heard time.Time
	clock          senderClock
	// statedStart is the start that the run gives itself, and workStart that of its oldest traced process.
	statedStart, workStart int64
	// endedAt is the time of the reading that was marked as the last.
	endedAt        int64
	hostStaleAfter int64
	// exit is replaced and never changed, so that views can share it.
	exit *document.Ending
	// horizon is the earliest time, other than start, at which a window can begin.
	horizon, tidied int64

	streams  []*stream
	byKey    map[streamKey]*stream
	series   int
	refused  int64
	sources  sourceLog
	errors   errorLog
	requests requests.Log
	// idle has the samples of the host that fell in the gaps of timeline, and steps the iterations of each process.
	timeline, idle, steps *timeline.Timeline
	stepLog               *steplog.Log

	seenLogs, seenSpans, retired recent
	// restoredUntil is the last reading that came from a record, or 0.
	restoredUntil int64
	// logsKnownUntil is set in a restored run that has had more errors than seenLogs holds, all of which a receiver repeats.
	logsKnownUntil int64
	// changedIn and loggedIn are the last batches that brought it anything, and logs. They are 0 until a restored run is heard.
	changedIn, loggedIn int64
}

func newInstance(id string, limits Limits, now time.Time) *instance {
	run := &instance{
		id: id, limits: limits, start: now.UnixNano(), latest: now.UnixNano(), arrived: now, heard: now,
		clock: senderClock{now.UnixNano(), now}, byKey: make(map[streamKey]*stream), sources: sourceLog{},
		timeline: timeline.New(limits.History, limits.Fleet), idle: timeline.New(limits.History, limits.Fleet),
		steps: timeline.New(limits.History, limits.Fleet), stepLog: steplog.New(limits.Fleet),
	}
	if limits.Step > time.Second {
		run.requests.Coarsen(limits.Step, limits.History)
	}
	return run
}

// streamFor returns the stream that a scope goes to, or nil if it must be left out.
func (run *instance) streamFor(resource, scope string, next outline) *stream {
	if run.retired.has(streamKey{resource, scope}.life(next.start)) {
		return nil // Its totals are in "(other)".
	}
	target := run.stream(resource, scope)
	if target == nil {
		run.refused += next.points
		return nil
	}
	if next.foldStart == 0 || run.isExact(target) || next.foldStart == target.foldStart {
		return target
	}
	if target.foldStart != 0 {
		// The same totals are divided anew, so the new series can be neither added to the old nor subtracted from them.
		if next.at <= target.last && target.last-run.latest < clockStep {
			return nil
		}
		old := target
		run.remove(old)
		target = run.stream(resource, scope)
		run.carrySteps(old, target)
		target.inherited, run.horizon = true, max(run.horizon, next.at)
	}
	target.foldStart = next.foldStart
	return target
}

func (run *instance) addScope(resource string, attributes pcommon.Map, scope pmetric.ScopeMetrics, now time.Time) {
	next := outlineOf(scope)
	if run.limits.Fleet && run.first == 0 && scope.Metrics().Len() == 0 {
		return // It would set the run's clock by ours.
	}
	target := run.streamFor(resource, scope.Scope().Name(), next)
	if target == nil {
		return
	}
	wasEnded := target.ended
	in := ingest{instance: run, stream: target, arrival: now.UnixNano() + skew(run.clock.at(now)-now.UnixNano())}
	if in.correction = target.correction(next.at, now); next.at != 0 {
		target.behind = in.correction
	}
	if next.at += in.correction; next.at != 0 && next.at < target.last {
		// A stream that is far ahead of its run has yet to follow the clock back.
		if in.late = target.last-run.latest < clockStep && !target.hasRisen(scope); !in.late {
			run.clock = senderClock{next.at, now}
		}
	}
	if !in.late {
		target.describe(attributes)
	}
	exact := run.isExact(target)
	for _, metric := range scope.Metrics().All() {
		// The sums by category are for backends. Here they come from the samples.
		if !vocab.IsCategoryMetric(metric.Name()) && (!exact || sample.MetricNamed(metric.Name()) == nil) {
			in.metric(metric)
		}
	}
	at := cmp.Or(in.readAt, in.arrival)
	if at < target.last && (in.late || target.ended || target.last-at < clockStep) {
		at = target.last
	}
	run.advance(target, at, now)
	target.markRead(at)
	if !in.countsRequests || in.requests != 0 {
		target.emptySince = 0
	} else {
		target.emptySince = cmp.Or(target.emptySince, at)
		run.idle.NoteNoRequests(target.emptySince, at)
	}
	if target.attributes[vocab.ResKind] == vocab.KindHost {
		run.hostStaleAfter = target.staleAfter()
	}
	if run.limits.History > 0 {
		target.history.Record(at, target.row)
	}
	if target.ended && !wasEnded {
		run.retire()
	}
	if since := run.latest - run.tidied; since > tidyInterval || since < 0 {
		run.tidy()
	}
}

// isExact tells whether a stream's samples come from the timeline, and so go by the GPU's time.
func (run *instance) isExact(s *stream) bool {
	return s.attributes[vocab.ResBackend] != "" && run.timeline.IsExact(s.resource)
}

func (run *instance) stream(resource, scope string) *stream {
	key := streamKey{resource, scope}
	found := run.byKey[key]
	if found == nil && len(run.streams) < maxStreams {
		found = &stream{streamKey: key, history: history.Log{Step: int64(run.limits.Step)}, byHash: make(map[uint64]*series)}
		run.byKey[key] = found
		run.streams = append(run.streams, found)
	}
	return found
}

// advance moves the run's clock to a reading of one stream.
func (run *instance) advance(source *stream, at int64, now time.Time) {
	run.noteStart(source, at)
	if run.first == 0 || at > run.clock.at(now) {
		run.clock = senderClock{at, now}
	}
	steppedBack := source.first != 0 && at < source.last
	if step := run.latest - at; steppedBack && step >= clockStep {
		run.start, run.setBack = run.start-step, run.setBack+step
	}
	if run.first == 0 || at > run.latest || steppedBack {
		run.latest, run.arrived = at, now
	}
	if run.first == 0 || steppedBack {
		run.first = min(cmp.Or(run.first, at), at)
		run.horizon = min(run.horizon, at)
	}
	// After a restart of the collector, first readings hold work done at unknown times.
	if source.first == 0 && cmp.Or(source.start, run.start) < run.first-unseen {
		source.inherited = true
		if source.start != 0 && at-run.first < catchUp {
			run.horizon = max(run.horizon, at)
		}
	}
}

// noteStart keeps the run's start before all that it has counted, though a node agent can be younger than its workloads.
func (run *instance) noteStart(source *stream, at int64) {
	earliest := func(known, next int64) int64 { return min(cmp.Or(known, next), next) }
	if start, err := strconv.ParseInt(source.attributes[vocab.ResStartTime], 10, 64); err == nil {
		run.statedStart = earliest(run.statedStart, start)
	}
	if source.first == 0 && source.start != 0 && source.attributes[vocab.ResBackend] != "" {
		run.workStart = earliest(run.workStart, source.start+run.setBack)
	}
	if start := cmp.Or(run.statedStart, run.workStart); start != 0 {
		run.start = earliest(run.workStart, start) - run.setBack
	} else if run.first == 0 {
		run.start = min(run.start, at)
	}
}

func (run *instance) reserveSeries() bool {
	if run.series >= maxSeries {
		run.refused++
		return false
	}
	run.series++
	return true
}

func (run *instance) remove(gone *stream) {
	run.series -= len(gone.series)
	delete(run.byKey, gone.streamKey)
	run.streams = slices.DeleteFunc(run.streams, func(s *stream) bool { return s == gone })
}

// tidy thins history, and ends the streams whose last reading never came.
func (run *instance) tidy() {
	run.tidied = run.latest
	if oldest := run.latest - int64(run.limits.History); oldest > run.first {
		run.horizon = max(run.horizon, oldest)
	}
	crowded := len(run.streams) > maxStreams/2
	for _, each := range run.streams {
		each.history.Thin(run.latest, run.horizon-int64(min(10*time.Minute, run.limits.History/8)))
		if crowded && run.latest-each.last > int64(time.Hour) {
			each.ended = true
		}
	}
	run.retire()
}
