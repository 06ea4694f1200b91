package margin

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMarginsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const rounds = 4000
	random := rand.New(rand.NewPCG(1, 1))
	var times, shares float64
	for range rounds {
		whole, parts, truths := Whole{Estimated: true}, make([]Part, 2+random.IntN(6)), []float64{}
		var trueBusy float64
		for i := range parts {
			truth, busyPart := 1e6+1e8*random.Float64(), 0.5+random.Float64()/2
			deviation := truth * 0.1 * random.Float64()
			time := truth + deviation*random.NormFloat64()
			parts[i] = Part{Time: time, Busy: time * busyPart, Error: Error{Variance: deviation * deviation}}
			whole.Include(parts[i])
			truths, trueBusy = append(truths, truth), trueBusy+truth*busyPart
		}
		first := parts[0]
		if math.Abs(first.Time-truths[0]) <= whole.OfTime(first) {
			times++
		}
		if math.Abs(first.Busy/whole.Busy-truths[0]*first.Busy/first.Time/trueBusy) <= whole.OfShare(first) {
			shares++
		}
	}
	require.InDelta(t, 0.95, times/rounds, 0.015)
	require.InDelta(t, 0.95, shares/rounds, 0.015)
}

func TestTheMarginOfAShare(t *testing.T) {
	sampled, measured := Part{Time: 900, Busy: 900, Error: Error{Bias: 50}}, Part{Time: 100, Busy: 100}
	var whole Whole
	whole.Include(sampled)
	whole.Include(measured)
	require.InDelta(t, 0.005, whole.OfShare(sampled), 1e-12)
	require.Zero(t, whole.OfShare(measured), "the total is measured too")

	whole.Estimated, whole.Unpinned, sampled.Unpinned = true, 100, 300
	require.InDelta(t, 0.005, whole.OfShare(measured), 1e-12)
	require.InDelta(t, 0.105, whole.OfShare(sampled), 1e-12, "all the unpinned time may be its own")
	whole.Untimed = 1e9
	require.Equal(t, 1.0, whole.OfShare(sampled))
}

func TestOnlyMarginsThatMatterAreWritten(t *testing.T) {
	for _, each := range []struct {
		share, margin float64
		want          string
	}{{0.45, 0.031, " ±3"}, {0.45, 0.005, " ±0.5"}, {0.45, 0.004, ""}, {0.02, 0.003, " ±0.3"}, {0.0001, 0.0001, ""}, {0.45, 0, ""}} {
		require.Equal(t, each.want, Points(&each.share, &each.margin), each)
	}
	require.Empty(t, Points(new(0.5), nil))
	require.Equal(t, " ±12%", Percent(new(1000.0), new(120.0)))
	require.Equal(t, " ±>999%", Percent(new(22.4), new(18e6)))
	require.Empty(t, Percent(new(1000.0), new(4.0)))
	require.Empty(t, Percent(new(0.0), new(4.0)))
}
