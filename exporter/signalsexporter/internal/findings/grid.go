package findings

import (
	"fmt"
	"math"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/kernel"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// A kernel is large if one of its shapes takes this share of the GPU time, and this long a call.
	largeKernelShare, largeKernelTime = 0.1, 20e3
	// mostOverlap is of its time. With more, other kernels fill the SMs that it leaves.
	mostOverlap = 0.1
	// leastEmpty is the share of the SMs that it leaves empty, as a mean over its waves.
	leastEmpty = 0.2
)

func smallGrid(f *facts) *document.Finding {
	workers := Where(f.workers, (*worker).judged)
	shapes, busy := sample.GroupBy(sample.Kernel, sample.Shape), sum(workers, (*worker).busyTime)
	for _, each := range workers {
		onDevice := sample.Filter{}.And(sample.Device, each.device)
		for i := range each.process.Samples {
			// A short kernel cannot be large, which spares grouping most of them. Collectives use few SMs on purpose.
			s := &each.process.Samples[i]
			if s.Has(sample.Shape) && s.Values[sample.Time] >= largeKernelTime*s.Values[sample.Calls] &&
				onDevice.Matches(s) && s.Label(sample.Category) != vocab.CategoryCommunication {
				sum := &shapes.Of(s).Values
				sum[sample.Time], sum[sample.Overlap] = sum[sample.Time]+s.Values[sample.Time], sum[sample.Overlap]+s.Values[sample.Overlap]
			}
		}
	}
	for _, each := range shapes.Top(int(1 / largeKernelShare)) {
		share := each.Values.Busy() / busy
		shape, _ := kernel.ParseLaunch(each.Label(sample.Shape))
		waves, filled, known := shape.Fill()
		lastWave := filled*math.Ceil(waves) - math.Floor(waves)
		if !known || share < largeKernelShare || each.Values[sample.Overlap] > mostOverlap*each.Values[sample.Time] || lastWave >= 0.5 || 1-filled < leastEmpty {
			continue
		}
		what := fmt.Sprintf("its grid of %d blocks fills %s of the %d SMs", shape.Grid[0]*shape.Grid[1]*shape.Grid[2], percent(lastWave), shape.SMs)
		if waves > 1 {
			what = fmt.Sprintf("the last of its %.0f waves fills %s of the %d SMs", math.Ceil(waves), percent(lastWave), shape.SMs)
		}
		return &document.Finding{
			ID: "small_grid", Severity: document.SeverityInfo,
			Message: fmt.Sprintf("%s takes %s of the GPU time, and %s.", each.Label(sample.ShortName), percent(share), what),
			Evidence: evidence{
				"kernel": each.Label(sample.ShortName), "share": Rounded(share), "grid": shape.Grid, "block": shape.Block,
				"sms": shape.SMs, "waves": Rounded(waves), "sm_share": Rounded(filled),
			},
			Suggestion: "Give it more blocks: a larger batch, smaller tiles, or a split along the sequence or the reduction.",
		}
	}
	return nil
}
