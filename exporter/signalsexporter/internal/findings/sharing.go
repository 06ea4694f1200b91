package findings

import (
	"fmt"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// The driver counts short gaps as busy, which added 0.12 to eager decode on an H100.
	leastOutsideShare = 0.3
	leastSharedSpan   = 3 * second
)

// sharing is a GPU that processes outside the run seem to keep busy. Its shares are of the window.
type sharing struct {
	workers           []*worker
	utilization, busy float64
	outsiders         int
}

// findSharing marks the workers whose idle time may be other programs' turns on their GPU.
func (f *facts) findSharing() {
	span := float64(f.view.To - f.view.From)
	for i := 0; i < len(f.view.Readings) && span >= leastSharedSpan; i++ {
		device := &f.view.Readings[i]
		if device.Resource[vocab.ResKind] != vocab.KindDevice {
			continue
		}
		outsiders := Where(slices.Concat(device.Points, device.Lapsed), func(p store.Point) bool { return p.Name() == vocab.GPUMemoryOutside.Name })
		if len(outsiders) == 0 {
			continue
		}
		workers := Where(f.workers, func(w *worker) bool { return w.device == device.Resource[vocab.AttrHWID] })
		found := sharing{workers, average(device, vocab.HWGPUUtilization, ""), sum(workers, (*worker).busyTime) / span, len(outsiders)}
		doubt := sum(workers, func(w *worker) float64 { return w.transferTime() + w.untimedCopies() + w.busyError.Margin() }) / span
		idles := slices.ContainsFunc(workers, func(w *worker) bool { return w.isActive() && w.idles() })
		if idles && found.utilization-found.busy-doubt >= leastOutsideShare {
			for _, each := range workers {
				each.shared = true
			}
			f.shared = append(f.shared, found)
		}
	}
}

// sharedGPU is only info, since sharing is often meant.
func sharedGPU(f *facts) *document.Finding {
	if len(f.shared) == 0 {
		return nil
	}
	first := f.shared[0]
	return &document.Finding{
		ID: "shared_gpu", Severity: document.SeverityInfo,
		Message: fmt.Sprintf("Shared with other programs. %s was busy for %s of the time, says its driver, but only %s went to this run's kernels. "+
			"Waiting for the others cannot be told from idle time.", f.subject(first.workers), percent(first.utilization), percent(first.busy)),
		Evidence: evidence{
			"utilization": Rounded(first.utilization), "busy_share": Rounded(first.busy), "outside_processes": first.outsiders,
			"devices": listDevices(Where(f.workers, func(w *worker) bool { return w.shared })),
		},
		Suggestion: "To see what limits this run, measure it on a GPU of its own. The metric gpu_memory_outside_bytes names the other processes.",
	}
}
