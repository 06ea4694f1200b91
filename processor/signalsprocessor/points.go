package signalsprocessor

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pmetric"
)

// A metric from elsewhere may bear one of our names and have another type. It then has no points for us.

func histogramPoints(metric pmetric.Metric) iter.Seq[pmetric.HistogramDataPoint] {
	if metric.Type() != pmetric.MetricTypeHistogram {
		return values(pmetric.NewHistogramDataPointSlice().All())
	}
	return values(metric.Histogram().DataPoints().All())
}

func sumPoints(metric pmetric.Metric) iter.Seq[pmetric.NumberDataPoint] {
	if metric.Type() != pmetric.MetricTypeSum {
		return values(pmetric.NewNumberDataPointSlice().All())
	}
	return values(metric.Sum().DataPoints().All())
}

func gaugePoints(metric pmetric.Metric) iter.Seq[pmetric.NumberDataPoint] {
	if metric.Type() != pmetric.MetricTypeGauge {
		return values(pmetric.NewNumberDataPointSlice().All())
	}
	return values(metric.Gauge().DataPoints().All())
}

func values[Value any](entries iter.Seq2[int, Value]) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		entries(func(_ int, value Value) bool { return yield(value) })
	}
}
