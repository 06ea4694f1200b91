package segments

import (
	"fmt"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func writeGraph(w *vocab.Writer, s *segment.Snapshot, graph *segment.Graph, device string) {
	// An engine builds a graph for each batch size, and may never replay most of them.
	if graph.Timing.Calls == 0 && graph.Timing.Total_ns == 0 {
		return
	}
	attributes := []string{vocab.AttrHWID, device, vocab.AttrGraphID, graphID(graph.Identity)}
	point := w.Histogram(vocab.GraphDuration, attributes...)
	setTiming(point, graph.Timing)
	if graph.Identity != 0 {
		point.Attributes().PutInt(vocab.AttrGraphNodes, int64(graph.Nodes))
		leading := point.Attributes().PutEmptySlice(vocab.AttrGraphKernels)
		for _, name := range graph.Leading {
			if name.Length > 0 {
				leading.AppendEmpty().SetStr(s.Name(name))
			}
		}
	}
	w.IntUnlessZero(vocab.GraphSampledReplays, int64(graph.Sampled_replays), attributes...)
	w.IntUnlessZero(vocab.GraphUntimedReplays, int64(graph.Untimed_replays), attributes...)
	w.IntUnlessZero(vocab.GraphObstacle, int64(graph.Obstacle), attributes...)
	w.Error(vocab.GraphError, errorOf(graph.Error), attributes...)
}

func graphID(identity uint64) string {
	if identity == 0 {
		return vocab.NameOther
	}
	return fmt.Sprintf("%016x", identity)
}

func estimatedTime(s *segment.Snapshot, row *segment.Kernel, name string) uint64 {
	if row.Graph != segment.NoGraph && sample.IsEstimateInGraph(name, isLight(s)) || isLight(s) && row.Timing.Calls == 0 && name == vocab.NameUnattributed {
		return row.Timing.Total_ns
	}
	return row.Estimated_ns
}

// addRow adds a row's totals, times a sign, and sets the extremes to its own.
func addRow(to *sample.Sample, sign float64, s *segment.Snapshot, row *segment.Kernel, name string) {
	add := func(column sample.Column, count uint64) { to.Values[column] += sign * float64(int64(count)) }
	add(sample.Calls, row.Timing.Calls)
	add(sample.Time, row.Timing.Total_ns)
	add(sample.Overlap, row.Overlap_ns)
	add(sample.TimedCalls, row.Sampled_calls)
	add(sample.EstimatedCalls, row.Estimated_calls)
	add(sample.EstimatedTime, estimatedTime(s, row, name))
	add(sample.Bias, row.Error.Bias_ns)
	add(sample.Extrapolated, row.Error.Extrapolated_ns)
	to.Values[sample.Variance] += sign * row.Error.Variance
	if to.Min, to.Max = 0, 0; row.Graph == segment.NoGraph {
		to.Min, to.Max = float64(row.Timing.Min_ns), float64(row.Timing.Max_ns)
	}
}

// readChange gives what a row has gained since the reading before. It works in place, since copies took as long as the rest.
func readChange(into *sample.Sample, s *segment.Snapshot, row int) {
	into.Values = sample.Values{}
	if row < len(s.Before) {
		addRow(into, -1, s, &s.Before[row], s.KernelName(row))
	}
	addRow(into, 1, s, &s.Kernels[row], s.KernelName(row))
}

type kernelKey struct {
	name   segment.Name
	device uint32
}

// kernelSum is the rows of one kernel on one device, by sample.Launch.
type kernelSum struct {
	kernelKey
	sums [sample.Either + 1]sample.Sample
}

// writeKernels adds sample.Metrics.
func writeKernels(w *vocab.Writer, s *segment.Snapshot, devices []string) {
	// The sums keep the rows' order. In any other, rounding could make a variance fall, which would pass for a restart.
	kernels, places := make([]kernelSum, 0, len(s.Kernels)), make(map[kernelKey]int, len(s.Kernels))
	for i := range s.Kernels {
		row, launch := &s.Kernels[i], sample.Alone
		if row.Graph != segment.NoGraph {
			launch = sample.InGraphs
		}
		key, totals := kernelKey{row.Name, row.Device}, sample.Sample{}
		addRow(&totals, 1, s, row, s.KernelName(i))
		at, seen := places[key]
		if !seen {
			at, places[key], kernels = len(kernels), len(kernels), append(kernels, kernelSum{kernelKey: key})
		}
		kernels[at].sums[launch].Add(&totals)
		kernels[at].sums[sample.Either].Add(&totals)
	}
	for i := range kernels {
		attributes := []string{vocab.AttrHWID, devices[kernels[i].device], vocab.AttrKernelName, s.Name(kernels[i].name)}
		for _, metric := range sample.Metrics {
			switch sum := &kernels[i].sums[metric.Launch]; {
			case metric.Kind == vocab.Histogram && sum.Values.HasWork():
				setCalls(w.Histogram(metric.Metric, attributes...), segment.Timing{
					Calls: uint64(sum.Values[sample.Calls]), Total_ns: uint64(sum.Values[sample.Time]), Min_ns: uint64(sum.Min), Max_ns: uint64(sum.Max),
				})
			case metric.Kind == vocab.Histogram || sum.Values[metric.Column] == 0:
			case metric.Launch == sample.Either:
				w.Float(metric.Metric, sum.Values[metric.Column], attributes...)
			default:
				w.Int(metric.Metric, int64(sum.Values[metric.Column]), attributes...)
			}
		}
	}
}
