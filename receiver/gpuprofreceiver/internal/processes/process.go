package processes

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/gpuprof/gpuprof/internal/base/redact"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const (
	describePeriod = 30 * time.Second
	// A process this young may be about to exec a program of the same name, with its own arguments and rank.
	youth = 2 * time.Second
	// shortestSpan is the least time over which CPU time, counted in ticks, gives a fair rate.
	shortestSpan = 500 * time.Millisecond
)

// process is one member of the workload, and what is remembered of it between readings.
type process struct {
	proc   procfs.Proc
	isRoot bool
	// isTraced is set if it is known to use a GPU, though its mappings may be another user's.
	isTraced bool
	start    time.Time
	resource source.Resource

	stat        procfs.ProcStat
	readAt      time.Time
	describedAt time.Time
	argsHash    uint64
	threads     threads
	// gpuMemory is keyed by UUID, and holdsOn lists every GPU on which it has had memory.
	gpuMemory map[string]int64
	holdsOn   map[string]bool

	// cores is the CPU use of the span that ended at ratedAt, when it had used ratedTicks.
	cores      *float64
	ratedAt    time.Time
	ratedTicks uint
}

func newProcess(found newcomer, start time.Time, isRoot bool) *process {
	return &process{
		proc: found.proc, isRoot: isRoot, start: start, stat: found.stat, readAt: start, ratedAt: start, holdsOn: map[string]bool{},
		resource: source.Resource{
			Kind: vocab.KindProcess, ID: fmt.Sprintf("%d@%d", found.proc.PID, found.stat.Starttime),
			Attributes: map[string]any{vocab.ResPID: int64(found.proc.PID), vocab.ResParentPID: int64(found.stat.PPID)},
		},
	}
}

// refresh reads the process again, and returns false if it has ended.
func (p *process) refresh(reading *source.Reading, files *procFiles, pace pace) bool {
	stat, err := p.proc.Stat()
	if err != nil {
		// Any other failure, such as a lack of descriptors, says nothing of the process.
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH)
	}
	if stat.Starttime != p.stat.Starttime {
		return false
	}
	renamed := stat.Comm != p.stat.Comm
	p.stat, p.readAt = stat, time.Now()
	if hasEnded(stat) {
		return false
	}
	if renamed || p.describedAt.Sub(p.start) < youth || reading.Due(p.describedAt, describePeriod) {
		p.describe()
	}
	p.threads.refresh(files, stat, pace, renamed)
	if span, ticks := p.readAt.Sub(p.ratedAt), stat.UTime+stat.STime; span >= shortestSpan && ticks >= p.ratedTicks {
		p.cores = new(seconds(ticks-p.ratedTicks) / span.Seconds())
		p.ratedAt, p.ratedTicks = p.readAt, ticks
	}
	return true
}

var seed = maphash.MakeSeed()

// describe keeps what it cannot read again: a process that sets its title writes over its environment.
func (p *process) describe() {
	p.describedAt = p.readAt
	p.resource.Attributes[vocab.ResProcessName] = strings.ToValidUTF8(p.stat.Comm, "\uFFFD")
	if args, err := p.proc.CmdLine(); err == nil && len(args) > 0 {
		// Masking is slow, and a hash keeps no prompt.
		if hash := maphash.String(seed, strings.Join(args, "\x00")); hash != p.argsHash {
			p.argsHash, p.resource.Attributes[vocab.ResCommandLine] = hash, strings.Join(redact.CommandLine(args), " ")
		}
	}
	if environment, err := p.proc.Environ(); err == nil {
		maps.Copy(p.resource.Attributes, rankAttributes(environment))
	}
}

// noteGPUMemory takes the holders of each GPU that can be trusted.
func (p *process) noteGPUMemory(holders map[string]source.Holders) {
	p.gpuMemory = map[string]int64{}
	for uuid, each := range holders {
		if bytes, holds := each.Bytes[p.proc.PID]; (holds || p.holdsOn[uuid]) && each.ReadAt.After(p.start) {
			p.gpuMemory[uuid], p.holdsOn[uuid] = bytes, true
			p.resource.Attributes[vocab.ResUsesGPU] = true
		}
	}
}

func (p *process) write(reading *source.Reading, running bool, hostCPUs int) *vocab.Writer {
	if root := reading.Run.RootPID.Load(); root != 0 {
		p.resource.Attributes[vocab.ResRootPID] = root
	}
	// The counters are as old as their reading. The end comes just after, so that no two points share a time.
	at := p.readAt
	if !running {
		at = at.Add(time.Millisecond)
	}
	writer := reading.WriteSpan(p.resource, p.start, at)
	writer.Float(vocab.ProcessCPUTime, seconds(p.stat.UTime), vocab.AttrCPUMode, "user")
	writer.Float(vocab.ProcessCPUTime, seconds(p.stat.STime), vocab.AttrCPUMode, "system")
	// Every process has had a minor fault, so zero means that the kernel does not count them.
	if p.stat.MinFlt > 0 {
		writer.Int(vocab.ProcessPagingFaults, int64(p.stat.MinFlt), vocab.AttrSystemPagingFaultType, "minor")
		writer.Int(vocab.ProcessPagingFaults, int64(p.stat.MajFlt), vocab.AttrSystemPagingFaultType, "major")
	}
	p.threads.write(writer)
	if running {
		p.writeGauges(writer, hostCPUs)
	} else {
		writer.Int(vocab.ProcessRunning, 0)
	}
	return writer
}

func (p *process) writeGauges(writer *vocab.Writer, hostCPUs int) {
	writer.Int(vocab.ProcessRunning, 1)
	writer.Int(vocab.ProcessThreadCount, int64(p.stat.NumThreads))
	// The kernel gives no memory figures once the main thread has ended.
	if p.stat.VSize > 0 {
		writer.Int(vocab.ProcessMemoryUsage, int64(p.stat.ResidentMemory()))
		writer.Int(vocab.ProcessMemoryVirtual, int64(p.stat.VirtualMemory()))
	}
	if p.cores != nil && hostCPUs > 0 {
		writer.Float(vocab.ProcessCPUHostShare, min(1, *p.cores/float64(hostCPUs)))
	}
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(p.proc.PID, &allowed) == nil {
		writer.Int(vocab.ProcessCPUAllowed, int64(allowed.Count()))
	}
	for _, uuid := range slices.Sorted(maps.Keys(p.gpuMemory)) {
		writer.Int(vocab.ProcessGPUMemoryUsage, p.gpuMemory[uuid], vocab.AttrHWID, uuid)
	}
}

func seconds(ticks uint) float64 { return (time.Duration(ticks) * tick).Seconds() }
