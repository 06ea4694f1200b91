package segments

import (
	"fmt"

	"github.com/gpuprof/gpuprof/internal/margin"
	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

func writeGraph(w *vocab.Writer, s *segment.Snapshot, graph *segment.Graph, device string) {
	// An engine builds a graph for each batch size, and may never replay most of them.
	if graph.Timing.Calls == 0 && graph.Timing.Total_ns == 0 {
		return
	}
	id := vocab.NameOther
	if graph.Identity != 0 {
		id = fmt.Sprintf("%016x", graph.Identity)
	}
	attributes := []string{vocab.AttrHWID, device, vocab.AttrGraphID, id}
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

type kernelKey struct {
	name   segment.Name
	device uint32
}

// kernelSum is one kernel on one device. It has a row for each graph that holds it, and is reported once.
type kernelSum struct {
	kernelKey
	inGraphs segment.Kernel
	// err is that of all its rows, in graphs or not.
	err margin.Error
}

func (k *kernelSum) add(row *segment.Kernel) {
	if k.err.Add(errorOf(row.Error)); row.Graph == segment.NoGraph {
		return
	}
	k.inGraphs.Timing.Calls += row.Timing.Calls
	k.inGraphs.Timing.Total_ns += row.Timing.Total_ns
	k.inGraphs.Overlap_ns += row.Overlap_ns
	k.inGraphs.Sampled_calls += row.Sampled_calls
	k.inGraphs.Estimated_calls += row.Estimated_calls
}

func writeKernels(w *vocab.Writer, s *segment.Snapshot, devices []string) {
	// The sums keep the rows' order. In any other, rounding could make a variance fall, which would pass for a restart.
	var sums []kernelSum
	position := make(map[kernelKey]int)
	for i := range s.Kernels {
		row := &s.Kernels[i]
		if row.Graph == segment.NoGraph {
			writeKernel(w, row, lightTime(s, row), vocab.AttrHWID, devices[row.Device], vocab.AttrKernelName, s.Name(row.Name))
		}
		key := kernelKey{row.Name, row.Device}
		at, seen := position[key]
		if !seen {
			at, position[key], sums = len(sums), len(sums), append(sums, kernelSum{kernelKey: key})
		}
		sums[at].add(row)
	}
	for i := range sums {
		attributes := []string{vocab.AttrHWID, devices[sums[i].device], vocab.AttrKernelName, s.Name(sums[i].name)}
		writeGraphKernel(w, &sums[i].inGraphs, attributes...)
		w.Error(vocab.KernelError, sums[i].err, attributes...)
	}
}

func writeKernel(w *vocab.Writer, row *segment.Kernel, estimated uint64, attributes ...string) {
	if row.Timing.Calls > 0 || row.Timing.Total_ns > 0 {
		setCalls(w.Histogram(vocab.KernelDuration, attributes...), row.Timing)
	}
	w.IntUnlessZero(vocab.KernelOverlap, int64(row.Overlap_ns), attributes...)
	w.IntUnlessZero(vocab.KernelEstimatedTime, int64(estimated), attributes...)
	w.IntUnlessZero(vocab.KernelSampledCalls, int64(row.Sampled_calls), attributes...)
}

func writeGraphKernel(w *vocab.Writer, row *segment.Kernel, attributes ...string) {
	if row.Timing.Calls == 0 && row.Timing.Total_ns == 0 {
		return
	}
	point := w.Histogram(vocab.GraphKernelDuration, attributes...)
	point.SetCount(row.Timing.Calls)
	if row.Timing.Total_ns > 0 {
		point.SetSum(float64(row.Timing.Total_ns))
	}
	w.IntUnlessZero(vocab.GraphKernelOverlap, int64(row.Overlap_ns), attributes...)
	w.IntUnlessZero(vocab.GraphKernelSampledCalls, int64(row.Sampled_calls), attributes...)
	w.IntUnlessZero(vocab.GraphKernelEstimatedCalls, int64(row.Estimated_calls), attributes...)
}
