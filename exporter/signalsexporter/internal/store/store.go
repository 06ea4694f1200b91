// Package store keeps the latest values of every run and a bounded history of them.
// Times are nanoseconds since the Unix epoch, on the clock of the run's own host.
package store

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Limits bound a Store.
type Limits struct {
	// History is how far back a window can begin, and Step the least time between the readings that it keeps.
	History, Step time.Duration
	// Fleet is set if several runs are expected, so that the first gets no data but its own.
	Fleet     bool
	Instances int
	// Timeout is how long a run of a fleet is held after it was last heard from.
	Timeout time.Duration
}

// Store is safe for concurrent use.
type Store struct {
	now func() time.Time

	mu sync.RWMutex
	roster
	received bool
	// checked is when the wall clock was last compared with the monotonic one.
	checked time.Time
	// replay is set if it only shows a record, and recording once there has been trouble with one.
	replay    bool
	recording *Source
	// nextEnd is closed and replaced when a run ends.
	nextEnd chan struct{}
}

// New returns an empty Store.
func New(limits Limits, now func() time.Time) *Store {
	s := &Store{now: now, nextEnd: make(chan struct{}), roster: roster{limits: limits, byID: map[string][]*instance{}}}
	if !limits.Fleet {
		s.sole = newInstance("", limits, now())
	}
	return s
}

// Empty tells whether nothing has been received.
func (s *Store) Empty() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.received
}

// lockForBatch returns the batch's time of arrival.
func (s *Store) lockForBatch() time.Time {
	s.mu.Lock()
	now := s.now()
	s.followClock(now)
	s.received = true
	s.batch++
	s.expire(now)
	return now
}

// Receipt says what became of a batch.
type Receipt struct {
	// Accepted and Refused count its resources, by whether there was room for their runs.
	Accepted, Refused int
	// DroppedPoints were beyond the limits of one run.
	DroppedPoints int64
	// Last is set if it was a run's last reading.
	Last bool
}

// count tells whether a resource found room.
func (r *Receipt) count(run *instance) bool {
	if run == nil {
		r.Refused++
	} else {
		r.Accepted++
	}
	return run != nil
}

// AddMetrics stores a batch.
func (s *Store) AddMetrics(metrics pmetric.Metrics) (receipt Receipt) {
	now := s.lockForBatch()
	defer s.mu.Unlock()
	for _, resource := range metrics.ResourceMetrics().All() {
		run, attributes := s.instanceOf(resource.Resource(), now), resource.Resource().Attributes()
		if !receipt.count(run) {
			continue
		}
		refused := run.refused
		for _, scope := range resource.ScopeMetrics().All() {
			run.addScope(resourceID(attributes), attributes, scope, now)
			if _, marked := scope.Scope().Attributes().Get(vocab.ScopeLastReading); marked {
				receipt.Last, run.endedAt = true, max(run.endedAt, cmp.Or(outlineOf(scope).at, run.latest))
			}
		}
		receipt.DroppedPoints += run.refused - refused
	}
	if receipt.Last {
		s.announceEnd()
	}
	return receipt
}

func resourceID(attributes pcommon.Map) string {
	if id := vocab.Text(attributes, vocab.ResID); id != "" && vocab.Text(attributes, vocab.ResKind) != "" {
		return id
	}
	return strconv.FormatUint(lastingHashOf(attributes), 36)
}

// AddProfiles stores timelines.
func (s *Store) AddProfiles(profiles pprofile.Profiles) (receipt Receipt) {
	now := s.lockForBatch()
	defer s.mu.Unlock()
	batch, lookup := timeline.NewBatch(profiles), vocab.Lookup{Tables: profiles.Dictionary()}
	for _, resource := range profiles.ResourceProfiles().All() {
		run := s.instanceOf(resource.Resource(), now)
		if !receipt.count(run) {
			continue
		}
		attributes := resource.Resource().Attributes()
		for _, scope := range resource.ScopeProfiles().All() {
			key, correction := streamKey{resourceID(attributes), scope.Scope().Name()}, int64(0)
			for i, profile := range scope.Profiles().All() {
				if known := run.byKey[key]; known != nil && i == 0 {
					correction = known.correction(int64(profile.Time())+int64(profile.DurationNano()), now)
				}
				switch kind := lookup.String(profile.SampleType().TypeStrindex()); {
				case run.byKey[key] == nil && run.repeatsRetired(key, profile):
				case kind == vocab.SampleGPUIdle:
					batch.Add(run.idle, key.resource, attributes, profile, correction)
				case kind == vocab.SampleSteps:
					batch.Add(run.steps, key.resource, attributes, profile, correction)
				case kind == vocab.SampleSlowSteps, kind == vocab.SampleStepLog, kind == vocab.SampleExcerpt:
					run.stepLog.Add(lookup, attributes, profile, correction)
				case kind != vocab.SampleProgress:
					batch.Add(run.timeline, key.resource, attributes, profile, correction)
				case run.byKey[key] != nil:
					run.byKey[key].noteProgress(lookup, profile, correction)
				}
			}
		}
	}
	return receipt
}

// Request picks a run and a span of it.
type Request struct {
	// Instance may be empty for the run that reported last.
	Instance string
	// Start and End are 0 when open. Last, if set, is the span's length.
	Start, End int64
	Last       time.Duration
	// SummaryOnly leaves out the scraped series that give none of an engine's figures.
	SummaryOnly bool
}

func (r Request) span(latest int64) (start, end int64) {
	if r.Last > 0 {
		return max(1, cmp.Or(r.End, latest)-int64(r.Last)), r.End
	}
	return r.Start, r.End
}

// View returns what a run did in a span.
func (s *Store) View(request Request) (*View, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	run, err := s.choose(request.Instance, s.now())
	if err != nil {
		return nil, err
	}
	view := run.view(request, s.now())
	view.Instance, view.InFleet = s.nameOf(run), s.sole == nil
	if view.Replay = s.replay; s.recording != nil {
		view.Sources = append(view.Sources, *s.recording)
	}
	return view, nil
}

// Timeline returns a run's buckets within a span.
func (s *Store) Timeline(request Request, shape timeline.Shape) (*document.Timeline, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	run, err := s.choose(request.Instance, s.now())
	if err != nil {
		return nil, err
	}
	start, end := request.span(run.timeline.End())
	return run.timeline.Read(start, end, shape), nil
}
