//go:build !cgo || !linux

package nvml

import "github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"

// Source only says that it was left out of the build.
type Source struct{}

// New returns the Source.
func New() *Source { return &Source{} }

// Read implements source.Source.
func (*Source) Read(reading *source.Reading) {
	reading.Report(source.Unavailable(name, "this Collector was built without cgo; set dist.cgo_enabled in the builder's config"))
}

// Close implements source.Source.
func (*Source) Close() {}
