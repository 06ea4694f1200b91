// Package gpuprofreceiver reads GPU activity from profiled processes, and telemetry from the GPUs.
package gpuprofreceiver
