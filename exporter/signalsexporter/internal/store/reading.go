package store

import (
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Reading is what one source said about one resource within a View's span.
type Reading struct {
	Resource map[string]string
	Scope    string
	// Start is when its counters began, FirstSeen when it first reported.
	Start, FirstSeen int64
	// From and To are the times between which its counters were subtracted.
	From, To int64
	// Subtracted is false if they had not been read before, so that one that is older than the run shows all it has counted.
	Subtracted bool
	Ended      bool
	Points     []Point
	// Lapsed are the gauges that were read within the span and then went silent. Only their Average holds.
	Lapsed []Point

	// Samples are a traced process's GPU time, and Categories their sums by category and device.
	Samples, Categories []sample.Sample
	// Phases are the sums by phase and category. They lack the error of that division, and those from metrics a category.
	Phases []sample.Sample
	Steps  []StepSum
	// IsRank is set for a process that has a rank or runs collectives, and so takes each step together with others.
	IsRank bool
	// Idle divides the time in which it was observed on a GPU and ran nothing there. Calls counts samples of the host.
	Idle []sample.Sample
	// Progress has the GPUs on which it had launched nothing for a while, if the span reaches its latest reading.
	Progress map[string]sample.Progress
	// Doubts widen the margins of light mode's estimates beyond the samples' own errors.
	Doubts margin.Whole
	// LacksTimes is set if the launches with no time may be most of the work, so that shares and busy time would be guesses.
	LacksTimes bool

	// rows are what it was made from, until its samples have been, and readAt is when the later one was read.
	rows rowPair
	// exact is set if its samples come from the timeline.
	exact  bool
	readAt int64
}

// IsTraced tells whether a reading is a tracer's, of one process.
func (r *Reading) IsTraced() bool { return r.Resource[vocab.ResBackend] != "" }

// IsLight tells whether a process was traced in light mode.
func (r *Reading) IsLight() bool { return r.Resource[vocab.ResTraceMode] == vocab.TraceLight }

// Total returns the sum of a metric's points, and whether it has any.
func (r *Reading) Total(metric *vocab.Metric) (sum float64, found bool) {
	for i := range r.Points {
		if point := &r.Points[i]; point.Name() == metric.Name {
			sum, found = sum+point.Value, true
		}
	}
	return sum, found
}

// Point is one series within a span. What is not known is NaN.
type Point struct {
	*Identity
	Updated int64
	// Value is a gauge's last value, a counter's rise or a histogram's count.
	Value float64
	// Average is the mean of a gauge's readings.
	Average float64
	// Held is the nanoseconds between those of a gauge's readings that were both above zero.
	Held          float64
	Sum, Min, Max float64
	Buckets       []Bucket
	// Bounds are those of a scraped histogram, empty buckets included.
	Bounds []float64
}

// SumOrZero is a histogram's Sum, for totals to which one that is not known adds nothing.
func (p *Point) SumOrZero() float64 { return document.ZeroIfNaN(p.Sum) }

// Bucket counts the values above Lower and up to Upper.
type Bucket struct {
	Lower, Upper float64
	Count        uint64
}

// rowAt returns the stream's values as of t and when they were read, or nil.
func (s *stream) rowAt(t int64) ([]float64, int64) {
	if t == present || (t >= s.last && s.first != 0) {
		return s.row, s.last
	}
	at, _ := s.history.Time(t)
	return s.history.Values(t), at
}

func (s *stream) blankReading() Reading {
	return Reading{Resource: s.attributes, Scope: s.scope, Start: s.start, FirstSeen: s.first}
}

func (s *stream) read(rowAt func(int64) ([]float64, int64), start, end, asOf, staleAfter int64, wanted func(*Identity) bool) (Reading, bool) {
	ended := s.ended && s.last <= end
	if ended && s.last <= start {
		return Reading{}, false
	}
	after, to := rowAt(end)
	if after == nil && to == 0 {
		return Reading{}, false
	}
	before, from := rowAt(start)
	if from == 0 && s.inherited && start != beginning {
		from, before = s.history.First()
	}
	if from == 0 {
		from = s.first
		if s.start != 0 {
			from = min(s.start, s.first)
		}
	}
	reading, rows := s.blankReading(), rowPair{before, after}
	reading.From, reading.To, reading.readAt, reading.Ended, reading.rows = from, to, to, ended, rows
	reading.Subtracted = before != nil
	if wanted == nil && len(s.kernels.kernels) == 0 {
		reading.Points = make([]Point, 0, len(s.series))
	}
	if ended && s.isFromWithin() {
		// Its gauges say how it was traced or what it last set, which stays true.
		asOf = s.last
	}
	for _, each := range s.series {
		if int(each.slot) >= len(after) {
			break
		} else if each.ofKernel || wanted != nil && !wanted(&each.Identity) {
			continue
		}
		if each.Kind == Gauge && !isFresh(after[each.slot:], asOf-s.moved, staleAfter) {
			if rows.rise(each.slot+slotReadings) > 0 {
				reading.Lapsed = append(reading.Lapsed, rows.point(each))
			}
			continue
		}
		point := rows.point(each)
		point.Updated = min(each.updated, to)
		reading.Points = append(reading.Points, point)
	}
	return reading, true
}

// forgetUnread drops the counters of a source that was not read within the span. They did not rise by zero: nobody knows.
// An engine's figures stay, since they tell its name.
func (r *Reading) forgetUnread() {
	if r.rows.before != nil && r.From == r.To {
		r.Points = slices.DeleteFunc(r.Points, func(p Point) bool { return p.Kind != Gauge && !p.IsEngineFigure() })
	}
}

func isFresh(gauge []float64, asOf, staleAfter int64) bool {
	age := asOf - int64(gauge[slotReadAt])*1e6
	return !math.IsNaN(gauge[slotValue]) && max(age, -age) <= staleAfter
}

// rowPair is a stream's values at the two ends of a span.
type rowPair struct{ before, after []float64 }

func (r rowPair) earlier(slot int32) float64 {
	if int(slot) < len(r.before) {
		return document.ZeroIfNaN(r.before[slot])
	}
	return 0
}

func (r rowPair) rise(slot int32) float64 {
	return r.after[slot] - r.earlier(slot)
}

func newPoint(of *series, value float64) Point {
	unknown := math.NaN()
	return Point{Identity: &of.Identity, Value: value, Average: unknown, Sum: unknown, Min: unknown, Max: unknown}
}

func (r rowPair) point(of *series) Point {
	point := newPoint(of, r.rise(of.slot))
	switch of.Kind {
	case Gauge:
		point.Value, point.Average = r.after[of.slot], r.after[of.slot]
		point.Held = r.rise(of.slot+slotHeld) * 1e6
		if readings := r.rise(of.slot + slotReadings); readings > 0 {
			point.Average = r.rise(of.slot+slotReadSum) / readings
		}
	case Histogram:
		point.Sum, point.Bounds = r.rise(of.slot+slotSum), of.bounds
		// Extremes cannot be subtracted.
		if r.earlier(of.slot) == 0 {
			point.Min, point.Max = r.after[of.slot+slotMin], r.after[of.slot+slotMax]
		}
		for _, bucket := range of.buckets {
			if int(bucket.slot) < len(r.after) && r.rise(bucket.slot) > 0 {
				point.Buckets = append(point.Buckets, Bucket{bucket.lower, bucket.upper, uint64(r.rise(bucket.slot))})
			}
		}
		// A sender can begin again unnoticed, if its count has already caught up.
		if point.Sum < 0 && r.after[of.slot+slotSum] >= 0 && !(r.after[of.slot+slotMin] < 0) {
			point.Sum = math.NaN()
		}
	case Counter:
	}
	return point
}
