// Package record keeps the store's runs in a storage extension, so that they outlive the collector.
//
// A record is the store's own state, not the data that led to it. So it is bounded as the store is, and opens without a
// replay. The state is cut into parts, most of which never change once written. Each save is one transaction, which
// adds the new parts and deletes those that nothing refers to any more.
//
// # Format
//
// Every value is sealed: it is an S2 block after its CRC-32C, little-endian. The key "root" holds the version as one byte,
// and then the root. That much is the same in every version, so that damage never passes for a newer record. Every other
// key is "part/" and an ID in 16 hex digits. The root lists one index for each run. An index has the IDs of the run's
// parts and its head, which says what each part is. A part that only the head names was dropped for lack of room. Heads
// and most parts are gobs of the types named saved* in the exporter's other packages.
//
// # Adding to it
//
// None of these needs a new version:
//
//   - A metric, a metric's attribute or a sample.Label. They are stored by their OTLP names, and need no code here.
//   - A sample.Column, if it comes after the stored ones. An older program then refuses the record, and says why.
//   - A kind of data, such as a new log of events. Add a field to the saved* type of its owner. Gob matches fields by
//     name: it skips those that the reader lacks, and leaves zero those that the writer lacked, so zero must mean "none".
//     Data that is large or seldom changes goes in parts, through Writer.Gob and ReadGob, and the field holds their IDs.
//
// Never rename such a field or change its type or meaning, and never change the slots of a series or the encodings of
// steps and snapshots. Gob drops a pointer to zero and an empty map. testdata/fields.txt lists the fields, and the tests
// of the package viewer fail if an old record reads differently.
package record

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	version = 1
	rootKey = "root"
)

var (
	// ErrDamaged is a part that is missing, or is not as it was written.
	ErrDamaged = errors.New("the record is damaged")
	// ErrNewer is a record that this program must leave alone.
	ErrNewer = errors.New("the record was written by a newer gpuprof")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ID names a part. IDs only rise, so that the storage adds new parts at the end of its tree.
type ID uint64

func (id ID) key() string { return fmt.Sprintf("part/%016x", uint64(id)) }

type root struct {
	// Last is the highest ID so far. It tells the record that we left from any other.
	Last    ID
	Indexes []ID
	Head    []byte
}

type index struct {
	// Parts are in order, each as its distance from the one before.
	Parts []ID
	Head  []byte
}

// sealing holds room for the longest block that some data could give, which is several times what most do.
var sealing = sync.Pool{New: func() any { return new([]byte) }}

func seal(data []byte) []byte {
	room := sealing.Get().(*[]byte)
	defer sealing.Put(room)
	*room = s2.Encode((*room)[:cap(*room)], data)
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(*room, castagnoli)), *room)
}

func unseal(sealed []byte) ([]byte, error) {
	if len(sealed) < 4 || binary.LittleEndian.Uint32(sealed) != crc32.Checksum(sealed[4:], castagnoli) {
		return nil, ErrDamaged
	}
	data, err := s2.Decode(nil, sealed[4:])
	if err != nil {
		return nil, ErrDamaged
	}
	return data, nil
}

// encode panics on a type that gob cannot take, which is a mistake in the program.
func encode(value any) []byte {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		panic(err)
	}
	return data.Bytes()
}

func decode(data []byte, into any) error {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(into); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func unsealInto(sealed []byte, into any) error {
	data, err := unseal(sealed)
	if err != nil {
		return err
	}
	return decode(data, into)
}
