package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/document"
)

const (
	// idleShare is of all the time, pauses included.
	idleShare = 0.3
	// A lane with too little work to be judged still gets a verdict if it worked for this share of at least this long.
	leastActiveShare, leastActiveSpan = 0.01, 5 * second
)

func (l *lane) isActive() bool {
	return l.judged() || (!l.lossy && l.busy > 0 && l.observed >= leastActiveSpan && l.working() >= leastActiveShare*l.observed)
}

// undecided returns the busiest lane of each working GPU on which no bound was found.
func (f *facts) undecided() (lanes []*lane) {
	if f.stall() != nil {
		return nil
	}
	decided := slices.Concat(f.starvedLanes(), where(f.lanes, (*lane).isGPUBound), where(f.lanes, (*lane).isTransferBound))
	if communicationBound(f) != nil {
		decided = append(decided, where(f.lanes, (*lane).communicates)...)
	}
	if straggler(f) != nil {
		decided = append(decided, f.peers()...)
	}
	active, done := where(f.lanes, (*lane).isActive), devicesOf(decided)
	for _, device := range devicesOf(active) {
		if !slices.Contains(done, device) {
			sharing := where(active, func(l *lane) bool { return l.device == device })
			lanes = append(lanes, slices.MaxFunc(sharing, func(a, b *lane) int { return cmp.Compare(a.busy, b.busy) }))
		}
	}
	return lanes
}

func (l *lane) idles() bool {
	return l.idle()-l.starvedMargin()-l.untimedCopies() >= idleShare*l.elapsed()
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
	if up := orNaN(f.summary.Engine.UptimeNanoseconds); up > 0 {
		return min(span, up)
	}
	return span
}

// lacksRequests tells whether a GPU idled, and the engine had no requests for at least half as long.
func (f *facts) lacksRequests(l *lane) bool {
	return l.idles() && 1-f.mostPendingShare() >= l.idle()/l.elapsed()/2
}

func (f *facts) idlesUnexplained(l *lane) bool { return l.idles() && !f.lacksRequests(l) }

func shareOfElapsed(lanes []*lane, of func(*lane) float64) float64 {
	return sum(lanes, of) / sum(lanes, (*lane).elapsed)
}

// timeSplit is the evidence of a verdict that names no bound.
func timeSplit(lanes []*lane) evidence {
	split := evidence{
		"busy_share": rounded(shareOfElapsed(lanes, (*lane).busyTime)), "idle_share": rounded(shareOfElapsed(lanes, (*lane).idle)),
		"working_seconds": rounded(meanWorking(lanes)), "devices": listDevices(lanes), "category": nil, "top_kernel": nil,
		"estimated": slices.ContainsFunc(lanes, func(l *lane) bool { return l.estimated }),
	}
	if names, _, whole := sumCategories(lanes); whole.Busy > 0 {
		split["category"], split["top_kernel"] = names[0], topKernel(lanes, names[0])
	}
	return split
}

func (f *facts) unexplainedIdling(lanes []*lane) string {
	return fmt.Sprintf("%s sat idle for %s of the time, and nothing tells a slow host from a lack of requests.",
		f.subject(lanes), percent(shareOfElapsed(lanes, (*lane).idle)))
}

// hostOrLoad is only info, since a healthy server under a light load looks the same.
func (f *facts) hostOrLoad(lanes []*lane) *document.Finding {
	if len(lanes) == 0 {
		return nil
	}
	split := timeSplit(lanes)
	split["cause"], split["cpu_throttled_share"] = "unknown", rounded(f.quota().share())
	split["launches_per_second"] = rounded(launchRate(lanes))
	return &document.Finding{
		ID: "host_bound", Severity: document.SeverityInfo,
		Message: "Host-bound or short of work. " + f.unexplainedIdling(lanes), Evidence: split,
		Suggestion: "Ask for a window under full load, without start-up. If the GPU still idles, profile the host's work between steps.",
	}
}

func launchRate(lanes []*lane) float64 {
	return sum(lanes, func(l *lane) float64 { return l.launches }) / sum(lanes, (*lane).working) * second
}

func underused(f *facts) *document.Finding {
	lanes := where(f.undecided(), f.lacksRequests)
	if len(lanes) == 0 {
		return nil
	}
	split := timeSplit(lanes)
	split["running_mean"] = rounded(orNaN(f.summary.Engine.RunningMean))
	return &document.Finding{
		ID: "underused", Severity: document.SeverityInfo,
		Message: fmt.Sprintf("Short of requests. %s sat idle for %s of the time, and for much of that the engine had none to serve.",
			f.subject(lanes), percent(shareOfElapsed(lanes, (*lane).idle))),
		Evidence:   split,
		Suggestion: "There is room for more load. To see what limits the engine, ask for a window under full load.",
	}
}

func mixed(f *facts) *document.Finding {
	lanes := where(f.undecided(), func(l *lane) bool { return !l.idles() })
	if len(lanes) == 0 {
		return nil
	}
	busy, idle := shareOfElapsed(lanes, (*lane).busyTime), shareOfElapsed(lanes, (*lane).idle)
	message := fmt.Sprintf("Mixed: no one limit stands out. %s ran kernels for %s of the time", f.subject(lanes), percent(busy))
	switch rest := 1 - busy - idle; {
	case sum(lanes, (*lane).untimedCopies) > leastActiveShare*sum(lanes, (*lane).elapsed):
		message, idle = message+", and made copies that were not timed.", math.NaN()
	case rest >= leastActiveShare:
		message += fmt.Sprintf(", copied or served other processes for %s, and sat idle for %s.", percent(rest), percent(idle))
	default:
		message += fmt.Sprintf(" and sat idle for %s.", percent(idle))
	}
	split := timeSplit(lanes)
	split["idle_share"] = rounded(idle)
	return &document.Finding{
		ID: "mixed", Severity: document.SeverityInfo, Message: message, Evidence: split,
		Suggestion: "Faster kernels and shorter pauses each gain at most their share. Start with the largest entries in summary.kernels.",
	}
}
