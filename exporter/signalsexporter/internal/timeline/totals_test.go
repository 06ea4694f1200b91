package timeline

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

func TestTotalsAreTheSumsOfTheirChangesAndSurviveARecord(t *testing.T) {
	const rows = 8
	newTrack := func() *track {
		k := &track{rows: make([]totals, rows)}
		for range rows {
			k.work = append(k.work, &work{})
		}
		return k
	}
	for seed := range uint64(200) {
		random, k := rand.New(rand.NewPCG(seed, 24)), newTrack()
		var want [rows]sample.Values
		for range 30 {
			row, change := random.Int32N(rows), sample.Sample{Min: float64(random.IntN(5)), Max: float64(random.IntN(2) * 9)}
			for range 3 {
				change.Values[random.IntN(1+random.IntN(int(sample.StoredColumns)))] = float64(random.Int64N(1e13) - 1e3)
			}
			change.Values[sample.Variance] *= random.Float64()
			want[row].Add(&change.Values)
			k.add(row, &change)
		}
		data, restored := k.encodeTotals(), newTrack()
		require.True(t, restored.decodeTotals(data))
		for row := range rows {
			require.Equal(t, want[row], k.sample(row).Values, "seed %d", seed)
			require.Equal(t, k.sample(row), restored.sample(row), "seed %d", seed)
		}
		require.False(t, newTrack().decodeTotals(data[:len(data)-1]))
	}
}
