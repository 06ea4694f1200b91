package timeline

import (
	"cmp"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// Shape is how a reply is laid out.
type Shape struct {
	// Bucket is rounded up to a multiple of the width that is kept.
	Bucket time.Duration
	// Top is how many kernels a bucket names.
	Top    int
	Filter sample.Filter
}

// End returns the time up to which buckets are whole.
func (t *Timeline) End() int64 { return t.Settled(t.newest + t.offset) }

// Read returns the buckets that touch a span, either end of which may be 0 for open.
// It reaches back as far as seconds are kept, with wider buckets if the span begins before the finest do.
func (t *Timeline) Read(start, end int64, shape Shape) *document.Timeline {
	reply := &document.Timeline{Schema: document.Schema, Buckets: []document.Bucket{}}
	finest, coarse := &t.levels[buckets], &t.levels[seconds]
	if finest.width == 0 {
		return reply
	}
	width := max(finest.width, ceil(int64(shape.Bucket), finest.width))
	oldest, newest := max(floor(t.first, finest.width), t.newest-int64(tiers[buckets].age), coarse.since), t.End()-t.offset
	if start != 0 && max(start-t.offset, oldest) < finest.since {
		width = ceil(width, coarse.width)
	}
	if oldest = floor(oldest, finest.width); oldest < finest.since && width%coarse.width == 0 {
		oldest = floor(oldest, coarse.width)
	} else {
		oldest = max(oldest, finest.since)
	}
	start, end = max(cmp.Or(start, t.offset)-t.offset, oldest), min(cmp.Or(end, 1<<62)-t.offset, newest)
	if start < end {
		start = floor(start, width)
	}
	covered := min(max(start, oldest), newest) + t.offset
	reply.BucketNS, reply.Window = width, document.Window{StartNS: covered, EndNS: covered}
	r := reader{Shape: shape, window: t.Window(), tracks: map[*track]*tally{}, observed: map[string]float64{}}
	r.kernels.Grouping, r.categories.Grouping = sample.GroupBy(sample.ShortName, sample.Category), sample.GroupBy(sample.Category)
	for ; max(start, oldest) < end; start += width {
		from, to := max(start, oldest), min(start+width, newest)
		entry := r.sum(from, to)
		entry.StartNS, reply.Window.EndNS = start+t.offset, to+t.offset
		reply.Buckets = append(reply.Buckets, entry)
	}
	return reply
}

// reader sums one bucket after another.
type reader struct {
	Shape
	window              *Window
	kernels, categories busyGroups
	// categoryOf is by a kernel's place.
	categoryOf []int32
	// tracks has nil for those that the filter rejects. present are those in this bucket.
	tracks   map[*track]*tally
	present  []*tally
	observed map[string]float64
	// unselected is the busy time of the work that the filter rejects.
	unselected float64
}

// busyGroups is the busy time of groups in one bucket.
type busyGroups struct {
	*sample.Grouping
	// ns is by place, and is zero but for those in present.
	ns      []float64
	present []int32
}

func (g *busyGroups) place(row *sample.Sample) int32 {
	place := g.Place(row)
	if place == len(g.ns) {
		g.ns = append(g.ns, 0)
	}
	return int32(place)
}

func (g *busyGroups) add(place int32, ns float64) {
	if g.ns[place] == 0 {
		g.present = append(g.present, place)
	}
	g.ns[place] += ns
}

func (g *busyGroups) reset() {
	for _, place := range g.present {
		g.ns[place] = 0
	}
	g.present = g.present[:0]
}

// tally is what one track did in a bucket.
type tally struct {
	*track
	isHost bool
	// kernels holds the places of its rows plus one, or -1 for those that the filter rejects.
	kernels            []int32
	observed, waited   float64
	estimated, present bool
}

func (r *reader) sum(from, to int64) document.Bucket {
	entry := document.Bucket{Categories: map[string]int64{}}
	r.tally(from, to)
	for _, each := range r.present {
		if entry.HostWaitNS += int64(each.waited); each.isHost && each.observed > 0 {
			entry.Processes++
		} else if each.observed > 0 {
			r.observed[each.device()] += each.observed
		}
		entry.Estimated = entry.Estimated || each.estimated
		each.observed, each.waited, each.estimated, each.present = 0, 0, false, false
	}
	for _, place := range r.kernels.present {
		r.categories.add(r.categoryOf[place], r.kernels.ns[place])
	}
	for _, place := range r.categories.present {
		ns := int64(r.categories.ns[place])
		entry.Categories[r.categories.Groups[place].Label(sample.Category)], entry.BusyNS = ns, entry.BusyNS+ns
	}
	entry.Kernels = r.listKernels(entry.BusyNS)
	for _, ns := range r.observed {
		entry.Devices, entry.IdleNS = entry.Devices+1, entry.IdleNS+min(int64(ns), to-from) // Processes can share a device.
	}
	entry.UnselectedNS = int64(r.unselected)
	entry.IdleNS = max(0, entry.IdleNS-entry.BusyNS-entry.UnselectedNS)
	r.present, r.unselected = r.present[:0], 0
	r.kernels.reset()
	r.categories.reset()
	clear(r.observed)
	return entry
}

func (r *reader) listKernels(busy int64) []document.BucketKernel {
	g := &r.kernels
	top := sample.Top(g.present, r.Top, func(place *int32) (float64, string) { return g.ns[*place], g.Groups[*place].Label(sample.ShortName) }, nil)
	listed := make([]document.BucketKernel, 0, len(top)+1)
	for _, place := range top {
		kernel, ns := &g.Groups[place], int64(g.ns[place])
		listed, busy = append(listed, document.BucketKernel{ShortName: kernel.Label(sample.ShortName), Category: kernel.Label(sample.Category), Nanoseconds: ns}), busy-ns
	}
	if len(top) < len(g.present) {
		listed = append(listed, document.BucketKernel{ShortName: document.Other, Category: document.Other, Nanoseconds: busy})
	}
	return listed
}

// tally reads the buckets while they are kept, and otherwise the seconds.
func (r *reader) tally(from, to int64) {
	levels := &r.window.timeline.levels
	fine := max(from, min(to, levels[buckets].since))
	for _, each := range levels[buckets].between(fine, to) {
		for _, part := range each.parts {
			if sum := r.tallyOf(part.track); sum != nil {
				eachBusy(part.entries, func(row int32, ns float64, estimated bool) { r.add(sum, row, ns, estimated) })
			}
		}
	}
	for _, each := range levels[seconds].between(from, fine) {
		for _, part := range each.parts {
			k := part.track
			sum, sums := r.tallyOf(k), &r.window.sums
			if sum == nil {
				continue
			}
			sums.reset(k)
			sums.add(k, each)
			// More than a second's worth is work at unknown times.
			for row := 0; row < len(*sums) && (*sums)[observedRow][sample.Time] <= float64(levels[seconds].width+lossSlack); row++ {
				r.add(sum, int32(row), (*sums)[row].Busy(), (*sums)[row].IsEstimate())
			}
		}
	}
}

func (r *reader) tallyOf(k *track) *tally {
	sum, known := r.tracks[k]
	if !known {
		if r.Filter.AllowsOrigin(k.origin) {
			sum = &tally{track: k, isHost: k.device() == "", kernels: make([]int32, len(k.rows))}
		}
		r.tracks[k] = sum
	}
	if sum != nil && !sum.present {
		sum.present, r.present = true, append(r.present, sum)
	}
	return sum
}

func (r *reader) add(sum *tally, row int32, ns float64, estimated bool) {
	switch {
	case ns == 0:
	case row == observedRow:
		sum.observed += ns
	case sum.isHost:
		sum.waited += ns
	default:
		if sum.kernels[row] == 0 {
			sum.kernels[row] = r.placeOf(sum.track, row)
		}
		if place := sum.kernels[row] - 1; place >= 0 {
			r.kernels.add(place, ns)
			sum.estimated = sum.estimated || estimated
		} else {
			r.unselected += ns
		}
	}
}

func (r *reader) placeOf(k *track, row int32) int32 {
	labels := sample.Sample{Origin: k.origin, Work: &k.work[row].Labels}
	if !r.Filter.Matches(&labels) {
		return -1
	}
	place := r.kernels.place(&labels)
	if int(place) == len(r.categoryOf) {
		r.categoryOf = append(r.categoryOf, r.categories.place(&labels))
	}
	return place + 1
}
