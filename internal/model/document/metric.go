package document

// The types of a Metric.
const (
	TypeGauge     = "gauge"
	TypeCounter   = "counter"
	TypeHistogram = "histogram"
	TypeProfile   = "profile"
)

// NoMetrics is a value of match that leaves them all out, since no name is empty.
const NoMetrics = "^$"

// Metric is one series.
type Metric struct {
	Name      string            `json:"name"`
	Type      string            `json:"type"`
	Tags      map[string]string `json:"tags"`
	Stats     Stats             `json:"stats"`
	UpdatedNS int64             `json:"updated_ns"`
	// Estimated marks a device's busy time and gaps where they rest on light mode's estimates.
	Estimated bool `json:"estimated,omitempty"`
}

// Stats holds the one part that matches the metric's type.
type Stats struct {
	*Gauge
	*Counter
	*Histogram
	*Profile
}

// Gauge is a level: its last reading in the window, and the mean of its readings there.
type Gauge struct {
	Value   float64 `json:"value"`
	Average float64 `json:"average"`
}

// Counter is a running total.
type Counter struct {
	Total float64 `json:"total"`
}

// Histogram is a distribution. A bin is its inclusive upper bound.
type Histogram struct {
	Count  uint64    `json:"count"`
	Sum    *float64  `json:"sum"`
	Min    *float64  `json:"min"`
	Max    *float64  `json:"max"`
	Mean   *float64  `json:"mean"`
	P50    *float64  `json:"p50"`
	P95    *float64  `json:"p95"`
	P99    *float64  `json:"p99"`
	Bins   []float64 `json:"bins"`
	Counts []uint64  `json:"counts"`
}

// Profile is a total per named frame, largest first.
type Profile struct {
	Frames []Frame `json:"frames"`
}

// Frame is one entry of a Profile. Kernels and graphs have a short name, and kernels a category.
type Frame struct {
	Name      string   `json:"name"`
	Value     *float64 `json:"value"`
	Samples   uint64   `json:"samples"`
	ShortName string   `json:"short_name,omitempty"`
	Category  string   `json:"category,omitempty"`
	Estimated bool     `json:"estimated,omitempty"`
}
