//go:build unix

package segment

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"
	"unsafe"
)

const (
	maxTableBytes = 64 << 20
	readAttempts  = 20
	retryPause    = 2 * time.Millisecond
)

var (
	// ErrEmpty means that the writer has not finished its first copy.
	ErrEmpty = errors.New("it is empty")
	// ErrBusy means that every attempt met a copy being written.
	ErrBusy = errors.New("it is in the middle of being written")
)

// Reader reads one segment again and again.
type Reader struct {
	// Terms, if set, hold the file to the rules of a drop folder.
	Terms *Terms
	// Held and WriterPID are what Writer said at the last reading, even if that failed.
	Held      bool
	WriterPID int

	path   string
	writer func(*os.File) (held bool, pid int)
	// Two snapshots take turns, so that a failed reading leaves the last good one whole.
	good, spare *Snapshot
	names       *names
	nameBytes   int
	slicesRead  uint64
	idleRead    uint64
	stepsRead   uint64
	eventsRead  uint64
	buffer      []byte
	lastingCost uint64
	wasBusy     bool
}

// NewReader returns a Reader of the segment at path.
func NewReader(path string) *Reader {
	kernels, host := newNames(), Host{texts: newNames()}
	return &Reader{path: path, writer: Writer, names: kernels, good: &Snapshot{names: kernels, Host: host}, spare: &Snapshot{names: kernels, Host: host}}
}

// Read takes a reading.
func (r *Reader) Read() (*Snapshot, error) {
	r.Held, r.WriterPID = false, 0
	file, err := Open(r.path, r.Terms)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	defer r.tidy()
	var allowed Terms
	if r.Terms != nil {
		allowed = *r.Terms
	}
	for attempt := range r.attempts() {
		if attempt > 0 {
			time.Sleep(retryPause)
		}
		if r.Terms != nil {
			*r.Terms = allowed // An attempt takes the place of the one before.
		}
		if err = r.attempt(file); !errors.Is(err, ErrBusy) {
			break
		}
	}
	r.wasBusy = errors.Is(err, ErrBusy)
	if err != nil {
		return nil, err
	}
	r.good, r.spare = r.spare, r.good
	r.good.Before = r.spare.Kernels
	r.slicesRead, r.idleRead = r.good.Tables[tableSlices].Count, r.good.Tables[tableIdleSamples].Count
	r.stepsRead, r.eventsRead = r.good.Tables[tableSteps].Count, r.good.Tables[tableEvents].Count
	return r.good, nil
}

// Release ends the life of the last reading's Before, Sites, Launches, Slices, Steps and Events. Their room goes to the next
// reading of any segment, so that each holds little more than its Kernels between readings.
// A file of a drop folder is charged for its room, so it shares none.
func (r *Reader) Release() {
	good, spare := r.good, r.spare
	if r.Terms == nil {
		spare.Sites, spare.Slices, spare.Steps, spare.Events, spare.progress = good.Sites, good.Slices, good.Steps, good.Events, good.progress
		room.Put(spare)
		r.spare, good.Sites, good.Slices, good.progress = nil, nil, nil, nil
	}
	good.Before, good.Launches, good.EarlierLaunches = good.Kernels, nil, good.EarlierLaunches+len(good.Launches)
	good.Steps, good.Events = nil, nil
}

var room = sync.Pool{New: func() any { return &Snapshot{} }}

func (r *Reader) attempt(file *os.File) error {
	if r.spare == nil {
		r.spare = room.Get().(*Snapshot)
		r.spare.names, r.spare.texts, r.spare.Before = r.names, r.good.texts, nil
	}
	snapshot := r.spare
	err := readHeader(file, &snapshot.Header)
	// Asked after the header, since a new writer locks the file before it writes that. Asked before the tables, since
	// what a writer that was already gone has left is its last word.
	if r.Held, r.WriterPID = r.writer(file); err != nil {
		return err
	}
	if r.Held && snapshot.Sequence%2 == 1 {
		return ErrBusy
	}
	snapshot.Running = r.Held && snapshot.Flags&FlagEnded == 0
	tablesErr := r.charge(&snapshot.Header)
	if tablesErr == nil {
		tablesErr = r.readTables(file, snapshot)
	}
	var after Header
	if err := readHeader(file, &after); err != nil {
		return err
	}
	if after != snapshot.Header {
		return ErrBusy
	}
	if tablesErr != nil {
		return tablesErr
	}
	if err := snapshot.validate(); err != nil {
		return fmt.Errorf("it is corrupt: %w", err)
	}
	if err := r.readNames(file, snapshot); err != nil {
		return err
	}
	return r.readHostTexts(file, snapshot)
}

func readHeader(file *os.File, header *Header) error {
	*header = Header{}
	raw := bytesOf(header)
	n, err := file.ReadAt(raw, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case header.Magic == 0:
		return ErrEmpty
	case header.Magic != magic:
		return errors.New("it is not a segment")
	case header.Version != version:
		return fmt.Errorf("it has format version %d, and this gpuprof reads version %d", header.Version, version)
	case n < min(len(raw), int(header.Header_size)) || uintptr(header.Header_size) < unsafe.Offsetof(header.Process_name):
		return errors.New("it is cut short")
	}
	clear(raw[min(len(raw), int(header.Header_size)):])
	return nil
}

func (r *Reader) readTables(file *os.File, s *Snapshot) error {
	s.Devices, s.Graphs, s.Kernels, s.Slices = s.Devices[:0], s.Graphs[:0], s.Kernels[:0], s.Slices[:0]
	var err error
	s.SlicesLost, err = readRing(r, file, s.Tables[tableSlices], r.slicesRead, maxSlices, &s.Slices)
	return errors.Join(err,
		readEntries(r, file, s.Tables[tableDevices], span{0, s.Tables[tableDevices].Count}, maxDevices, &s.Devices),
		readEntries(r, file, s.Tables[tableGraphs], span{0, s.Tables[tableGraphs].Count}, maxGraphs, &s.Graphs),
		readEntries(r, file, s.Tables[tableKernels], span{0, s.Tables[tableKernels].Count}, maxKernels, &s.Kernels),
		r.readHostTables(file, s),
		r.readLoopTables(file, s),
	)
}

// readRing appends the entries after the first so many, and tells whether some have been overwritten.
func readRing[Entry any](r *Reader, file *os.File, ring Table, read, limit uint64, into *[]Entry) (lost bool, err error) {
	if ring.Count <= read || ring.Capacity == 0 {
		return false, nil
	}
	capacity := uint64(ring.Capacity)
	fresh := min(ring.Count-read, capacity, limit)
	first := (ring.Count - fresh) % capacity
	beforeWrap := min(fresh, capacity-first)
	return fresh < ring.Count-read, errors.Join(
		readEntries(r, file, ring, span{first, beforeWrap}, limit, into),
		readEntries(r, file, ring, span{0, fresh - beforeWrap}, limit, into),
	)
}

type span struct{ first, count uint64 }

// readEntries appends entries whose size in the file may differ from ours.
func readEntries[Entry any](r *Reader, file *os.File, table Table, want span, limit uint64, into *[]Entry) error {
	size := uint64(table.Size)
	if want.count == 0 {
		return nil
	}
	if want.count > limit || size == 0 || want.count*size > maxTableBytes || table.Offset > math.MaxInt64/2 {
		return fmt.Errorf("it is corrupt: a table claims %d entries of %d bytes", want.count, size)
	}
	// Where the sizes agree, which is usual, the entries need no buffer.
	if had := len(*into); size == uint64(unsafe.Sizeof(*new(Entry))) {
		*into = slices.Grow(*into, int(want.count))[:had+int(want.count)]
		return readAt(file, unsafe.Slice((*byte)(unsafe.Pointer(&(*into)[had])), want.count*size), table.Offset+want.first*size)
	}
	raw, err := r.readBytes(file, table.Offset+want.first*size, int(want.count*size))
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(raw, int(size)) {
		var entry Entry
		*into = append(*into, entry)
		copy(bytesOf(&(*into)[len(*into)-1]), chunk)
	}
	return nil
}

func (r *Reader) readBytes(file *os.File, offset uint64, length int) ([]byte, error) {
	r.buffer = slices.Grow(r.buffer[:0], length)[:length]
	return r.buffer, readAt(file, r.buffer, offset)
}

func readAt(file *os.File, into []byte, offset uint64) error {
	_, err := file.ReadAt(into, int64(offset))
	if errors.Is(err, io.EOF) {
		return errors.New("it is cut short")
	}
	return err
}

func (r *Reader) readNames(file *os.File, s *Snapshot) error {
	was, known := r.good.Kernels, 0
	for known < min(len(was), len(s.Kernels)) && was[known].Name == s.Kernels[known].Name && was[known].Context == s.Kernels[known].Context {
		known++
	}
	if s.kernelNames = r.good.kernelNames[:known]; known < len(was) {
		s.kernelNames = slices.Clip(s.kernelNames) // The last good reading keeps its own.
	}
	for _, row := range s.Kernels[known:] {
		if err := errors.Join(r.readName(file, r.names, s.Tables[tableNames], row.Name), r.readName(file, r.names, s.Tables[tableNames], row.Context)); err != nil {
			return err
		}
		s.kernelNames = append(s.kernelNames, r.names.places[row.Name])
	}
	for i := range s.Graphs {
		for _, name := range s.Graphs[i].Leading {
			if err := r.readName(file, r.names, s.Tables[tableNames], name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Names never change once written, so each is read once.
func (r *Reader) readName(file *os.File, into *names, table Table, name Name) error {
	if _, known := into.places[name]; known || name.Length == 0 {
		return nil
	}
	if name.Length > maxNameBytes || uint64(name.Offset)+uint64(name.Length) > table.Count ||
		len(into.places) >= 2*maxNames || r.nameBytes > maxNames*maxNameBytes {
		return errors.New("it is corrupt: a name lies outside the table of names")
	}
	if err := r.Terms.Charge(uint64(name.Length) + entryCost); err != nil {
		return err
	}
	raw, err := r.readBytes(file, table.Offset+uint64(name.Offset), int(name.Length))
	if err != nil {
		return err
	}
	if slices.Contains(raw, 0) {
		return errors.New("it is corrupt: a name holds a NUL")
	}
	// Ranks run the same kernels, so they share one copy of each name.
	into.places[name] = int32(len(into.texts))
	into.texts = append(into.texts, unique.Make(strings.ToValidUTF8(string(raw), "\uFFFD")).Value())
	r.nameBytes += len(raw)
	return nil
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
