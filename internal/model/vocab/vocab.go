// Package vocab holds the OTLP names that the components agree on, and writes
// points under them. Metrics and their attributes come from each metadata.yaml.
package vocab

// Kind is the shape of a metric's points.
type Kind int

// The kinds of Metric.
const (
	Gauge Kind = iota
	// Counter is a cumulative, monotonic sum.
	Counter
	// Level is a sum that can fall.
	Level
	Histogram
)

// Metric is a declared metric.
type Metric struct {
	Name        string
	Kind        Kind
	Unit        string
	Description string
}

// The states of a source, from best to worst.
const (
	StateOK          = "ok"
	StateDegraded    = "degraded"
	StateUnavailable = "unavailable"
	StateOff         = "off"
)

// ScopeLastReading is a scope attribute, set on the batch that follows every source's last reading.
const ScopeLastReading = "gpuprof.last_reading"

// ScopeLacksKernels is a scope attribute, set where a metric of kernels' durations is switched off. Sums over the rest would be too low.
const ScopeLacksKernels = "gpuprof.lacks_kernels"

// ScopeInterim is a scope attribute, set on a reading of a process whose metrics of kernels wait for a later one.
const ScopeInterim = "gpuprof.interim"
