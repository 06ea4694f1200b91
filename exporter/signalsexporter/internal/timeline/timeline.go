// Package timeline keeps the samples of GPU time by the GPU's own clock: in short buckets for minutes, and in longer
// steps for hours. Times are nanoseconds since the Unix epoch.
package timeline

import (
	"slices"
	"time"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	second = int64(time.Second)
	// Work is reported when it ends, so the newest buckets of a live process are not yet whole.
	holdBack = second
	// A track that has been silent this long no longer holds the others back.
	silentAfter = 3 * second
	// MaxRows bounds the rows of all tracks. Further kernels count as "(other)" in their category.
	MaxRows   = 400_000
	maxTracks = 16384
	// maxMergedRows keeps the processes that ended long ago from taking the rows of the living.
	maxMergedRows = 20_000
)

// Timeline is one run's GPU time.
type Timeline struct {
	// history is how long the coarsest steps are kept.
	history int64
	// fleet is set on a gateway, which has little room for each run and takes its totals from metrics.
	fleet bool

	// levels have no width until the first profile comes.
	levels [len(tiers)]level
	// offset is how far the clock has been set since then. It is taken from times on their way in, and added on their way out.
	offset int64
	// first and newest bound what has been observed.
	first, newest, tidied int64
	// noRequests are the latest spans in which the engine had none.
	noRequests [8]edge

	tracks map[string][]*track
	// dropped are those that buckets may still show. lastTrack is the highest number of any.
	dropped   []*track
	lastTrack uint64
	// work interns the labels of rows, which most processes share.
	work              map[sample.Labels]*work
	nextWork          int32
	rowCount, counted int
	sums              sums
}

// New returns an empty Timeline.
func New(history time.Duration, fleet bool) *Timeline {
	return &Timeline{history: int64(history), fleet: fleet, tracks: map[string][]*track{}, work: map[sample.Labels]*work{}}
}

// track is a process's work on one device, or with no device its waits.
type track struct {
	// number names it in a record, and restored is set from then until its next profile.
	number   uint64
	restored bool
	origin   *sample.Labels
	// rows are its totals, and work their labels. The first has none, and its Time is how long the track was observed.
	// Pointers are kept apart, since the garbage collector reads all of what holds any.
	rows   []totals
	rest   []rest
	work   []*work
	places map[int32]int32
	last   int32
	// revision changes with the totals.
	revision uint64
	// exact is set while it has had every profile of its process, each with a payload. next numbers the one to come.
	exact bool
	next  uint64
	// to is the end of its latest profile.
	to             int64
	ended, dropped bool
	// stops are where its work paused for long, and then where it has come to.
	stops []stop
}

type work struct {
	sample.Labels
	id int32
}

const observedRow = 0

func (k *track) device() string { return k.origin.Get(sample.Device) }

func (t *Timeline) find(process, device string) *track {
	if at := slices.IndexFunc(t.tracks[process], func(k *track) bool { return k.device() == device }); at >= 0 {
		return t.tracks[process][at]
	}
	return nil
}

func (t *Timeline) newTrack(process string, origin *sample.Labels) *track {
	t.lastTrack++
	added := &track{number: t.lastTrack, origin: origin, rows: make([]totals, 1), work: []*work{{}}, places: map[int32]int32{}, exact: !t.fleet}
	t.tracks[process], t.counted = append(t.tracks[process], added), t.counted+1
	return added
}

// drop forgets a track's totals. The buckets that it has had work in still show that.
func (t *Timeline) drop(process string, gone func(*track) bool) {
	t.tracks[process] = slices.DeleteFunc(t.tracks[process], func(k *track) bool {
		if k.dropped = gone(k); k.dropped {
			t.rowCount, t.counted, k.places = t.rowCount-len(k.places), t.counted-1, nil
			t.dropped = append(t.dropped, k)
		}
		return k.dropped
	})
	if len(t.tracks[process]) == 0 {
		delete(t.tracks, process)
	}
}

func (t *Timeline) intern(labels sample.Labels) *work {
	known := t.work[labels]
	if known == nil {
		if len(t.work) > 2*MaxRows {
			clear(t.work) // Rows with equal labels are then no longer one, but still add up.
		}
		t.nextWork++
		known = &work{labels, t.nextWork}
		t.work[labels] = known
	}
	return known
}

// fewValued are the labels that "(other)" keeps beside its category, since they add few rows.
var fewValued = [...]sample.Label{sample.Phase, sample.Cause, sample.Pause, sample.LengthClass, sample.Inferred}

// rowOf finds or makes a row. If there is no room, or full is set, a new kernel gets that of "(other)".
func (t *Timeline) rowOf(k *track, work *work, full bool) int32 {
	// Rows mostly come in the order in which they were made, which spares a look-up.
	if k.last++; int(k.last) < len(k.rows) && k.work[k.last] == work {
		return k.last
	}
	row, known := k.places[work.id]
	if !known && (full || t.rowCount >= MaxRows) {
		other := sample.OtherIn(work.Get(sample.Category))
		for _, label := range fewValued {
			other[label] = work.Labels[label]
		}
		work = t.intern(other)
		row, known = k.places[work.id]
	}
	if !known {
		row, t.rowCount = int32(len(k.rows)), t.rowCount+1
		k.places[work.id], k.rows, k.work = row, append(k.rows, totals{}), append(k.work, work)
	}
	k.last = row
	return row
}

// Rows counts the rows of all tracks.
func (t *Timeline) Rows() int { return t.rowCount }

// Kernels returns labels that have the short name and category of each symbol.
func (t *Timeline) Kernels() map[string]*sample.Labels {
	kernels := map[string]*sample.Labels{}
	for _, each := range t.work {
		kernels[each.Get(sample.Kernel)] = &each.Labels
	}
	return kernels
}

// IsExact tells whether the Timeline has all that a process has done.
func (t *Timeline) IsExact(process string) bool {
	return len(t.tracks[process]) > 0 && !slices.ContainsFunc(t.tracks[process], func(k *track) bool { return !k.exact })
}

// Merge adds the totals of an exact process to those of one named "(other)", and forgets it.
func (t *Timeline) Merge(process, into string) {
	gone := slices.Clone(t.tracks[process])
	t.drop(process, func(*track) bool { return true })
	for _, from := range gone {
		to := t.find(into, from.device())
		if to == nil {
			to = t.newTrack(into, sample.OriginOf(func(key string) string { return map[string]string{vocab.ResProcessName: vocab.NameOther}[key] }, from.device()))
			to.ended = true
		}
		to.add(observedRow, new(from.sample(observedRow)))
		for i := observedRow + 1; i < len(from.rows); i++ {
			row := t.rowOf(to, from.work[i], len(to.rows) > maxMergedRows)
			to.add(row, new(from.sample(i)))
		}
	}
}

// Shift moves all that is kept in time, by whole buckets.
func (t *Timeline) Shift(by int64) {
	if width := t.levels[buckets].width; width != 0 {
		t.offset += int64(time.Duration(by).Round(time.Duration(width)))
	}
}

// Settled returns the time, no later than latest, up to which the buckets of living processes are whole.
func (t *Timeline) Settled(latest int64) int64 {
	end := latest - t.offset
	for _, tracks := range t.tracks {
		for _, each := range tracks {
			if !each.ended && latest-t.offset-each.to < silentAfter {
				end = min(end, floor(each.to-holdBack, t.levels[buckets].width))
			}
		}
	}
	return end + t.offset
}

func floor(t, width int64) int64 {
	past := t % width
	if past < 0 {
		past += width
	}
	return t - past
}

func ceil(t, width int64) int64 { return floor(t+width-1, width) }
