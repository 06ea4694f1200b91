package store

import (
	"sync/atomic"
	"time"
	"weak"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// roomKept outlasts the pause of a client that polls.
const roomKept = 2 * time.Second

// room holds the samples and steps of all a view's readings.
type room struct {
	samples, ofProcess []sample.Sample
	steps              []StepSum
}

// spareRoom saves each view of a large run tens of megabytes. A sync.Pool would hold that much for each CPU, and often miss.
var spareRoom atomic.Pointer[room]

func takeRoom() room {
	if spare := spareRoom.Swap(nil); spare != nil {
		return *spare
	}
	return room{}
}

// Release lets a later view use the room of this one's samples, which must not be read again. It need not be called.
func (v *View) Release() {
	spare := new(v.room)
	spareRoom.Store(spare)
	unused := weak.Make(spare) // A room that another replaces goes at once.
	time.AfterFunc(roomKept, func() { spareRoom.CompareAndSwap(unused.Value(), nil) })
}

// withRoom empties a buffer. A new one has some to spare, since the next view may have a few more rows.
func withRoom[Entry any](buffer []Entry, length int) []Entry {
	if cap(buffer) < length {
		return make([]Entry, 0, length+length/16)
	}
	return buffer[:0]
}
