package store

import (
	"slices"
	"strconv"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// untimedCall is what a kernel with no sample may take. A longer one is sampled, or shows as unpinned time.
const untimedCall = float64(20 * time.Microsecond)

// sampledMetrics are the counters that a window takes from the timeline where it can, so that they agree with its samples.
var sampledMetrics = map[string]bool{
	vocab.DeviceBusyTime.Name: true, vocab.DeviceKernelTime.Name: true, vocab.DeviceEstimatedTime.Name: true,
	vocab.DeviceObservedTime.Name: true, vocab.HostWaitTime.Name: true, vocab.HostObservedTime.Name: true,
}

// graphSeries is a histogram of a graph's replays, each of which runs so many nodes.
type graphSeries struct {
	slot  int32
	nodes float32
}

func newGraphSeries(graph *series) graphSeries {
	nodes, _ := strconv.ParseUint(graph.Label(vocab.AttrGraphNodes), 10, 32)
	return graphSeries{graph.slot, float32(max(1, nodes))}
}

// untimed is what the replays of those graphs whose time did not rise may have taken.
func (r rowPair) untimed(graphs []graphSeries) (time float64) {
	for _, each := range graphs {
		if int(each.slot) < len(r.after) && document.ZeroIfNaN(r.rise(each.slot+slotSum)) == 0 {
			time += r.rise(each.slot) * float64(each.nodes) * untimedCall
		}
	}
	return time
}

// addSamples gives a reading its samples, which it appends to a buffer. They come from the timeline if
// that has all the process's work, and otherwise from the metrics of its kernels.
func (run *instance) addSamples(r *Reading, of *stream, window *timeline.Window, from, to int64, buffer []sample.Sample) []sample.Sample {
	rows, exact := r.rows, run.isExact(of)
	first := len(buffer)
	r.rows, r.exact = rowPair{}, exact
	if !exact || of.isOther {
		buffer = of.kernels.samples(buffer, rows, r)
	}
	if exact {
		var uses []timeline.Use
		buffer, uses = window.Read(of.resource, buffer)
		r.To = min(to, of.last)
		r.From = min(max(from, of.start), r.To)
		r.Points = slices.DeleteFunc(r.Points, func(p Point) bool { return sampledMetrics[p.Name()] })
		if from < to {
			r.addSampledPoints(of, uses)
		}
	}
	r.Samples = slices.Clip(buffer[first:])
	if r.markCalls(); r.IsLight() {
		r.addDoubts(rows.untimed(of.graphs))
	}
	r.sumSamples(exact)
	return buffer
}

func (r *Reading) addSampledPoints(of *stream, uses []timeline.Use) {
	for _, each := range of.sampled {
		device := each.Label(vocab.AttrHWID)
		at := slices.IndexFunc(uses, func(use timeline.Use) bool { return use.Device == device })
		if at < 0 {
			continue
		}
		point := newPoint(each, uses[at].Observed)
		if point.Updated = min(each.updated, r.To); each.Name() == vocab.HostWaitTime.Name {
			point.Value = uses[at].Waited
		}
		r.Points = append(r.Points, point)
	}
}

// markCalls says which calls were timed outside light mode, and which have their time in "(unattributed)".
func (r *Reading) markCalls() {
	light, unattributed := r.IsLight(), sample.Filter{}.And(sample.Kernel, vocab.NameUnattributed)
	graphs := map[string]bool{}
	for i := range r.Samples {
		if each := &r.Samples[i]; !each.InGraph() && !light {
			each.Values[sample.TimedCalls] = each.Values[sample.Calls]
		} else if each.InGraph() && each.Values[sample.Time] > 0 && unattributed.Matches(each) {
			graphs[each.Label(sample.Graph)] = true
		}
	}
	for i := 0; len(graphs) > 0 && i < len(r.Samples); i++ {
		if each := &r.Samples[i]; each.Values[sample.Time] == 0 && graphs[each.Label(sample.Graph)] {
			each.Values[sample.UnattributedCalls] = each.Values[sample.Calls]
		}
	}
}

// addDoubts marks what light mode's samples may lack. untimedReplays is counted by graphs and not by the kernels in them,
// since a graph's time is known even while it is "(unattributed)".
func (r *Reading) addDoubts(untimedReplays float64) {
	var timed, untimed float64
	unpinned := map[*sample.Labels]float64{}
	for i := range r.Samples {
		each := &r.Samples[i]
		timed, r.Doubts.Estimated = timed+each.Values[sample.Time], r.Doubts.Estimated || each.Values[sample.EstimatedTime] > 0
		if !each.InGraph() && each.Label(sample.Kernel) == vocab.NameUnattributed {
			unpinned[each.Origin] += each.Values[sample.Time]
		} else if !each.InGraph() && each.Values[sample.Time] == 0 {
			each.Values[sample.Untimed] = each.Values[sample.Calls] * untimedCall
			untimed += each.Values[sample.Untimed]
		}
	}
	// Measured times go to a graph's kernels, and none to the graph.
	if timed == 0 || r.Doubts.Estimated {
		untimed += untimedReplays
	}
	if r.LacksTimes = untimed > timed; r.Doubts.Estimated {
		r.Doubts.Untimed = untimed
	}
	for _, time := range unpinned {
		r.Doubts.Unpinned += time
	}
	for i := range r.Samples {
		if each := &r.Samples[i]; !r.Doubts.Estimated {
			each.Values[sample.Untimed] = 0
		} else if len(unpinned) > 0 && !each.InGraph() && each.Values[sample.EstimatedTime] > 0 {
			each.Values[sample.Unpinned] = unpinned[each.Origin]
		}
	}
}

// sumSamples sets Categories, Phases and, if told to, the points of each device's busy time.
func (r *Reading) sumSamples(setPoints bool) {
	categories, phases := sample.GroupBy(sample.Category, sample.Device), sample.GroupBy(sample.Phase, sample.Category)
	for onDevice := range sample.ByOrigin(r.Samples) {
		sums := sample.GroupBy(sample.Phase, sample.Category).Add(onDevice).Groups
		categories.Add(sums)
		phases.Add(sums)
	}
	r.Categories = categories.Groups
	r.setPhases(phases)
	for i := 0; setPoints && i < len(r.Points); i++ {
		switch point := &r.Points[i]; point.Name() {
		case vocab.DeviceBusyTime.Name:
			point.Value = r.sumOn(point.Label(vocab.AttrHWID)).Busy()
		case vocab.DeviceKernelTime.Name:
			point.Value = r.sumOn(point.Label(vocab.AttrHWID))[sample.Time]
		case vocab.DeviceEstimatedTime.Name:
			point.Value = r.sumOn(point.Label(vocab.AttrHWID))[sample.EstimatedTime]
		}
	}
}

// sumOn returns the sum of a process's samples on a GPU, or with "" on all.
func (r *Reading) sumOn(device string) *sample.Values {
	var sum sample.Values
	for i := range r.Categories {
		if each := &r.Categories[i]; device == "" || each.Label(sample.Device) == device {
			sum.Add(&each.Values)
		}
	}
	return &sum
}

// HasLightTimes is false outside light mode, and for a window that lies within a trace window of measured times.
func (r *Reading) HasLightTimes() bool { return r.Doubts.Estimated }

// BusyError is the error of a process's busy time on a GPU, or with "" on all. Outside light mode that time is measured,
// and the errors of kernels only say how well it is divided among them.
func (r *Reading) BusyError(device string) (e margin.Error) {
	if !r.HasLightTimes() {
		return e
	}
	sum := r.sumOn(device)
	if e = sum.Error(); sum.Busy() > 0 {
		e = e.Scaled(sum.Busy() / sum[sample.Time])
	}
	e.Bias += r.Doubts.Untimed
	return e
}

// Obstacle returns the code that a point of vocab.GraphObstacle holds, or 0 if the latest reading no longer had it.
func (r *Reading) Obstacle(point *Point) uint32 {
	if point.Updated < r.readAt {
		return 0
	}
	return uint32(point.Value)
}
