package timeline

import (
	"math"
	"slices"
	"time"
	"unique"
)

const (
	// longPause is the least pause whose beginning is remembered once work has resumed.
	longPause   = int64(10 * time.Second)
	maxStops    = 16
	lastKernels = 3
)

// LastWork is the last bucket in which a process finished work on a device.
type LastWork struct {
	Device string
	// End is when the bucket ended.
	End int64
	// Kernels are the short names of its largest. Their order within a bucket is not known.
	Kernels []string
}

// stop is a bucket after which a track had no work until resumed.
type stop struct {
	start, end, resumed int64
	shares              []share
}

// extent is the starts of the first and last bucket with work in one profile, and that last work.
type extent struct {
	first, last int64
	shares      []share
}

func (e *extent) add(start int64, work share) {
	if e.first = min(e.first, start); start > e.last {
		e.last, e.shares = start, e.shares[:0]
	}
	if start == e.last {
		e.shares = append(e.shares, work)
	}
}

func (s *span) noteWork(seen extent, period int64) {
	if len(seen.shares) == 0 {
		return
	}
	if n := len(s.stops); n > 0 {
		switch latest := &s.stops[n-1]; {
		case seen.last < latest.start:
			return
		case seen.last == latest.start:
			if latest.shares = append(latest.shares, seen.shares...); len(latest.shares) > maxPieces {
				latest.shares = largest(latest.shares)
			}
			return
		case seen.first-latest.end >= longPause:
			latest.resumed = seen.first
			latest.shares = largest(latest.shares)
		default:
			s.stops = s.stops[:n-1]
		}
	}
	s.stops = append(s.stops, stop{seen.last, seen.last + period, math.MaxInt64, seen.shares})
	s.stops = slices.Delete(s.stops, 0, max(0, len(s.stops)-maxStops))
}

func largest(shares []share) []share {
	totals := map[unique.Handle[kernel]]int64{}
	for _, each := range shares {
		totals[each.kernel] += each.ns
	}
	return slices.Clone(largestFirst(totals)[:min(len(totals), lastKernels)])
}

// LastWork returns, by process, where the work stopped on each device that had long had none at a time.
func (t *Timeline) LastWork(at int64) map[string][]LastWork {
	at = min(at, t.newest)
	found := map[string][]LastWork{}
	for _, each := range t.spans {
		// The readings of a moment do not yet show work that had only just resumed.
		i := slices.IndexFunc(each.stops, func(s stop) bool { return s.end+longPause <= at && at-2*holdBack < s.resumed })
		if i < 0 {
			continue
		}
		work := LastWork{Device: each.device, End: each.stops[i].end}
		for _, kernel := range largest(each.stops[i].shares) {
			work.Kernels = append(work.Kernels, kernel.kernel.Value().shortName)
		}
		found[each.process] = append(found[each.process], work)
	}
	return found
}
