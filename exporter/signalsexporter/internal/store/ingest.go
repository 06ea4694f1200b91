package store

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// stamped is what all kinds of point have in common.
type stamped interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

// ingest adds one scope's points to a stream.
type ingest struct {
	instance *instance
	stream   *stream
	// arrival stands in for the time of a point that has none.
	arrival int64
	// correction is added to the time of a point that has one.
	correction int64
	// readAt is the latest time among the points.
	readAt int64
	// late is set for a reading that a newer one has overtaken.
	late bool
	// requests sums the engine's gauges of running and waiting requests, if countsRequests.
	requests       float64
	countsRequests bool

	name  string
	delta bool
}

func (in *ingest) metric(metric pmetric.Metric) {
	in.name, in.delta = metric.Name(), false
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		for _, point := range metric.Gauge().DataPoints().All() {
			in.gauge(point)
		}
	case pmetric.MetricTypeSum:
		in.delta = metric.Sum().AggregationTemporality() == pmetric.AggregationTemporalityDelta
		for _, point := range metric.Sum().DataPoints().All() {
			if metric.Sum().IsMonotonic() || in.delta {
				in.counter(point)
			} else {
				in.gauge(point)
			}
		}
	case pmetric.MetricTypeHistogram:
		in.delta = metric.Histogram().AggregationTemporality() == pmetric.AggregationTemporalityDelta
		for _, point := range metric.Histogram().DataPoints().All() {
			in.histogram(point)
		}
	case pmetric.MetricTypeExponentialHistogram:
		in.delta = metric.ExponentialHistogram().AggregationTemporality() == pmetric.AggregationTemporalityDelta
		for _, point := range metric.ExponentialHistogram().DataPoints().All() {
			in.exponentialHistogram(point)
		}
	case pmetric.MetricTypeSummary:
		for _, point := range metric.Summary().DataPoints().All() {
			in.distribution(point, point.Count(), point.Sum(), math.NaN(), math.NaN())
		}
	default:
	}
}

func (in *ingest) timeOf(stamp pcommon.Timestamp) int64 {
	at := in.arrival
	if int64(stamp) > 0 {
		at = int64(stamp) + in.correction
	}
	in.readAt = max(in.readAt, at)
	return at
}

// find returns a point's series and time. The series is nil if there is no room for it, or it has newer points.
func find[Point stamped](in *ingest, kind Kind, point Point) (*series, int64) {
	at := in.timeOf(point.Timestamp())
	if start := int64(point.StartTimestamp()); start > 0 && (in.stream.start == 0 || start < in.stream.start && in.stream.moved == 0) {
		in.stream.start = start
	}
	hash := hashName(in.name, kind) + hashAttributes(point.Attributes())
	found := in.stream.byHash[hash]
	if found == nil && !point.Flags().NoRecordedValue() && in.instance.reserveSeries() {
		found = in.stream.add(hash, newIdentity(in.name, kind, point.Attributes()))
	}
	if found != nil && in.late && !in.delta && at <= found.updated {
		return nil, at
	}
	return found, at
}

// number returns NaN for a point that has no usable value.
func number(point pmetric.NumberDataPoint) float64 {
	switch {
	case point.Flags().NoRecordedValue():
	case point.ValueType() == pmetric.NumberDataPointValueTypeInt:
		return float64(point.IntValue())
	case point.ValueType() == pmetric.NumberDataPointValueTypeDouble:
		return finite(point.DoubleValue())
	}
	return math.NaN()
}

// finite turns what JSON cannot hold, or a sum could not survive, into NaN.
func finite(value float64) float64 {
	if math.Abs(value) > 1e300 {
		return math.NaN()
	}
	return value
}

func (in *ingest) gauge(point pmetric.NumberDataPoint) {
	if in.name == vocab.SourceState.Name || in.name == vocab.SourceUpdated.Name {
		if at := in.timeOf(point.Timestamp()); !in.late {
			in.instance.sources.note(in.name, point, at)
		}
		return
	}
	target, at := find(in, Gauge, point)
	if target == nil {
		return
	}
	value, slots := number(point), in.stream.row[target.slot:]
	if at == target.updated && value == slots[slotValue] {
		return // A repeat would count twice in the mean.
	}
	if in.name == vocab.ProcessRunning.Name {
		in.stream.ended = in.stream.ended || value == 0
	}
	if in.name == vocab.EngineRequestsRunning.Name || in.name == vocab.EngineRequestsWaiting.Name {
		in.requests, in.countsRequests = in.requests+value, true
	}
	readAt := (at - in.stream.moved) / 1e6 // The history cannot move it later.
	if gap := readAt - int64(slots[slotReadAt]); value > 0 && slots[slotValue] > 0 && gap > 0 && gap <= in.stream.staleAfter()/1e6 {
		slots[slotHeld] += float64(gap)
	}
	slots[slotValue], target.updated = value, at
	if !math.IsNaN(value) {
		slots[slotReadings]++
		slots[slotReadSum] += value
		slots[slotReadAt] = float64(readAt)
	}
}

func (in *ingest) counter(point pmetric.NumberDataPoint) {
	total := number(point)
	if math.IsNaN(total) || (total < 0 && !in.delta) {
		return
	}
	target, at := find(in, Counter, point)
	if target != nil && !in.delta && target.updated <= in.instance.restoredUntil && at > target.updated && in.stream.attributes[vocab.ResKind] != "" {
		target.resume(int64(point.StartTimestamp()), total, in.stream.row)
	}
	if target != nil && target.admit(int64(point.StartTimestamp()), at, total, in.delta, in.stream.row) {
		in.stream.row[target.slot] = total + target.carried[target.slot]
	}
}

func optional(has bool, value float64) float64 {
	if has {
		return value
	}
	return math.NaN()
}

// distribution stores all of a histogram but its buckets, and returns nil if those should be skipped.
func (in *ingest) distribution(point stamped, count uint64, sum, least, most float64) *series {
	if point.Flags().NoRecordedValue() {
		return nil
	}
	target, at := find(in, Histogram, point)
	if target == nil || !target.admit(int64(point.StartTimestamp()), at, float64(count), in.delta, in.stream.row) {
		return nil
	}
	slots := in.stream.row[target.slot:]
	slots[slotValue] = float64(count) + target.carried[target.slot]
	if sum = finite(sum); !math.IsNaN(sum) {
		slots[slotSum] = sum + target.carried[target.slot+slotSum]
	}
	least, most = finite(least), finite(most)
	if target.carried[target.slot] > 0 {
		least, most = min(least, slots[slotMin]), max(most, slots[slotMax])
	}
	if count > 0 {
		slots[slotMin], slots[slotMax] = least, most
	}
	for _, bucket := range target.buckets {
		in.stream.row[bucket.slot] = target.carried[bucket.slot]
	}
	return target
}

func (in *ingest) addToBucket(target *series, lower, upper float64, count uint64) {
	if count > 0 && !math.IsNaN(lower) && !math.IsNaN(upper) {
		slot := target.bucket(lower, upper, &in.stream.row)
		in.stream.row[slot] += float64(count)
	}
}

func (in *ingest) histogram(point pmetric.HistogramDataPoint) {
	target := in.distribution(point, point.Count(),
		optional(point.HasSum(), point.Sum()), optional(point.HasMin(), point.Min()), optional(point.HasMax(), point.Max()))
	bounds := point.ExplicitBounds()
	if target == nil || bounds.Len() == 0 || point.BucketCounts().Len() != bounds.Len()+1 {
		return
	}
	if in.stream.attributes[vocab.ResKind] == "" && bounds.Len() <= maxBuckets {
		target.bounds = bounds.AsRaw()
	}
	lower := math.Inf(-1)
	for i, count := range point.BucketCounts().All() {
		upper := math.Inf(1)
		if i < bounds.Len() {
			upper = bounds.At(i)
		}
		in.addToBucket(target, lower, upper, count)
		lower = upper
	}
}

func (in *ingest) exponentialHistogram(point pmetric.ExponentialHistogramDataPoint) {
	target := in.distribution(point, point.Count(),
		optional(point.HasSum(), point.Sum()), optional(point.HasMin(), point.Min()), optional(point.HasMax(), point.Max()))
	if target == nil {
		return
	}
	bound := func(index int) float64 { return math.Exp2(math.Ldexp(float64(index), -int(point.Scale()))) }
	for i, count := range point.Negative().BucketCounts().All() {
		index := int(point.Negative().Offset()) + i
		in.addToBucket(target, -bound(index+1), -bound(index), count)
	}
	in.addToBucket(target, -point.ZeroThreshold(), point.ZeroThreshold(), point.ZeroCount())
	for i, count := range point.Positive().BucketCounts().All() {
		index := int(point.Positive().Offset()) + i
		in.addToBucket(target, bound(index), bound(index+1), count)
	}
}
