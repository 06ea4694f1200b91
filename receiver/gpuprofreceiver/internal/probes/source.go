// Package probes is the source that reads what workloads record through probe.h.
package probes

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gpuprof/gpuprof/internal/probe"
	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const (
	maxFiles = 4096
	// maxEndedFiles of ended processes stay, so that a restarted collector finds their totals again.
	maxEndedFiles = 256
	// maxPoints in one reading leave the exporter room for everything else.
	maxPoints  = 50_000
	maxReasons = 3
)

// Source reads every file of probes in one folder.
type Source struct {
	dir string
	// processes holds nil for a file that has had its last reading.
	processes map[string]*process
	ended     []string
	// losses are the troubles of ended processes, which stay in the totals.
	losses []string
	seen   bool
}

// New returns a Source of the probes that go with a folder of segments. It is off if that is empty.
func New(segmentDir string) *Source {
	s := &Source{processes: map[string]*process{}}
	if segmentDir != "" {
		s.dir = probe.Folder(segmentDir)
	}
	return s
}

// Name implements source.Source.
func (*Source) Name() string { return probe.Source }

// Close implements source.Source.
func (*Source) Close() {}

// Read implements source.Source.
func (s *Source) Read(reading *source.Reading) {
	if s.dir == "" {
		reading.Report(source.Off(probe.Source, "segment_dir is not set"))
		return
	}
	var troubles []string
	if err := s.discover(reading); err != nil && !errors.Is(err, os.ErrNotExist) {
		troubles = append(troubles, "the folder of probes cannot be read in full: "+err.Error())
	}
	room := maxPoints
	for _, file := range slices.Sorted(maps.Keys(s.processes)) {
		each := s.processes[file]
		if each == nil {
			continue
		}
		s.seen = true
		if reasons, goesOn := each.read(reading, &room); goesOn {
			troubles = firstFew(troubles, reasons)
		} else {
			s.losses, s.ended, s.processes[file] = firstFew(s.losses, reasons), append(s.ended, file), nil
		}
	}
	s.removeOldest()
	reading.Report(s.health(firstFew(troubles, s.losses)))
}

func (s *Source) health(reasons []string) source.Health {
	if len(reasons) > 0 {
		return source.Degraded(probe.Source, strings.Join(reasons, "; "))
	} else if s.seen {
		return source.OK(probe.Source)
	}
	return source.Health{Name: probe.Source, State: vocab.StateOK, Reason: "no process has registered a probe", Idle: true}
}

func (s *Source) discover(reading *source.Reading) error {
	// Files in it are removed, so it may not be a link to some other folder.
	folder, err := os.OpenFile(s.dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	files, err := folder.Readdirnames(maxFiles)
	if err = errors.Join(err, folder.Close()); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	crowded := len(files) == maxFiles
	for _, file := range files {
		if _, known := s.processes[file]; known || !strings.HasSuffix(file, probe.Suffix) {
			continue
		}
		if len(s.processes) == maxFiles {
			crowded = true
			break
		}
		s.processes[file] = &process{path: filepath.Join(s.dir, file), changed: reading.Now}
	}
	if crowded {
		return errors.New("it holds over 4,096 files")
	}
	return nil
}

func (s *Source) removeOldest() {
	excess := max(len(s.ended)-maxEndedFiles, 0)
	for _, file := range s.ended[:excess] {
		// One that cannot be removed stays known, or it would be read as a new process.
		if err := syscall.Unlink(filepath.Join(s.dir, file)); err == nil || errors.Is(err, os.ErrNotExist) {
			delete(s.processes, file)
		}
	}
	s.ended = s.ended[excess:]
}

func firstFew(reasons, more []string) []string {
	for _, reason := range more {
		if len(reasons) < maxReasons && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}
