package segments

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

func TestTheSitesOfARowAddUpToIt(t *testing.T) {
	for seed := range uint64(200) {
		random, s, divider := rand.New(rand.NewPCG(seed, 25)), &segment.Snapshot{Kernels: make([]segment.Kernel, 1)}, sites{}
		for range 10 {
			if random.IntN(2) == 0 {
				s.Sites = append(s.Sites, segment.Site{Range: segment.Name{Length: random.Uint32N(3)}})
			}
			for i := range s.Sites {
				if site, calls := &s.Sites[i], random.Uint64N(3); random.IntN(4) == 0 {
					site.Calls, site.Untimed_calls = site.Calls+calls, site.Untimed_calls+calls
				} else {
					site.Calls, site.Ns = site.Calls+calls, site.Ns+calls*random.Uint64N(1000)
				}
			}
			change := sample.Sample{Values: sample.Values{sample.Calls: float64(random.IntN(9)), sample.Time: float64(random.IntN(1e6)), sample.Bias: 7}}
			busy := []segment.Slice{{Ns: random.Uint32N(1e6)}}
			divider.follow(s)
			var sum sample.Values
			var sumBusy int64
			for _, each := range divider.divide(nil, s, 0, &change) {
				each.change.Values[sample.DividedByCalls] = 0
				sum.Add(&each.change.Values)
				sumBusy += each.appendBusy(nil, busy)[0].Busy
			}
			require.Equal(t, []any{change.Values, int64(busy[0].Ns)}, []any{sum, sumBusy}, "seed %d", seed)
		}
	}
}
