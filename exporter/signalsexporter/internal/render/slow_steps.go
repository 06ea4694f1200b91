package render

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const mostSlowSteps, worstOfRequest = 100, 3

// worstSteps lists those that lost the most time first.
func worstSteps(view *store.View, all []steplog.Slow, top int) (list []document.SlowStep) {
	for _, each := range sample.Top(all, top, func(s *steplog.Slow) (float64, string) { return float64(s.Excess()), "" }, nil) {
		list = append(list, slowStep(view, &each))
	}
	return list
}

// slowSteps lists those of an engine's start-up last. They are the longest, and no request waits for them.
func slowSteps(view *store.View, top int) []document.SlowStep {
	starting, serving := view.SlowByReadiness()
	list := worstSteps(view, serving, top)
	return append(list, worstSteps(view, starting, top-len(list))...)
}

func slowStep(view *store.View, s *steplog.Slow) document.SlowStep {
	entry := document.SlowStep{
		StartNS: s.At, Nanoseconds: s.Length, UsualNanoseconds: s.Slow.Usual, BatchSize: s.Batch, Cause: s.Slow.Cause,
		Frames: vocab.Frames(s.Slow.Stack, idleFrames), Kernel: shortNameOf(view, s.Slow.Kernel),
		PID: wholeNumber(s.Origin.Get(sample.PID)), Rank: wholeNumber(s.Origin.Get(sample.Rank)),
	}
	if s.Phase != "" {
		entry.Phase = new(s.Phase)
	}
	if s.Traced {
		// The steps beside it show what is usual.
		around := min(2*s.Slow.Usual, s.Length)
		path := "/trace?start=" + strconv.FormatInt(s.At-around, 10) + "&end=" + strconv.FormatInt(s.End()+around, 10)
		if view.InFleet {
			path += "&instance=" + url.QueryEscape(view.Instance)
		}
		entry.Trace = &path
	}
	return entry
}

func shortNameOf(view *store.View, symbol string) string {
	filter := sample.Filter{}.And(sample.Kernel, symbol)
	for i := 0; symbol != "" && i < len(view.Readings); i++ {
		samples := view.Readings[i].Samples
		for j := range samples {
			if filter.Matches(&samples[j]) {
				return cmp.Or(samples[j].Label(sample.ShortName), symbol)
			}
		}
	}
	return symbol
}

// withSlowSteps links the slowest requests to the slow steps that they lived through.
func withSlowSteps(view *store.View, requests *document.Requests) *document.Requests {
	if requests == nil || len(view.SlowSteps) == 0 {
		return requests
	}
	linked := *requests
	linked.Slowest = slices.Clone(linked.Slowest)
	for i := range linked.Slowest {
		request := &linked.Slowest[i]
		if during, lost := view.SlowDuring(request); len(during) > 0 {
			request.SlowSteps = &document.Stalls{Count: len(during), Seconds: *significant(lost / 1e9), Worst: worstSteps(view, during, worstOfRequest)}
		}
	}
	return &linked
}

func slowStepMarks(intervals store.Intervals) (marks []document.SlowStepMark) {
	if intervals.Slow == nil {
		return nil
	}
	within := make([][]steplog.Slow, len(intervals.Edges)+1)
	for _, each := range steplog.Distinct(intervals.Slow.SlowSteps) {
		after, _ := slices.BinarySearch(intervals.Edges, each.End())
		within[after] = append(within[after], each)
	}
	for i, all := range within[1:len(intervals.Edges)] {
		if len(all) > 0 {
			marks = append(marks, document.SlowStepMark{Step: i, Count: len(all), SlowStep: worstSteps(intervals.Slow, all, 1)[0]})
		}
	}
	return marks
}
