// Package steplog keeps what the timelines sum away: a run's slow steps, its latest steps one by one, and the excerpts
// of its trace. Times are nanoseconds since the Unix epoch.
package steplog

import (
	"cmp"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// maxSlow and maxBytes bound each of a Log's two halves. A run of a fleet has a share of them.
	maxSlow, maxBytes, fleetShare = 512, 4 << 20, 16
	// chunkBytes is about what a chunk takes beside its data.
	chunkBytes = 512
	// maxPayload is several times what the receiver can write.
	maxPayload = 16 << 20
	// maxTextBytes bounds a slow step's texts together.
	maxTextBytes = 32 << 10
	longest      = 1 << 60
)

// Log is one run's.
type Log struct {
	// A prefill that cuts in is routine, and must not push out the rare stall.
	rare, routine half
	share         int
	// offset is how far the clock has been set. It is taken from times on their way in, and added on their way out.
	offset int64
}

// half holds slow steps and the chunks around them. The routine half has all other chunks too.
type half struct {
	slow   []*Slow
	chunks []*Chunk
	bytes  int
}

// Slow is a slow step, whose At is its start.
type Slow struct {
	Origin *sample.Labels
	step.Step
	// Traced is set if an excerpt of it is kept.
	Traced  bool
	excerpt *Chunk
}

// End is when it ended.
func (s *Slow) End() int64 { return s.At + s.Length }

// Excess is how much longer it took than usual.
func (s *Slow) Excess() int64 { return s.Length - s.Slow.Usual }

// Chunk is the payload of a profile: some steps of one process on one GPU, or an excerpt.
type Chunk struct {
	Origin    *sample.Labels
	From, To  int64
	IsExcerpt bool
	// data is compressed. It is nil once the Log has dropped the chunk.
	data []byte
}

// Decode reads it into a step.Log or a step.Excerpt, and tells whether it could.
func (c *Chunk) Decode(into step.Payload) bool {
	payload, err := s2.Decode(nil, c.data)
	return err == nil && step.Decode(payload, into)
}

// New returns an empty Log.
func New(fleet bool) *Log {
	if fleet {
		return &Log{share: fleetShare}
	}
	return &Log{share: 1}
}

// Shift moves all that is kept in time.
func (l *Log) Shift(by int64) { l.offset += by }

// Add stores a profile of slow steps, of steps or of an excerpt, with a correction to its time.
func (l *Log) Add(lookup vocab.Lookup, resource pcommon.Map, profile pprofile.Profile, correction int64) {
	kind, format := lookup.String(profile.SampleType().TypeStrindex()), step.LogFormat
	if kind == vocab.SampleExcerpt {
		format = step.ExcerptFormat
	}
	if profile.OriginalPayloadFormat() != format || profile.OriginalPayload().Len() > maxPayload || uint64(profile.Time()) > 2*longest || profile.DurationNano() > longest {
		return
	}
	origin := sample.OriginOf(func(key string) string { return vocab.Text(resource, key) }, lookup.Attribute(profile.AttributeIndices(), vocab.AttrHWID))
	from, payload := int64(profile.Time())+correction-l.offset, profile.OriginalPayload().AsRaw()
	if kind != vocab.SampleSlowSteps {
		l.addChunk(&Chunk{origin, from, from + int64(profile.DurationNano()), kind == vocab.SampleExcerpt, compress(payload)})
		return
	}
	var steps step.Log
	if !step.Decode(payload, &steps) {
		return
	}
	for _, each := range steps {
		if isSlow(&each) && each.At >= 0 && each.At < longest {
			each.At += from
			l.addSlow(&Slow{Origin: origin, Step: each})
		}
	}
}

var compressing = sync.Pool{New: func() any { return new([]byte) }}

func compress(payload []byte) []byte {
	room := compressing.Get().(*[]byte)
	defer compressing.Put(room)
	*room = s2.Encode((*room)[:cap(*room)], payload)
	return slices.Clone(*room)
}

func isSlow(s *step.Step) bool {
	return s.Slow != nil && s.Slow.Usual > 0 && s.Slow.Usual < s.Length && s.Length < longest &&
		len(s.Phase)+len(s.Slow.Cause)+len(s.Slow.Stack)+len(s.Slow.Kernel) <= maxTextBytes
}

// addSlow keeps the latest, and of the older ones the worst.
func (l *Log) addSlow(next *Slow) {
	to := &l.rare
	if next.Slow.Cause == vocab.CausePrefill {
		to = &l.routine
	}
	// A restarted receiver repeats what its segment still has.
	if slices.ContainsFunc(to.slow, func(s *Slow) bool { return s.At == next.At && *s.Origin == *next.Origin }) {
		return
	}
	if to.slow = append(to.slow, next); len(to.slow) > maxSlow/l.share {
		mildest := slices.MinFunc(to.slow[:len(to.slow)/2], func(a, b *Slow) int { return cmp.Compare(a.Excess(), b.Excess()) })
		to.slow = slices.DeleteFunc(to.slow, func(s *Slow) bool { return s == mildest })
	}
}

func (l *Log) addChunk(next *Chunk) {
	to := &l.routine
	if l.routine.link(next); l.rare.link(next) {
		to = &l.rare
	}
	to.chunks, to.bytes = append(to.chunks, next), to.bytes+len(next.data)+chunkBytes
	for to.bytes > maxBytes/l.share {
		oldest := to.chunks[0]
		to.chunks[0], to.chunks, to.bytes, oldest.data = nil, to.chunks[1:], to.bytes-len(oldest.data)-chunkBytes, nil
	}
}

// link tells whether a chunk is of one of the slow steps, each of which comes before its chunks.
func (h *half) link(chunk *Chunk) (found bool) {
	for _, each := range h.slow {
		if each.At < chunk.To && chunk.From < each.End() && *each.Origin == *chunk.Origin {
			if found = true; chunk.IsExcerpt {
				each.excerpt = chunk
			}
		}
	}
	return found
}

// Slow returns the slow steps that touch a span, in order.
func (l *Log) Slow(start, end int64) (found []Slow) {
	for _, each := range slices.Concat(l.rare.slow, l.routine.slow) {
		if each.End()+l.offset > start && each.At+l.offset < end {
			found = append(found, Slow{Origin: each.Origin, Step: each.Step, Traced: each.excerpt != nil && each.excerpt.data != nil})
			found[len(found)-1].At += l.offset
		}
	}
	slices.SortStableFunc(found, func(a, b Slow) int { return cmp.Compare(a.At, b.At) })
	return found
}

// Chunks returns those that touch a span, in order.
func (l *Log) Chunks(start, end int64) (found []Chunk) {
	for _, each := range slices.Concat(l.rare.chunks, l.routine.chunks) {
		if each.To+l.offset > start && each.From+l.offset < end {
			found = append(found, Chunk{each.Origin, each.From + l.offset, each.To + l.offset, each.IsExcerpt, each.data})
		}
	}
	slices.SortStableFunc(found, func(a, b Chunk) int { return cmp.Compare(a.From, b.From) })
	return found
}

// Select returns the steps that can match a filter.
func Select(all []Slow, filter sample.Filter) []Slow {
	filter = filter.OfSteps()
	return slices.DeleteFunc(slices.Clone(all), func(s Slow) bool { return !Matches(filter, s.Origin, &s.Step) })
}

// Matches tells whether a filter of steps selects one.
func Matches(filter sample.Filter, origin *sample.Labels, each *step.Step) bool {
	var work sample.Labels
	work.Set(sample.Phase, each.Phase)
	return filter.Matches(&sample.Sample{Origin: origin, Work: &work})
}
