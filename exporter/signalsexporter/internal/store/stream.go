package store

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// A gauge goes away when it has missed this many readings.
const staleIntervals = 3

// assumedInterval stands in until a stream has been read twice.
const assumedInterval = 20 * time.Second

type streamKey struct{ resource, scope string }

// life tells apart the streams that have had one key.
func (k streamKey) life(start int64) uint64 { return lastingHash(k.resource, k.scope) + uint64(start) }

// stream is what one source says about one resource. Its series' values lie in one row.
type stream struct {
	// progress is by device.
	progress map[string]progressAt
	streamKey
	// attributes are replaced and never changed, so that views can share them.
	attributes     map[string]string
	attributesHash uint64

	series  []*series
	byHash  map[uint64]*series
	row     []float64
	history history.Log

	// start is when its counters began. first and last are the times of its readings.
	start, first, last int64
	gaps               [staleIntervals]int64
	ended              bool
	// moved is how far its times have followed the wall clock, and behind how much of that its readings have yet to.
	moved, behind int64
	// inherited marks a stream whose first reading holds work done at unknown times.
	inherited bool
	foldStart int64
	// isOther marks the sum of processes that ended long ago.
	isOther          bool
	hasEngineFigures bool
	// emptySince is the first of the latest readings in which its engine had no requests, or 0.
	emptySince int64
	// devices are the GPUs on which a traced process has been seen.
	devices []string
	kernels kernelSeries
	graphs  []graphSeries
	// sampled and divided are its series of sampledMetrics and dividedMetrics.
	sampled, divided []*series
}

// isFromWithin tells what a process says of itself, through a tracer or probes.
func (s *stream) isFromWithin() bool {
	return s.attributes[vocab.ResBackend] != "" || vocab.IsProbeScope(s.scope)
}

func (s *stream) staleAfter() int64 {
	interval := slices.Max(s.gaps[:])
	if interval == 0 {
		interval = int64(assumedInterval)
	}
	return staleIntervals * max(interval, int64(time.Second))
}

// staleAfter lends the host's interval to a source of ours that has been read only once.
func (run *instance) staleAfter(s *stream) int64 {
	if s.gaps[0] == 0 && s.attributes[vocab.ResKind] != "" {
		for _, each := range run.streams {
			if each.gaps[0] > 0 && each.attributes[vocab.ResKind] == vocab.KindHost {
				return each.staleAfter()
			}
		}
	}
	return s.staleAfter()
}

func (s *stream) markRead(at int64) {
	if s.first == 0 {
		s.first = at
	} else if gap := at - s.last; gap > 0 {
		copy(s.gaps[1:], s.gaps[:])
		s.gaps[0] = min(gap, int64(5*time.Minute))
	}
	s.last = at
}

func (s *stream) describe(attributes pcommon.Map) {
	if hash := hashAttributes(attributes); s.attributes == nil || hash != s.attributesHash {
		s.attributes, s.attributesHash = texts(attributes), hash
	}
}

func (s *stream) add(hash uint64, identity Identity) *series {
	added := &series{Identity: identity, slot: int32(len(s.row))}
	s.row = append(s.row, emptySlots[identity.Kind]...)
	s.series = append(s.series, added)
	s.byHash[hash] = added
	s.hasEngineFigures = s.hasEngineFigures || identity.IsEngineFigure()
	name := identity.Name()
	if dividedMetrics[name] && identity.Kind != Gauge {
		s.divided = append(s.divided, added)
	}
	switch metric := sample.MetricNamed(name); {
	case metric != nil && s.attributes[vocab.ResKind] != "" && identity.Kind != Gauge && (metric.Kind == vocab.Histogram) == (identity.Kind == Histogram):
		added.ofKernel = true
		s.kernels.add(added, metric)
	case name == vocab.GraphDuration.Name && identity.Kind == Histogram:
		s.graphs = append(s.graphs, newGraphSeries(added))
	case sampledMetrics[name]:
		if s.sampled = append(s.sampled, added); name == vocab.DeviceObservedTime.Name {
			s.devices = append(s.devices, identity.Label(vocab.AttrHWID))
		}
	}
	return added
}

func texts(attributes pcommon.Map) map[string]string {
	result := make(map[string]string, attributes.Len())
	for key, value := range attributes.All() {
		result[key] = value.AsString()
	}
	return result
}
