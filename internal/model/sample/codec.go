package sample

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// PayloadFormat names the original payload of a profile of GPU time or host waits. The profile's own values are busy
// time by bucket, which any backend can read. The payload adds what else has changed since the profile before:
//
//	the number of the profile, from 0 for each process and device
//	Values whose Time is how much longer they have been observed
//	for each sample in turn: its Values, and then its Min and Max so far
//
// A profile of its own for each column would cost an allocation for each value.
const PayloadFormat = "gpuprof.values.v1"

// AppendValues writes a mask of the columns that are not zero, and then those. A variance is a float32, and the others whole.
func AppendValues(to []byte, v *Values) []byte {
	var mask uint64
	for column, value := range v[:StoredColumns] {
		mask |= min(math.Float64bits(value)<<1, 1) << column // With no branch, and no bit for a negative zero.
	}
	to = binary.AppendUvarint(to, mask)
	for ; mask != 0; mask &= mask - 1 {
		if column := Column(bits.TrailingZeros64(mask)); column == Variance {
			to = binary.LittleEndian.AppendUint32(to, math.Float32bits(float32(v[column])))
		} else {
			to = binary.AppendVarint(to, int64(v[column]))
		}
	}
	return to
}

// AppendHeader begins a payload.
func AppendHeader(to []byte, number uint64, observed float64) []byte {
	return AppendValues(binary.AppendUvarint(to, number), &Values{Time: observed})
}

// AppendSample adds a sample to a payload.
func AppendSample(to []byte, s *Sample) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(AppendValues(to, &s.Values), uint64(s.Min)), uint64(s.Max))
}

// Decoder reads what the Append functions wrote. It is safe on any bytes, and gives zeros once Failed.
type Decoder struct {
	data []byte
	at   int
}

// NewDecoder returns a Decoder of data.
func NewDecoder(data []byte) Decoder { return Decoder{data: data} }

// More tells whether bytes are left.
func (d *Decoder) More() bool { return d.at < len(d.data) }

// Number reads an unsigned varint.
func (d *Decoder) Number() (number uint64) {
	number, d.at = uvarint(d.data, d.at)
	return number
}

// Signed reads a signed varint.
func (d *Decoder) Signed() int64 { return unzigzag(d.Number()) }

// Fail ends the reading of data that makes no sense.
func (d *Decoder) Fail() { d.at = len(d.data) + 1 }

// Bytes reads a length, and returns so many of the bytes that follow.
func (d *Decoder) Bytes() []byte {
	length := d.Number()
	if d.Failed() || length > uint64(len(d.data)-d.at) {
		d.Fail()
		return nil
	}
	d.at += int(length)
	return d.data[d.at-int(length) : d.at]
}

// uvarint is small enough to be inlined, unlike binary.Uvarint. Past the end it gives 0, and a place beyond that.
func uvarint(data []byte, at int) (number uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(data)); shift += 7 {
		b := data[at]
		at++
		if number |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return number, at
		}
	}
	return 0, at + 1
}

// Failed tells whether more was read than there is.
func (d *Decoder) Failed() bool { return d.at > len(d.data) }

// AppendRow begins an entry of a table with the distance from the row before, since rows mostly come in order.
// An entry that follows others of unknown rows is written with first set.
func AppendRow(to []byte, row, previous int32, first bool) []byte {
	if first || row < previous {
		return binary.AppendUvarint(to, uint64(row)<<1|1)
	}
	return binary.AppendUvarint(to, uint64(row-previous)<<1)
}

// NextRow returns the row of an entry that begins with this Number.
func NextRow(number uint64, previous int32) int32 {
	if number&1 == 1 {
		previous = 0
	}
	return previous + int32(number>>1)
}

// AddRows adds entries of a row and its Values to the sums of those rows. A window's time goes mostly here.
func AddRows(sums []Values, entries []byte) {
	// Most entries are of the next row, and have only calls and time.
	const usual = 1<<1 | (1<<Calls|1<<Time)<<8
	var row int32
	for at := 0; at < len(entries); {
		if at+1 < len(entries) && uint16(entries[at])|uint16(entries[at+1])<<8 == usual {
			var calls, time uint64
			calls, at = uvarint(entries, at+2)
			time, at = uvarint(entries, at)
			row++
			sum := &sums[row]
			sum[Calls], sum[Time] = sum[Calls]+float64(unzigzag(calls)), sum[Time]+float64(unzigzag(time))
			continue
		}
		d := Decoder{entries, at}
		row = NextRow(d.Number(), row)
		d.AddValues(&sums[row])
		at = d.at
	}
}

func unzigzag(number uint64) int64 { return int64(number>>1) ^ -int64(number&1) }

// AddValues adds the next Values to sum.
func (d *Decoder) AddValues(sum *Values) {
	data := d.data
	mask, at := uvarint(data, d.at)
	for mask &= 1<<StoredColumns - 1; mask != 0; mask &= mask - 1 {
		column := Column(bits.TrailingZeros64(mask))
		if column != Variance {
			var zigzag uint64
			zigzag, at = uvarint(data, at)
			sum[column] += float64(unzigzag(zigzag))
		} else if at += 4; at <= len(data) {
			if variance := math.Float32frombits(binary.LittleEndian.Uint32(data[at-4:])); variance > 0 && variance <= math.MaxFloat32 {
				sum[column] += float64(variance)
			}
		}
	}
	d.at = at
}

// Header reads the beginning of a payload.
func (d *Decoder) Header() (number uint64, observed Values) {
	number = d.Number()
	d.AddValues(&observed)
	return number, observed
}

// ReadSample reads the next sample of a payload, which has no labels.
func (d *Decoder) ReadSample(into *Sample) {
	into.Values = Values{}
	d.AddValues(&into.Values)
	into.Min, into.Max = float64(d.Number()), float64(d.Number())
}
