package amdgpu

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// condition is how a GPU's last reading went.
type condition struct {
	lost, silent bool
	missing      []string
}

// gpu is what is remembered of one GPU between readings.
type gpu struct {
	folder   string
	resource source.Resource
	// The driver's counters began at a time that it does not tell. OTLP marks that by starting them at their first point.
	firstRead time.Time
	readAt    []time.Time
	points    [][]point
}

func newGPU(folder string, resource source.Resource, now time.Time) *gpu {
	return &gpu{
		folder: folder, resource: resource, firstRead: now,
		readAt: make([]time.Time, len(fields)), points: make([][]point, len(fields)),
	}
}

func (g *gpu) read(reading *source.Reading) (state condition) {
	state.lost = !exists(g.folder)
	// Reading a sensor would wake a GPU that is powered down.
	if state.lost || readText(g.folder, "power/runtime_status") == "suspended" {
		clear(g.points)
		clear(g.readAt)
	} else {
		state = g.refresh(reading)
	}
	writer := reading.WriteSpan(g.resource, g.firstRead, reading.Now)
	status := func(name string, holds bool) point {
		return point{metric: vocab.HWStatus, whole: map[bool]int64{true: 1}[holds], attributes: []string{vocab.AttrHWType, typeGPU, vocab.AttrHWState, name}}
	}
	for _, each := range append(slices.Concat(g.points...), status(vocab.HWStateOK, !state.lost), status(vocab.HWStateFailed, state.lost)) {
		attributes := slices.Concat([]string{vocab.AttrHWID, g.resource.ID}, each.attributes)
		if each.isFraction {
			writer.Float(each.metric, each.fraction, attributes...)
		} else {
			writer.Int(each.metric, each.whole, attributes...)
		}
	}
	return state
}

func (g *gpu) refresh(reading *source.Reading) (state condition) {
	found := folders{device: g.folder}
	// Its number changes when the driver is loaded again.
	if monitors := entries(filepath.Join(g.folder, "hwmon")); len(monitors) > 0 {
		found.hwmon = filepath.Join(g.folder, "hwmon", monitors[0])
	}
	for i, each := range fields {
		if reading.Due(g.readAt[i], each.period) {
			g.readAt[i], g.points[i] = reading.Now, each.read(found)
		}
		if len(g.points[i]) == 0 {
			state.missing = append(state.missing, each.what)
		}
	}
	state.silent = len(state.missing) == len(fields)
	return state
}
