package findings

import (
	"slices"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// slowBus is in bytes a nanosecond: about what copies from pageable memory reach over PCIe 3.
const slowBus = 5

// restOnKernelTimes are the findings whose figures are estimates wherever light mode's times are.
var restOnKernelTimes = []string{"gpu_bound", "host_bound", "communication_bound", "straggler"}

func (f *facts) markLightEstimates(finding *document.Finding) {
	if slices.Contains(restOnKernelTimes, finding.ID) && slices.ContainsFunc(f.lanes, func(l *lane) bool { return l.lightTimes }) {
		finding.Message += " These are light mode's estimates."
		finding.Evidence["estimated"] = true
	}
}

// untimedCopies bounds the time of the copies that light mode only counts, which would pass for waiting on the host.
func (l *lane) untimedCopies() (time float64) {
	for _, kind := range transferKinds {
		if each := l.transfers[kind]; each != nil && each.time == 0 {
			time += each.bytes / slowBus
		}
	}
	return time
}

func (f *facts) adviceOn(category string) string {
	if category == vocab.CategoryUnattributed && f.summary.IsLight() {
		return "Run `gpuprof trace --for 10s` to measure the kernels inside the graphs."
	}
	return categoryAdvice[category]
}
