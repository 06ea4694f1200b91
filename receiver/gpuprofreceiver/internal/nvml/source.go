//go:build cgo && linux

package nvml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const libraryName = "libnvidia-ml.so.1"

// essentialSymbols are those without which no GPU can be found.
var essentialSymbols = []string{
	"nvmlInit_v2", "nvmlShutdown", "nvmlErrorString",
	"nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// Source reads every GPU that the driver shows.
type Source struct {
	library *dl.DynamicLibrary
	api     nvml.Interface
	devices []*device
}

// New returns a Source that loads the library when first read, and tries again until it can.
func New() *Source { return &Source{} }

// Read implements source.Source.
func (s *Source) Read(reading *source.Reading) {
	if s.api == nil {
		if err := s.open(); err != nil {
			reading.Report(source.Unavailable(name, err.Error()))
			return
		}
	}
	var problems []string
	for _, gpu := range s.devices {
		if err := gpu.read(reading); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) > 0 {
		reading.Report(source.Degraded(name, strings.Join(problems, "; ")))
		return
	}
	reading.Report(source.OK(name))
}

// has must be asked before every kind of call: go-nvml binds lazily, and a missing symbol ends the process.
func (s *Source) has(symbol string) bool {
	return s.library.Lookup(symbol) == nil
}

func (s *Source) open() error {
	if s.library == nil {
		library := dl.New(libraryName, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
		if library.Open() != nil {
			return errors.New(libraryName + " was not found: there is no NVIDIA driver, or the container lacks the utility capability")
		}
		s.library = library
	}
	for _, symbol := range essentialSymbols {
		if !s.has(symbol) {
			return fmt.Errorf("%s lacks %s: the driver is too old", libraryName, symbol)
		}
	}
	api := nvml.New()
	if result := api.Init(); result != nvml.SUCCESS {
		return fmt.Errorf("NVML does not start: %w", result)
	}
	count, result := api.DeviceGetCount()
	s.devices = nil
	for index := range count {
		var handle nvml.Device
		if handle, result = api.DeviceGetHandleByIndex(index); result == nvml.SUCCESS {
			if gpu := newDevice(handle, s.has); gpu != nil {
				s.devices = append(s.devices, gpu)
			}
		}
	}
	if len(s.devices) == 0 {
		_ = api.Shutdown()
		if result != nvml.SUCCESS {
			return fmt.Errorf("NVML gives no GPU: %w", result)
		}
		return errors.New("NVML shows no GPU")
	}
	s.api = api
	return nil
}

// Close implements source.Source.
func (s *Source) Close() {
	if s.api != nil {
		_ = s.api.Shutdown()
	}
}
