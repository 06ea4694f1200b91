package timeline

import (
	"encoding/binary"
	"fmt"
	"maps"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/record"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// rowsInPart is how many rows' labels make one part of a record. Only the last part of a track changes.
const rowsInPart = 512

// Saved is a Timeline in a record.
type Saved struct {
	// Columns is how many a row has.
	Columns                       int
	Offset, First, Newest, Tidied int64
	Levels                        []savedLevel
	Tracks                        []savedTrack
	LastTrack                     uint64
}

// savedLevel has a part for each step: its start as a varint, and then for each track its number, a length and its entries.
type savedLevel struct {
	Width, Since, Until int64
	Steps               []record.ID
}

type savedTrack struct {
	Number  uint64
	Process string
	Origin  map[string]string
	// Work lists parts of type record.Labelled, which have a set for each row.
	Work []record.ID
	// Rows is the part that has their totals. A dropped track has none.
	Rows                  record.ID
	Exact, Ended, Dropped bool
	Next                  uint64
	To                    int64
	Stops                 []savedStop
}

type savedStop struct {
	Start, End, Resumed int64
	Kernels             []string
	Times               []int64
}

type (
	// stepKey changes with a step, which only grows. It does not keep one that has been dropped alive.
	stepKey struct {
		level *level
		start int64
		bytes int
	}
	workKey struct {
		track      *track
		first, end int
	}
	totalsKey struct {
		track    *track
		revision uint64
	}
)

// Save writes the Timeline's parts, and returns the rest.
func (t *Timeline) Save(w *record.Writer) Saved {
	saved := Saved{Columns: int(sample.StoredColumns), Offset: t.offset, First: t.first, Newest: t.newest, Tidied: t.tidied, LastTrack: t.lastTrack}
	for i := range t.levels {
		l := &t.levels[i]
		steps := make([]record.ID, len(l.steps))
		for j, each := range l.steps {
			key := any(stepKey{l, each.start, each.bytes})
			if steps[j] = w.Bytes(key, each.encode); j+1 < len(steps) {
				w.MayDrop(key, l.steps[j+1].start+t.offset)
			}
		}
		saved.Levels = append(saved.Levels, savedLevel{l.width, l.since, l.until, steps})
	}
	for process, tracks := range t.tracks {
		for _, k := range tracks {
			saved.Tracks = append(saved.Tracks, k.save(w, process))
		}
	}
	for _, k := range t.dropped {
		saved.Tracks = append(saved.Tracks, k.save(w, ""))
	}
	return saved
}

func (s *step) encode() []byte {
	data := binary.AppendVarint(make([]byte, 0, s.bytes), s.start)
	for _, each := range s.parts {
		data = append(binary.AppendUvarint(binary.AppendUvarint(data, each.track.number), uint64(len(each.entries))), each.entries...)
	}
	return data
}

func (k *track) save(w *record.Writer, process string) savedTrack {
	saved := savedTrack{
		Number: k.number, Process: process, Origin: maps.Collect(k.origin.All), Exact: k.exact, Ended: k.ended, Dropped: k.dropped, Next: k.next, To: k.to,
	}
	for first := 0; first < len(k.work); first += rowsInPart {
		end := min(first+rowsInPart, len(k.work))
		saved.Work = append(saved.Work, w.Gob(workKey{k, first, end}, func() any {
			var labels record.Labelled
			for _, each := range k.work[first:end] {
				labels.Add(each.All)
			}
			return &labels
		}))
	}
	if k.dropped {
		return saved
	}
	saved.Rows = w.Bytes(totalsKey{k, k.revision}, k.encodeTotals)
	for _, each := range k.stops {
		stopped := savedStop{Start: each.start, End: each.end, Resumed: each.resumed}
		for _, kernel := range largest(each.kernels, lastKernels) {
			stopped.Kernels, stopped.Times = append(stopped.Kernels, kernel.work.Get(sample.ShortName)), append(stopped.Times, kernel.ns)
		}
		saved.Stops = append(saved.Stops, stopped)
	}
	return saved
}

// Restore fills an empty Timeline. It returns the time before which steps were dropped or damaged, or 0.
func (t *Timeline) Restore(r *record.Reader, saved *Saved) (lostUntil int64, err error) {
	if saved.Columns > int(sample.StoredColumns) || len(saved.Levels) > len(t.levels) {
		return 0, fmt.Errorf("%w: its samples have values that this one does not know", record.ErrNewer)
	}
	t.offset, t.first, t.newest, t.tidied, t.lastTrack = saved.Offset, saved.First, saved.Newest, saved.Tidied, saved.LastTrack
	byNumber := map[uint64]*track{}
	for i := range saved.Tracks {
		if byNumber[saved.Tracks[i].Number], err = t.restoreTrack(r, &saved.Tracks[i]); err != nil {
			return 0, err
		}
	}
	for i, each := range saved.Levels {
		t.levels[i] = level{width: each.Width, since: each.Since, until: each.Until}
		if lost := t.levels[i].restore(r, each.Steps, byNumber, t.newest+2*holdBack); lost != 0 {
			lost = ceil(lost, saved.Levels[seconds].Width) // A window that begins within a second needs all of its buckets.
			t.first, lostUntil = max(t.first, lost), max(lostUntil, lost+t.offset)
		}
	}
	return lostUntil, nil
}

func (t *Timeline) restoreTrack(r *record.Reader, saved *savedTrack) (*track, error) {
	k := &track{
		number: saved.Number, origin: new(sample.LabelsOf(maps.All(saved.Origin))), places: map[int32]int32{},
		exact: saved.Exact, ended: saved.Ended, dropped: saved.Dropped, next: saved.Next, to: saved.To, restored: true,
	}
	for _, id := range saved.Work {
		if !record.ReadGob(r, id, func(labels *record.Labelled) any {
			first := len(k.work)
			for set := range labels.Sets {
				k.work = append(k.work, t.intern(sample.LabelsOf(labels.Labels(set))))
			}
			return workKey{k, first, len(k.work)}
		}) {
			return nil, record.ErrDamaged
		}
	}
	if k.rows = make([]totals, len(k.work)); k.dropped {
		t.dropped = append(t.dropped, k)
		return k, nil
	}
	var whole bool
	r.Bytes(saved.Rows, func(data []byte) any {
		whole = k.decodeTotals(data)
		return totalsKey{k, k.revision}
	})
	if !whole {
		return nil, record.ErrDamaged
	}
	for row := observedRow + 1; row < len(k.rows); row++ {
		k.places[k.work[row].id] = int32(row)
	}
	for _, each := range saved.Stops {
		stopped := stop{start: each.Start, end: each.End, resumed: each.Resumed}
		for i, name := range each.Kernels {
			work := new(sample.Labels)
			work.Set(sample.ShortName, name)
			stopped.kernels = append(stopped.kernels, busyKernel{work, each.Times[i]})
		}
		k.stops = append(k.stops, stopped)
	}
	t.tracks[saved.Process], t.counted, t.rowCount = append(t.tracks[saved.Process], k), t.counted+1, t.rowCount+len(k.places)
	return k, nil
}

// restore returns the start of the step that follows the last damaged one, or end if none does, or 0 if none is damaged.
func (l *level) restore(r *record.Reader, parts []record.ID, tracks map[uint64]*track, end int64) (lostUntil int64) {
	for _, id := range parts {
		if !r.Bytes(id, func(data []byte) any {
			restored := decodeStep(data, tracks)
			l.steps, l.bytes, lostUntil = append(l.steps, restored), l.bytes+restored.bytes, min(lostUntil, restored.start)
			return stepKey{l, restored.start, restored.bytes}
		}) {
			lostUntil = end
		}
	}
	return lostUntil
}

// decodeStep leaves out the tracks that were dropped long ago, which no window reads.
func decodeStep(data []byte, tracks map[uint64]*track) *step {
	start, size := binary.Varint(data)
	decoded := &step{start: start}
	for d := sample.NewDecoder(data[size:]); d.More(); {
		k, entries := tracks[d.Number()], d.Bytes()
		if k != nil {
			decoded.add(k, entries)
		}
	}
	return decoded
}
