package render

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

func isTraced(reading *store.Reading) bool {
	return reading.Resource[vocab.ResKind] == vocab.KindProcess && reading.Resource[vocab.ResBackend] != ""
}

// total returns the sum of a metric's points, or NaN if there are none.
func total(reading *store.Reading, metric *vocab.Metric) float64 {
	sum, found := 0.0, false
	for i := range reading.Points {
		if point := &reading.Points[i]; point.Name() == metric.Name {
			sum, found = sum+point.Value, true
		}
	}
	if !found {
		return math.NaN()
	}
	return sum
}

func intAttribute(reading *store.Reading, key string) *int64 {
	if value, err := strconv.ParseInt(reading.Resource[key], 10, 64); err == nil {
		return &value
	}
	return nil
}

// processes lists those that were traced: the living by rank and pid, then the ended.
func processes(view *store.View) []document.Process {
	list := []document.Process{}
	for i := range view.Readings {
		if reading := &view.Readings[i]; isTraced(reading) {
			list = append(list, process(reading))
		}
	}
	order := func(p document.Process) []int64 {
		last := new(int64(math.MaxInt64))
		if p.Exited {
			return []int64{1, *cmp.Or(p.Rank, last), *cmp.Or(p.PID, last)}
		}
		return []int64{0, *cmp.Or(p.Rank, last), *cmp.Or(p.PID, last)}
	}
	slices.SortStableFunc(list, func(a, b document.Process) int { return slices.Compare(order(a), order(b)) })
	return list
}

func process(reading *store.Reading) document.Process {
	busy := total(reading, vocab.DeviceBusyTime)
	entry := document.Process{
		PID: intAttribute(reading, vocab.ResPID), Name: reading.Resource[vocab.ResProcessName],
		Rank: intAttribute(reading, vocab.ResRank), Devices: []string{}, Exited: reading.Ended,
		GPUNanoseconds: knownInt(busy),
		BusyRatio:      ratio(busy, total(reading, vocab.DeviceObservedTime)),
		HostWaitRatio:  ratio(total(reading, vocab.HostWaitTime), total(reading, vocab.HostObservedTime)),
	}
	if math.IsNaN(busy) && !math.IsNaN(total(reading, vocab.RecordsSeen)) {
		entry.GPUNanoseconds = new(int64(0)) // It is being traced, and has run no kernel.
	}
	for i := range reading.Points {
		if point := &reading.Points[i]; point.Name() == vocab.DeviceBusyTime.Name {
			entry.Devices = append(entry.Devices, point.Label(vocab.AttrHWID))
		}
	}
	slices.Sort(entry.Devices)
	return entry
}
