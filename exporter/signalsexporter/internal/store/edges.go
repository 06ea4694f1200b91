package store

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// longestLag is how long after its work a reading can come, unless the recording has stopped.
const longestLag = int64(5 * time.Second)

// dividedMetrics count work that the timeline does not hold. A reading that crosses a window's edge is divided as the
// timeline's work is. Otherwise a short window could hold more replays and waits than there is time for.
var dividedMetrics = map[string]bool{
	vocab.GraphDuration.Name: true, vocab.GraphSampledReplays.Name: true, vocab.GraphUntimedReplays.Name: true,
	vocab.GraphTimeBias.Name: true, vocab.GraphTimeVariance.Name: true,
	vocab.CopyDuration.Name: true, vocab.CopySize.Name: true, vocab.MemsetDuration.Name: true, vocab.MemsetSize.Name: true,
	vocab.TransferTimeBias.Name: true, vocab.TransferTimeVariance.Name: true,
	vocab.SyncDuration.Name: true, vocab.BlockingCopyDuration.Name: true,
}

// divideAtEdges gives an exact reading the points of dividedMetrics for the span of its samples.
func (run *instance) divideAtEdges(r *Reading, of *stream, covers span) {
	wholeRun := covers.samplesStart == beginning && covers.samplesEnd == present
	unknownStart := of.inherited && covers.samplesStart != beginning && covers.samplesStart < of.first
	if len(of.divided) == 0 || of.isOther || wholeRun || unknownStart {
		return
	}
	rows := rowPair{run.rowAtWork(of, covers.samplesStart), run.rowAtWork(of, covers.samplesEnd)}
	r.Points = slices.DeleteFunc(r.Points, func(p Point) bool { return p.Kind != Gauge && dividedMetrics[p.Name()] })
	for _, each := range of.divided {
		if int(each.slot) < len(rows.after) && covers.samplesStart < covers.samplesEnd {
			point := rows.point(each)
			point.Updated = min(each.updated, r.To)
			r.Points = append(r.Points, point)
		}
	}
}

// rowAtWork returns a row in which the divided series have what was done until a time on the GPU's clock.
func (run *instance) rowAtWork(s *stream, t int64) []float64 {
	row, readAt := s.rowAt(t)
	since, known := run.timeline.ObservedSince(s.resource)
	observed := slices.IndexFunc(s.sampled, func(each *series) bool { return each.Name() == vocab.HostObservedTime.Name })
	if row == nil || readAt == s.last || !known || observed < 0 {
		return row
	}
	workUntil := func(values []float64) int64 {
		return since + int64(rowPair{before: values}.earlier(s.sampled[observed].slot))
	}
	s.history.Walk(t, func(at int64, next []float64) bool {
		switch until := workUntil(next); {
		case at <= readAt:
		case until > t:
			row = s.between(row, next, run.timeline.ShareBefore(s.resource, workUntil(row), t, until))
			return false
		case at > t+longestLag:
			return false
		default:
			row = slices.Clone(next)
		}
		return true
	})
	return row
}

// between returns a row in which the divided series have come a share of the way from one row to the next.
func (s *stream) between(from, to []float64, ofWork float64) []float64 {
	switch ofWork {
	case 0:
		return from
	case 1:
		return slices.Clone(to)
	}
	row, rows := slices.Clone(to), rowPair{from, to}
	read := s.divided[:sort.Search(len(s.divided), func(i int) bool { return int(s.divided[i].slot) >= len(to) })]
	// Transfers are taken whole, so that their calls, bytes and time agree.
	ofTransfers := map[[2]string]float64{}
	kindOf := func(each *series) [2]string { return [2]string{each.Label(vocab.AttrHWID), each.Label(vocab.AttrKind)} }
	for _, each := range read {
		if calls := rows.rise(each.slot); calls > 0 && (each.Name() == vocab.CopyDuration.Name || each.Name() == vocab.MemsetDuration.Name) {
			ofTransfers[kindOf(each)] = math.Round(ofWork*calls) / calls
		}
	}
	for _, each := range read {
		share, isTransfer := ofTransfers[kindOf(each)]
		if !isTransfer {
			share = ofWork
		}
		cut := func(slot int32) { row[slot] = rows.earlier(slot) + math.Round(share*rows.rise(slot)) }
		if cut(each.slot); each.Kind != Histogram {
			continue
		}
		if cut(each.slot + slotSum); rows.rise(each.slot) > 0 {
			row[each.slot+slotMin], row[each.slot+slotMax] = math.NaN(), math.NaN()
		}
		// Running totals are rounded, so that the buckets add up to the count.
		var rise, given float64
		for _, bucket := range each.buckets {
			if int(bucket.slot) < len(to) {
				rise += document.ZeroIfNaN(rows.rise(bucket.slot))
				due := math.Round(share * rise)
				row[bucket.slot], given = rows.earlier(bucket.slot)+due-given, due
			}
		}
	}
	return row
}
