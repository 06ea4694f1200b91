// Package render turns a view of the store into the /signals document.
package render

import (
	"cmp"
	"regexp"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/findings"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/version"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// DefaultTop is how many entries a list shows unless told otherwise.
const DefaultTop = 50

// Options narrow a document.
type Options struct {
	// Top caps kernels, graphs and the frames of each profile. 0 is DefaultTop.
	Top         int
	SummaryOnly bool
	// Match, if set, picks metrics by name.
	Match *regexp.Regexp
}

// Document renders a view.
func Document(view *store.View, options Options) *document.Document {
	options.Top = cmp.Or(options.Top, DefaultTop)
	known := newCatalog(view)
	tallied := tally(view)
	doc := &document.Document{
		Schema:    document.Schema,
		Profiler:  document.Profiler{Name: "gpuprof", Version: version.Version},
		PayloadNS: view.Now,
		StartNS:   view.Start,
		Window:    document.Window{StartNS: view.From, EndNS: view.To},
		Context:   known.runContext(),
		Summary:   tallied.summary(view, options.Top),
		Sources:   make([]document.Source, len(view.Sources)),
		Errors:    append([]document.Error{}, view.Errors...),
	}
	doc.Requests = withMissingSpans(view.Requests, doc.Summary.Engine)
	if _, named := doc.Context[tagInstance]; named {
		doc.Context[tagInstance] = view.Instance // It has the host too, where several share an id.
	}
	for i, source := range view.Sources {
		doc.Sources[i] = source.Source
	}
	doc.Findings = findings.Find(view, &doc.Summary)
	if options.SummaryOnly {
		return Brief(doc)
	}
	doc.Metrics, doc.Resources = metrics(view, known, options), known.resources(view)
	return doc
}

// tallies are a view's sums, before any list is cut.
type tallies struct {
	work     gpuWork
	activity activity
	devices  deviceList
}

func tally(view *store.View) tallies {
	t := tallies{newGPUWork(), newActivity(), deviceList{}}
	for i := range view.Readings {
		reading := &view.Readings[i]
		switch reading.Resource[vocab.ResKind] {
		case "":
			continue
		case vocab.KindDevice:
			t.devices.get(reading.Resource[vocab.AttrHWID]).Name = reading.Resource[vocab.AttrHWName]
		}
		untimed := reading.LacksTimes()
		t.work.incomplete = t.work.incomplete || untimed
		for j := range reading.Points {
			point := &reading.Points[j]
			t.work.add(reading, point)
			t.activity.add(reading, point)
			t.devices.add(reading, point, untimed)
		}
		t.work.addDoubts(reading.Doubts())
	}
	return t
}

func (t tallies) summary(view *store.View, top int) document.Summary {
	summary := document.Summary{
		Categories: t.work.listCategories(), Kernels: t.work.listKernels(top),
		Devices: t.devices.list(), Processes: processes(view), Engine: engineSummary(view), TraceMode: traceMode(view),
	}
	t.activity.fill(&summary, top)
	return summary
}
