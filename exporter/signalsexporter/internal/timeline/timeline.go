// Package timeline keeps the last minutes of GPU time in short buckets.
// Times are nanoseconds since the Unix epoch.
package timeline

import (
	"cmp"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/vocab"
)

const (
	// A Timeline holds the longer of these.
	minSpan    = int64(5*time.Minute + 10*time.Second)
	minBuckets = 6100

	finestBucket = int64(10 * time.Millisecond)
	// Work is reported when it ends, so the newest buckets of a live process are not yet whole.
	holdBack = int64(time.Second)
	// After sealAfter a bucket keeps the names of only its largest kernels.
	sealAfter = int64(5 * time.Second)
	maxTracks = 4096
	// A track that has been silent this long no longer holds the others back.
	silentAfter = int64(3 * time.Second)
	// A profile that ends this long before its track did means that the clock has stepped back.
	clockStep = int64(time.Minute)
)

// Timeline is one run's buckets. The zero value is empty.
type Timeline struct {
	width int64
	// buckets are numbered by their start over width. One with no work is absent.
	buckets map[int64]*bucket
	// recent spares every slice a look-up in buckets. One that has left buckets is too old to be asked for.
	recent [128]*bucket
	names  numbering
	// spans say when each track was being traced, which tells idle from unknown.
	spans []*span
	// open holds each track's latest span.
	open           map[track]*span
	newest, tidied int64
}

// track is a process's work on one device, or with no device its waits.
type track struct{ process, device string }

type span struct {
	track
	from, to int64
	ended    bool
	// stops are where its work paused for long, and then where it has come to.
	stops []stop
}

// Add stores a profile of GPU time or host waits. Other profiles are ignored.
func (t *Timeline) Add(process string, profile pprofile.Profile, lookup vocab.Lookup) {
	kind := lookup.String(profile.SampleType().TypeStrindex())
	if (kind != vocab.SampleGPUTime && kind != vocab.SampleHostWait) || profile.Period() < finestBucket || profile.Period() > int64(time.Second) {
		return
	}
	of := track{process: process}
	if kind == vocab.SampleGPUTime {
		of.device = cmp.Or(lookup.Attribute(profile.AttributeIndices(), vocab.AttrHWID), "unknown")
	}
	from := int64(profile.Time())
	to := from + int64(profile.DurationNano())
	if last := t.open[of]; t.width == 0 || (last != nil && last.to-to > clockStep) {
		*t = Timeline{width: profile.Period(), buckets: map[int64]*bucket{}, open: map[track]*span{}}
	}
	t.cover(span{track: of, from: from, to: to, ended: lookup.Attribute(profile.AttributeIndices(), vocab.AttrEnded) != ""})
	seen := extent{first: math.MaxInt64}
	for _, sample := range profile.Samples().All() {
		t.addSample(sample, profile.Period(), of.device == "", lookup, &seen)
	}
	if of.device != "" {
		t.open[of].noteWork(seen, profile.Period())
	}
	if t.newest-t.tidied >= int64(time.Second) || len(t.names.kernels) > maxNumbered {
		t.tidy()
	}
}

func (t *Timeline) cover(next span) {
	t.newest = max(t.newest, next.to)
	if last := t.open[next.track]; last != nil && next.from <= last.to+t.width {
		last.to, last.ended = max(last.to, next.to), next.ended
		return
	}
	if len(t.spans) == maxTracks {
		t.dropSpans(func(s *span) bool { return s == t.spans[0] })
	}
	t.open[next.track] = &next
	t.spans = append(t.spans, &next)
}

func (t *Timeline) dropSpans(gone func(*span) bool) {
	var kept []*span
	for _, each := range t.spans {
		if !gone(each) {
			kept = append(kept, each)
		} else if t.open[each.track] == each {
			delete(t.open, each.track)
		}
	}
	t.spans = kept
}

func (t *Timeline) addSample(sample pprofile.Sample, period int64, isWait bool, lookup vocab.Lookup, seen *extent) {
	_, function, ok := lookup.Leaf(sample)
	if !ok || sample.Values().Len() != sample.TimestampsUnixNano().Len() {
		return
	}
	category := cmp.Or(lookup.Attribute(sample.AttributeIndices(), vocab.AttrCategory), "other")
	name := t.names.number(kernel{lookup.String(function.NameStrindex()), category})
	estimated := lookup.Attribute(sample.AttributeIndices(), vocab.AttrEstimated) != ""
	// A process with wider buckets than the first one's is spread evenly.
	parts, oldest := max(1, period/t.width), t.oldest()
	starts, values := sample.TimestampsUnixNano(), sample.Values()
	for i := range starts.Len() {
		start, ns := int64(starts.At(i)), values.At(i)/parts
		for part := range parts {
			at := start + part*t.width
			if at < oldest || at > t.newest+holdBack || ns <= 0 {
				continue
			}
			target := t.bucket(at / t.width)
			if isWait {
				target.hostWait += ns
				continue
			}
			t.names.add(target, name, ns)
			seen.add(start, share{t.names.kernels[name].kernel, ns})
			target.estimated = target.estimated || estimated || parts > 1
		}
	}
}

func (t *Timeline) bucket(number int64) *bucket {
	recent := &t.recent[uint64(number)%uint64(len(t.recent))]
	if *recent != nil && (*recent).number == number {
		return *recent
	}
	found := t.buckets[number]
	if found == nil {
		found = &bucket{number: number}
		if before := t.buckets[number-2*holdBack/t.width]; before != nil {
			found.pieces = make([]piece, 0, len(before.pieces)*9/8) // Work is steady, and growing would be most of the cost.
		}
		t.buckets[number] = found
	}
	*recent = found
	return found
}

func (t *Timeline) oldest() int64 {
	return (t.newest - max(minSpan, minBuckets*t.width)) / t.width * t.width
}

func (t *Timeline) tidy() {
	t.tidied = t.newest
	oldest, renumber := t.oldest(), len(t.names.kernels) > maxNumbered
	t.dropSpans(func(s *span) bool { return s.to < oldest })
	for number, each := range t.buckets {
		if start := number * t.width; start < oldest {
			delete(t.buckets, number)
		} else if each.pieces != nil && (renumber || start < t.newest-sealAfter) {
			t.names.seal(each)
		}
	}
	if renumber {
		t.names = numbering{}
	}
}
