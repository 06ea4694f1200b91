package prom

import (
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/render"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	// maxInstanceSeries bounds each run on a gateway's page, apart from its buckets.
	maxInstanceSeries = 160
	// crashKept is how long a run that ended with a crash shows it. Prometheus is not made for slower scrapes.
	crashKept = int64(5 * time.Minute)
)

// Fleet returns a gateway's page: the overview of every run. It takes the findings of the whole fleet.
func (p *Pages) Fleet(found []document.Finding) *Page {
	p.fleetMu.Lock()
	defer p.fleetMu.Unlock()
	page, list := newPage(), p.store.Instances()
	addRoster(&section{page: page, room: maxInstanceSeries}, list)
	for _, run := range list.Instances {
		p.addInstance(page, run, slices.DeleteFunc(slices.Clone(found), func(finding document.Finding) bool {
			named, _ := finding.Evidence["instances"].([]string)
			return finding.ID != "replica_outlier" || !slices.Contains(named, run.ID)
		}))
	}
	for _, family := range page.families {
		alignBuckets(family)
	}
	page.omitLoneBuckets = true
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgetDeparted(p.store.Instances())
	return page
}

func (p *Pages) addInstance(page *Page, run document.Instance, alsoFound []document.Finding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	view, err := p.store.View(store.Request{Instance: run.ID})
	if err != nil {
		return
	}
	defer view.Release()
	into := &section{page: page, context: own(labelInstanceID, run.ID, "host_name", run.Host), room: maxInstanceSeries - 1, freeBuckets: true}
	// A run that has ended stays long enough for its last errors to be scraped.
	if age := view.Now - view.To; run.State == document.InstanceEnded && age > int64(FindingsWindow) {
		if age <= crashKept {
			p.addCrash(into, run.ID)
		}
		return
	}
	into.add(info(view, contextLabels(render.Context(view))))
	found, isHeld := p.lastFindings(view.Instance)
	p.addOverview(into, view, append(found, alsoFound...), isHeld)
	if omitted := into.overLimit; omitted > 0 {
		into.room = 1
		into.add(omittedSeries(builtIn, "limit", omitted))
	}
}

func (p *Pages) addCrash(into *section, instance string) {
	found, _ := p.lastFindings(instance)
	for _, finding := range found {
		if finding.ID == "crash" {
			into.add(raised(finding))
		}
	}
}

func addRoster(into *section, list *document.Instances) {
	states := map[string]float64{}
	for _, run := range list.Instances {
		states[run.State]++
	}
	for _, state := range []string{document.InstanceReporting, document.InstanceSilent, document.InstanceEnded} {
		into.add(gauge("gpuprof_gateway_instances", "Instances that the gateway holds.", states[state], own("state", state)))
	}
	into.add(gauge("gpuprof_gateway_max_instances", "The most instances that the gateway will hold.", float64(list.Limit), nil))
	into.add(counter("gpuprof_gateway_refused_batches", "Batches dropped because the gateway had no room for their instance.", float64(list.RefusedBatches), nil))
}

// forgetDeparted drops the memories of runs that the store no longer holds.
func (p *Pages) forgetDeparted(list *document.Instances) {
	kept := map[string]*memory{}
	for _, run := range list.Instances {
		if known := p.memories[run.ID]; known != nil {
			kept[run.ID] = known
		}
	}
	p.memories = kept
}
