package timeline

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// totals are what every row has. Most of those that were measured have nothing else.
type totals struct {
	calls, time, min, max float64
	// rest is one more than its place in the track's, or 0.
	rest int32
}

// rest is the columns from firstOfRest on.
type rest [sample.StoredColumns - firstOfRest]float64

const firstOfRest = sample.Time + 1

// add takes a change whose extremes are those so far.
func (k *track) add(row int32, change *sample.Sample) {
	to := &k.rows[row]
	to.calls, to.time, k.revision = to.calls+change.Values[sample.Calls], to.time+change.Values[sample.Time], k.revision+1
	if change.Max > 0 {
		to.min, to.max = min(cmp.Or(to.min, change.Min), change.Min), max(to.max, change.Max)
	}
	for i, value := range change.Values[firstOfRest:sample.StoredColumns] {
		if value == 0 {
			continue
		}
		if to.rest == 0 {
			k.rest = append(k.rest, rest{})
			to.rest = int32(len(k.rest))
		}
		k.rest[to.rest-1][i] += value
	}
}

// sample returns a row's totals.
func (k *track) sample(row int) (whole sample.Sample) {
	k.readTotals(row, &whole)
	return whole
}

func (k *track) readTotals(row int, into *sample.Sample) {
	whole := &k.rows[row]
	into.Origin, into.Work, into.Min, into.Max = k.origin, &k.work[row].Labels, whole.min, whole.max
	into.Values = sample.Values{}
	if into.Values[sample.Calls], into.Values[sample.Time] = whole.calls, whole.time; whole.rest != 0 {
		*(*rest)(into.Values[firstOfRest:]) = k.rest[whole.rest-1]
	}
}

// encodeTotals writes each row as a payload has a sample. That has too few digits for a sum of variances, which follows it.
func (k *track) encodeTotals() []byte {
	const usualBytes = 16
	data := make([]byte, 0, usualBytes*len(k.rows))
	var whole sample.Sample
	for row := range k.rows {
		k.readTotals(row, &whole)
		variance := whole.Values[sample.Variance]
		whole.Values[sample.Variance] = 0
		data = binary.AppendUvarint(sample.AppendSample(data, &whole), math.Float64bits(variance))
	}
	return data
}

// decodeTotals tells whether the data had each row and no more.
func (k *track) decodeTotals(data []byte) bool {
	d := sample.NewDecoder(data)
	var whole sample.Sample
	for row := range int32(len(k.rows)) {
		d.ReadSample(&whole)
		whole.Values[sample.Variance] = math.Float64frombits(d.Number())
		k.add(row, &whole)
	}
	return !d.Failed() && !d.More()
}
