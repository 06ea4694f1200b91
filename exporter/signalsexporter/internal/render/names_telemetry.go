package render

import "github.com/gpuprof/gpuprof/internal/vocab"

var telemetryNamings = map[*vocab.Metric]naming{
	vocab.HWGPUUtilization:               {name: "gpu_utilization_percent", scale: percent},
	vocab.GPUMemoryControllerUtilization: {name: "gpu_memory_utilization_percent", scale: percent},
	vocab.HWGPUMemoryUtilization:         {},
	vocab.HWGPUMemoryUsage:               {name: "gpu_memory_used_bytes"},
	vocab.HWGPUMemoryLimit:               {name: "gpu_memory_total_bytes"},
	vocab.GPUMemoryFree:                  {name: "gpu_memory_free_bytes"},
	vocab.GPUMemoryReserved:              {name: "gpu_memory_reserved_bytes"},
	vocab.HWPower:                        {name: "gpu_power_usage_watts"},
	vocab.GPUPowerLimit:                  {name: "gpu_power_management_limit_watts"},
	vocab.HWTemperature:                  {name: "gpu_temperature_celsius"},
	vocab.GPUClockFrequency:              {name: "gpu_clock_" + kind + "_megahertz"},
	vocab.GPUClockMaxFrequency:           {name: "gpu_max_clock_" + kind + "_megahertz"},
	vocab.GPUThrottleReasons:             {name: "gpu_clocks_throttle_reasons"},
}
