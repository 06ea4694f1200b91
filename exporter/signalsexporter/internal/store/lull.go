package store

import (
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/internal/vocab"
)

// lullLengths are how far a View looks back from its end, whatever its own length.
var lullLengths = [...]time.Duration{15 * time.Second, 45 * time.Second}

// progressMetrics rise while an engine works.
var progressMetrics = []*vocab.Metric{
	vocab.EnginePromptTokens, vocab.EngineOutputTokens, vocab.EngineRequestsFinished, vocab.EngineInterTokenDuration,
	vocab.EngineProgress, vocab.DeviceBusyTime,
}

// Lull is the last moments of a View, in which neither the engine nor a GPU made progress.
type Lull struct {
	Length time.Duration
	// Readings hold only the engine's figures and the GPUs' busy and unobserved time.
	Readings []Reading
}

func (run *instance) lulls(end, now int64) (lulls []Lull) {
	var engines, others []*stream
	for _, each := range run.streams {
		if each.hasEngineFigures {
			engines = append(engines, each)
		} else {
			others = append(others, each)
		}
	}
	if len(engines) == 0 || end == beginning {
		return nil
	}
	for _, length := range lullLengths {
		start, _ := run.settle(min(end, run.latest)-int64(length), 0)
		if start == beginning || start >= end {
			continue
		}
		lull := Lull{Length: length}
		// A working engine settles it, which spares decoding the long rows of every process.
		for _, streams := range [][]*stream{engines, others} {
			readings := run.read(streams, start, end, now, describesLull)
			if slices.ContainsFunc(readings, madeProgress) {
				return lulls
			}
			lull.Readings = append(lull.Readings, readings...)
		}
		lulls = append(lulls, lull)
	}
	return lulls
}

func describesLull(id *Identity) bool {
	switch id.Name() {
	case vocab.KernelDuration.Name, vocab.GraphKernelDuration.Name: // Most series are these.
		return false
	case vocab.DeviceBusyTime.Name, vocab.DeviceUnobservedTime.Name:
		return true
	}
	return id.IsEngineFigure()
}

func madeProgress(reading Reading) bool {
	return slices.ContainsFunc(progressMetrics, func(metric *vocab.Metric) bool {
		rise, _ := reading.Total(metric)
		return rise != 0
	})
}
