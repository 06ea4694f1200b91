package segments

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/inbox"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// staleAfter is how long a segment may go unchanged. Its writer copies it several times a second.
const staleAfter = 5 * time.Second

// process is one segment and what is remembered of it between readings.
type process struct {
	id     string
	file   *inbox.File
	reader *segment.Reader
	*shared
	seat seat
	// last is nil until a reading succeeds.
	last     *segment.Snapshot
	sequence uint64
	changed  time.Time
	clock    writerClock
	timeline timeline
	steps    stepTotals
}

func newProcess(file *inbox.File, all *shared) process {
	reader := segment.NewReader(file.Path)
	reader.Terms = file.Terms
	return process{id: strings.TrimSuffix(file.ID, segment.Suffix), file: file, reader: reader, shared: all, seat: all.turns.newSeat(), changed: file.Found}
}

// localPID returns the pid of a process in a drop folder, if the kernel agrees that it has that one in our namespace.
func (p *process) localPID() (pid int, ours bool) {
	pid = p.reader.WriterPID
	if p.file.Terms == nil || p.last == nil || pid <= 0 || pid != int(p.last.Pid) {
		return 0, false
	}
	_, foreign := p.file.Attributes(segment.Text(p.last.Tags[:]))[vocab.ResPIDNamespace]
	return pid, !foreign
}

// read adds the process's figures, and returns false if they are its last.
func (p *process) read(reading *source.Reading, health *healthTallies) bool {
	snapshot, err := p.reader.Read()
	if err != nil {
		return p.failed(reading, health, err)
	}
	p.clock.correct(snapshot, snapshot.Sequence != p.sequence, reading.Now)
	if snapshot.Sequence != p.sequence {
		p.sequence, p.changed = snapshot.Sequence, reading.Now
	}
	p.last = snapshot
	health.of(snapshot).add(snapshot, reading.Now.Sub(p.changed) > staleAfter)
	p.write(reading, snapshot)
	p.reader.Release()
	return snapshot.Running
}

func (p *process) failed(reading *source.Reading, health *healthTallies, err error) bool {
	overdue := reading.Now.Sub(p.changed) > staleAfter
	shared, gone := p.file.Terms != nil, errors.Is(err, os.ErrNotExist)
	reason := fmt.Sprintf("the segment %s cannot be read: %v", p.id, inbox.Reason(err))
	// A bad file that nobody is writing will not mend. In a private folder one may that we
	// merely fail to open, or that its writer has yet to lock.
	_, unopened := errors.AsType[*os.PathError](err)
	if overdue && (gone || !p.reader.Held && (shared || p.last != nil && !unopened)) {
		if gone {
			reason = fmt.Sprintf("the segment %s was removed, so its later work is missing", p.id)
		}
		health.of(p.last).loss(reason)
		if p.last != nil {
			p.last.Running, p.last.Slices, p.last.Idle, p.last.Steps, p.last.Events = false, nil, nil, nil, nil
			p.write(reading, p.last)
		}
		return false
	}
	// A new file is private until its writer has set its mode.
	passing := errors.Is(err, segment.ErrEmpty) || errors.Is(err, segment.ErrBusy) || shared && errors.Is(err, os.ErrPermission)
	if overdue || !passing || reading.Last && !p.reader.Held {
		health.of(p.last).trouble(reason)
	}
	return true
}

func (p *process) write(reading *source.Reading, snapshot *segment.Snapshot) {
	resource := p.resource(reading.Run, snapshot)
	end := p.file.Steady(time.Unix(0, int64(snapshot.Published_wall_ns)))
	start := time.Unix(0, int64(min(snapshot.Start_ns, snapshot.Published_wall_ns)))
	writer := reading.WriteSpan(resource, start, end)
	running := int64(0)
	if snapshot.Running {
		running = 1
	}
	writer.Int(vocab.ProcessRunning, running)
	if snapshot.State == segment.StateUnavailable && len(snapshot.Kernels) == 0 {
		return
	}
	devices := make([]string, len(snapshot.Devices))
	for i := range devices {
		devices[i] = deviceID(&snapshot.Devices[i], i, p.gpuAt)
	}
	reading.Run.GPUs.MarkSeen(devices...)
	writeMetrics(writer, snapshot, devices)
	switch {
	case !reading.Run.WantsKernelMetrics:
	case p.turns.take(&p.seat, len(snapshot.Kernels)), reading.Last, !snapshot.Running:
		writeKernels(writer, snapshot, devices)
	default:
		writer.Mark(vocab.ScopeInterim)
	}
	if reading.Run.WantsProfiles {
		p.timeline.write(reading, &p.legends, resource, snapshot, devices, reading.Now.Sub(p.changed))
	} else {
		p.timeline.sites.divideAll(snapshot)
	}
	p.steps.add(snapshot, p.timeline.sites.takePhaseWork())
	p.steps.write(writer, devices)
}

func (p *process) resource(run *source.Run, snapshot *segment.Snapshot) source.Resource {
	attributes := p.file.Attributes(segment.Text(snapshot.Tags[:]))
	attributes[vocab.ResPID] = int64(snapshot.Pid)
	attributes[vocab.ResBackend] = backend(snapshot)
	attributes[vocab.ResTraceMode] = traceMode(snapshot)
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
