package vocab

import "github.com/gpuprof/gpuprof/internal/model/margin"

// ErrorMetrics are the counters that carry the margin.Error of one kind of time. Extrapolated may be nil.
type ErrorMetrics struct{ Variance, Bias, Extrapolated *Metric }

// The errors of estimated times.
var (
	KernelError   = ErrorMetrics{KernelTimeVariance, KernelTimeBias, KernelExtrapolatedTime}
	CategoryError = ErrorMetrics{CategoryTimeVariance, CategoryTimeBias, CategoryExtrapolatedTime}
	GraphError    = ErrorMetrics{Variance: GraphTimeVariance, Bias: GraphTimeBias}
	PhaseError    = ErrorMetrics{Variance: PhaseTimeVariance, Bias: PhaseTimeBias}
	TransferError = ErrorMetrics{Variance: TransferTimeVariance, Bias: TransferTimeBias}
)

// KindMemset is the kind under which TransferError holds all memsets. Its other kinds are those of copies.
const KindMemset = "memset"

// Read returns the part of an error that a point holds, and whether its metric is one of these.
func (m ErrorMetrics) Read(name string, value float64) (part margin.Error, found bool) {
	switch {
	case name == m.Variance.Name:
		part.Variance = value
	case name == m.Bias.Name:
		part.Bias = value
	case m.Extrapolated != nil && name == m.Extrapolated.Name:
		part.Extrapolated = value
	default:
		return part, false
	}
	return part, true
}

// Error adds a point for each part of an error that is not zero, so a measured time costs no series.
func (w *Writer) Error(metrics ErrorMetrics, e margin.Error, attributes ...string) {
	write := func(metric *Metric, value float64) {
		if metric != nil && value > 0 {
			w.Float(metric, value, attributes...)
		}
	}
	write(metrics.Variance, e.Variance)
	write(metrics.Bias, e.Bias)
	write(metrics.Extrapolated, e.Extrapolated)
}
