package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	usualErrors, mostErrors = 5, 20
	messageBytes            = 1000
	tracebackBytes          = 3000
)

type summaryInput struct {
	origin
	By string `json:"by,omitempty" jsonschema:"a label by which to split GPU time into summary.groups, such as rank, pid, device or graph"`
}

func (t *tools) summary(ctx context.Context, in summaryInput) (string, error) {
	if in.By != "" && in.Snapshot != "" {
		return "", errors.New("a snapshot is already summed, so by cannot go with it")
	}
	doc, err := t.read(ctx, in.origin, "view", "summary", "by", in.By)
	if err != nil {
		return "", err
	}
	doc.Errors = earliestFirst(doc.Errors)
	doc.Summary.Lean = doc.Metrics == nil // A margin that the listener left out must not come back as null.
	return fitted(1, func(int) (string, error) { return encode(document.Brief(doc, maxReplyBytes)) })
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
	doc, err := withData(t.read(ctx, in.origin, "top", "1", "match", document.NoMetrics))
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
