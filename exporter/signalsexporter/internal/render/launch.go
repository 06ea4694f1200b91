package render

import (
	"math"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/kernel"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// addLaunches takes the calls by kernel and launch.
func addLaunches(kernels []document.Kernel, shapes []sample.Sample) {
	commonest := make(map[string]*sample.Sample, len(kernels))
	for i := range kernels {
		commonest[kernels[i].Name] = &sample.Sample{Work: &sample.Labels{}}
	}
	for i := range shapes {
		each := &shapes[i]
		if best := commonest[each.Label(sample.Kernel)]; best != nil && each.Values[sample.Calls] > best.Values[sample.Calls] {
			commonest[each.Label(sample.Kernel)] = each
		}
	}
	parsed := map[string]kernel.Launch{} // Many kernels have one shape.
	for i := range kernels {
		k, best := &kernels[i], commonest[kernels[i].Name]
		if !best.Has(sample.Shape) {
			continue
		}
		shape, ok := parsed[best.Label(sample.Shape)]
		if !ok {
			if shape, ok = kernel.ParseLaunch(best.Label(sample.Shape)); !ok {
				continue
			}
			parsed[best.Label(sample.Shape)] = shape
		}
		k.Launch = &document.Launch{Grid: shape.Grid, Block: shape.Block, CallsShare: document.OrZero(document.Ratio(best.Values[sample.Calls], float64(k.Calls)))}
		if shape.Registers > 0 {
			k.Launch.Registers, k.Launch.SharedBytes = &shape.Registers, &shape.SharedBytes
		}
		if waves, share, isKnown := shape.Fill(); isKnown {
			k.Launch.Waves, k.Launch.SMShare = new(math.Ceil(waves*1e3)/1e3), document.Ratio(share, 1)
		}
	}
}
