// Package segments is the source that reads what profiled processes write.
package segments

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const (
	name = "cuda"
	// maxFiles bounds the folder's listing, and so the processes read at once.
	maxFiles = 4096
	// maxEndedFiles of ended processes stay, so that a restarted collector finds their totals again.
	maxEndedFiles = 256
)

// GPUAt names the GPU at a PCI address, or returns "".
type GPUAt func(address string) string

// Source reads every segment in one folder.
type Source struct {
	dir       string
	gpuAt     GPUAt
	processes map[string]*process
	// ended lists the files that have had their last reading, oldest first.
	ended  []string
	health healthTallies
}

// New returns a Source of the segments in dir, which is off if dir is empty.
func New(dir string, gpuAt GPUAt) *Source {
	return &Source{dir: dir, gpuAt: gpuAt, processes: make(map[string]*process)}
}

// Name implements source.Source.
func (*Source) Name() string { return name }

// Close implements source.Source.
func (*Source) Close() {}

// Read implements source.Source.
func (s *Source) Read(reading *source.Reading) {
	if s.dir == "" {
		reading.Report(source.Off(name, "segment_dir is not set"))
		return
	}
	s.health.begin()
	if err := s.discover(reading.Now); err != nil {
		s.health.trouble("the folder of segments cannot be read: " + err.Error())
	}
	for _, file := range slices.Sorted(maps.Keys(s.processes)) {
		if process := s.processes[file]; process != nil && !process.read(reading, &s.health) {
			s.processes[file] = nil
			s.ended = append(s.ended, file)
		}
	}
	for ; len(s.ended) > maxEndedFiles; s.ended = s.ended[1:] {
		// A file that stays must stay known, or it would be read as a new process.
		if err := os.Remove(filepath.Join(s.dir, s.ended[0])); err == nil || errors.Is(err, os.ErrNotExist) {
			delete(s.processes, s.ended[0])
		}
	}
	s.health.report(reading)
}

func (s *Source) discover(now time.Time) error {
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	files, err := dir.Readdirnames(maxFiles)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(files) == maxFiles {
		s.health.trouble("the folder of segments holds over 4,096 files, and some are not read")
	}
	for _, file := range files {
		id, isSegment := strings.CutSuffix(file, segment.Suffix)
		if _, known := s.processes[file]; isSegment && !known {
			id = strings.ToValidUTF8(id, "\uFFFD")
			s.processes[file] = &process{id: id, gpuAt: s.gpuAt, reader: segment.NewReader(filepath.Join(s.dir, file)), changed: now}
		}
	}
	return nil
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
