package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// The first two levels are written as profiles come, and each of the others sums the one before.
const (
	// buckets hold only busy time. It says how the values of a second are divided among its buckets.
	buckets = iota
	seconds
)

// tiers say how many steps of the level before make one, and for how long and in how many bytes steps are kept.
// So a run with many busy kernels has coarser windows, and takes no more memory or time.
var tiers = [...]struct {
	factor int64
	age    time.Duration
	bytes  int
}{
	buckets: {0, 10*time.Minute + 10*time.Second, 24 << 20},
	seconds: {0, 10*time.Minute + 20*time.Second, 24 << 20},
	{10, time.Hour + 2*time.Minute, 16 << 20},
	{6, 3*time.Hour + 20*time.Minute, 12 << 20},
	{10, 25 * time.Hour, 12 << 20},
	{6, 25 * time.Hour, 24 << 20},
}

const (
	// fleetShare divides those bytes on a gateway.
	fleetShare = 16
	// partBytes is about what a track's part of a step takes beside its entries.
	partBytes = 48
	// sumAfter is how long a step is left open for late work, which would otherwise repeat its rows.
	sumAfter = 3 * second
)

// level is the steps of one width, in order. One with nothing in it is absent.
type level struct {
	// It has all that was done from since until until.
	width, since, until int64
	steps               []*step
	bytes               int
}

// step holds entries for each track. An entry is a row's number and its sample.Values, or in a bucket its busy time.
// A row can have several, which add up.
type step struct {
	start int64
	// parts are in the order of their tracks' numbers. A map would take more room than most steps' entries.
	parts []part
	bytes int
}

type part struct {
	track   *track
	entries []byte
}

func (s *step) search(k *track) (int, bool) {
	return slices.BinarySearchFunc(s.parts, k.number, func(p part, number uint64) int { return cmp.Compare(p.track.number, number) })
}

func (s *step) entriesOf(k *track) []byte {
	if i, found := s.search(k); found && s.parts[i].track == k {
		return s.parts[i].entries
	}
	return nil
}

// add returns by how many bytes the step has grown.
func (s *step) add(k *track, entries []byte) int {
	i, found := s.search(k)
	size := len(entries)
	if !found {
		s.parts, size = slices.Insert(s.parts, i, part{track: k}), size+partBytes
	}
	// Concat leaves no spare capacity, which would be held for hours.
	s.parts[i].entries, s.bytes = slices.Concat(s.parts[i].entries, entries), s.bytes+size
	return size
}

func (t *Timeline) begin(bucket, first int64) {
	t.levels[buckets].width, t.levels[seconds].width = bucket, ceil(second, bucket)
	t.levels[buckets].until, t.levels[seconds].until = math.MaxInt64, math.MaxInt64
	for i := seconds + 1; i < len(t.levels); i++ {
		t.levels[i].width = t.levels[i-1].width * tiers[i].factor
	}
	t.first = first
}

func (l *level) search(start int64) (int, bool) {
	return slices.BinarySearchFunc(l.steps, start, func(s *step, start int64) int { return cmp.Compare(s.start, start) })
}

// between returns the steps that begin in a span.
func (l *level) between(from, to int64) []*step {
	first, _ := l.search(from)
	end, _ := l.search(max(from, to))
	return l.steps[first:end]
}

// add appends entries to the step that holds a time, if the level has that time.
func (l *level) add(at int64, to *track, entries []byte) {
	if at < l.since || at >= l.until || len(entries) == 0 {
		return
	}
	i, found := l.search(floor(at, l.width))
	if !found {
		l.steps = slices.Insert(l.steps, i, &step{start: floor(at, l.width)})
	}
	l.bytes += l.steps[i].add(to, entries)
}

// eachBusy reads the entries of a bucket.
func eachBusy(entries []byte, visit func(row int32, ns float64, estimated bool)) {
	var row int32
	for d := sample.NewDecoder(entries); d.More(); {
		row = sample.NextRow(d.Number(), row)
		busy := d.Number()
		visit(row, float64(int64(busy>>1)), busy&1 == 1)
	}
}

// sums adds up the entries of one track by row. The zero value is empty.
type sums []sample.Values

func (s *sums) reset(k *track) {
	*s = slices.Grow((*s)[:0], len(k.rows))[:len(k.rows)]
	clear(*s)
}

func (s sums) add(k *track, steps ...*step) {
	for _, each := range steps {
		sample.AddRows(s, each.entriesOf(k))
	}
}

// tidy sums the steps that are complete, and drops those beyond their level's bounds.
func (t *Timeline) tidy() {
	t.tidied = t.newest
	for i := seconds + 1; i < len(t.levels); i++ {
		t.sumUp(&t.levels[i-1], &t.levels[i])
	}
	// A level ends on the grid of the next, which reaches at least as far back.
	latest := t.newest
	for i := range t.levels {
		l, next := &t.levels[i], &t.levels[min(i+1, len(t.levels)-1)]
		since := t.newest - min(int64(tiers[i].age), max(t.history+next.width, int64(tiers[seconds].age)))
		excess := l.bytes - t.room(tiers[i].bytes)
		for n := 0; excess > 0; n++ {
			since, excess = max(since, l.steps[n].start+l.width), excess-l.steps[n].bytes
		}
		l.since = max(l.since, floor(min(since, latest, next.until), next.width))
		latest = l.since
		gone, _ := l.search(l.since)
		for _, each := range l.steps[:gone] {
			l.bytes -= each.bytes
		}
		l.steps = slices.Delete(l.steps, 0, gone)
	}
	for process := range t.tracks {
		t.drop(process, func(k *track) bool { return !k.exact && k.to < t.levels[seconds].since })
	}
	t.dropped = slices.DeleteFunc(t.dropped, func(k *track) bool { return k.to < t.levels[seconds].since })
}

// room is what a level has of its tier's bytes. Many rows take memory of their own, all along the pipeline, and leave less.
func (t *Timeline) room(bytes int) int {
	if t.fleet {
		return bytes / fleetShare
	}
	return bytes * MaxRows / (MaxRows + 3*t.rowCount)
}

func (t *Timeline) sumUp(finer, l *level) {
	from := l.until
	l.until = max(from, floor(t.newest-sumAfter, l.width))
	var entries []byte
	for waiting := finer.between(from, l.until); len(waiting) > 0; {
		start := floor(waiting[0].start, l.width)
		steps := finer.between(start, start+l.width)
		for _, tracks := range t.tracks {
			for _, k := range tracks {
				if !slices.ContainsFunc(steps, func(s *step) bool { return s.entriesOf(k) != nil }) {
					continue
				}
				t.sums.reset(k)
				t.sums.add(k, steps...)
				entries = entries[:0]
				var previous int32
				for row := range int32(len(t.sums)) {
					if t.sums[row] != (sample.Values{}) {
						entries, previous = sample.AppendValues(sample.AppendRow(entries, row, previous, len(entries) == 0), &t.sums[row]), row
					}
				}
				l.add(start, k, entries)
			}
		}
		waiting = waiting[len(steps):]
	}
}

// levelAt returns the finest level that has a time, or else the coarsest.
func (t *Timeline) levelAt(at int64) *level {
	for i := range t.levels {
		if at >= t.levels[i].since {
			return &t.levels[i]
		}
	}
	return &t.levels[len(t.levels)-1]
}

// Resolution returns how far apart the edges of windows can be at a time. It is 0 if nothing has come.
func (t *Timeline) Resolution(at int64) int64 { return t.levelAt(at - t.offset).width }

// Snap returns the nearest time, and none before earliest, at which a window can begin or end.
func (t *Timeline) Snap(at, earliest int64) int64 {
	if at = max(at, earliest); t.levels[buckets].width == 0 {
		return at
	}
	l := t.levelAt(at - t.offset)
	return max(floor(at-t.offset+l.width/2, l.width), ceil(earliest-t.offset, t.Resolution(earliest)), l.since) + t.offset
}
