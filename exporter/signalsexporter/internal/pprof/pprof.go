// Package pprof turns a view of the store into a profile for `go tool pprof`.
package pprof

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// The values of a sample.
const (
	calls = iota
	busy
	replays
	graphTime
	kernelTime
	idle
	// observed is busy and idle time together, for a flame graph of both.
	observed
	valueCount
)

var sampleTypes = [valueCount][2]string{
	calls: {"calls", "count"}, busy: {"busy", "nanoseconds"}, kernelTime: {"time", "nanoseconds"},
	idle: {"idle", "nanoseconds"}, observed: {"observed", "nanoseconds"},
	replays: {"replays", "count"}, graphTime: {"graph_time", "nanoseconds"},
}

type builder struct {
	*encoder
	// works are by their labels, which most processes share.
	works map[*sample.Labels]*work
}

// work is the frames below the process's, and the tags that are not those of an origin.
type work struct {
	stack locations
	tags  tags
}

// Write writes the stacks process, Python frames, category, graph, kernel. A kernel launched alone has no graph.
// Idle time has its cause in place of the last three.
func Write(w io.Writer, view *store.View) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(compressed)
	b := builder{newEncoder(buffered), map[*sample.Labels]*work{}}
	b.header(view.From, view.To-view.From, sampleTypes[:], kernelTime, "Times tagged estimated, as are those of kernels in graphs, come from samples.")
	for i := range view.Readings {
		if reading := &view.Readings[i]; reading.Resource[vocab.ResKind] != "" {
			b.addProcess(reading)
		}
	}
	return errors.Join(buffered.Flush(), compressed.Close())
}

// addProcess gives the process's frame no pid, so that two runs can be compared.
func (b builder) addProcess(reading *store.Reading) {
	name := cmp.Or(reading.Resource[vocab.ResProcessName], "process")
	if rank := reading.Resource[vocab.ResRank]; rank != "" {
		name += " rank " + rank
	}
	var origin *sample.Labels
	var process work
	estimated := b.tag(nil, "estimated", "true")
	add := func(of *sample.Sample, values [valueCount]int64, own *work) {
		if of.Origin != origin {
			origin, process = of.Origin, work{b.location(nil, frame{name: name}), b.tagsOf(of.Origin)}
		}
		all := [...]tags{process.tags, own.tags, nil}
		if of.Values[sample.EstimatedTime] > 0 {
			all[2] = estimated
		}
		b.sample(values[:], []locations{own.stack, process.stack}, all[:])
	}
	graphs := map[string]string{}
	for i := range reading.Points {
		if point := &reading.Points[i]; point.Name() == vocab.GraphDuration.Name {
			graphs[point.Label(vocab.AttrGraphID)] = graphName(point.Label(vocab.AttrGraphID), point.Label(vocab.AttrGraphNodes))
			if point.Value > 0 || point.Sum > 0 {
				add(&sample.Sample{Origin: reading.Origin(point.Label(vocab.AttrHWID))},
					[valueCount]int64{replays: int64(point.Value), graphTime: int64(point.SumOrZero())},
					&work{stack: b.location(nil, frame{name: graphs[point.Label(vocab.AttrGraphID)]})})
			}
		}
	}
	for i := range reading.Samples {
		if each := &reading.Samples[i]; each.Values.HasWork() {
			values := &each.Values
			add(each, [valueCount]int64{calls: int64(values[sample.Calls]), kernelTime: int64(values[sample.Time]), busy: int64(values.Busy()), observed: int64(values.Busy())}, b.workOf(each, graphs))
		}
	}
	for i := range reading.Idle {
		each := &reading.Idle[i]
		if time := int64(each.Values[sample.Time]); time > 0 {
			cause := b.location(nil, frame{name: vocab.IdleFrame(each.Label(sample.Cause))})
			add(each, [valueCount]int64{idle: time, observed: time}, &work{b.withHost(cause, each), b.tagsOf(each.Work)})
		}
	}
}

func (b builder) withHost(stack locations, of *sample.Sample) locations {
	for _, text := range vocab.Frames(of.Label(sample.Stack), vocab.MaxFrames) {
		host := vocab.ParseFrame(text)
		stack = b.location(stack, frame{name: host.Function, file: host.File, line: host.Line})
	}
	return stack
}

// graphName has the graph's id, since the graphs of two batch sizes can have one name.
func graphName(id, nodes string) string {
	switch {
	case id == sample.SeveralGraphs:
		return id
	case nodes != "":
		return "graph " + id + " (" + nodes + " nodes)"
	}
	return "graph " + id
}

func (b builder) workOf(of *sample.Sample, graphs map[string]string) *work {
	known := b.works[of.Work]
	if known == nil {
		stack := b.location(nil, frame{name: cmp.Or(of.Label(sample.ShortName), of.Label(sample.Kernel)), symbol: of.Label(sample.Kernel)})
		if graph := of.Label(sample.Graph); graph != "" {
			stack = b.location(stack, frame{name: cmp.Or(graphs[graph], graphName(graph, ""))})
		}
		known = &work{b.withHost(b.location(stack, frame{name: of.Label(sample.Category)}), of), b.tagsOf(of.Work)}
		b.works[of.Work] = known
	}
	return known
}

// tagsOf gives a tag for each label that is not a frame.
func (b builder) tagsOf(labels *sample.Labels) (all tags) {
	for name, label := range sample.Named {
		if value := labels.Get(label); value != "" && !slices.Contains([]sample.Label{sample.Kernel, sample.Category, sample.Graph}, label) {
			all = b.tag(all, name, value)
		}
	}
	return all
}
