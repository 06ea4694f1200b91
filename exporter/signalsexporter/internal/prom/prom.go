// Package prom makes the page that Prometheus scrapes. docs/prometheus.md lists its names, and README.md its limits.
package prom

import (
	"sync"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/render"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/base/version"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	contextInstance = "instance.id"
	contextHost     = "host.name"
	labelInstanceID = "instance_id"
	labelEstimated  = "estimated"

	// FindingsWindow is the span that findings are of.
	FindingsWindow = time.Minute
	// silence is how long counters are shown after their last reading. Longer, and they would pass for a rate of zero.
	silence = int64(3 * time.Minute)
	// maxOverviewSeries bounds the overview on a run's own page.
	maxOverviewSeries = 1000
)

// Pages makes the pages of one store. It is safe for concurrent use.
type Pages struct {
	store *store.Store

	mu       sync.Mutex
	memories map[string]*memory
	// fleetMu bounds the memory that a gateway's pages take while they are being made.
	fleetMu sync.Mutex
}

// New returns the Pages of a store.
func New(data *store.Store) *Pages {
	return &Pages{store: data, memories: map[string]*memory{}}
}

// Run returns the page of one run: its overview, and the metrics of /signals.
func (p *Pages) Run(instance string) (*Page, error) {
	// The view is taken under the lock, so that a frameCap never meets an older one after a newer.
	p.mu.Lock()
	defer p.mu.Unlock()
	// One view after the other, so that the second has the room of the first.
	found, isHeld := p.lastFindings(instance)
	view, err := p.store.View(store.Request{Instance: instance})
	if err != nil {
		return nil, err
	}
	defer view.Release()
	if p.memories[view.Instance] == nil {
		p.forgetDeparted(p.store.Instances())
	}
	page, context := newPage(), contextLabels(render.Context(view))
	overview := &section{page: page, context: context, room: maxOverviewSeries}
	overview.add(info(view, nil))
	p.addOverview(overview, view, found, isHeld)
	known := p.memoryOf(view)
	if known.isBehind(view) {
		return page, nil
	}
	omitted := known.addDetail(page, view, context)
	overview.room = len(omitted)
	for _, each := range omitted {
		overview.add(each)
	}
	return page, nil
}

func (p *Pages) memoryOf(view *store.View) *memory {
	known := p.memories[view.Instance]
	if known == nil {
		known = &memory{metrics: map[uint64]*remembered{}}
		p.memories[view.Instance] = known
	}
	if known.began == nil && (isRestored(view) || isResumed(view)) {
		known.began = baselines{}
	}
	return known
}

func info(view *store.View, context labels) entry {
	return gauge("graphsignal_profiler_info", "The version of gpuprof that serves this page, and the run's id.", 1,
		own("version", version.Version, labelInstanceID, view.Instance).over(context))
}

func omittedSeries(from *origin, reason string, count int) entry {
	return gauge("gpuprof_omitted_series", "Series left off this page, for a limit or for having the name and labels of another.",
		float64(count), own("origin", from.name, "reason", reason))
}

func (p *Pages) addOverview(into *section, view *store.View, found []document.Finding, isHeld bool) {
	into.add(gauge("gpuprof_reading_age_seconds", "Time since the run's last reading.", ageOf(view), nil))
	if view.Now-view.To >= silence {
		return
	}
	if isHeld {
		addHealth(into, view, found)
	}
	if known := p.memoryOf(view); !known.isBehind(view) {
		addEfficiency(into, view, &known.energy)
		addFigures(into, view, known.began)
	}
}

// lastFindings are those of a run's own last minute. A run that has just aged out is not held.
func (p *Pages) lastFindings(instance string) (found []document.Finding, isHeld bool) {
	recent, err := p.store.View(store.Request{Instance: instance, Last: FindingsWindow, SummaryOnly: true})
	if err != nil {
		return nil, false
	}
	defer recent.Release()
	return render.Findings(recent), true
}
