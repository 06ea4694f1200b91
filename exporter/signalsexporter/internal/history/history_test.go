package history

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const epoch = int64(1_769_868_007_300_000_000)

func TestRowsComeBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	odd := []float64{0, math.Copysign(0, -1), 1, -1, 0.1, math.NaN(), math.Inf(1), maxExactInteger, -maxExactInteger, 2 * maxExactInteger, 1e300, 5e-324}
	row := func(like []float64) []float64 {
		values := make([]float64, len(like)+random.IntN(20))
		for i := range values {
			switch choice := random.IntN(3); {
			case choice == 0 && i < len(like):
				values[i] = like[i]
			case choice == 1:
				values[i] = odd[random.IntN(len(odd))]
			default:
				values[i] = float64(random.Int64N(1<<random.IntN(60)) - 3)
			}
		}
		return values
	}
	for range 2000 {
		base := row(nil)
		values := row(base)
		decoded := apply(slices.Clone(base), encode(values, base))
		require.Len(t, decoded, len(values))
		for i, value := range values {
			require.Equal(t, math.Float64bits(value), math.Float64bits(decoded[i]))
		}
	}
}

func TestAnUnchangedRowTakesAFewBytes(t *testing.T) {
	row := make([]float64, 10_000)
	for i := range row {
		row[i] = float64(i)
	}
	require.Less(t, len(encode(row, row)), 8)
}

// A log that has been thinned must answer every time from Snap as one that has not.
func TestThinningKeepsWhatWindowsCanAskFor(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var thinned, complete Log
	var row []float64
	for now, tidied := epoch, epoch; now < epoch+26*hour; now += second + random.Int64N(3*second) {
		if len(row) < 5 && random.IntN(3000) == 0 || row == nil {
			row = append(row, 0)
		}
		row[random.IntN(len(row))] += float64(random.IntN(1000))
		thinned.Record(now, row)
		complete.Record(now, row)
		if now-tidied < minute {
			continue
		}
		tidied = now
		thinned.Thin(now, now-int64(Longest)-10*minute)
		require.Less(t, len(slices.Concat(thinned.chains...)), 1400)
		require.Less(t, len(thinned.chains), 45)
		age := random.Int64N(tiers[random.IntN(len(tiers))].age)
		at := Snap(now-age, now)
		require.LessOrEqual(t, max(at-(now-age), now-age-at), age/30, "a window's end moves by a small part of its age")
		require.Equal(t, complete.Values(at), thinned.Values(at))
		wantTime, _ := complete.Time(at)
		gotTime, _ := thinned.Time(at)
		require.Equal(t, wantTime, gotTime)
	}
	require.Nil(t, thinned.Values(epoch+hour))
}

func TestAClockThatStepsBackForgetsTheFuture(t *testing.T) {
	var log Log
	log.Record(epoch, []float64{1})
	for i := range int64(3 * chainLength) {
		log.Record(epoch+hour+i*second, []float64{2})
	}
	log.Record(epoch+second, []float64{4})
	log.Record(epoch+second, []float64{3})
	require.Nil(t, log.Values(epoch-1))
	require.Equal(t, []float64{1}, log.Values(epoch))
	require.Equal(t, []float64{3}, log.Values(epoch+2*hour))
}
