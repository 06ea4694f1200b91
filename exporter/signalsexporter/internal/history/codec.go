package history

import (
	"encoding/binary"
	"math"
)

// A row of values is stored as its differences from a base row. Each entry is
// a varint whose low two bits are one of these tags.
const (
	tagSame  = iota // The rest counts values that equal the base's.
	tagDelta        // The rest is the zigzag difference between two whole numbers.
	tagFloat        // Eight bytes follow.
	tagNaN
	tagBits = 2
)

const maxExactInteger = 1 << 53

func isWhole(value float64) bool {
	return math.Abs(value) <= maxExactInteger && value == math.Trunc(value)
}

func encode(values, base []float64) []byte {
	encoded := binary.AppendUvarint(make([]byte, 0, 8+2*len(values)), uint64(len(values)))
	same := uint64(0)
	for i, value := range values {
		before := 0.0
		if i < len(base) {
			before = base[i]
		}
		if math.Float64bits(value) == math.Float64bits(before) {
			same++
			continue
		}
		if same > 0 {
			encoded = binary.AppendUvarint(encoded, same<<tagBits+tagSame)
			same = 0
		}
		switch {
		case math.IsNaN(value):
			encoded = append(encoded, tagNaN)
		case isWhole(value) && isWhole(before):
			delta := int64(value) - int64(before)
			encoded = binary.AppendUvarint(encoded, uint64(delta<<1^delta>>63)<<tagBits|tagDelta)
		default:
			encoded = binary.LittleEndian.AppendUint64(append(encoded, tagFloat), math.Float64bits(value))
		}
	}
	return append([]byte(nil), encoded...) // Spare capacity would be held for hours.
}

func decode(encoded []byte, base []float64) []float64 {
	length, size := binary.Uvarint(encoded)
	values := make([]float64, length)
	copy(values, base)
	for i, rest := 0, encoded[size:]; len(rest) > 0; i++ {
		entry, size := binary.Uvarint(rest)
		rest = rest[size:]
		switch payload := entry >> tagBits; entry & (1<<tagBits - 1) {
		case tagSame:
			i += int(payload) - 1
		case tagDelta:
			values[i] = float64(int64(values[i]) + (int64(payload>>1) ^ -int64(payload&1)))
		case tagFloat:
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(rest))
			rest = rest[8:]
		case tagNaN:
			values[i] = math.NaN()
		}
	}
	return values
}
