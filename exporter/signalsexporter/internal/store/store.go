// Package store keeps the latest values of every run and a bounded history of them.
// Times are nanoseconds since the Unix epoch, on the clock of the run's own host.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// maxInstances bounds the runs held. The one silent for longest makes way.
const maxInstances = 1000

// ErrNoInstance is the error of a request for a run that is not held.
var ErrNoInstance = errors.New("no such run has reported here")

// Store is safe for concurrent use.
type Store struct {
	history time.Duration
	now     func() time.Time

	mu        sync.RWMutex
	instances map[string]*instance
	// unnamed holds data that names no run until the first run is known, and then is that run.
	unnamed  *instance
	received bool
}

// New returns a Store that keeps so much history.
func New(history time.Duration, now func() time.Time) *Store {
	s := &Store{history: history, now: now, instances: make(map[string]*instance)}
	s.unnamed = newInstance("", history, now())
	return s
}

// Empty tells whether nothing has been received.
func (s *Store) Empty() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.received
}

func (s *Store) instanceOf(resource pcommon.Resource, now time.Time) *instance {
	s.received = true
	id := vocab.Text(resource.Attributes(), vocab.ResInstanceID)
	found := s.instances[id]
	switch {
	case found != nil:
	case id == "":
		found = s.unnamed
	case s.unnamed.id == "":
		found, s.unnamed.id = s.unnamed, id
		s.instances[id] = found
	default:
		if len(s.instances) == 1 && s.instances[s.unnamed.id] == s.unnamed {
			// Among several runs, data that names none belongs to none.
			s.unnamed = newInstance("(unnamed)", s.history, now)
		}
		s.makeRoom()
		found = newInstance(id, s.history, now)
		s.instances[id] = found
	}
	return found
}

func (s *Store) makeRoom() {
	if len(s.instances) < maxInstances {
		return
	}
	var quietest *instance
	for _, candidate := range s.instances {
		if quietest == nil || candidate.arrived.Before(quietest.arrived) {
			quietest = candidate
		}
	}
	delete(s.instances, quietest.id)
}

// AddMetrics stores a batch, and tells whether it was a run's last.
func (s *Store) AddMetrics(metrics pmetric.Metrics) (last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, resource := range metrics.ResourceMetrics().All() {
		run, attributes := s.instanceOf(resource.Resource(), now), resource.Resource().Attributes()
		for _, scope := range resource.ScopeMetrics().All() {
			run.addScope(resourceID(attributes), attributes, scope, now)
			_, marked := scope.Scope().Attributes().Get(vocab.ScopeLastReading)
			last = last || marked
		}
	}
	return last
}

func resourceID(attributes pcommon.Map) string {
	if vocab.Text(attributes, vocab.ResKind) != "" {
		return vocab.Text(attributes, vocab.ResID)
	}
	return strconv.FormatUint(hashAttributes(attributes), 36)
}

// AddLogs stores the records that tell of a failure.
func (s *Store) AddLogs(logs plog.Logs) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, resource := range logs.ResourceLogs().All() {
		run := s.instanceOf(resource.Resource(), now)
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				run.errors.add(record, now)
			}
		}
	}
}

// AddProfiles stores timelines.
func (s *Store) AddProfiles(profiles pprofile.Profiles) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lookup := vocab.Lookup{Tables: profiles.Dictionary()}
	for _, resource := range profiles.ResourceProfiles().All() {
		run := s.instanceOf(resource.Resource(), s.now())
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				run.timeline.Add(resourceID(resource.Resource().Attributes()), profile, lookup)
			}
		}
	}
}

// Request picks a run and a span of it.
type Request struct {
	// Instance may be empty for the run that reported last.
	Instance string
	// Start and End are 0 when open. Last, if set, is the span's length.
	Start, End int64
	Last       time.Duration
}

func (r Request) span(latest int64) (start, end int64) {
	if r.Last > 0 {
		return max(1, cmp.Or(r.End, latest)-int64(r.Last)), r.End
	}
	return r.Start, r.End
}

func (s *Store) choose(id string) (*instance, error) {
	if id != "" {
		if found := s.instances[id]; found != nil {
			return found, nil
		}
		return nil, fmt.Errorf("instance %q: %w", id, ErrNoInstance)
	}
	chosen := s.unnamed
	for _, candidate := range s.instances {
		if s.instances[chosen.id] == nil || candidate.arrived.After(chosen.arrived) {
			chosen = candidate
		}
	}
	return chosen, nil
}

// View returns what a run did in a span.
func (s *Store) View(request Request) (*View, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	run, err := s.choose(request.Instance)
	if err != nil {
		return nil, err
	}
	return run.view(request, s.now()), nil
}

// Timeline returns a run's buckets within a span.
func (s *Store) Timeline(request Request, shape timeline.Shape) (*document.Timeline, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	run, err := s.choose(request.Instance)
	if err != nil {
		return nil, err
	}
	start, end := request.span(run.timeline.End())
	return run.timeline.Read(start, end, shape), nil
}
