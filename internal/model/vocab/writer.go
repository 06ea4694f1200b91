package vocab

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Writer adds points to one scope. Attributes are given as key, value, key, value.
type Writer struct {
	scope      pmetric.ScopeMetrics
	start, now pcommon.Timestamp
	metrics    map[*Metric]pmetric.Metric
}

// NewWriter returns a Writer whose points are read at now, and count from start.
func NewWriter(scope pmetric.ScopeMetrics, start, now pcommon.Timestamp) *Writer {
	return &Writer{scope: scope, start: start, now: now, metrics: make(map[*Metric]pmetric.Metric)}
}

// Since returns a Writer to the same scope whose points count from another time.
func (w *Writer) Since(start pcommon.Timestamp) *Writer {
	return &Writer{w.scope, min(start, w.now), w.now, w.metrics}
}

// Mark sets an attribute of the scope.
func (w *Writer) Mark(key string) { w.scope.Scope().Attributes().PutBool(key, true) }

// Int adds a whole-numbered point to a gauge or sum.
func (w *Writer) Int(metric *Metric, value int64, attributes ...string) {
	w.number(metric, attributes).SetIntValue(value)
}

// Float adds a point to a gauge or sum.
func (w *Writer) Float(metric *Metric, value float64, attributes ...string) {
	w.number(metric, attributes).SetDoubleValue(value)
}

// IntUnlessZero is Int for the counters that are absent while zero.
func (w *Writer) IntUnlessZero(metric *Metric, value int64, attributes ...string) {
	if value != 0 {
		w.Int(metric, value, attributes...)
	}
}

// Histogram adds a point for the caller to fill in.
func (w *Writer) Histogram(metric *Metric, attributes ...string) pmetric.HistogramDataPoint {
	point := w.declare(metric).Histogram().DataPoints().AppendEmpty()
	point.SetStartTimestamp(w.start)
	point.SetTimestamp(w.now)
	point.Attributes().EnsureCapacity(len(attributes)/2 + 3) // LabelProcess adds one, and the processor two to each kernel's.
	put(point.Attributes(), attributes)
	return point
}

func (w *Writer) number(metric *Metric, attributes []string) pmetric.NumberDataPoint {
	var point pmetric.NumberDataPoint
	if metric.Kind == Gauge {
		point = w.declare(metric).Gauge().DataPoints().AppendEmpty()
	} else {
		point = w.declare(metric).Sum().DataPoints().AppendEmpty()
		point.SetStartTimestamp(w.start)
	}
	point.SetTimestamp(w.now)
	put(point.Attributes(), attributes)
	return point
}

func (w *Writer) declare(metric *Metric) pmetric.Metric {
	declared, ok := w.metrics[metric]
	if ok {
		return declared
	}
	declared = w.scope.Metrics().AppendEmpty()
	declared.SetName(metric.Name)
	declared.SetUnit(metric.Unit)
	declared.SetDescription(metric.Description)
	switch metric.Kind {
	case Gauge:
		declared.SetEmptyGauge()
	case Counter, Level:
		sum := declared.SetEmptySum()
		sum.SetIsMonotonic(metric.Kind == Counter)
		sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	case Histogram:
		declared.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	}
	w.metrics[metric] = declared
	return declared
}

func put(into pcommon.Map, pairs []string) {
	into.EnsureCapacity(len(pairs)/2 + 1)
	for i := 0; i+1 < len(pairs); i += 2 {
		into.PutStr(pairs[i], pairs[i+1])
	}
}

// Text returns an attribute as text, or "" if it is absent.
func Text(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}
