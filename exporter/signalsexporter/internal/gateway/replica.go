package gateway

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/findings"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// leastTokenTimes is how many times for a token an engine must have given, for their mean to be compared.
const leastTokenTimes = 20

// replica is what the rules on a fleet need of one run.
type replica struct {
	document.Instance
	findings []document.Finding

	// kind is equal among runs that can be compared, and empty for one that had too little work.
	kind  string
	work  map[string]timed
	calls float64
	// stretch is that of its findings.Pace.
	stretch float64
	// workMargin and stretchMargin are the margins of the time of all its work and of stretch, as fractions of them.
	workMargin, stretchMargin float64
	// tokenTime and load, the mean number of running requests, are NaN without an engine.
	tokenTime, load float64
}

// timed is a kernel or a graph.
type timed struct {
	name        string
	time, calls float64
	margin      float64
}

// examine reads a view, and its summary with no list cut.
func examine(instance document.Instance, view *store.View, summed *document.Summary) *replica {
	found, pace := findings.FindWithPace(view, summed)
	r := &replica{Instance: instance, findings: found, tokenTime: math.NaN(), load: math.NaN()}
	if pace == nil {
		return r
	}
	r.stretch, r.stretchMargin = pace.Stretch, pace.StretchMargin
	engine := cmp.Or(summed.Engine, &document.Engine{})
	if r.load = document.OrNaN(engine.RunningMean); engine.TPOT != nil && engine.TPOT.Count >= leastTokenTimes {
		r.tokenTime = document.OrNaN(engine.TPOT.MeanSeconds)
	}
	var gpu string
	if at := slices.IndexFunc(summed.Devices, func(d document.Device) bool { return d.UUID == pace.Device }); at >= 0 {
		gpu = summed.Devices[at].Name
	}
	r.kind = fmt.Sprintf("%q %q %q %q %d %t", instance.Service, engine.Name, modelOf(view), gpu, pace.Devices, summed.IsLight())
	r.noteWork(summed)
	return r
}

func modelOf(view *store.View) (model string) {
	for i := range view.Readings {
		if reading := &view.Readings[i]; reading.Resource[vocab.ResKind] == "" {
			for j := range reading.Points {
				model = max(model, reading.Points[j].Label("model_name"))
			}
		}
	}
	return model
}

// noteWork leaves out collectives, whose time is mostly that of waiting for another rank.
func (r *replica) noteWork(summed *document.Summary) {
	r.work = make(map[string]timed, len(summed.Kernels))
	var all margin.Part
	var whole margin.Whole
	note := func(key, name string, time *int64, calls uint64, part margin.Part) {
		if key != document.Other && time != nil && *time > 0 && calls > 0 {
			r.work[key] = timed{name, float64(*time), float64(calls), whole.OfTime(part)}
			all.Add(part)
			r.calls += float64(calls)
		}
	}
	for _, kernel := range summed.Kernels {
		if kernel.Category != vocab.CategoryCommunication && kernel.Category != vocab.CategoryUnattributed {
			whole = kernel.Whole
			note(kernel.Name, kernel.ShortName, kernel.Nanoseconds, kernel.Calls, kernel.Part)
		}
	}
	if len(summed.Categories) > 0 && summed.Categories[0].Name == vocab.CategoryUnattributed {
		for _, graph := range summed.Graphs {
			note(graph.ID, graph.Name, graph.Nanoseconds, graph.Replays, margin.Part{Time: document.OrNaN(graph.Nanoseconds), Error: graph.Error})
		}
	}
	if all.Time > 0 {
		r.workMargin = whole.OfTime(all) / all.Time
	}
}

// likeness is the share of calls that two runs have in common. Being slow does not change it.
func (r *replica) likeness(other *replica) (common float64) {
	for key, own := range r.work {
		common += min(own.calls/r.calls, other.work[key].calls/other.calls)
	}
	return common
}

func (r *replica) waitsForHost() bool {
	return slices.ContainsFunc(r.findings, func(f document.Finding) bool {
		return f.ID == "host_bound" && f.Evidence["cause"] == findings.CauseHost
	})
}

func (r *replica) label() string {
	if r.Host == "" || r.Host == r.ID {
		return r.ID
	}
	return r.ID + " on " + r.Host
}

func (r *replica) identify() evidence { return evidence{"instance": r.ID, "host": r.Host} }
