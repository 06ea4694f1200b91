// Package nvml is the source that reads NVIDIA GPUs through the driver's management library.
package nvml

const name = "nvml"

// Name implements source.Source.
func (*Source) Name() string { return name }
