//go:build cgo && linux

package nvml

import (
	"errors"
	"fmt"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const libraryName = "libnvidia-ml.so.1"

// essentialSymbols are those without which no GPU can be found.
var essentialSymbols = []string{
	"nvmlInit_v2", "nvmlShutdown", "nvmlErrorString",
	"nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// library is NVML, once it has started.
type library struct {
	nvml.Interface
	loaded  *dl.DynamicLibrary
	symbols sync.Map
}

// has must be asked before every kind of call: go-nvml binds lazily, and a missing symbol ends the process.
func (l *library) has(symbols ...string) bool {
	for _, symbol := range symbols {
		found, known := l.symbols.Load(symbol)
		if !known {
			found = l.loaded.Lookup(symbol) == nil
			l.symbols.Store(symbol, found)
		}
		if found == false {
			return false
		}
	}
	return true
}

// openLibrary starts NVML and returns how many GPUs it shows, which is at least one.
func openLibrary() (*library, int, error) {
	l := &library{Interface: nvml.New(), loaded: dl.New(libraryName, dl.RTLD_LAZY|dl.RTLD_GLOBAL)}
	// It is never closed, since go-nvml's calls stay bound to this copy.
	if l.loaded.Open() != nil {
		return nil, 0, errors.New(libraryName + " was not found: there is no NVIDIA driver, or the container lacks the utility capability")
	}
	for _, symbol := range essentialSymbols {
		if !l.has(symbol) {
			return nil, 0, fmt.Errorf("%s lacks %s: the driver is too old", libraryName, symbol)
		}
	}
	if result := l.Init(); result != nvml.SUCCESS {
		return nil, 0, fmt.Errorf("NVML does not start: %w", result)
	}
	count, result := l.DeviceGetCount()
	if result == nvml.SUCCESS && count > 0 {
		return l, count, nil
	}
	_ = l.Shutdown()
	if result != nvml.SUCCESS {
		return nil, 0, fmt.Errorf("NVML gives no GPU: %w", result)
	}
	return nil, 0, errors.New("NVML shows no GPU")
}

// ask makes a call if the library has its symbol, and reports whether it gave a value.
func ask[Value any](l *library, symbol string, call func() (Value, nvml.Return)) (value Value, ok bool) {
	if !l.has(symbol) {
		return value, false
	}
	value, result := call()
	return value, result == nvml.SUCCESS
}

func isLost(result nvml.Return) bool {
	return result == nvml.ERROR_GPU_IS_LOST || result == nvml.ERROR_GPU_NOT_FOUND
}

// isUnsupported tells a call that this GPU, driver or user will never be given from one that failed.
func isUnsupported(result nvml.Return) bool {
	switch result {
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_NO_PERMISSION, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_INVALID_ARGUMENT,
		nvml.ERROR_ARGUMENT_VERSION_MISMATCH, nvml.ERROR_DEPRECATED, nvml.ERROR_VGPU_ECC_NOT_SUPPORTED:
		return true
	default:
		return false
	}
}
