// Package step describes the iterations of a program's loop and the excerpts of its trace, as they travel in profiles.
// Times are in nanoseconds.
package step

import (
	"math"
	"strconv"
)

// Log is steps in the order in which they ended.
type Log []Step

// Step is one iteration, or several that were too short to be kept apart.
type Step struct {
	// At counts from the time of its profile.
	At     int64
	Length int64
	Count  uint32
	Phase  string
	// Batch is its sequences, or 0 if that is not known.
	Batch    uint32
	Inferred bool
	Slow     *Slow
}

// Slow explains a step that took far longer than Usual.
type Slow struct {
	Usual  int64
	Cause  string
	Stack  string
	Kernel string
}

// Bounds are those of the histogram of steps' lengths. They run from 0.25 ms to 8 s, two for each doubling.
var Bounds = func() (bounds [31]float64) {
	for i := range bounds {
		bounds[i] = math.Round(250e3 * math.Exp2(float64(i)/2))
	}
	return bounds
}()

// LengthClass is the same for lengths within 4.4% of each other, which is how closely quantiles of steps are known.
func LengthClass(ns uint64) int { return int(16 * math.Log2(float64(ns+1))) }

// LengthsOf returns the bounds of a class.
func LengthsOf(class string) (least, most float64, ok bool) {
	number, err := strconv.ParseUint(class, 10, 10)
	return math.Exp2(float64(number)/16) - 1, math.Exp2(float64(number+1)/16) - 1, err == nil
}

// Excerpt is all the launches of one process on one GPU in the span of its profile, with what the host did.
type Excerpt struct {
	// Texts are what events name by their places. The first is empty.
	Texts    []string
	Kernels  []Launch
	Replays  []Launch
	Waits    []Span
	HostWork []Host
}

// Span counts from the time of its profile.
type Span struct {
	At     int64
	Length int64
}

// Launch is a kernel or a replay on the GPU. Name is a symbol or a graph's id, and Ranges a path of NVTX ranges.
type Launch struct {
	Span
	Name     int
	Ranges   int
	Stream   int
	Measured bool
}

// Host is a sample of the host, taken while the GPU was idle.
type Host struct {
	Span
	Cause int
	Stack int
}

// Reset empties an Excerpt, and keeps its room.
func (e *Excerpt) Reset() {
	*e = Excerpt{e.Texts[:0], e.Kernels[:0], e.Replays[:0], e.Waits[:0], e.HostWork[:0]}
}

// Text is empty for a place that does not exist.
func (e *Excerpt) Text(place int) string {
	if place < 0 || place >= len(e.Texts) {
		return ""
	}
	return e.Texts[place]
}
