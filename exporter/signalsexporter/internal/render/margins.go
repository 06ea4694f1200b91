package render

import (
	"math"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/margin"
)

// roundedUp keeps three digits, and none below 1/perUnit. A margin that is not zero never rounds to that of a measurement.
func roundedUp(value, perUnit float64) float64 {
	if value *= perUnit; value <= 0 {
		return 0
	}
	const dust = 1 - 1e-12
	step := math.Pow(10, max(0, math.Floor(math.Log10(value))-2))
	return math.Ceil(value/step*dust) * step / perUnit
}

// timeMargin is null where the time is.
func timeMargin(time *int64, nanoseconds float64) *int64 {
	if time == nil {
		return nil
	}
	return knownInt(roundedUp(min(nanoseconds, 1<<62), 1))
}

// ratioMargin is null where the ratio is.
func ratioMargin(of *float64, value float64) *float64 {
	if of == nil {
		return nil
	}
	return known(roundedUp(min(1, value), 1e5))
}

func marginsOf(part margin.Part, whole margin.Whole, time *int64, share *float64) document.Margins {
	return document.Margins{
		NanosecondsMargin: timeMargin(time, whole.OfTime(part)), ShareMargin: ratioMargin(share, whole.OfShare(part)),
		Extrapolated: part.IsExtrapolated(), Part: part, Whole: whole,
	}
}

// foldMargins adds an entry's errors to those of "(other)", which has this time and share with it.
func foldMargins(other, entry *document.Margins, time *int64, share *float64) {
	other.Part.Add(entry.Part)
	*other = marginsOf(other.Part, entry.Whole, time, share)
}
