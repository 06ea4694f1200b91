package segments

import (
	"cmp"
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// sideTracks go beside those of GPU time, and have a profile only when they have samples.
type sideTracks struct {
	devices []track
	// reported is how far they have been.
	reported uint64
}

// counted is a step or a sample of idle time, with its place in a legend.
type counted struct {
	device        uint8
	place         int
	at, ns, calls uint64
}

// write sums w.counted into a profile for each device. Each counts whole in the bucket of its time.
func (s *sideTracks) write(w *profileWriter, sampleType string, legend pprofile.SampleSlice, ids []string) {
	s.devices = lengthened(s.devices, len(ids))
	slices.SortFunc(w.counted, func(a, b counted) int {
		return cmp.Or(int(a.device)-int(b.device), a.place-b.place, cmp.Compare(a.at, b.at))
	})
	for rest := w.counted; len(rest) > 0; {
		first, busy, change := rest[0], w.busy[:0], sample.Sample{}
		for ; len(rest) > 0 && rest[0].device == first.device && rest[0].place == first.place; rest = rest[1:] {
			each := &rest[0]
			if bucket := w.bucketOf(each.at); len(busy) == 0 || busy[len(busy)-1].Start != bucket {
				busy = append(busy, sample.Slice{Start: bucket})
			}
			last := &busy[len(busy)-1]
			last.Busy = min(last.Busy+int64(each.ns), math.MaxUint32)
			change.Values[sample.Calls] += float64(each.calls)
			change.Values[sample.Time] += float64(each.ns)
		}
		to := &s.devices[first.device]
		if to.writer == nil {
			w.begin(to, sampleType, s.reported, w.Published_ns, 0)
			to.profile.AttributeIndices().Append(w.dictionary.Attribute(vocab.AttrHWID, ids[first.device]))
		}
		w.add(to, legend, first.place, busy, &change)
	}
	for i := range s.devices {
		s.devices[i].end()
	}
	s.reported = w.Published_ns
}
