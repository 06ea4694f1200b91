package mcpserver

import (
	"context"
	"math"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	usualSteps, mostSteps = 20, 60
	// leastCategoryShare of a step's busy time is needed to be listed.
	leastCategoryShare = 0.05
)

type timelineInput struct {
	span
	Steps int `json:"steps,omitempty" jsonschema:"the most steps to divide the span into, up to 60; the default is 20"`
}

type timelineReply struct {
	Window      document.Window `json:"window"`
	StepSeconds float64         `json:"step_seconds"`
	Steps       []step          `json:"steps"`
	Note        string          `json:"note,omitempty"`
}

type step struct {
	// Start can be given to any tool as start or end.
	Start         string             `json:"start"`
	BusyRatio     *float64           `json:"busy_ratio"`
	HostWaitRatio *float64           `json:"host_wait_ratio"`
	Categories    map[string]float64 `json:"category_shares,omitempty"`
	TopKernel     string             `json:"top_kernel,omitempty"`
	Estimated     bool               `json:"estimated,omitempty"`
	Errors        int64              `json:"errors,omitempty"`
	engineStep
}

func (t *tools) timeline(ctx context.Context, in timelineInput) (string, error) {
	steps, err := within("steps", in.Steps, usualSteps, mostSteps)
	if err != nil {
		return "", err
	}
	listener, err := t.listenerOf(ctx, in.span)
	if err != nil {
		return "", err
	}
	// Only the listener knows how much of the span it holds.
	finest, err := listener.Timeline(ctx, in.query("top", "1"))
	if err != nil {
		return "", err
	}
	// The timeline alone still answers if this fails.
	series, _ := listener.Series(ctx, in.query())
	return fitted(steps, func(entries int) (string, error) {
		if series != nil && needsSeries(series, finest) {
			reply, err := fromSeries(ctx, listener, in.span, series, finest, entries)
			if err != nil {
				return "", err
			}
			return encode(reply)
		}
		merged := (len(finest.Buckets) + entries - 1) / entries
		reply := timelineReply{Window: finest.Window, StepSeconds: time.Duration(finest.BucketNS * int64(max(merged, 1))).Seconds(), Steps: []step{}}
		if len(finest.Buckets) == 0 {
			reply.Note = "There is no data for this window in the timeline, which holds only recent, traced GPU work."
		}
		for from := 0; from < len(finest.Buckets); from += merged {
			reply.Steps = append(reply.Steps, newStep(finest.Buckets[from:min(from+merged, len(finest.Buckets))]))
		}
		return encode(reply)
	})
}

func inRFC3339(ns int64) string { return time.Unix(0, ns).UTC().Format(time.RFC3339Nano) }

// newStep sums buckets. Its top kernel is the one that led them for the most time.
func newStep(buckets []document.Bucket) step {
	s := step{Start: inRFC3339(buckets[0].StartNS)}
	var busy, traced, waited, processTime float64
	categories, leaders := map[string]float64{}, map[string]int64{}
	for _, bucket := range buckets {
		busy, traced, waited = busy+float64(bucket.BusyNS), traced+float64(bucket.TracedNS()), waited+float64(bucket.HostWaitNS)
		if bucket.Devices > 0 {
			processTime += float64(bucket.TracedNS()) / float64(bucket.Devices) * float64(bucket.Processes)
		}
		for name, nanoseconds := range bucket.Categories {
			categories[name] += float64(nanoseconds)
		}
		if len(bucket.Kernels) > 0 && bucket.Kernels[0].ShortName != document.Other {
			leader := bucket.Kernels[0]
			if leaders[leader.ShortName] += leader.Nanoseconds; leaders[leader.ShortName] > leaders[s.TopKernel] {
				s.TopKernel = leader.ShortName
			}
		}
		s.Estimated = s.Estimated || bucket.Estimated
	}
	s.BusyRatio, s.HostWaitRatio = share(busy, traced), share(waited, processTime)
	s.Categories = leadingShares(categories, busy)
	return s
}

// leadingShares turns the times of categories into shares of busy time, with the small ones as "(other)".
func leadingShares(categories map[string]float64, busy float64) map[string]float64 {
	shares := map[string]float64{}
	for name, nanoseconds := range categories {
		if part := share(nanoseconds, busy); part != nil && *part >= leastCategoryShare {
			shares[name] = *part
		} else if part != nil {
			shares[document.Other] = math.Round((shares[document.Other]+*part)*1e3) / 1e3
		}
	}
	return shares
}

func share(part, all float64) *float64 {
	if all <= 0 {
		return nil
	}
	return new(math.Round(min(1, part/all)*1e3) / 1e3)
}
