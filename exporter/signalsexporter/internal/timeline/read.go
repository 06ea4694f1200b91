package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// Shape is how a reply is laid out.
type Shape struct {
	// Bucket is rounded up to a multiple of the width that is kept.
	Bucket time.Duration
	// Top is how many kernels a bucket names.
	Top int
}

// End returns the time up to which buckets are whole.
func (t *Timeline) End() int64 {
	end := t.newest
	for _, each := range t.open {
		if !each.ended && t.newest-each.to < silentAfter {
			end = min(end, each.to-holdBack)
		}
	}
	if end == t.newest || t.width == 0 {
		return end
	}
	return end / t.width * t.width
}

// Read returns the buckets that touch a span, either end of which may be 0 for open.
func (t *Timeline) Read(start, end int64, shape Shape) *document.Timeline {
	reply := &document.Timeline{Schema: document.Schema, Buckets: []document.Bucket{}}
	if len(t.spans) == 0 {
		return reply
	}
	width := max(1, (int64(shape.Bucket)+t.width-1)/t.width) * t.width
	first := slices.MinFunc(t.spans, func(a, b *span) int { return cmp.Compare(a.from, b.from) }).from
	held := interval{max(first/t.width*t.width, t.oldest()), t.End()}
	start, end = max(start, held.from), min(cmp.Or(end, math.MaxInt64), held.to)
	if start < end {
		start = start / width * width
	}
	covered := min(max(start, held.from), held.to)
	reply.BucketNS, reply.Window = width, document.Window{StartNS: covered, EndNS: covered}
	devices, processes := t.coverage()
	for ; max(start, held.from) < end; start += width {
		whole := interval{max(start, held.from), min(start+width, held.to)}
		entry := t.sum(whole, shape.Top)
		entry.StartNS = start
		var traced int64
		entry.Devices, traced = devices.within(whole)
		entry.Processes, _ = processes.within(whole)
		entry.IdleNS = max(0, traced-entry.BusyNS)
		reply.Buckets = append(reply.Buckets, entry)
		reply.Window.EndNS = whole.to
	}
	return reply
}

func (t *Timeline) sum(whole interval, top int) document.Bucket {
	entry := document.Bucket{Categories: map[string]int64{}, Kernels: []document.BucketKernel{}}
	totals := map[unique.Handle[kernel]]int64{}
	for number := whole.from / t.width; number*t.width < whole.to; number++ {
		if each := t.buckets[number]; each != nil {
			t.names.addTo(totals, each)
			entry.HostWaitNS += each.hostWait
			entry.Estimated = entry.Estimated || each.estimated
		}
	}
	var rest int64
	for i, each := range largestFirst(totals) {
		name := each.kernel.Value()
		entry.BusyNS += each.ns
		entry.Categories[name.category] += each.ns
		if i < top && name.shortName != vocab.NameOther {
			entry.Kernels = append(entry.Kernels, document.BucketKernel{ShortName: name.shortName, Category: name.category, Nanoseconds: each.ns})
		} else {
			rest += each.ns
		}
	}
	if rest > 0 {
		entry.Kernels = append(entry.Kernels, document.BucketKernel{ShortName: document.Other, Category: document.Other, Nanoseconds: rest})
	}
	return entry
}

type interval struct{ from, to int64 }

// coverage holds, for each device or process, the times when it was traced: in order and apart.
type coverage map[string][]interval

func (t *Timeline) coverage() (devices, processes coverage) {
	devices, processes = coverage{}, coverage{}
	for _, each := range slices.SortedFunc(slices.Values(t.spans), func(a, b *span) int { return cmp.Compare(a.from, b.from) }) {
		if each.device != "" {
			devices.add(each.device, interval{each.from, each.to})
		} else {
			processes.add(each.process, interval{each.from, each.to})
		}
	}
	return devices, processes
}

func (c coverage) add(name string, next interval) {
	if known := c[name]; len(known) > 0 && next.from <= known[len(known)-1].to {
		known[len(known)-1].to = max(known[len(known)-1].to, next.to)
	} else {
		c[name] = append(known, next)
	}
}

// within returns how many were traced during an interval, and for how long in all.
func (c coverage) within(whole interval) (count int, ns int64) {
	for _, intervals := range c {
		before := ns
		for _, each := range intervals {
			ns += max(0, min(each.to, whole.to)-max(each.from, whole.from))
		}
		if ns > before {
			count++
		}
	}
	return count, ns
}
