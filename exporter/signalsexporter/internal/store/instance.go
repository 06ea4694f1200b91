package store

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/requests"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/vocab"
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
)

// instance is one run.
type instance struct {
	id      string
	history time.Duration
	// start is when the run began, first and latest are the times of its readings.
	start, first, latest int64
	// setBack is how far the clock has been stepped back. start moves with it, so that the run keeps its length.
	setBack int64
	// arrived is when the latest reading came, on our own clock.
	arrived time.Time
	// horizon is the earliest time, other than start, at which a window can begin.
	horizon, tidied int64

	streams  []*stream
	byKey    map[string]*stream
	series   int
	refused  int64
	sources  sourceLog
	errors   errorLog
	requests requests.Log
	timeline timeline.Timeline
}

func newInstance(id string, history time.Duration, now time.Time) *instance {
	return &instance{
		id: id, history: history, start: now.UnixNano(), latest: now.UnixNano(), arrived: now,
		byKey: make(map[string]*stream), sources: sourceLog{},
	}
}

func (run *instance) addScope(resource string, attributes pcommon.Map, scope pmetric.ScopeMetrics, now time.Time) {
	target := run.stream(resource, scope.Scope().Name())
	if target == nil {
		run.refused++
		return
	}
	wasEnded := target.ended
	target.describe(attributes)
	in := ingest{instance: run, stream: target, arrival: now.UnixNano()}
	for _, metric := range scope.Metrics().All() {
		in.metric(metric)
	}
	at := cmp.Or(in.readAt, in.arrival)
	if at < target.last && (target.ended || target.last-at < clockStep) {
		at = target.last
	}
	run.advance(target, at, now)
	target.markRead(at)
	if run.history > 0 {
		target.history.Record(at, target.row)
	}
	if target.ended && !wasEnded {
		run.retire()
	}
	if since := run.latest - run.tidied; since > tidyInterval || since < 0 {
		run.tidy()
	}
}

func (run *instance) stream(resource, scope string) *stream {
	key := resource + "\x00" + scope
	found := run.byKey[key]
	if found == nil && len(run.streams) < maxStreams {
		found = &stream{key: key, scope: scope, byHash: make(map[uint64]*series)}
		run.byKey[key] = found
		run.streams = append(run.streams, found)
	}
	return found
}

// advance moves the run's clock to a reading of one stream.
func (run *instance) advance(source *stream, at int64, now time.Time) {
	if start, err := strconv.ParseInt(source.attributes[vocab.ResStartTime], 10, 64); err == nil {
		run.start = start - run.setBack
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
	if source.first == 0 && at-run.first < catchUp && source.start != 0 && source.start < run.first-int64(5*time.Second) {
		run.horizon = max(run.horizon, at)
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
	delete(run.byKey, gone.key)
	run.streams = slices.DeleteFunc(run.streams, func(s *stream) bool { return s == gone })
}

// tidy thins history, and ends the streams whose last reading never came.
func (run *instance) tidy() {
	run.tidied = run.latest
	if oldest := run.latest - int64(run.history); oldest > run.first {
		run.horizon = max(run.horizon, oldest)
	}
	crowded := len(run.streams) > maxStreams/2
	for _, each := range run.streams {
		each.history.Thin(run.latest, run.horizon-int64(10*time.Minute))
		if crowded && run.latest-each.last > int64(time.Hour) {
			each.ended = true
		}
	}
	run.retire()
}
