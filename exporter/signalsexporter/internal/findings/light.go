package findings

import (
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

// slowBus is in bytes a nanosecond: about what copies from pageable memory reach over PCIe 3.
const slowBus = 5

// restOnKernelTimes are the findings whose figures are estimates wherever light mode's times are.
var restOnKernelTimes = []string{"gpu_bound", "host_bound", "underused", "mixed", "shared_gpu", "communication_bound", "straggler"}

func (f *facts) markLightEstimates(finding *document.Finding) {
	estimated := func(w *worker) bool {
		if finding.ID == "transfer_bound" {
			return w.lightTimes || w.transferMargin() > 0
		}
		return w.lightTimes && slices.Contains(restOnKernelTimes, finding.ID)
	}
	if slices.ContainsFunc(f.workers, estimated) {
		finding.Message += " These are light mode's estimates."
		finding.Evidence["estimated"] = true
	}
}

// untimedCopies bounds the time of the kinds of copy that have no sample in the window, which would pass for waiting on the host.
func (w *worker) untimedCopies() (time float64) {
	for _, kind := range transferKinds {
		if each := w.transfers[kind]; each != nil && each.time == 0 {
			time += each.bytes / slowBus
		}
	}
	return time
}
