package mcpserver

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	usualSlowSteps, mostSlowSteps = 5, 20
	categoriesOfPhase             = 5
	framesOfStep, frameBytes      = 6, 200
)

type stepsInput struct {
	origin
	Limit int `json:"limit,omitempty" jsonschema:"how many slow steps and slow requests, and twice as many batch sizes, up to 20; the default is 5"`
}

type stepsReply struct {
	Window     document.Window      `json:"window"`
	Steps      *document.Steps      `json:"steps"`
	Phases     []document.Phase     `json:"phases"`
	Batches    []document.Batch     `json:"batches"`
	Efficiency *document.Efficiency `json:"efficiency"`
	// Latency is of the requests' own phases, which include the steps of other requests.
	Latency   *document.Phases    `json:"request_latency,omitempty"`
	SlowSteps []document.SlowStep `json:"slow_steps"`
	Requests  []document.Request  `json:"slowest_requests"`
	Note      string              `json:"note,omitempty"`
	Omitted   map[string]int      `json:"omitted"`
}

func (t *tools) steps(ctx context.Context, in stepsInput) (string, error) {
	limit, err := within("limit", in.Limit, usualSlowSteps, mostSlowSteps)
	if err != nil {
		return "", err
	}
	doc, err := withData(t.read(ctx, in.origin, "top", "all", "match", document.NoMetrics))
	if err != nil {
		return "", err
	}
	s := &doc.Summary
	link, note := t.traceLinks(ctx, in.origin, doc)
	switch {
	case doc.Fleet != nil:
		note = "This is a fleet. Give an instance to see its slow steps and requests."
	case s.Steps == nil:
		note = "No step was found in this span. A step is an iteration of a loop that launches work and waits for it."
	}
	return fitted(limit, func(entries int) (string, error) {
		reply := stepsReply{Window: doc.Window, Steps: s.Steps, Efficiency: s.Efficiency, Note: note, Requests: []document.Request{}, Omitted: map[string]int{}}
		reply.Phases, reply.Batches = firstOf(s.Phases, 2*categoriesOfPhase, reply.Omitted, "phases"), firstOf(s.Batches, 2*entries, reply.Omitted, "batches")
		for i := range reply.Phases {
			reply.Phases[i].Categories = firstOf(reply.Phases[i].Categories, min(categoriesOfPhase, entries+1), reply.Omitted, "phases.categories")
		}
		reply.SlowSteps = shortSteps(firstOf(s.SlowSteps, entries, reply.Omitted, "slow_steps"), framesOfStep, link)
		if doc.Requests != nil {
			reply.Latency, reply.Requests = &doc.Requests.Phases, firstOf(doc.Requests.Slowest, entries, reply.Omitted, "slowest_requests")
		}
		for i, each := range reply.Requests {
			if each.SlowSteps != nil {
				stalls := *each.SlowSteps
				stalls.Worst = shortSteps(firstOf(stalls.Worst, 1, reply.Omitted, "slowest_requests.slow_steps"), 1, link)
				reply.Requests[i].SlowSteps = &stalls
			}
		}
		return encode(reply)
	})
}

// shortSteps changes a list that is the caller's own.
func shortSteps(steps []document.SlowStep, frames int, link func(path string) *string) []document.SlowStep {
	for i := range steps {
		each := &steps[i]
		each.Frames, each.Kernel = slices.Clone(each.Frames[:min(frames, len(each.Frames))]), shorten(each.Kernel, frameBytes)
		for j := range each.Frames {
			each.Frames[j] = shorten(each.Frames[j], frameBytes)
		}
		if each.Trace != nil {
			each.Trace = link(*each.Trace)
		}
	}
	return steps
}

// traceLinks returns what makes a link of a trace's path, and how to use one. A snapshot's run may be live, recorded or gone.
func (t *tools) traceLinks(ctx context.Context, from origin, doc *document.Document) (link func(path string) *string, note string) {
	const opens = " The file is trace-event JSON, which opens in ui.perfetto.dev."
	id := doc.Context[document.ContextInstance]
	isLive := from.Snapshot == "" && from.Run == ""
	if from.Snapshot != "" && id != "" {
		_, err := t.listener.Signals(ctx, url.Values{"instance": {id}, "window": {"1s"}, "view": {"summary"}})
		isLive = err == nil
	}
	if isLive {
		note = "Fetch a slow step's trace with curl -o step.json URL"
		if t.listener.HasToken() {
			note += ` -H "Authorization: Bearer $GPUPROF_LISTEN_TOKEN"`
		}
		return func(path string) *string { return new(t.listener.TraceURL(path, id)) }, note + "." + opens
	}
	if dir, err := t.past.Dir(); err == nil && id != "" {
		if run, err := dir.Find(id); err == nil {
			quoted := "'" + strings.ReplaceAll(string(dir), "'", `'\''`) + "'"
			return func(path string) *string { return &path },
				fmt.Sprintf("To fetch a slow step's trace, start `gpuprof view %s --data-dir %s`, and put the host and port that it prints before the path.", run.ID, quoted) + opens
		}
	}
	return func(string) *string { return nil }, "There are no traces, since this run is neither live nor recorded here."
}
