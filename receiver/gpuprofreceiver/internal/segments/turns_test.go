package segments

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

func TestNoProcessWaitsLongerThanAllowedHoweverTheKernelsComeAndGo(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 24))
		run, all := &source.Run{MostKernelTurns: random.IntN(6)}, turns{}
		var seats []seat
		var last []int
		for reading := range 50 {
			seats, last = append(seats, all.newSeat()), append(last, reading-1)
			all.begin(run)
			rows := random.IntN(3000)
			for i := range seats {
				if all.take(&seats[i], rows) {
					last[i] = reading
				}
				require.Less(t, reading-last[i], max(1, run.MostKernelTurns), "seed %d", seed)
			}
		}
	}
}

func TestOnlyManyKernelsTakeTurns(t *testing.T) {
	for rows, want := range map[int]int{300: 60, 500: 30, 3000: 12} {
		all, seats, taken := turns{}, make([]seat, 60), 0
		for i := range seats {
			seats[i] = all.newSeat()
		}
		for range 20 {
			all.begin(&source.Run{MostKernelTurns: 5})
			taken = 0
			for i := range seats {
				if all.take(&seats[i], rows) {
					taken++
				}
			}
		}
		require.Equal(t, want, taken)
	}
}
