// Package traceevent writes a span of a run in the Trace Event Format, which Perfetto opens.
package traceevent

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// MaxEvents bounds a trace. A longer one ends early, and says so.
	MaxEvents = 100_000
	// shownFrames are the innermost of a stack.
	shownFrames, maxNameBytes = 16, 200
)

// The tracks of a process on one GPU, in the order in which they are shown. Streams follow.
const (
	stepsTrack = iota
	excerptsTrack
	rangesTrack
	hostTrack
	waitsTrack
	firstStream
)

var trackNames = [firstStream]string{"steps", "launches kept", "NVTX ranges", "host while the GPU idled", "host waits for the GPU"}

// Trace is the reply of /trace.
type Trace struct {
	Events          []Event `json:"traceEvents"`
	DisplayTimeUnit string  `json:"displayTimeUnit"`
	About           About   `json:"otherData"`
}

// About says what a Trace covers. Times of events count from StartNS.
type About struct {
	StartNS int64 `json:"start_ns"`
	EndNS   int64 `json:"end_ns"`
	// Truncated is set if EndNS is earlier than was asked for, to keep within MaxEvents.
	Truncated bool `json:"truncated"`
}

// Event is a complete event, or metadata. Times are in microseconds.
type Event struct {
	Name     string         `json:"name"`
	Category string         `json:"cat,omitempty"`
	Phase    string         `json:"ph"`
	Time     float64        `json:"ts"`
	Length   float64        `json:"dur,omitempty"`
	PID      int            `json:"pid"`
	TID      int            `json:"tid"`
	Args     map[string]any `json:"args,omitempty"`
}

type builder struct {
	*store.Trace
	filter  sample.Filter
	workers []*worker
	count   int
}

// Build takes a filter on processes and GPUs.
func Build(kept *store.Trace, filter sample.Filter) *Trace {
	b, asked := builder{Trace: kept, filter: filter}, kept.To
	for i := range kept.Slow {
		if slow := &kept.Slow[i]; filter.AllowsOrigin(slow.Origin) {
			b.addStep(b.workerOf(slow.Origin), 0, &slow.Step)
		}
	}
	for i := range kept.Chunks {
		chunk := &kept.Chunks[i]
		if chunk.From < b.To && filter.AllowsOrigin(chunk.Origin) {
			b.addChunk(chunk)
		}
		if b.count > 2*MaxEvents {
			b.cut()
		}
	}
	b.cut()
	trace := &Trace{Events: []Event{}, DisplayTimeUnit: "ns", About: About{b.From, b.To, b.To < asked}}
	start := b.From
	for _, each := range b.workers {
		start = min(start, each.earliest())
	}
	trace.About.StartNS = start
	for i, each := range b.workers {
		trace.Events = each.appendEvents(trace.Events, i+1, start)
	}
	return trace
}

func (b *builder) workerOf(origin *sample.Labels) *worker {
	at := slices.IndexFunc(b.workers, func(w *worker) bool { return *w.origin == *origin })
	if at < 0 {
		at, b.workers = len(b.workers), append(b.workers, &worker{origin: origin, tracks: map[int][]slice{}, seen: map[identity]bool{}})
	}
	return b.workers[at]
}

// add takes a slice once, though excerpts overlap and a restarted receiver repeats them.
func (b *builder) add(to *worker, track int, next slice) {
	key := identity{track, next.start, next.end, next.name}
	if isPlausible := next.start > 0 && next.end > next.start; isPlausible && next.end > b.From && next.start < b.To && !to.seen[key] {
		to.seen[key], to.tracks[track], b.count = true, append(to.tracks[track], next), b.count+next.events()
	}
}

// cut ends the trace early on every track alike, so that what is left out does not pass for an idle GPU.
func (b *builder) cut() {
	if b.count <= MaxEvents {
		return
	}
	var all []*slice
	for _, each := range b.workers {
		for _, track := range each.tracks {
			for i := range track {
				all = append(all, &track[i])
			}
		}
	}
	slices.SortFunc(all, func(x, y *slice) int { return cmp.Compare(x.start, y.start) })
	b.count = 0
	for _, each := range all {
		if b.count += each.events(); b.count > MaxEvents {
			b.To, b.count = min(b.To, each.start), MaxEvents
			break
		}
	}
	for _, each := range b.workers {
		each.endAt(b.To)
	}
}

func (b *builder) addChunk(chunk *steplog.Chunk) {
	var steps step.Log
	var excerpt step.Excerpt
	if to := b.workerOf(chunk.Origin); chunk.IsExcerpt && chunk.Decode(&excerpt) {
		b.add(to, excerptsTrack, slice{start: max(chunk.From, b.From), end: min(chunk.To, b.To), path: []string{"every launch is shown"}, category: "excerpt"})
		b.addExcerpt(to, chunk.From, &excerpt)
	} else if !chunk.IsExcerpt && chunk.Decode(&steps) {
		for i := range steps {
			b.addStep(to, chunk.From, &steps[i])
		}
	}
}

func (b *builder) addStep(to *worker, base int64, each *step.Step) {
	name, args := cmp.Or(each.Phase, "step"), map[string]any{"inferred": each.Inferred}
	if each.Batch != 0 {
		args["batch_size"] = each.Batch
	}
	if each.Count > 1 {
		args["steps"] = each.Count
	}
	if slow := each.Slow; slow != nil {
		name += " (slow: " + slow.Cause + ")"
		args["cause"], args["usual_nanoseconds"], args["frames"] = slow.Cause, slow.Usual, vocab.Frames(slow.Stack, shownFrames)
	}
	b.add(to, stepsTrack, slice{start: base + each.At, end: base + each.At + each.Length, name: name, category: "step", args: args})
}

func (b *builder) addExcerpt(to *worker, base int64, excerpt *step.Excerpt) {
	at := func(span step.Span, category string) slice {
		return slice{start: base + span.At, end: base + span.At + max(1, span.Length), category: category}
	}
	// Launches of one kernel share their arguments.
	type kind struct {
		name     int
		measured bool
	}
	described := map[kind]slice{}
	launch := func(each *step.Launch, describe func(text string) slice) {
		key := kind{each.Name, each.Measured}
		next, known := described[key]
		if !known {
			next = describe(excerpt.Text(each.Name))
			if next.args["estimated"] = !each.Measured; !each.Measured {
				next.name = "≈ " + next.name
			}
			described[key] = next
		}
		span := at(each.Span, "range")
		next.start, next.end = span.start, span.end
		b.add(to, firstStream+max(0, each.Stream), next)
		if ranges := excerpt.Text(each.Ranges); ranges != "" {
			span.path = strings.SplitN(ranges, vocab.RangeSeparator, shownFrames)
			b.add(to, rangesTrack, span)
		}
	}
	for i := range excerpt.Kernels {
		launch(&excerpt.Kernels[i], b.describeKernel)
	}
	for i := range excerpt.Replays {
		launch(&excerpt.Replays[i], func(id string) slice { return slice{name: "graph " + id, category: "graph", args: map[string]any{}} })
	}
	for _, each := range excerpt.Waits {
		wait := at(each, "wait")
		wait.name = "wait"
		b.add(to, waitsTrack, wait)
	}
	for _, each := range excerpt.HostWork {
		host := at(each.Span, "host")
		host.path = append(vocab.Frames(excerpt.Text(each.Stack), shownFrames), cmp.Or(excerpt.Text(each.Cause), vocab.CauseUnknown))
		slices.Reverse(host.path)
		b.add(to, hostTrack, host)
	}
}

func (b *builder) describeKernel(symbol string) slice {
	labels := cmp.Or(b.Kernels[symbol], &sample.Labels{})
	return slice{name: cmp.Or(labels.Get(sample.ShortName), symbol, vocab.NameOther), category: "kernel", args: map[string]any{"category": cmp.Or(labels.Get(sample.Category), "other")}}
}

// processName holds the pid, since a trace's own must differ for each GPU of a process.
func processName(origin *sample.Labels) string {
	name := fmt.Sprintf("%s (pid %s)", cmp.Or(origin.Get(sample.Process), "process"), origin.Get(sample.PID))
	if rank := origin.Get(sample.Rank); rank != "" {
		name = "rank " + rank + ": " + name
	}
	return name + " on " + origin.Get(sample.Device)
}

func trackName(track, lane int) string {
	name := "stream " + strconv.Itoa(track-firstStream)
	if track < firstStream {
		name = trackNames[track]
	}
	if lane > 0 {
		name += fmt.Sprintf(" (overlap %d)", lane)
	}
	return name
}
