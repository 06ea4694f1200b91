// Package sample is the model of GPU time. As in pprof, all GPU time is a list of samples, and every view of it is a
// Filter, a Grouping and the Top entries of that list.
package sample

import (
	"math"

	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Column is one of a sample's values. Times are in nanoseconds.
type Column uint8

// The commonest columns come first, where they take the least room in the encoding.
const (
	Calls Column = iota
	// Time is the kernels' true length, and Overlap the part of it that belongs to those that ran beside them.
	Time
	Overlap
	// TimedCalls were timed one by one.
	TimedCalls
	// EstimatedTime is the part of Time that was not measured.
	EstimatedTime
	// Variance, Bias and Extrapolated are the margin.Error of Time.
	Variance
	Bias
	Extrapolated
	EstimatedCalls
	// DividedByCalls is the part of Time that a kernel's stacks, ranges and phases got by their calls, for want of their own times.
	DividedByCalls
	// Untimed and Unpinned are as in margin.Part. They and what follows are worked out for each window, and are never stored.
	Untimed
	Unpinned
	// UnattributedCalls were in a graph whose time is "(unattributed)".
	UnattributedCalls
	// DivisionBias is the part of Bias that comes from what was DividedByCalls, and that the kernel's own time lacks.
	DivisionBias
	columnCount
)

// StoredColumns counts the first columns, which are all that travel or are kept.
const StoredColumns = Untimed

// Values holds each Column.
type Values [columnCount]float64

// Add adds each column.
func (v *Values) Add(other *Values) {
	// The compiler unrolls no loop, and every view runs this one for each sample.
	const whole = len(v) / 4 * 4
	for i := 0; i < whole-3; i += 4 {
		v[i] += other[i]
		v[i+1] += other[i+1]
		v[i+2] += other[i+2]
		v[i+3] += other[i+3]
	}
	for i := whole; i < len(v); i++ {
		v[i] += other[i]
	}
}

// Subtract subtracts each column.
func (v *Values) Subtract(other *Values) {
	for i := range v {
		v[i] -= other[i]
	}
}

// Portion returns the part between two fractions.
func (v *Values) Portion(from, to float64) (part Values) {
	if from == 0 && to == 1 {
		return *v
	}
	for i, value := range v {
		if value != 0 {
			part[i] = PortionOf(value, from, to)
		}
	}
	return part
}

// PortionOf rounds the two ends and not their difference, so that portions add up.
func PortionOf(value, from, to float64) float64 { return math.Round(value*to) - math.Round(value*from) }

// DivisionError bounds how far off the time of some of a kernel's stacks or ranges is, given the values of all of them.
// What was divided by calls may all belong to these or all to the others. The kernel's own time is none the worse.
func (v *Values) DivisionError(kernel *Values) float64 {
	own, others := v[DividedByCalls], kernel[DividedByCalls]-v[DividedByCalls]
	if own <= 0 || others <= 0 {
		return 0
	}
	return max(own, others)
}

// AddDivisionError widens the bias by a DivisionError.
func (v *Values) AddDivisionError(ns float64) {
	v[Bias], v[DivisionBias] = v[Bias]+ns, v[DivisionBias]+ns
}

// Busy is Time less Overlap. An overlap can be counted after its time.
func (v *Values) Busy() float64 { return max(0, v[Time]-v[Overlap]) }

// Error is that of Time.
func (v *Values) Error() margin.Error {
	return margin.Error{Variance: max(0, v[Variance]), Bias: v[Bias], Extrapolated: v[Extrapolated]}
}

// IsEstimate tells whether some of the time was not measured.
func (v *Values) IsEstimate() bool { return v[EstimatedTime] > 0 || v[Variance] > 0 || v[Bias] > 0 }

// HasWork is false where only an overlap or an error has come, a little after the work itself.
func (v *Values) HasWork() bool { return v[Calls] > 0 || v[Time] > 0 }

// Part is what margins are made from. All of an estimate is extrapolated if none of its calls was timed.
func (v *Values) Part() margin.Part {
	part := margin.Part{Time: v[Time], Busy: v.Busy(), Error: v.Error(), Untimed: v[Untimed], Unpinned: v[Unpinned]}
	if v.IsEstimate() && v[Calls] > 0 && v[TimedCalls] == 0 {
		part.Error.Extrapolated = part.Time
	}
	return part
}

// Sample is the work that has one value for each label, or the sum of a group of those.
type Sample struct {
	// Origin has the labels of the process and the device, and Work the others.
	Origin, Work *Labels
	Values       Values
	// Min and Max are the shortest and longest call. Max is 0 unless every call was timed.
	Min, Max float64
}

func (s *Sample) value(label Label) value {
	if label.IsOrigin() {
		return s.Origin[label]
	}
	return s.Work[label]
}

// Label returns a label's value, or "".
func (s *Sample) Label(label Label) string {
	if label.IsOrigin() {
		return s.Origin.Get(label)
	}
	return s.Work.Get(label)
}

// Has tells whether a label has a value.
func (s *Sample) Has(label Label) bool { return s.value(label) != (value{}) }

// InGraph tells a kernel inside a graph from one that was launched alone.
func (s *Sample) InGraph() bool { return s.Work[Graph] != (value{}) }

// Add makes s the sum of two samples.
func (s *Sample) Add(other *Sample) {
	switch {
	case other.Values[Calls] == 0:
	case s.Values[Calls] == 0:
		s.Min, s.Max = other.Min, other.Max
	case s.Max == 0 || other.Max == 0:
		s.Min, s.Max = 0, 0
	case other.Min < s.Min || other.Max > s.Max:
		s.Min, s.Max = min(s.Min, other.Min), max(s.Max, other.Max)
	}
	s.Values.Add(&other.Values)
}

// IsEstimateInGraph tells whether the time of a kernel inside a graph is an estimate. It is a share of each replay's
// length, and outside light mode that length, which "(unattributed)" holds whole, is measured.
func IsEstimateInGraph(kernel string, light bool) bool {
	return light || kernel != vocab.NameUnattributed
}
