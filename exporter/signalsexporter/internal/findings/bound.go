package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// CauseHost is the cause of host_bound when the GPU waits for the workload's own code.
const CauseHost = "host"

const (
	// gpuBoundBusy is a share of all the time, pauses included.
	gpuBoundBusy = 0.85
	// hostBoundStarved is a share of the time in which a worker had work.
	hostBoundStarved = 0.3
	// Transfers bind when they take this share of a process's time, and kernels leave as much of it free.
	transferBoundShare = 0.3
	leastTransferTime  = second
)

// transferKinds are the copies that cross a bus.
var transferKinds = []string{"host_to_device", "device_to_host", "host_to_array", "array_to_host", "peer_to_peer"}

func (w *worker) isGPUBound() bool {
	communication, within := w.communicationShare()
	return w.judged() && w.busy-w.busyError.Margin() >= gpuBoundBusy*w.elapsed() && communication+within < communicationBoundShare
}

// sumCategories returns the categories of several workers, largest first, and the whole that they are parts of.
func sumCategories(workers []*worker) (names []string, parts map[string]margin.Part, whole margin.Whole) {
	parts = map[string]margin.Part{}
	for _, each := range workers {
		whole.Add(each.whole)
		for name, part := range each.categories {
			part.Add(parts[name])
			parts[name] = part
		}
	}
	return slices.SortedFunc(maps.Keys(parts), func(a, b string) int {
		return cmp.Or(cmp.Compare(parts[b].Busy, parts[a].Busy), cmp.Compare(a, b))
	}), parts, whole
}

func gpuBound(f *facts) *document.Finding {
	workers := Where(f.workers, (*worker).isGPUBound)
	names, parts, whole := sumCategories(workers)
	if whole.Busy <= 0 {
		return nil
	}
	category, by := names[0], names[0]
	busy, share, within := sum(workers, (*worker).busyTime)/sum(workers, (*worker).elapsed), parts[category].Busy/whole.Busy, whole.OfShare(parts[category])
	if len(names) > 1 && share-within < parts[names[1]].Busy/whole.Busy+whole.OfShare(parts[names[1]]) {
		by += " or " + names[1]
	}
	return f.explainLimit(&document.Finding{
		ID: "gpu_bound", Severity: document.SeverityInfo,
		Message: fmt.Sprintf("GPU-bound by %s. %s ran kernels for %s of the time, and %s took %s of that.",
			by, f.subject(workers), percent(busy), category, percent(share)+margin.Points(&share, &within)),
		Evidence: evidence{
			"category": category, "category_share": Rounded(share), "top_kernel": topKernel(workers, category),
			"busy_share": Rounded(busy), "working_seconds": Rounded(meanWorking(workers)), "devices": listDevices(workers),
			"estimated": slices.ContainsFunc(workers, func(w *worker) bool { return w.estimated }),
		},
		Suggestion: gpuAdvice(workers, category),
	})
}

func meanWorking(workers []*worker) float64 {
	return sum(workers, (*worker).working) / float64(len(workers)) / second
}

// LargestKey returns the key of the largest weight, and of equal ones the first by name.
func LargestKey(weights map[string]float64) string {
	return slices.MaxFunc(slices.Collect(maps.Keys(weights)), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[a], weights[b]), cmp.Compare(b, a))
	})
}

// topKernel returns the short name with the most time in a category, or nil.
func topKernel(workers []*worker, category string) any {
	return topKernelBy(workers, category, sample.ShortName)
}

func topKernelBy(workers []*worker, category string, label sample.Label) any {
	kernels := sample.GroupBy(label)
	for _, each := range workers {
		kernels.AddWhere(each.process.Samples, sample.Filter{}.And(sample.Category, category).And(sample.Device, each.device))
	}
	if top := kernels.Top(1); len(top) > 0 && top[0].Values[sample.Time] > 0 {
		return top[0].Label(label)
	}
	return nil
}

// starvedWorkers are those whose GPU is known to have waited for the host.
func (f *facts) starvedWorkers() []*worker {
	if f.engineWasIdle() || f.stall() != nil || f.hang() != nil {
		return nil
	}
	return Where(f.workers, func(w *worker) bool {
		return w.judged() && !w.shared && w.starved()-w.starvedMargin()-w.untimedCopies() >= hostBoundStarved*w.working() && !w.isTransferBound()
	})
}

func hostBound(f *facts) *document.Finding {
	workers, unexplained := f.starvedWorkers(), Where(f.undecided(), f.idlesUnexplained)
	if len(workers) == 0 {
		return f.hostOrLoad(unexplained)
	}
	working := sum(workers, (*worker).working)
	starved, rate := sum(workers, (*worker).starved)/working, launchRate(workers)
	while := "launches kept coming"
	if slices.ContainsFunc(workers, func(w *worker) bool { return w.demand > w.busy+w.shortGaps }) {
		while = "requests were pending"
	}
	lead := leadingIdleOf(workers)
	finding := &document.Finding{
		ID: "host_bound", Severity: document.SeverityWarning,
		Message: fmt.Sprintf("Host-bound. %s sat idle for %s of the time in which %s, at %.0f kernel launches a second.",
			f.subject(workers), percent(starved), while, rate),
		Evidence: evidence{
			"idle_share": Rounded(starved), "busy_share": Rounded(sum(workers, (*worker).busyTime) / working),
			"launches_per_second": Rounded(rate), "working_seconds": Rounded(meanWorking(workers)), "devices": listDevices(workers),
			"cpu_throttled_share": Rounded(f.quota().share()), "cause": CauseHost, "graph_share": Rounded(graphShare(workers)),
		},
		Suggestion: lead.advise(f.hostAdvice(workers)),
	}
	if lead.explain(finding); len(unexplained) > 0 {
		finding.Message += " " + f.unexplainedIdling(unexplained)
		finding.Evidence["other_idle_devices"] = listDevices(unexplained)
	}
	return finding
}

func (w *worker) transferTime() (time float64) {
	for _, kind := range transferKinds {
		if each := w.transfers[kind]; each != nil {
			time += each.time
		}
	}
	return time
}

func (w *worker) transferMargin() float64 {
	var all margin.Error
	for _, kind := range transferKinds {
		if each := w.transfers[kind]; each != nil {
			all.Add(each.err)
		}
	}
	return all.Margin()
}

// span is longer than observed, which begins with the first kernel and so after the weights were loaded.
func (w *worker) span() float64 { return max(w.observed, float64(w.process.To-w.process.From)) }

func (w *worker) isTransferBound() bool {
	bound := max(leastTransferTime, transferBoundShare*w.span())
	return !w.lossy && w.transferTime()-w.transferMargin() >= bound && w.span()-w.busy-w.busyError.Margin() >= bound
}

func transferBound(f *facts) *document.Finding {
	workers := Where(f.workers, (*worker).isTransferBound)
	if len(workers) == 0 {
		return nil
	}
	times, bytes := map[string]float64{}, map[string]float64{}
	for _, each := range workers {
		for kind, moved := range each.transfers {
			if slices.Contains(transferKinds, kind) {
				times[kind] += moved.time
				bytes[kind] += moved.bytes
			}
		}
	}
	kind, span := LargestKey(times), sum(workers, (*worker).span)
	share, busy := min(1, sum(workers, (*worker).transferTime)/span), sum(workers, (*worker).busyTime)/span
	return &document.Finding{
		ID: "transfer_bound", Severity: document.SeverityWarning,
		Message: fmt.Sprintf("Bound by transfers. %s spent %s of the time copying, mostly %s at %.1f GB/s, and %s in kernels.",
			f.subject(workers), percent(share), kind, bytes[kind]/times[kind], percent(busy)),
		Evidence: evidence{
			"transfer_share": Rounded(share), "busy_share": Rounded(busy), "kind": kind, "bytes": Rounded(bytes[kind]),
			"gigabytes_per_second": Rounded(bytes[kind] / times[kind]), "devices": listDevices(workers),
		},
		Suggestion: "Keep data on the GPU, or copy from pinned memory on a stream of its own. If this is the loading of the model, ask for a later window.",
	}
}
