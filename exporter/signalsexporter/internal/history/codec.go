package history

import (
	"encoding/binary"
	"math"
	"slices"
)

// A row is stored as its length and its changes from the row before. Each group of values has a byte
// with one of these tags for each, and then what they call for. A byte of zero is followed by
// the number of further groups that have not changed either.
const (
	tagSame  = iota
	tagRose  // By a varint, from one whole number to another.
	tagFell  // Likewise.
	tagFloat // To the eight bytes that follow.

	tagBits   = 2
	groupSize = 8 / tagBits
)

const maxExactInteger = 1 << 53

func isWhole(value float64) bool {
	return math.Abs(value) <= maxExactInteger && math.Float64bits(float64(int64(value))) == math.Float64bits(value)
}

// encode takes the values that before lacks as zero.
func encode(values, before []float64) []byte {
	encoded := binary.AppendUvarint(make([]byte, 0, 8+2*len(values)), uint64(len(values)))
	var changes []byte
	unchanged := uint64(0)
	for first := 0; first < len(values); first += groupSize {
		var tags, tag byte
		changes = changes[:0]
		for i := first; i < min(first+groupSize, len(values)); i++ {
			was := 0.0
			if i < len(before) {
				was = before[i]
			}
			changes, tag = appendChange(changes, was, values[i])
			tags |= tag << ((i - first) * tagBits)
		}
		if tags == 0 {
			unchanged++
			continue
		}
		if unchanged > 0 {
			encoded, unchanged = binary.AppendUvarint(append(encoded, 0), unchanged-1), 0
		}
		encoded = append(append(encoded, tags), changes...)
	}
	return slices.Clone(encoded) // Spare capacity would be held for hours.
}

func appendChange(changes []byte, was, value float64) ([]byte, byte) {
	switch {
	case math.Float64bits(value) == math.Float64bits(was):
		return changes, tagSame
	case !isWhole(value) || !isWhole(was):
		return binary.LittleEndian.AppendUint64(changes, math.Float64bits(value)), tagFloat
	case value > was:
		return binary.AppendUvarint(changes, uint64(int64(value)-int64(was))), tagRose
	}
	return binary.AppendUvarint(changes, uint64(int64(was)-int64(value))), tagFell
}

// apply turns the row before, in place, into the one encoded.
func apply(values []float64, encoded []byte) []float64 {
	next := func() int64 {
		number, size := binary.Uvarint(encoded)
		encoded = encoded[size:]
		return int64(number)
	}
	values = append(values, make([]float64, int(next())-len(values))...)
	for first := 0; len(encoded) > 0; first += groupSize {
		tags := encoded[0]
		if encoded = encoded[1:]; tags == 0 {
			first += groupSize * int(next())
		}
		for i := first; tags != 0; i, tags = i+1, tags>>tagBits {
			switch tags & (1<<tagBits - 1) {
			case tagRose:
				values[i] = float64(int64(values[i]) + next())
			case tagFell:
				values[i] = float64(int64(values[i]) - next())
			case tagFloat:
				values[i], encoded = math.Float64frombits(binary.LittleEndian.Uint64(encoded)), encoded[8:]
			}
		}
	}
	return values
}
