package mcpserver

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gpuprof/gpuprof/internal/document"
)

const (
	summaryEntries   = 16
	briefNameBytes   = 120
	briefErrors      = 3
	briefReasonBytes = 300

	usualErrors, mostErrors = 5, 20
	messageBytes            = 1000
	tracebackBytes          = 3000
)

func (t *tools) summary(ctx context.Context, from origin) (string, error) {
	doc, err := t.read(ctx, from, "view", "summary")
	if err != nil {
		return "", err
	}
	if doc.Metrics == nil { // The listener has made it brief.
		doc.Summary.Lean = true // A margin that it left out must not come back as null.
		if text, err := encode(doc); err != nil || len(text) <= maxReplyBytes {
			return text, err
		}
	}
	return fitted(summaryEntries, func(entries int) (string, error) { return encode(brief(*doc, entries)) })
}

// brief does for a whole document what view=summary does for a live one.
func brief(doc document.Document, entries int) document.Document {
	omitted := map[string]int{}
	maps.Copy(omitted, doc.Omitted)
	doc.Metrics, doc.Resources, doc.Omitted = nil, nil, omitted
	s := &doc.Summary
	s.Kernels = topKernels(s.Kernels, entries)
	s.Graphs = firstOf(s.Graphs, entries, omitted, "graphs")
	s.Devices = firstOf(s.Devices, entries, omitted, "devices")
	s.Processes = firstOf(s.Processes, entries, omitted, "processes")
	doc.Errors = firstOf(earliestFirst(doc.Errors), min(entries, briefErrors), omitted, "errors")
	for i := range doc.Errors {
		doc.Errors[i].Message, doc.Errors[i].Exception = shorten(doc.Errors[i].Message, briefReasonBytes), nil
	}
	if doc.Requests != nil {
		requests := *doc.Requests
		requests.Slowest, doc.Requests = firstOf(requests.Slowest, entries/4, omitted, "slowest"), &requests
	}
	return doc
}

func topKernels(kernels []document.Kernel, top int) []document.Kernel {
	kept := []document.Kernel{}
	other := document.Kernel{Name: document.Other, ShortName: document.Other, Category: document.Other}
	var extrapolated int64
	for i, kernel := range kernels {
		if i < top && kernel.Name != document.Other {
			kernel.Name = shorten(kernel.Name, briefNameBytes)
			kept = append(kept, kernel)
			continue
		}
		other.Nanoseconds, other.BusyNanoseconds = plus(other.Nanoseconds, kernel.Nanoseconds), plus(other.BusyNanoseconds, kernel.BusyNanoseconds)
		other.Share, other.Calls = plus(other.Share, kernel.Share), other.Calls+kernel.Calls
		other.Estimated, other.CallsEstimated = other.Estimated || kernel.Estimated, other.CallsEstimated || kernel.CallsEstimated
		// A document has no variances, and the sum of margins bounds the margin of the sum.
		other.NanosecondsMargin, other.ShareMargin = plus(other.NanosecondsMargin, kernel.NanosecondsMargin), plus(other.ShareMargin, kernel.ShareMargin)
		if kernel.Extrapolated {
			extrapolated += *cmp.Or(kernel.Nanoseconds, new(int64))
		}
	}
	if other.Extrapolated = extrapolated > *cmp.Or(other.Nanoseconds, new(int64))/2; other.ShareMargin != nil {
		other.ShareMargin = new(min(1, *other.ShareMargin))
	}
	if len(kept) < len(kernels) {
		kept = append(kept, other)
	}
	return kept
}

func plus[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

func earliestFirst(errors []document.Error) []document.Error {
	return slices.SortedStableFunc(slices.Values(errors), func(a, b document.Error) int { return cmp.Compare(a.FirstNS, b.FirstNS) })
}

type errorsInput struct {
	origin
	Limit int `json:"limit,omitempty" jsonschema:"how many errors, up to 20; the default is 5"`
	Skip  int `json:"skip,omitempty" jsonschema:"how many of the earliest to pass over"`
}

type errorsReply struct {
	Window  document.Window  `json:"window"`
	Errors  []document.Error `json:"errors"`
	Omitted map[string]int   `json:"omitted"`
}

func (t *tools) errors(ctx context.Context, in errorsInput) (string, error) {
	limit, err := within("limit", in.Limit, usualErrors, mostErrors)
	if err != nil {
		return "", err
	}
	doc, err := withData(t.read(ctx, in.origin, "top", "1"))
	if err != nil {
		return "", err
	}
	all := earliestFirst(doc.Errors)[min(max(in.Skip, 0), len(doc.Errors)):]
	return fitted(limit, func(entries int) (string, error) {
		reply := errorsReply{Window: doc.Window, Omitted: map[string]int{}}
		reply.Errors = firstOf(all, entries, reply.Omitted, "errors")
		for i := range reply.Errors {
			each := &reply.Errors[i]
			if each.Message = shorten(each.Message, messageBytes); each.Exception != nil {
				each.Exception = new(shorten(*each.Exception, tracebackBytes))
			}
		}
		return encode(reply)
	})
}
