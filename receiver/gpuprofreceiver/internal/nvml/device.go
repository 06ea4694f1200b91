//go:build cgo && linux

package nvml

import (
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"golang.org/x/sys/unix"

	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

type device struct {
	handle   nvml.Device
	resource source.Resource
	fields   []field
}

func newDevice(handle nvml.Device, has func(symbol string) bool) *device {
	uuid, result := handle.GetUUID()
	if result != nvml.SUCCESS {
		return nil
	}
	attributes := map[string]any{vocab.AttrHWID: uuid, vocab.ResVendor: "NVIDIA"}
	if has("nvmlDeviceGetName") {
		if model, result := handle.GetName(); result == nvml.SUCCESS {
			attributes[vocab.AttrHWName] = model
		}
	}
	if has("nvmlDeviceGetPciInfo_v3") {
		if pci, result := handle.GetPciInfo(); result == nvml.SUCCESS {
			var text []byte
			for _, character := range pci.BusId {
				text = append(text, byte(character))
			}
			attributes[vocab.ResBusID] = unix.ByteSliceToString(text)
		}
	}
	return &device{
		handle:   handle,
		resource: source.Resource{Kind: vocab.KindDevice, ID: uuid, Attributes: attributes},
		fields:   slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !has(f.symbol) }),
	}
}

func (d *device) read(reading *source.Reading) error {
	writer := reading.Write(d.resource)
	for _, field := range d.fields {
		if result := field.read(d.handle, writer, d.resource.ID); result == nvml.ERROR_GPU_IS_LOST {
			return fmt.Errorf("%s is lost", d.resource.ID)
		}
	}
	return nil
}

// field is one call and the metrics that come from it. A call that fails writes nothing.
type field struct {
	symbol string
	read   fieldReader
}

type fieldReader func(gpu nvml.Device, w *vocab.Writer, id string) nvml.Return

var fields = []field{
	{"nvmlDeviceGetUtilizationRates", readUtilization},
	{"nvmlDeviceGetMemoryInfo_v2", readMemory},
	{"nvmlDeviceGetPowerUsage", scaled(nvml.Device.GetPowerUsage, vocab.HWPower, 1000, vocab.AttrHWType, "gpu")},
	{"nvmlDeviceGetEnforcedPowerLimit", scaled(nvml.Device.GetEnforcedPowerLimit, vocab.GPUPowerLimit, 1000)},
	{"nvmlDeviceGetTemperature", scaled(with(nvml.Device.GetTemperature, nvml.TEMPERATURE_GPU), vocab.HWTemperature, 1, vocab.AttrHWSensorLocation, "gpu")},
	{"nvmlDeviceGetClockInfo", whole(with(nvml.Device.GetClockInfo, nvml.CLOCK_SM), vocab.GPUClockFrequency, vocab.AttrKind, "sm")},
	{"nvmlDeviceGetClockInfo", whole(with(nvml.Device.GetClockInfo, nvml.CLOCK_MEM), vocab.GPUClockFrequency, vocab.AttrKind, "mem")},
	{"nvmlDeviceGetMaxClockInfo", whole(with(nvml.Device.GetMaxClockInfo, nvml.CLOCK_SM), vocab.GPUClockMaxFrequency, vocab.AttrKind, "sm")},
	{"nvmlDeviceGetCurrentClocksThrottleReasons", whole(nvml.Device.GetCurrentClocksThrottleReasons, vocab.GPUThrottleReasons)},
}

func with[Argument any](call func(nvml.Device, Argument) (uint32, nvml.Return), argument Argument) func(nvml.Device) (uint32, nvml.Return) {
	return func(gpu nvml.Device) (uint32, nvml.Return) { return call(gpu, argument) }
}

func whole[Number uint32 | uint64](call func(nvml.Device) (Number, nvml.Return), metric *vocab.Metric, attributes ...string) fieldReader {
	return func(gpu nvml.Device, w *vocab.Writer, id string) nvml.Return {
		value, result := call(gpu)
		if result == nvml.SUCCESS {
			w.Int(metric, int64(value), append([]string{vocab.AttrHWID, id}, attributes...)...)
		}
		return result
	}
}

func scaled(call func(nvml.Device) (uint32, nvml.Return), metric *vocab.Metric, divisor float64, attributes ...string) fieldReader {
	return func(gpu nvml.Device, w *vocab.Writer, id string) nvml.Return {
		value, result := call(gpu)
		if result == nvml.SUCCESS {
			w.Float(metric, float64(value)/divisor, append([]string{vocab.AttrHWID, id}, attributes...)...)
		}
		return result
	}
}

func readUtilization(gpu nvml.Device, w *vocab.Writer, id string) nvml.Return {
	rates, result := gpu.GetUtilizationRates()
	if result == nvml.SUCCESS {
		w.Float(vocab.HWGPUUtilization, float64(rates.Gpu)/100, vocab.AttrHWID, id)
		w.Float(vocab.GPUMemoryControllerUtilization, float64(rates.Memory)/100, vocab.AttrHWID, id)
	}
	return result
}

func readMemory(gpu nvml.Device, w *vocab.Writer, id string) nvml.Return {
	memory, result := gpu.GetMemoryInfo_v2()
	if result == nvml.SUCCESS && memory.Total > 0 {
		w.Int(vocab.HWGPUMemoryUsage, int64(memory.Used), vocab.AttrHWID, id)
		w.Int(vocab.HWGPUMemoryLimit, int64(memory.Total), vocab.AttrHWID, id)
		w.Float(vocab.HWGPUMemoryUtilization, float64(memory.Used)/float64(memory.Total), vocab.AttrHWID, id)
		w.Int(vocab.GPUMemoryFree, int64(memory.Free), vocab.AttrHWID, id)
		w.Int(vocab.GPUMemoryReserved, int64(memory.Reserved), vocab.AttrHWID, id)
	}
	return result
}
