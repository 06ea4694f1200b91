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
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Phase    string  `json:"ph"`
	Time     float64 `json:"ts"`
	Length   float64 `json:"dur,omitempty"`
	PID      int     `json:"pid"`
	TID      int     `json:"tid"`
	// Args is a struct for all but metadata, since a map would take longer to encode than the rest.
	Args any `json:"args,omitempty"`
}

type (
	launchArgs struct {
		Category  string `json:"category,omitempty"`
		Estimated bool   `json:"estimated"`
	}
	stepArgs struct {
		Batch    uint32 `json:"batch_size,omitempty"`
		Inferred bool   `json:"inferred"`
		Count    uint32 `json:"steps,omitempty"`
	}
	slowArgs struct {
		stepArgs
		Cause  string   `json:"cause"`
		Frames []string `json:"frames"`
		Usual  int64    `json:"usual_nanoseconds"`
	}
)

type builder struct {
	*store.Trace
	filter  sample.Filter
	workers []*worker
	count   int
	// launches have no times. Those of one kernel share their name and arguments.
	launches map[launchKind]*slice
	// excerpt is room for one.
	excerpt step.Excerpt
}

type launchKind struct {
	text              string
	isGraph, measured bool
}

// Build takes a filter on processes and GPUs.
func Build(kept *store.Trace, filter sample.Filter) *Trace {
	b, asked := builder{Trace: kept, filter: filter, launches: map[launchKind]*slice{}}, kept.To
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
	trace := &Trace{Events: make([]Event, 0, b.count+b.count/16), DisplayTimeUnit: "ns", About: About{b.From, b.To, b.To < asked}}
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
	// It has a start for each event.
	starts := make([]int64, 0, b.count)
	for _, each := range b.workers {
		for _, track := range each.tracks {
			for i := range track {
				for range track[i].events() {
					starts = append(starts, track[i].start)
				}
			}
		}
	}
	if slices.Sort(starts); len(starts) > MaxEvents {
		b.To = min(b.To, starts[MaxEvents])
	}
	b.count = min(len(starts), MaxEvents)
	for _, each := range b.workers {
		each.endAt(b.To)
	}
}

func (b *builder) addChunk(chunk *steplog.Chunk) {
	var steps step.Log
	excerpt := &b.excerpt
	excerpt.Reset()
	if to := b.workerOf(chunk.Origin); chunk.IsExcerpt && chunk.Decode(excerpt) {
		b.add(to, excerptsTrack, slice{start: max(chunk.From, b.From), end: min(chunk.To, b.To), path: []string{"every launch is shown"}, category: "excerpt"})
		b.addExcerpt(to, chunk.From, excerpt)
	} else if !chunk.IsExcerpt && chunk.Decode(&steps) {
		for i := range steps {
			b.addStep(to, chunk.From, &steps[i])
		}
	}
}

func (b *builder) addStep(to *worker, base int64, each *step.Step) {
	args := stepArgs{Batch: each.Batch, Inferred: each.Inferred}
	if each.Count > 1 {
		args.Count = each.Count
	}
	next := slice{start: base + each.At, end: base + each.At + each.Length, name: cmp.Or(each.Phase, "step"), category: "step", args: args}
	if slow := each.Slow; slow != nil {
		next.name, next.args = next.name+" (slow: "+slow.Cause+")", slowArgs{args, slow.Cause, vocab.Frames(slow.Stack, shownFrames), slow.Usual}
	}
	b.add(to, stepsTrack, next)
}

func (b *builder) addExcerpt(to *worker, base int64, excerpt *step.Excerpt) {
	at := func(span step.Span, category string) slice {
		return slice{start: base + span.At, end: base + span.At + max(1, span.Length), category: category}
	}
	launch := func(each *step.Launch, isGraph bool) {
		span := at(each.Span, "range")
		if span.start >= b.To {
			return
		}
		next := *b.describe(launchKind{excerpt.Text(each.Name), isGraph, each.Measured})
		next.start, next.end = span.start, span.end
		b.add(to, firstStream+max(0, each.Stream), next)
		if ranges := excerpt.Text(each.Ranges); ranges != "" {
			span.path = strings.SplitN(ranges, vocab.RangeSeparator, shownFrames)
			b.add(to, rangesTrack, span)
		}
	}
	for i := range excerpt.Kernels {
		launch(&excerpt.Kernels[i], false)
	}
	for i := range excerpt.Replays {
		launch(&excerpt.Replays[i], true)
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

func (b *builder) describe(kind launchKind) *slice {
	if known := b.launches[kind]; known != nil {
		return known
	}
	args := &launchArgs{Estimated: !kind.measured}
	next := &slice{name: "graph " + kind.text, category: "graph", args: args}
	if !kind.isGraph {
		labels := cmp.Or(b.Kernels[kind.text], &sample.Labels{})
		next.name, next.category, args.Category = cmp.Or(labels.Get(sample.ShortName), kind.text, vocab.NameOther), "kernel", cmp.Or(labels.Get(sample.Category), "other")
	}
	if b.launches[kind] = next; !kind.measured {
		next.name = "≈ " + next.name
	}
	return next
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
