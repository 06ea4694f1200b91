// Package render turns a view of the store into the /signals document.
package render

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/findings"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/base/version"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// DefaultTop is how many entries a list shows unless told otherwise.
const DefaultTop = 50

// Options narrow a document.
type Options struct {
	// Top caps kernels, groups, graphs and the frames of each profile. 0 is DefaultTop.
	Top         int
	SummaryOnly bool
	// Match, if set, picks metrics by name.
	Match *regexp.Regexp
	// Filter narrows all but the findings, and By, if set, is the name of the label by which to group.
	Filter sample.Filter
	By     string
}

// Document renders a view.
func Document(whole *store.View, options Options) *document.Document {
	options.Top = cmp.Or(options.Top, DefaultTop)
	view, known := whole.Where(options.Filter), newCatalog(whole)
	doc := &document.Document{
		Schema:    document.Schema,
		Profiler:  document.Profiler{Name: "gpuprof", Version: version.Version},
		PayloadNS: view.Now,
		StartNS:   view.Start,
		Window:    document.Window{StartNS: view.From, EndNS: view.To, Moved: view.Moved},
		Context:   known.runContext(),
		Summary:   Summarise(view, options),
		Sources:   make([]document.Source, len(view.Sources)),
		Errors:    append([]document.Error{}, view.Errors...),
		Ended:     view.Ended,
	}
	if view.Replay {
		doc.Saved = document.SavedRecord
	}
	doc.Requests = withSlowSteps(view, withMissingSpans(view.Requests, doc.Summary.Engine))
	if _, named := doc.Context[tagInstance]; named {
		doc.Context[tagInstance] = view.Instance // It has the host too, where several share an id.
	}
	for i, source := range view.Sources {
		doc.Sources[i] = source.Source
	}
	// One rank cannot be judged without the others, nor a GPU by some of its kernels.
	if view == whole {
		doc.Findings = findings.Find(view, &doc.Summary)
	} else if doc.Findings = Findings(whole); !whole.Empty && !slices.ContainsFunc(view.Readings, func(r store.Reading) bool { return len(r.Samples) > 0 }) {
		doc.Findings = slices.Insert(doc.Findings, 0, findings.NoMatch())
	}
	if options.SummaryOnly {
		return document.Brief(doc, document.MaxSummaryBytes)
	}
	doc.Metrics, doc.Resources = metrics(view, known, options), known.resources(view)
	return doc
}

// Summarise renders the summary alone.
func Summarise(view *store.View, options Options) document.Summary {
	devices := devicesOf(view)
	summary := outline(view, devices)
	work := NewWork(options)
	work.Add(view)
	work.Fill(&summary, options.Top, devices.observedIn)
	summary.Idle = idleSummary(view, devices, options)
	summary.SlowSteps = slowSteps(view, min(options.Top, mostSlowSteps))
	return summary
}

// outline is a summary without the lists of work.
func outline(view *store.View, devices deviceList) document.Summary {
	return document.Summary{
		Devices: devices.list(), Processes: processes(view), Engine: engineSummary(view), Efficiency: efficiency(view), TraceMode: traceMode(view),
	}
}

// Work adds up the kernels, steps, graphs, copies and waits of one view or of many.
type Work struct {
	kernels  *gpuWork
	steps    *stepWork
	activity activity
}

// NewWork returns a sum of nothing.
func NewWork(options Options) Work { return Work{newGPUWork(options), newStepWork(), newActivity()} }

// Add adds a view.
func (w Work) Add(view *store.View) {
	w.kernels.add(view)
	w.steps.add(view)
	w.activity.add(view)
}

// Fill sets the summary's lists of work. observed gives the time for which the GPUs of a group were observed.
func (w Work) Fill(summary *document.Summary, top int, observed func(sample.Filter) float64) {
	w.kernels.fill(summary, top, observed)
	w.steps.fill(summary, top, w.kernels)
	w.activity.fill(summary, top)
	summary.SetTimesPerCall()
}
