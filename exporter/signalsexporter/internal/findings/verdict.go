package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// idleShare is of all the time, pauses included.
	idleShare = 0.3
	// A worker with too little work to be judged still gets a verdict if it worked for this share of at least this long.
	leastActiveShare, leastActiveSpan = 0.01, 5 * second
)

func (w *worker) isActive() bool {
	return w.judged() || (!w.lossy && w.busy > 0 && w.observed >= leastActiveSpan && w.working() >= leastActiveShare*w.observed)
}

// undecided returns the busiest worker of each working GPU on which no bound was found.
func (f *facts) undecided() (workers []*worker) {
	if f.stall() != nil {
		return nil
	}
	decided := slices.Concat(f.starvedWorkers(), Where(f.workers, (*worker).isGPUBound), Where(f.workers, (*worker).isTransferBound))
	decided = append(decided, Where(f.workers, func(w *worker) bool { return w.shared })...)
	if communicationBound(f) != nil {
		decided = append(decided, Where(f.workers, (*worker).communicates)...)
	}
	if straggler(f) != nil {
		decided = append(decided, f.peers()...)
	}
	active, done := Where(f.workers, (*worker).isActive), devicesOf(decided)
	for _, device := range devicesOf(active) {
		if !slices.Contains(done, device) {
			sharing := Where(active, func(w *worker) bool { return w.device == device })
			workers = append(workers, slices.MaxFunc(sharing, func(a, b *worker) int { return cmp.Compare(a.busy, b.busy) }))
		}
	}
	return workers
}

func (w *worker) idles() bool {
	return w.idle()-w.starvedMargin()-w.untimedCopies() >= idleShare*w.elapsed()
}

// mostPendingShare bounds the share of the time in which the engine had requests. It is NaN if the engine does not tell.
func (f *facts) mostPendingShare() float64 {
	engine := f.summary.Engine
	if engine == nil || engine.RunningMean == nil {
		return math.NaN()
	}
	// Pending time needs requests at two readings in a row, so for short requests it is the square of their share.
	held := pendingTime(f.view.Readings) / f.engineSpan()
	return min(1, math.Sqrt(held), *engine.RunningMean+*cmp.Or(engine.WaitingMean, new(0.0)))
}

// engineSpan is the part of the window in which the engine served.
func (f *facts) engineSpan() float64 {
	span := float64(f.view.To - f.view.From)
	if up := document.OrNaN(f.summary.Engine.UptimeNanoseconds); up > 0 {
		return min(span, up)
	}
	return span
}

// lacksRequests tells whether a GPU idled, and the engine had no requests for at least half as long.
func (f *facts) lacksRequests(w *worker) bool {
	return w.idles() && 1-f.mostPendingShare() >= w.idle()/w.elapsed()/2
}

func (f *facts) idlesUnexplained(w *worker) bool { return w.idles() && !f.lacksRequests(w) }

func shareOfElapsed(workers []*worker, of func(*worker) float64) float64 {
	return sum(workers, of) / sum(workers, (*worker).elapsed)
}

// timeSplit is the evidence of a verdict that names no bound.
func timeSplit(workers []*worker) evidence {
	split := evidence{
		"busy_share": Rounded(shareOfElapsed(workers, (*worker).busyTime)), "idle_share": Rounded(shareOfElapsed(workers, (*worker).idle)),
		"working_seconds": Rounded(meanWorking(workers)), "devices": listDevices(workers), "category": nil, "top_kernel": nil,
		"estimated": slices.ContainsFunc(workers, func(w *worker) bool { return w.estimated }),
	}
	if names, _, whole := sumCategories(workers); whole.Busy > 0 {
		split["category"], split["top_kernel"] = names[0], topKernel(workers, names[0])
	}
	return split
}

func (f *facts) unexplainedIdling(workers []*worker) string {
	return fmt.Sprintf("%s sat idle for %s of the time, and nothing tells a slow host from a lack of requests.",
		f.subject(workers), percent(shareOfElapsed(workers, (*worker).idle)))
}

// hostOrLoad is only info, since a healthy server under a light load looks the same.
func (f *facts) hostOrLoad(workers []*worker) *document.Finding {
	if len(workers) == 0 {
		return nil
	}
	split := timeSplit(workers)
	split["cause"], split["cpu_throttled_share"] = "unknown", Rounded(f.quota().share())
	split["launches_per_second"] = Rounded(launchRate(workers))
	lead, advice := leadingIdleOf(workers), "If the GPU still idles, profile the host's work between steps."
	// A thread that is blocked may only be waiting for a request.
	if lead != nil && lead.cause != vocab.CauseBlocked {
		advice = cmp.Or(idleCauses[lead.cause].advice, advice)
	}
	return lead.explain(&document.Finding{
		ID: "host_bound", Severity: document.SeverityInfo,
		Message: "Host-bound or short of work. " + f.unexplainedIdling(workers), Evidence: split,
		Suggestion: "Ask for a window under full load, without start-up. " + advice,
	})
}

func launchRate(workers []*worker) float64 {
	return sum(workers, func(w *worker) float64 { return w.launches }) / sum(workers, (*worker).working) * second
}

func underused(f *facts) *document.Finding {
	workers := Where(f.undecided(), f.lacksRequests)
	if len(workers) == 0 {
		return nil
	}
	split := timeSplit(workers)
	split["running_mean"] = Rounded(document.OrNaN(f.summary.Engine.RunningMean))
	return &document.Finding{
		ID: "underused", Severity: document.SeverityInfo,
		Message: fmt.Sprintf("Short of requests. %s sat idle for %s of the time, and for much of that the engine had none to serve.",
			f.subject(workers), percent(shareOfElapsed(workers, (*worker).idle))),
		Evidence:   split,
		Suggestion: "There is room for more load. To see what limits the engine, ask for a window under full load.",
	}
}

func mixed(f *facts) *document.Finding {
	workers := Where(f.undecided(), func(w *worker) bool { return !w.idles() })
	if len(workers) == 0 {
		return nil
	}
	busy, idle := shareOfElapsed(workers, (*worker).busyTime), shareOfElapsed(workers, (*worker).idle)
	message := fmt.Sprintf("Mixed: neither the GPU nor the host is the only limit. %s ran kernels for %s of the time", f.subject(workers), percent(busy))
	switch rest := 1 - busy - idle; {
	case sum(workers, (*worker).untimedCopies) > leastActiveShare*sum(workers, (*worker).elapsed):
		message, idle = message+", and made copies that were not timed.", math.NaN()
	case rest >= leastActiveShare:
		message += fmt.Sprintf(", copied or served other processes for %s, and sat idle for %s.", percent(rest), percent(idle))
	default:
		message += fmt.Sprintf(" and sat idle for %s.", percent(idle))
	}
	split := timeSplit(workers)
	split["idle_share"] = Rounded(idle)
	return f.explainLimit(&document.Finding{
		ID: "mixed", Severity: document.SeverityInfo, Message: message, Evidence: split,
		Suggestion: "Faster kernels and shorter pauses each gain at most their share. Start with the largest entries in summary.kernels.",
	})
}
