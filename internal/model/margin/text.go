package margin

import (
	"fmt"
	"math"
)

// A margin is worth showing from half a point, or from a tenth of a share if that shows in one decimal.
// The page's format.js has the same rules.
const (
	leastPoints, leastVisiblePoints = 0.5, 0.05
	leastFraction                   = 0.1
	// A time of nearly nothing can have a margin of millions of percent.
	mostShown = 999
)

// Points writes the margin of a share in percentage points, as in " ±3". It is empty for one that does not matter.
func Points(share, margin *float64) string {
	if share == nil || margin == nil {
		return ""
	}
	points := 100 * *margin
	if points < leastPoints && (points < leastVisiblePoints || *margin < leastFraction**share) {
		return ""
	}
	return plusOrMinus(points)
}

// Percent writes the margin of a time as a part of it, as in " ±3%". It is empty for one that does not matter.
func Percent[Number int64 | float64](time, margin *Number) string {
	if time == nil || margin == nil || *time <= 0 {
		return ""
	}
	percent := 100 * float64(*margin) / float64(*time)
	if percent < leastPoints {
		return ""
	}
	return plusOrMinus(percent) + "%"
}

func plusOrMinus(figure float64) string {
	if math.Round(figure) > mostShown {
		return fmt.Sprintf(" ±>%d", mostShown)
	}
	if figure < 0.95 {
		return fmt.Sprintf(" ±%.1f", figure)
	}
	return fmt.Sprintf(" ±%.0f", math.Round(figure))
}
