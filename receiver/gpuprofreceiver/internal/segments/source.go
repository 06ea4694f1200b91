// Package segments is the source that reads what profiled processes write.
package segments

import (
	"cmp"
	"os"
	"slices"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/inbox"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const name = vocab.BackendCUDA

// GPUAt names the GPU at a PCI address, or returns "".
type GPUAt func(address string) string

// Source reads every segment in one folder.
type Source struct {
	inbox  *inbox.Inbox[process]
	health healthTallies
	shared
}

// shared is what its processes have in common.
type shared struct {
	gpuAt   GPUAt
	legends legends
	turns   turns
}

// New returns a Source of the segments in a drop folder or, if that is nil, in dir. With neither it is off.
func New(dir string, drop *inbox.Drop, gpuAt GPUAt) *Source {
	if dir != "" {
		dir += string(os.PathSeparator) // The user named this folder, so it may be a link.
	}
	return &Source{inbox: inbox.New[process](dir, drop, segment.Suffix), shared: shared{gpuAt: gpuAt}}
}

// Name implements source.Source.
func (*Source) Name() string { return name }

// Close implements source.Source.
func (s *Source) Close() { s.inbox.Close() }

// Read implements source.Source.
func (s *Source) Read(reading *source.Reading) {
	if s.inbox.Off() {
		reading.Report(source.Off(name, "segment_dir is not set"))
		return
	}
	s.health.begin()
	s.turns.begin(reading.Run)
	defer s.legends.end(reading.Run.PacksProfiles)
	for _, tally := range []*healthTally{&s.health.healthTally, s.health.rocm} {
		if tally != nil && s.inbox.Forgets(tally.lostAt, reading.Now) {
			tally.lasting = nil
		}
	}
	traced := map[int]map[string]any{}
	err := s.inbox.Each(reading.Now, func(file *inbox.File, each *process) bool {
		if each.file == nil {
			*each = newProcess(file, &s.shared)
		}
		goesOn := each.read(reading, &s.health)
		if pid, ours := each.localPID(); goesOn && ours {
			traced[pid] = file.Attributes(segment.Text(each.last.Tags[:]))
		}
		return goesOn
	})
	if err != nil {
		// It goes first, since only a few reasons are given.
		s.health.present = slices.Insert(s.health.present, 0, "the folder of segments cannot be read in full: "+err.Error())
	}
	reading.Run.Traced.Set(traced)
	s.health.report(reading)
}

// deviceID is a GPU's UUID, or failing that its ordinal. ROCm gives a PCI address in place of the UUID.
func deviceID(device *segment.Device, ordinal int, gpuAt GPUAt) string {
	if uuid := segment.Text(device.Uuid[:]); uuid != "" {
		return uuid
	}
	if address := segment.Text(device.Bus_id[:]); address != "" {
		return cmp.Or(gpuAt(address), vocab.UnknownDevice(ordinal))
	}
	return vocab.UnknownDevice(ordinal)
}
