package segments

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func isLight(s *segment.Snapshot) bool { return s.Trace_mode == segment.TraceLight }

func traceMode(s *segment.Snapshot) string {
	if isLight(s) {
		return vocab.TraceLight
	}
	if !tracesKernels(s) {
		return vocab.TraceNoKernels
	}
	return vocab.TraceFull
}

func writeLightTimes(w *vocab.Writer, s *segment.Snapshot, devices []string) {
	if !isLight(s) {
		return
	}
	times := make([]float64, len(devices))
	for i := range s.Kernels {
		times[s.Kernels[i].Device] += float64(estimatedTime(s, &s.Kernels[i], s.KernelName(i)))
	}
	for i, time := range times {
		w.IntUnlessZero(vocab.DeviceEstimatedTime, int64(time), vocab.AttrHWID, devices[i])
	}
}

// setCalls is for calls that are counted apart from their time, where zero means that none was timed.
func setCalls(point pmetric.HistogramDataPoint, timing segment.Timing) {
	if setTiming(point, timing); timing.Total_ns == 0 {
		point.RemoveSum()
	}
}
