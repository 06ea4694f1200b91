package render

import (
	"cmp"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

func isLight(reading *store.Reading) bool {
	return reading.Resource[vocab.ResTraceMode] == vocab.TraceLight
}

// hasLightTimes is false for a window that lies within a spell of measured times.
func hasLightTimes(reading *store.Reading) bool {
	return isLight(reading) && total(reading, vocab.DeviceEstimatedTime) > 0
}

func traceMode(view *store.View) (mode *string) {
	for i := range view.Readings {
		if reading := &view.Readings[i]; isLight(reading) {
			return new(vocab.TraceLight)
		} else if isTraced(reading) {
			mode = new(cmp.Or(reading.Resource[vocab.ResTraceMode], vocab.TraceFull))
		}
	}
	return mode
}
