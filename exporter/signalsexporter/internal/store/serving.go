package store

import (
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

var servingMetrics = map[string]bool{
	vocab.HWEnergy.Name: true, vocab.GPUDRAMActivity.Name: true, vocab.GPUTensorActivity.Name: true,
	vocab.DeviceBusyTime.Name: true, vocab.StepSequences.Name: true, vocab.ProcessGPUMemoryUsage.Name: true,
}

// serving leaves out an engine's start-up, in which it uses energy and GPU time and gives no token.
func (run *instance) serving(view *View, covers span) (readings []Reading, from int64) {
	ready, metered := int64(present), int64(0)
	for _, each := range run.streams {
		if each.hasEngineFigures {
			ready = min(ready, max(each.start, each.first))
		} else if each.attributes[vocab.ResKind] == vocab.KindDevice && each.first < run.first+catchUp {
			metered = max(metered, each.first+int64(time.Second)) // A GPU's energy counts from the loading of its driver.
		}
	}
	if ready != present {
		view.ready = ready
	}
	start, _ := run.settle(max(ready, metered), 0)
	if ready == present || start <= covers.start {
		return view.Readings, view.From
	} else if start >= covers.end {
		return nil, view.To
	}
	streams := slices.DeleteFunc(slices.Clone(run.streams), func(s *stream) bool {
		return s.isOther || s.attributes[vocab.ResKind] == "" && !s.hasEngineFigures
	})
	return run.readSeries(streams, start, covers.end, view.Now, func(id *Identity) bool { return servingMetrics[id.Name()] || id.IsEngineFigure() }), start
}
