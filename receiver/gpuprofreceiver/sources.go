package gpuprofreceiver

import (
	"github.com/prometheus/procfs"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/amdgpu"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/engines"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/host"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/nvml"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/probes"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/processes"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/rdma"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/runlog"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/segments"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

func sourcesFor(config *Config) []source.Source {
	amd := amdgpu.NewHost(config.SysfsPath)
	sources := []source.Source{
		segments.New(config.SegmentDir, amd.ID), nvml.New(), amdgpu.New(amd), processes.New(config.Journal != "", config.SegmentDir),
		host.New(procfs.DefaultMountPoint), rdma.New(config.SysfsPath), probes.New(config.SegmentDir),
	}
	if config.Journal != "" {
		sources = append(sources, runlog.New(config.Journal))
	}
	if config.Engine.Relay != "" {
		sources = append(sources, engines.New(config.Engine, config.Journal, config.SegmentDir))
	}
	return sources
}
