package segments

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// staleAfter is how long a segment may go unchanged. Its writer copies it several times a second.
const staleAfter = 5 * time.Second

// process is one segment and what is remembered of it between readings.
type process struct {
	id     string
	reader *segment.Reader
	gpuAt  GPUAt
	// last is nil until a reading succeeds.
	last     *segment.Snapshot
	sequence uint64
	changed  time.Time
	// timelineEnd is how far the timeline has been reported, on the profile clock.
	timelineEnd uint64
	lightTimes  lightTimes
}

// read adds the process's figures, and returns false if they are its last.
func (p *process) read(reading *source.Reading, health *healthTallies) bool {
	snapshot, err := p.reader.Read()
	if err != nil {
		return p.failed(reading, health, err)
	}
	if snapshot.Sequence != p.sequence {
		p.sequence, p.changed = snapshot.Sequence, reading.Now
	}
	p.last = snapshot
	health.of(snapshot).add(snapshot, reading.Now.Sub(p.changed) > staleAfter)
	p.write(reading, snapshot)
	return snapshot.Running
}

func (p *process) failed(reading *source.Reading, health *healthTallies, err error) bool {
	overdue := reading.Now.Sub(p.changed) > staleAfter
	if errors.Is(err, os.ErrNotExist) && overdue {
		health.of(p.last).loss(fmt.Sprintf("the segment %s was removed, so its later work is missing", p.id))
		if p.last != nil {
			p.last.Running, p.last.Slices = false, nil
			p.write(reading, p.last)
		}
		return false
	}
	passing := errors.Is(err, segment.ErrEmpty) || errors.Is(err, segment.ErrBusy)
	if overdue || !passing {
		health.of(p.last).trouble(fmt.Sprintf("the segment %s cannot be read: %v", p.id, err))
	}
	return true
}

func (p *process) write(reading *source.Reading, snapshot *segment.Snapshot) {
	resource := p.resource(reading.Run, snapshot)
	end := time.Unix(0, int64(snapshot.Published_wall_ns))
	start := time.Unix(0, int64(min(snapshot.Start_ns, snapshot.Published_wall_ns)))
	writer := reading.WriteSpan(resource, start, end)
	running := int64(0)
	if snapshot.Running {
		running = 1
	}
	writer.Int(vocab.ProcessRunning, running)
	if snapshot.State == segment.StateUnavailable {
		return
	}
	devices := make([]string, len(snapshot.Devices))
	for i := range devices {
		devices[i] = deviceID(&snapshot.Devices[i], i, p.gpuAt)
	}
	reading.Run.GPUs.MarkSeen(devices...)
	writeMetrics(writer, snapshot, devices)
	if reading.Run.WantsProfiles {
		p.writeTimeline(reading, resource, snapshot, devices)
	}
}

func (p *process) resource(run *source.Run, snapshot *segment.Snapshot) source.Resource {
	attributes := map[string]any{
		vocab.ResPID:     int64(snapshot.Pid),
		vocab.ResBackend: backend(snapshot),
	}
	attributes[vocab.ResTraceMode] = traceMode(snapshot)
	for line := range strings.Lines(segment.Text(snapshot.Tags[:])) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if vocab.IsRankAttribute(key) {
			attributes[key] = value
		}
	}
	for key, field := range map[string][]int8{
		vocab.ResProcessName:    snapshot.Process_name[:],
		vocab.ResLibraryPath:    snapshot.Library_path[:],
		vocab.ResLibraryVersion: snapshot.Library_version[:],
	} {
		if text := segment.Text(field); text != "" {
			attributes[key] = text
		}
	}
	if root := run.RootPID.Load(); root != 0 {
		attributes[vocab.ResRootPID] = root
	}
	return source.Resource{Kind: vocab.KindProcess, ID: p.id, Attributes: attributes}
}
