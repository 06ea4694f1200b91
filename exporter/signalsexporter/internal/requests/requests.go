// Package requests keeps latency by phase from an engine's spans, in steps that grow coarser with age.
// Times are nanoseconds since the Unix epoch.
package requests

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
	"github.com/gpuprof/gpuprof/internal/document"
)

const (
	maxSlowest = 10
	// recent is how far back the slowest requests are looked for, which is as far as /timeline reaches.
	recent       = int64(10 * time.Minute)
	thinInterval = int64(10 * time.Second)
	// maxSteps is above what the grid needs. Only spans with wild times can reach it.
	maxSteps = 4096
)

// Log is one run's requests. The zero value is empty.
type Log struct {
	steps   []*step
	thinned int64
	joining joiner
}

// step holds the requests that ended up to its end, and after the end of the one before.
type step struct {
	end     int64
	phases  [phaseCount]sketch
	slowest []*request
}

func (s *step) merge(other *step) {
	for i := range s.phases {
		s.phases[i].merge(&other.phases[i])
	}
	s.slowest = slowestOf(s.slowest, other.slowest...)
}

func slowestOf(kept []*request, more ...*request) []*request {
	kept = append(kept, more...)
	slices.SortStableFunc(kept, func(a, b *request) int { return cmp.Compare(b.seconds[e2e], a.seconds[e2e]) })
	return slices.Delete(kept, min(len(kept), maxSlowest), len(kept))
}

func (l *Log) stepOf(ended, now int64) *step {
	end := history.StepEnd(ended, now)
	at, found := slices.BinarySearchFunc(l.steps, end, func(s *step, end int64) int { return cmp.Compare(s.end, end) })
	if !found && len(l.steps) >= maxSteps {
		return l.steps[min(at, len(l.steps)-1)]
	}
	if !found {
		l.steps = slices.Insert(l.steps, at, &step{end: end})
	}
	return l.steps[at]
}

// thin joins the steps that no window can tell apart any more.
func (l *Log) thin(now int64) {
	if since := now - l.thinned; since >= 0 && since < thinInterval {
		return
	}
	l.thinned = now
	kept := l.steps[:0]
	for _, each := range l.steps {
		each.end = history.StepEnd(max(each.end, now-int64(history.Longest+time.Hour)), now)
		if last := len(kept) - 1; last >= 0 && kept[last].end >= each.end {
			kept[last].merge(each)
		} else {
			kept = append(kept, each)
		}
	}
	clear(l.steps[len(kept):])
	l.steps = kept
}

// Within returns the requests of the steps that end after start and up to end. It is nil if the run has had none.
func (l *Log) Within(start, end int64) *document.Requests {
	if len(l.steps) == 0 {
		return nil
	}
	var all step
	for _, each := range slices.Backward(l.steps) {
		if each.end <= start || each.end > end {
			continue
		}
		all.end = max(all.end, each.end)
		for i := range all.phases {
			all.phases[i].merge(&each.phases[i])
		}
		if each.end > all.end-recent {
			all.slowest = slowestOf(all.slowest, each.slowest...)
		}
	}
	found := &document.Requests{
		Count: all.phases[e2e].count,
		Phases: document.Phases{
			Queue: all.phases[queue].latency(), Prefill: all.phases[prefill].latency(), Decode: all.phases[decode].latency(),
			TTFT: all.phases[ttft].latency(), E2E: all.phases[e2e].latency(),
		},
		Slowest: make([]document.Request, len(all.slowest)),
	}
	for i, each := range all.slowest {
		found.Slowest[i] = each.entry()
	}
	return found
}
