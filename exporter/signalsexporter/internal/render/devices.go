package render

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// device joins what a GPU's driver says with what the processes on it did.
type device struct {
	document.Device
	busy, kernelTime float64
	busyError        margin.Error
	// throttled holds the time of each reason, which is a part of throttleObserved.
	throttled        map[string]float64
	throttleObserved float64
	// users holds, for each traced process, when it was seen on the device and how busy it kept it.
	users map[*store.Reading]*deviceUse
}

type deviceUse struct{ from, to, busy float64 }

type deviceList map[string]*device

func devicesOf(view *store.View) deviceList {
	l := deviceList{}
	for i := range view.Readings {
		reading := &view.Readings[i]
		if reading.Resource[vocab.ResKind] == vocab.KindDevice {
			l.get(reading.Resource[vocab.AttrHWID]).Name = reading.Resource[vocab.AttrHWName]
		}
		for j := 0; j < len(reading.Points) && reading.Resource[vocab.ResKind] != ""; j++ {
			l.add(reading, &reading.Points[j])
		}
	}
	return l
}

// add leaves a device's busy time unknown if the process lacks times.
func (l deviceList) add(reading *store.Reading, point *store.Point) {
	of := func() *device { return l.get(point.Label(vocab.AttrHWID)) }
	switch point.Name() {
	case vocab.DeviceBusyTime.Name:
		if of().busy += point.Value; reading.LacksTimes {
			of().busy = math.NaN()
		}
		of().use(reading).busy = point.Value
		of().busyError.Add(reading.BusyError(of().UUID))
	case vocab.DeviceEstimatedTime.Name:
		of().BusyEstimated = of().BusyEstimated || point.Value > 0
	case vocab.DeviceKernelTime.Name:
		of().kernelTime += point.Value
	case vocab.DeviceObservedTime.Name:
		of().Name = cmp.Or(of().Name, point.Label(vocab.AttrHWName))
		use := of().use(reading)
		use.from, use.to = float64(reading.To)-point.Value, float64(reading.To)
	case vocab.HWGPUUtilization.Name:
		of().Utilization = known(point.Value)
	case vocab.HWGPUMemoryUsage.Name:
		of().MemoryUsedBytes = knownInt(point.Value)
	case vocab.HWGPUMemoryLimit.Name:
		of().MemoryTotalBytes = knownInt(point.Value)
	case vocab.HWPower.Name:
		of().PowerWatts = known(point.Value)
	case vocab.GPUPowerLimit.Name:
		of().PowerLimitWatts = known(point.Value)
	case vocab.HWTemperature.Name:
		if point.Label(vocab.AttrHWSensorLocation) != vocab.SensorMemory {
			of().TemperatureCelsius = known(point.Value)
		}
	case vocab.GPUThrottleReasons.Name:
		of().Throttling = throttling(uint64(point.Value))
	case vocab.GPUThrottleTime.Name:
		of().throttled[point.Label(vocab.AttrThrottleReason)] += point.Value
	case vocab.GPUThrottleObservedTime.Name:
		of().throttleObserved += point.Value
	case vocab.GPUSMActivity.Name:
		of().SMActivity = document.Ratio(point.Average, 1)
	case vocab.GPUTensorActivity.Name:
		of().TensorActivity = document.Ratio(point.Average, 1)
	case vocab.GPUDRAMActivity.Name:
		of().DRAMActivity = document.Ratio(point.Average, 1)
	case vocab.HWStatus.Name:
		if point.Label(vocab.AttrHWState) == vocab.HWStateFailed {
			of().Lost = new(point.Value > 0)
		}
	}
}

func throttling(mask uint64) []string {
	names := []string{}
	for bit, name := range vocab.ThrottleReasons {
		if name != "" && mask&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (l deviceList) get(uuid string) *device {
	entry := entryOf(l, uuid)
	if entry.throttled == nil {
		entry.UUID, entry.throttled = uuid, map[string]float64{}
	}
	return entry
}

func (d *device) throttledRatios() map[string]float64 {
	if d.throttleObserved <= 0 {
		return nil
	}
	ratios := map[string]float64{}
	for reason, nanoseconds := range d.throttled {
		if nanoseconds > 0 {
			ratios[reason] = document.OrZero(document.Ratio(nanoseconds, d.throttleObserved))
		}
	}
	return ratios
}

func (d *device) use(reading *store.Reading) *deviceUse {
	if d.users == nil {
		d.users = map[*store.Reading]*deviceUse{}
	}
	if d.users[reading] == nil {
		d.users[reading] = &deviceUse{}
	}
	return d.users[reading]
}

// observedIn returns how long the GPUs were traced by the processes that can have samples of a filter.
func (l deviceList) observedIn(filter sample.Filter) (ns float64) {
	for uuid, each := range l {
		some := device{users: maps.Clone(each.users)}
		maps.DeleteFunc(some.users, func(process *store.Reading, _ *deviceUse) bool { return !filter.AllowsOrigin(process.Origin(uuid)) })
		observed, _ := some.observed()
		ns += observed
	}
	return ns
}

// observed returns the time from the device's first traced process to its last, and whether working processes shared it.
func (d *device) observed() (ns float64, shared bool) {
	start, end, workingEnd := math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, use := range slices.SortedFunc(maps.Values(d.users), func(a, b *deviceUse) int { return cmp.Compare(a.from, b.from) }) {
		if use.from < use.to {
			start, end = min(start, use.from), max(end, use.to)
		}
		if use.busy > 0 {
			shared = shared || use.from < workingEnd
			workingEnd = max(workingEnd, use.to)
		}
	}
	return max(0, end-start), shared
}

func (l deviceList) list() []document.Device {
	list := make([]document.Device, 0, len(l))
	for _, uuid := range slices.Sorted(maps.Keys(l)) {
		entry := l[uuid]
		observed, shared := entry.observed()
		entry.BusyRatio, entry.BusyEstimated = document.Ratio(entry.busy, observed), entry.BusyEstimated || shared
		entry.BusyRatioMargin = document.RatioMargin(entry.BusyRatio, entry.busyError.Margin()/observed)
		entry.OverlapRatio = document.Ratio(entry.kernelTime-entry.busy, entry.kernelTime)
		entry.ThrottledRatios = entry.throttledRatios()
		list = append(list, entry.Device)
	}
	return list
}
