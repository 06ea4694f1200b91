package timeline

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	finestBucket = int64(10 * time.Millisecond)
	// A profile that ends this long before its track did means that the clock has stepped back.
	clockStep = int64(time.Minute)
	// A track that was observed for this much longer than its profile covers has lost slices.
	lossSlack = second / 2
	// touch is the weight of a slice with no busy time, which still says when calls came.
	touch = 1e-3
)

// Batch adds the profiles that share one dictionary.
type Batch struct {
	lookup vocab.Lookup
	// described spares each process the reading of labels that another has had.
	described map[description]*described
	// byStack holds the last for each stack, which most often is the next too.
	byStack []*described
	// legends are by sample type.
	legends map[string]*legend
	// buckets and seconds gather a profile's entries, so that each step grows once.
	buckets, seconds pending
	slices           []slice
	last             lastBucket
	timeless         []timeless
}

// timeless is a change with no busy time to place it by.
type timeless struct {
	row    int32
	values sample.Values
}

// description is the indexes of a sample's stack and attributes.
type description [12]int32

type described struct {
	in        *Timeline
	key       description
	work      *work
	estimated bool
}

type slice struct{ start, ns int64 }

// legend is what the packed profiles of one sample type refer to.
type legend struct {
	samples   pprofile.SampleSlice
	described []*described
}

// NewBatch returns a Batch for these profiles.
func NewBatch(profiles pprofile.Profiles) *Batch {
	tables := profiles.Dictionary()
	b := &Batch{
		lookup: vocab.Lookup{Tables: tables}, described: map[description]*described{}, byStack: make([]*described, tables.StackTable().Len()+1),
		legends: map[string]*legend{},
	}
	for _, resource := range profiles.ResourceProfiles().All() {
		for _, scope := range resource.ScopeProfiles().All() {
			for _, each := range scope.Profiles().All() {
				if each.OriginalPayloadFormat() == sample.LegendFormat {
					b.legends[b.lookup.String(each.SampleType().TypeStrindex())] = &legend{each.Samples(), make([]*described, each.Samples().Len())}
				}
			}
		}
	}
	return b
}

// kinds are the sample types that a Timeline can keep. Those marked have no totals in a segment, only their latest entries.
var kinds = map[string]struct{ recentOnly bool }{
	vocab.SampleGPUTime: {}, vocab.SampleHostWait: {}, vocab.SampleGPUIdle: {true}, vocab.SampleSteps: {true},
}

// Add stores a profile of one of those kinds, with a correction to its times. Other profiles are ignored.
func (b *Batch) Add(t *Timeline, process string, resource pcommon.Map, profile pprofile.Profile, correction int64) {
	kind, period := b.lookup.String(profile.SampleType().TypeStrindex()), profile.Period()
	if _, kept := kinds[kind]; !kept || period < finestBucket || period > second || max(uint64(profile.Time()), profile.DurationNano()) > 1<<61 {
		return
	}
	device := ""
	if kind != vocab.SampleHostWait {
		device = cmp.Or(b.lookup.Attribute(profile.AttributeIndices(), vocab.AttrHWID), "unknown")
	}
	if b.legends[kind] == nil {
		b.legends[kind] = &legend{samples: pprofile.NewSampleSlice()}
	}
	entries, length := sample.NewReader(profile, b.legends[kind].samples), int64(profile.DurationNano())
	hasPayload, number, observed := entries.HasPayload, entries.Number, entries.Observed
	start, heldUntil, k := int64(profile.Time())+correction, int64(math.MinInt64), t.find(process, device)
	resumed := hasPayload && number == 0 && k.resumes(&observed)
	switch {
	case !hasPayload:
		observed = sample.Values{sample.Time: float64(length)}
	case resumed:
		held := min(max(0, k.to+t.offset-start), length)
		start, length, heldUntil, k.next = start+held, length-held, k.to, 0
		observed[sample.Time] -= k.rows[observedRow].time
	case number == 0: // A sender that has begun again repeats all that it has sent.
		t.drop(process, func(k *track) bool { return k.device() == device })
		k = nil
	}
	if k == nil && t.counted >= maxTracks {
		return
	} else if k == nil {
		k = t.newTrack(process, sample.OriginOf(func(key string) string { return vocab.Text(resource, key) }, device))
	}
	k.ended, k.restored = b.lookup.Attribute(profile.AttributeIndices(), vocab.AttrEnded) != "", false
	from := t.cover(k, start, length, period)
	w := writer{Batch: b, entries: entries, legend: b.legends[kind], timeline: t, track: k, period: period, shift: correction - t.offset, to: from + length, heldUntil: heldUntil}
	w.from = max(from, w.to-int64(tiers[len(tiers)-1].age))
	w.lost = observed[sample.Time] > float64(w.to-w.from+lossSlack)
	// A process with wider buckets than the first one's is spread evenly.
	w.parts = max(1, period/t.levels[buckets].width)
	b.last = lastBucket{first: math.MaxInt64, kernels: b.last.kernels[:0]}

	w.addObserved(&observed)
	if resumed {
		w.addUnseen(kinds[kind].recentOnly)
	} else {
		for entry := new(sample.Entry); entries.Next(entry); {
			w.addSample(entry)
		}
	}
	w.placeTimeless()
	k.exact, k.next = k.exact && number == k.next && entries.WasWhole(), number+1
	b.buckets.flush(k, t.levels[:seconds])
	b.seconds.flush(k, t.levels[seconds:])
	if device != "" {
		k.noteWork(&b.last, period)
	}
	if t.newest-t.tidied >= second {
		t.tidy()
	}
}

// cover notes that a track was observed for a span, and returns its start without the offset.
func (t *Timeline) cover(k *track, from, length, period int64) int64 {
	if t.levels[buckets].width == 0 {
		t.begin(period, from)
	}
	if back := k.to - (from + length - t.offset); back > clockStep && length > 0 {
		t.Shift(-back - length)
	}
	from -= t.offset
	if k.to = max(k.to, from+length); length > 0 {
		t.first = min(t.first, from)
	}
	t.newest = max(t.newest, k.to)
	return from
}

// writer adds one profile.
type writer struct {
	*Batch
	entries                 *sample.Reader
	legend                  *legend
	timeline                *Timeline
	track                   *track
	period, shift, from, to int64
	// parts is how many buckets a slice fills.
	parts int64
	// lost is set if some of the work was done before from, at times that are not known.
	lost bool
	// heldUntil is how far a resumed track already has the profile's slices.
	heldUntil int64
}

func (w *writer) addObserved(observed *sample.Values) {
	w.slices = w.slices[:0]
	for at := w.from; at < w.to; {
		// A long profile is not cut finer than it will be kept.
		width := w.timeline.levels[buckets].width
		if coarse := w.timeline.levels[seconds+1].width; w.to-at > int64(tiers[seconds].age)+3*coarse {
			width = coarse
		}
		start := floor(at, width)
		w.slices, at = append(w.slices, slice{start, min(start+width, w.to) - at}), start+width
	}
	w.track.add(observedRow, &sample.Sample{Values: *observed})
	if len(w.slices) > 0 || observed[sample.Time] != 0 {
		w.place(observedRow, observed, false)
	}
}

func (w *writer) addSample(entry *sample.Entry) {
	labels, width := w.labelsOf(entry), w.timeline.levels[buckets].width
	change, busy := &entry.Change, 0.0
	w.slices = w.slices[:0]
	for _, each := range entry.Slices {
		// A bucket is a second at most, so only nonsense is cut.
		start, ns := int64(min(each.Start, 1<<61))+w.shift, min(max(0, each.Busy), math.MaxUint32)
		if start > w.timeline.newest+holdBack || w.lost && start < floor(w.from, width) || start+w.period <= w.heldUntil {
			continue
		}
		ns = w.unseenPart(start, ns)
		for part := range w.parts {
			w.slices = append(w.slices, slice{floor(start, width) + part*width, ns / w.parts})
		}
		busy += float64(ns)
		w.last.add(start, ns, &labels.work.Labels)
	}
	if !w.entries.HasPayload {
		if *change = (sample.Sample{Values: sample.Values{sample.Time: busy}}); labels.estimated {
			change.Values[sample.EstimatedTime] = busy
		}
	}
	row := w.timeline.rowOf(w.track, w.marked(labels.work), false)
	if w.track.add(row, change); busy == 0 {
		w.timeless = append(w.timeless, timeless{row, change.Values})
	} else {
		w.place(row, &change.Values, labels.estimated || w.parts > 1)
	}
}

// placeTimeless spreads calls that have no time over the profile's other work. Within a trace window their times are
// among that work, or are still to come, in which case the calls are the latest.
func (w *writer) placeTimeless() {
	width := w.timeline.levels[buckets].width
	from, to := ceil(max(w.from, w.to-2*second), width), w.to
	if worked := w.last; len(worked.kernels) > 0 {
		from, to = floor(max(worked.first, worked.start-2*second), width), worked.start+w.period
	} else if len(w.track.stops) > 0 {
		from = floor(to-1, width)
	}
	for w.slices = w.slices[:0]; from < to; from += width {
		w.slices = append(w.slices, slice{start: from})
	}
	for i := range w.timeless {
		w.place(w.timeless[i].row, &w.timeless[i].values, false)
	}
	w.timeless = w.timeless[:0]
}

func (w *writer) labelsOf(entry *sample.Entry) *described {
	if !w.entries.Packed {
		return w.describe(w.entries.Labelled.At(entry.Place))
	}
	known := &w.legend.described[entry.Place]
	if *known == nil || (*known).in != w.timeline {
		*known = w.readLabels(w.legend.samples.At(entry.Place))
	}
	return *known
}

func (w *writer) describe(each pprofile.Sample) *described {
	key, attributes := description{each.StackIndex(), int32(each.AttributeIndices().Len())}, each.AttributeIndices()
	for i := range min(attributes.Len(), len(key)-2) {
		key[i+2] = attributes.At(i)
	}
	recent := &w.byStack[uint32(key[0])%uint32(len(w.byStack))]
	if *recent == nil || (*recent).key != key {
		*recent = w.described[key]
	}
	if *recent == nil || (*recent).in != w.timeline {
		*recent = w.readLabels(each)
		(*recent).key, w.described[key] = key, *recent
	}
	return *recent
}

func (w *writer) readLabels(each pprofile.Sample) *described {
	attributes := each.AttributeIndices()
	labels := sample.WorkOf(func(key string) string { return w.lookup.Attribute(attributes, key) })
	if _, function, ok := w.lookup.Leaf(each); ok {
		labels.Set(sample.Kernel, w.lookup.String(function.SystemNameStrindex()))
		labels.Set(sample.ShortName, w.lookup.String(function.NameStrindex()))
	}
	labels.Set(sample.Stack, w.lookup.HostStack(each))
	labels.Set(sample.Category, cmp.Or(labels.Get(sample.Category), "other"))
	return &described{in: w.timeline, work: w.timeline.intern(labels), estimated: w.lookup.Attribute(attributes, vocab.AttrEstimated) != ""}
}

// place divides a row's values among the seconds of its slices, in proportion to their busy time.
func (w *writer) place(row int32, values *sample.Values, estimated bool) {
	width, all, reached := w.timeline.levels[seconds].width, 0.0, 0.0
	for _, each := range w.slices {
		all += float64(each.ns) + touch
		busy := uint64(each.ns) << 1
		if estimated {
			busy |= 1
		}
		to := w.buckets.entry(each.start, row)
		*to = binary.AppendUvarint(*to, busy)
	}
	give := func(start int64, upTo float64) {
		part, to := values, w.seconds.entry(start, row)
		if reached != 0 || upTo != all {
			part = new(values.Portion(reached/all, upTo/all))
		}
		*to, reached = sample.AppendValues(*to, part), upTo
	}
	// Work at unknown times goes just before the profile, so that no bucket has more than it can hold.
	if missing := values.Busy() - all; w.lost && missing > 0 {
		all += missing
		give(floor(w.from, width)-width, missing)
	} else if all == 0 {
		all = 1
		give(floor(w.to, width), 1)
	}
	weight := reached
	for i, each := range w.slices {
		weight += float64(each.ns) + touch
		if start := floor(each.start, width); i == len(w.slices)-1 {
			give(start, all)
		} else if next := w.slices[i+1].start; next < start || next >= start+width {
			give(start, weight)
		}
	}
}

// pending holds new entries by the start of their step. The zero value is empty.
type pending struct {
	steps  []pendingStep
	places map[int64]int
	// latest is the place that was last used. A row's slices mostly follow one another.
	latest int
}

type pendingStep struct {
	start   int64
	row     int32
	entries []byte
}

// entry begins an entry, and returns where the rest of it goes.
func (p *pending) entry(start int64, row int32) *[]byte {
	if p.latest+1 < len(p.steps) && p.steps[p.latest+1].start == start {
		p.latest++
	} else if p.latest >= len(p.steps) || p.steps[p.latest].start != start {
		p.latest = p.placeOf(start)
	}
	to := &p.steps[p.latest]
	to.entries, to.row = sample.AppendRow(to.entries, row, to.row, len(to.entries) == 0), row
	return &to.entries
}

func (p *pending) placeOf(start int64) int {
	at, known := p.places[start]
	if known {
		return at
	}
	if at = len(p.steps); p.places == nil {
		p.places = map[int64]int{}
	}
	if at == cap(p.steps) {
		p.steps = append(p.steps, pendingStep{})
	}
	p.steps, p.places[start] = p.steps[:at+1], at
	p.steps[at] = pendingStep{start: start, entries: p.steps[at].entries[:0]} // The last profile's room is used again.
	return at
}

func (p *pending) flush(to *track, levels []level) {
	for _, each := range p.steps {
		for i := range levels {
			levels[i].add(each.start, to, each.entries)
		}
	}
	p.steps = p.steps[:0]
	clear(p.places)
}
