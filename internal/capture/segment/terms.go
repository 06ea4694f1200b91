//go:build unix

package segment

import (
	"errors"
	"slices"
	"time"
	"unsafe"
)

const (
	// entryCost is about what a row takes as two snapshots and as points.
	entryCost = 256
	// A device has a point or two for each kind of copy.
	deviceCost = 16 << 10
	// keptBytes is the size of the largest buffer that is kept from one reading to the next.
	keptBytes = 256 << 10
	// The writer shares our wall clock, and at most a slew has come between.
	clockSlack = 2 * time.Second
)

var errTooLarge = errors.New("it is too large for what is left of its user's share of the agent")

// Terms are what a file of a drop folder is held to. A private folder's files have none, which is nil.
type Terms struct {
	// Owner must still own the file.
	Owner uint32
	// Allowance is about how many bytes of memory a reading may take. The reading lowers it.
	Allowance int64
}

// Charge takes from the allowance, or fails and takes nothing.
func (t *Terms) Charge(bytes uint64) error {
	if t == nil {
		return nil
	}
	if bytes > uint64(max(t.Allowance, 0)) {
		return errTooLarge
	}
	t.Allowance -= int64(bytes)
	return nil
}

// charge holds a header to the terms before its tables are read. Tables keep their memory when a file
// claims fewer entries later, so the most that it has claimed counts.
func (r *Reader) charge(header *Header) error {
	if r.Terms == nil {
		return nil
	}
	if bucket := time.Duration(header.Bucket_ns); bucket != 0 && (bucket < 10*time.Millisecond || bucket > time.Second) {
		return errors.New("it is corrupt: its timeline has an impossible bucket")
	}
	// One file's time would otherwise move the clock of the whole host's figures.
	if header.Published_wall_ns > uint64(time.Now().Add(clockSlack).UnixNano()) {
		return errors.New("its time is ahead of the agent's clock")
	}
	tables := &header.Tables
	cost := func(table int, count, limit, least uint64) uint64 {
		return min(count, limit) * max(least, min(uint64(tables[table].Size), maxTableBytes))
	}
	lasting := max(r.lastingCost, cost(tableDevices, tables[tableDevices].Count, maxDevices, deviceCost)+
		cost(tableGraphs, tables[tableGraphs].Count, maxGraphs, entryCost)+
		cost(tableKernels, tables[tableKernels].Count, maxKernels, entryCost)+
		cost(tableSites, tables[tableSites].Count, maxSites, entryCost)+
		cost(tableLaunches, tables[tableLaunches].Count, maxLaunches, entryCost)+
		cost(tableProgress, tables[tableProgress].Count, maxDevices, deviceCost))
	fresh := func(table int, read, limit uint64, least uintptr) uint64 {
		return cost(table, tables[table].Count-min(read, tables[table].Count), limit, uint64(least))
	}
	texts := uint64(r.nameBytes + (len(r.names.places)+len(r.good.texts.places))*entryCost)
	err := r.Terms.Charge(lasting + texts + fresh(tableIdleSamples, r.idleRead, maxIdleSamples, 2*unsafe.Sizeof(IdleSample{})) +
		fresh(tableSlices, r.slicesRead, maxSlices, unsafe.Sizeof(Slice{})) +
		fresh(tableSteps, r.stepsRead, maxSteps, 4*unsafe.Sizeof(Step{})) + fresh(tableEvents, r.eventsRead, maxEvents, 4*unsafe.Sizeof(Event{})))
	if err == nil {
		r.lastingCost = lasting
	}
	return err
}

// attempts is one for a file that seems to be written for ever, so that it cannot hold up the others.
func (r *Reader) attempts() int {
	if r.Terms != nil && r.wasBusy {
		return 1
	}
	return readAttempts
}

// tidy drops what the terms do not cover: slices to come, and the buffers of a backlog.
func (r *Reader) tidy() {
	if r.Terms == nil {
		return
	}
	r.good.Slices = slices.DeleteFunc(r.good.Slices, func(slice Slice) bool { return slice.Start_ns > r.good.Published_ns })
	if uintptr(cap(r.spare.Slices))*unsafe.Sizeof(Slice{}) > keptBytes {
		r.spare.Slices = nil
	}
	r.good.Idle = slices.DeleteFunc(r.good.Idle, func(idle IdleSample) bool { return idle.At_ns > r.good.Published_ns })
	if uintptr(cap(r.spare.Idle))*unsafe.Sizeof(IdleSample{}) > keptBytes {
		r.spare.Idle = nil
	}
	r.good.Steps = slices.DeleteFunc(r.good.Steps, func(step Step) bool { return step.End_ns > r.good.Published_ns })
	r.spare.Steps, r.spare.Events = nil, nil
	if cap(r.buffer) > keptBytes {
		r.buffer = nil
	}
}
