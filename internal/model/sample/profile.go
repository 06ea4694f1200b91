package sample

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pprofile"
)

// A sample of a profile costs four allocations, and ranks repeat each other's labels. So where only the signals exporter
// reads profiles, the samples of a batch can be packed:
//
//   - For each sample type, one profile in LegendFormat has a sample, with no values, for each stack and set of attributes.
//   - The others have no samples, and a payload in PackedFormat. That is PayloadFormat with more before each sample: its place in
//     the legend, the number of its slices, and for each the distance from the start of the slice before, and its busy time.
const (
	LegendFormat = "gpuprof.legend.v1"
	PackedFormat = "gpuprof.packed.v1"
)

// Slice is a sample's busy time in the bucket that begins at Start.
type Slice struct {
	Start uint64
	Busy  int64
}

// Entry is a sample of a profile, with its part of the payload.
type Entry struct {
	// Place is that of the sample that has its stack and attributes.
	Place  int
	Slices []Slice
	Change Sample
}

// Writer writes the samples and the payload of one profile after another.
type Writer struct {
	profile pprofile.Profile
	packed  bool
	payload []byte
	start   uint64
}

// Begin takes the number of a profile, and how much longer its process has been observed.
func (w *Writer) Begin(profile pprofile.Profile, packed bool, number uint64, observed float64) {
	*w = Writer{profile: profile, packed: packed, payload: AppendHeader(w.payload[:0], number, observed)}
}

// Add adds a sample with the stack and attributes of one in a legend.
func (w *Writer) Add(legend pprofile.SampleSlice, place int, slices []Slice, change *Sample) {
	if w.packed {
		payload := binary.AppendUvarint(binary.AppendUvarint(w.payload, uint64(place)), uint64(len(slices)))
		for _, each := range slices {
			payload, w.start = binary.AppendUvarint(binary.AppendVarint(payload, int64(each.Start-w.start)), uint64(each.Busy)), each.Start
		}
		w.payload = AppendSample(payload, change)
		return
	}
	added := w.profile.Samples().AppendEmpty()
	added.AttributeIndices().EnsureCapacity(legend.At(place).AttributeIndices().Len() + 1) // The processor adds the category.
	legend.At(place).CopyTo(added)
	added.TimestampsUnixNano().EnsureCapacity(len(slices))
	added.Values().EnsureCapacity(len(slices))
	for _, each := range slices {
		added.TimestampsUnixNano().Append(each.Start)
		added.Values().Append(each.Busy)
	}
	w.payload = AppendSample(w.payload, change)
}

// End gives the profile its payload.
func (w *Writer) End() {
	if w.profile.SetOriginalPayloadFormat(PayloadFormat); w.packed {
		w.profile.SetOriginalPayloadFormat(PackedFormat)
	}
	w.profile.OriginalPayload().FromRaw(w.payload)
	w.profile = pprofile.Profile{}
}

// Reader reads a profile, which may be packed, and may come from a sender that adds no payload.
type Reader struct {
	// Labelled has the samples to which the places of entries refer.
	Labelled           pprofile.SampleSlice
	HasPayload, Packed bool
	// Number and Observed are the header of the payload.
	Number   uint64
	Observed Values

	payload Decoder
	read    int
	start   uint64
}

// NewReader takes the legend that a packed profile needs.
func NewReader(profile pprofile.Profile, legend pprofile.SampleSlice) *Reader {
	format := profile.OriginalPayloadFormat()
	r := &Reader{Labelled: profile.Samples(), HasPayload: format == PayloadFormat || format == PackedFormat, Packed: format == PackedFormat}
	if r.Packed {
		r.Labelled = legend
	}
	r.payload = NewDecoder(profile.OriginalPayload().AsRaw())
	r.Number, r.Observed = r.payload.Header()
	return r
}

// Next reads an entry, and tells whether there was one. It uses the room of the entry's slices again.
func (r *Reader) Next(into *Entry) bool {
	d := &r.payload
	into.Slices = into.Slices[:0]
	switch {
	case r.Packed && d.More():
		place := d.Number()
		for left := d.Number(); left > 0 && !d.Failed(); left-- {
			r.start += uint64(d.Signed())
			into.Slices = append(into.Slices, Slice{r.start, int64(d.Number())})
		}
		if into.Place = int(place); place >= uint64(r.Labelled.Len()) {
			d.Fail()
		}
	case !r.Packed && r.read < r.Labelled.Len():
		starts, values := r.Labelled.At(r.read).TimestampsUnixNano(), r.Labelled.At(r.read).Values()
		for i := range min(starts.Len(), values.Len()) {
			into.Slices = append(into.Slices, Slice{starts.At(i), values.At(i)})
		}
		into.Place, r.read = r.read, r.read+1
	default:
		return false
	}
	d.ReadSample(&into.Change)
	return !r.Packed || !d.Failed()
}

// WasWhole tells, after the last entry, whether the payload had the values of each and no more.
func (r *Reader) WasWhole() bool { return r.HasPayload && !r.payload.Failed() && !r.payload.More() }
