package render

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/findings"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/version"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

const (
	maxFleetTop    = 1000
	maxFleetErrors = 20
)

// fleetTally is the sum of the runs seen so far.
type fleetTally struct {
	doc      *document.Document
	work     gpuWork
	activity activity
	errors   map[string]*fleetError
	sources  map[string]*fleetSource
	replicas []*findings.Replica
	// busy is the sum of the busy ratios of so many GPUs.
	busy, traced float64
}

// Fleet renders a span of every run, on the collector's own clock. It locks the store for one run at a time.
func Fleet(data *store.Store, request store.Request, top int) *document.Document {
	roster := data.Instances()
	t := fleetTally{
		work: newGPUWork(), activity: newActivity(), errors: map[string]*fleetError{}, sources: map[string]*fleetSource{},
		doc: &document.Document{
			Schema: document.Schema, Profiler: document.Profiler{Name: "gpuprof", Version: version.Version},
			PayloadNS: roster.PayloadNS, StartNS: roster.PayloadNS, Context: map[string]string{}, Fleet: &document.Fleet{},
			Metrics: []document.Metric{}, Resources: []document.Resource{},
		},
	}
	for _, instance := range roster.Instances {
		// One that has just timed out is left out.
		if view, err := data.View(request.For(instance, roster.PayloadNS)); err == nil {
			t.add(instance, view)
		}
	}
	doc, top := t.doc, min(cmp.Or(top, DefaultTop), maxFleetTop)
	if doc.Window.EndNS == 0 {
		doc.Window = document.Window{StartNS: doc.PayloadNS, EndNS: doc.PayloadNS}
	}
	doc.Fleet.BusyRatio = ratio(t.busy, t.traced)
	doc.Summary.Categories, doc.Summary.Kernels = t.work.listCategories(), t.work.listKernels(top)
	doc.Summary.Devices, doc.Summary.Processes = []document.Device{}, []document.Process{}
	t.activity.fill(&doc.Summary, top)
	doc.Findings, doc.Errors, doc.Sources = findings.OfFleet(t.replicas, roster), t.listErrors(), t.listSources()
	return doc
}

func (t *fleetTally) add(instance document.Instance, view *store.View) {
	tallied := tally(view)
	summary := tallied.summary(view, math.MaxInt)
	t.replicas = append(t.replicas, findings.Examine(instance, view, &summary))
	t.count(instance, &summary)
	t.work.merge(tallied.work)
	t.activity.merge(tallied.activity)
	if summary.TraceMode != nil && !t.doc.Summary.IsLight() {
		t.doc.Summary.TraceMode = summary.TraceMode
	}
	skew, window := store.Skew(instance), &t.doc.Window
	t.doc.StartNS = min(t.doc.StartNS, max(0, view.Start-skew))
	if from := max(1, view.From-skew); view.From < view.To {
		window.StartNS, window.EndNS = min(cmp.Or(window.StartNS, from), from), max(window.EndNS, from, view.To-skew)
	}
	for _, each := range view.Errors {
		each.FirstNS, each.LogNS = max(0, each.FirstNS-skew), max(0, each.LogNS-skew)
		entryOf(t.errors, each.Class+"\x00"+each.Message).add(instance, each)
	}
	if instance.State == document.InstanceReporting {
		for _, each := range view.Sources {
			entryOf(t.sources, each.Name).add(instance, each.Source)
		}
	}
}

func (t *fleetTally) count(instance document.Instance, summary *document.Summary) {
	fleet := t.doc.Fleet
	fleet.Instances++
	switch instance.State {
	case document.InstanceEnded:
		fleet.Ended++
		return
	case document.InstanceSilent:
		fleet.Silent++
		return
	}
	fleet.Reporting++
	fleet.GPUs += len(summary.Devices)
	for _, device := range summary.Devices {
		if device.BusyRatio != nil {
			t.busy, t.traced = t.busy+*device.BusyRatio, t.traced+1
			fleet.BusyEstimated = fleet.BusyEstimated || device.BusyEstimated
		}
	}
	if summary.Engine != nil {
		addKnown(&fleet.OutputTokensPerSecond, summary.Engine.OutputTokensPerSecond)
	}
}

func (g *gpuWork) merge(other gpuWork) {
	g.incomplete = g.incomplete || other.incomplete
	g.doubts.Add(other.doubts)
	mergeEntries(g.kernels, other.kernels, (*work).merge)
	mergeEntries(g.categories, other.categories, (*work).merge)
}

func (w *work) merge(other *work) {
	w.calls, w.timedCalls = w.calls+other.calls, w.timedCalls+other.timedCalls
	w.time, w.overlap = w.time+other.time, w.overlap+other.overlap
	w.estimated, w.callsEstimated = w.estimated || other.estimated, w.callsEstimated || other.callsEstimated
	w.hasExtremes = w.hasExtremes && other.hasExtremes
	w.least, w.most = min(w.least, other.least), max(w.most, other.most)
	w.doubt.Add(other.doubt)
}

func (a activity) merge(other activity) {
	mergeEntries(a.graphs, other.graphs, func(sum, part *document.Graph) {
		id, name, reason := sum.ID, sum.Name, cmp.Or(sum.UnattributedReason, part.UnattributedReason)
		foldGraph(sum, part)
		sum.ID, sum.Name, sum.UnattributedReason = id, name, reason
	})
	mergeEntries(a.copies, other.copies, func(sum, part *document.Copy) { foldCopy(sum, part); sum.Kind = part.Kind })
	mergeEntries(a.waits, other.waits, func(sum, part *document.Wait) { foldWait(sum, part); sum.Kind = part.Kind })
}

// mergeEntries takes over the entries that into lacks.
func mergeEntries[Entry any](into, from map[string]*Entry, add func(sum, part *Entry)) {
	for name, part := range from {
		if sum := into[name]; sum != nil {
			add(sum, part)
		} else {
			into[name] = part
		}
	}
}

// fleetError is one message from all runs. A run can have it as several errors, as when each GPU raises one XID.
type fleetError struct {
	document.Error
	instances    int
	lastInstance string
}

// add takes one run's errors after another's. It keeps the tags and the traceback of the run that had the error first.
func (e *fleetError) add(instance document.Instance, next document.Error) {
	if e.instances == 0 || e.lastInstance != instance.ID {
		e.instances, e.lastInstance = e.instances+1, instance.ID
	}
	count, last := e.Count+next.Count, max(e.LogNS, next.LogNS)
	if e.Count == 0 || next.FirstNS < e.FirstNS {
		e.Error = next
		e.Tags = map[string]string{tagInstance: instance.ID, vocab.ResHostName: instance.Host}
		maps.Copy(e.Tags, next.Tags)
	}
	e.Count, e.LogNS, e.Tags["instance.count"] = count, last, strconv.Itoa(e.instances)
}

// listErrors keeps those that were last seen most recently, in the order in which they began.
func (t *fleetTally) listErrors() []document.Error {
	kept, rest := ranked(t.errors, maxFleetErrors, func(e *fleetError) (float64, string) { return float64(e.LogNS), e.Message })
	list := make([]document.Error, len(kept))
	for i := range kept {
		list[i] = kept[i].Error
	}
	slices.SortStableFunc(list, func(a, b document.Error) int { return cmp.Compare(a.FirstNS, b.FirstNS) })
	if len(rest) == 0 {
		return list
	}
	var other document.Error
	for _, each := range rest {
		foldError(&other, &each.Error)
	}
	return append(list, other)
}

// fleetSource is a source in the worst state that any run gives it.
type fleetSource struct {
	document.Source
	example   string
	instances int
}

var sourceStates = []string{vocab.StateOff, vocab.StateOK, vocab.StateUnavailable, vocab.StateDegraded}

func (s *fleetSource) add(instance document.Instance, next document.Source) {
	if worse := slices.Index(sourceStates, next.State) - slices.Index(sourceStates, s.State); worse > 0 {
		*s = fleetSource{document.Source{Name: next.Name, State: next.State, Reason: next.Reason}, instance.ID, 1}
	} else if worse == 0 {
		s.instances++
	}
}

func (t *fleetTally) listSources() []document.Source {
	const most = 64
	list := []document.Source{}
	for _, name := range slices.Sorted(maps.Keys(t.sources)) {
		if source := t.sources[name]; source.State != "" && len(list) < most {
			if source.Reason != "" {
				source.Reason = fmt.Sprintf("on %d of %d instances, such as %s: %s", source.instances, t.doc.Fleet.Reporting, source.example, source.Reason)
			}
			list = append(list, source.Source)
		}
	}
	return list
}
