// Package segment reads the files of counters that the native library writes.
// native/include/gpuprof/segment.h defines their layout. A file is untrusted:
// it is read with pread, never mapped, and every offset and count is checked.
package segment

import (
	"bytes"
	"strings"
	"unsafe"
)

// Snapshot is one consistent reading of a segment. It is valid until the next.
type Snapshot struct {
	Header
	// Running is false once the writer has ended, however it did.
	Running bool
	Devices []Device
	Graphs  []Graph
	Kernels []Kernel
	// Before is Kernels as of the reading before, until the Reader's Release.
	Before []Kernel
	// Slices holds those written since the reading before.
	Slices []Slice
	// SlicesLost is set if some were overwritten before they could be read.
	SlicesLost bool
	Host
	Loop

	names *names
	// kernelNames are the places of the rows' names, which spares a look-up for each.
	kernelNames []int32
}

// names are those that have been read. The first text is empty. The garbage collector need not read a map with no pointers.
type names struct {
	places map[Name]int32
	texts  []string
}

func newNames() *names { return &names{map[Name]int32{}, []string{""}} }

func (n *names) get(name Name) string {
	if n == nil || name.Length == 0 {
		return ""
	}
	return n.texts[n.places[name]]
}

// KernelName returns the name of a row of Kernels.
func (s *Snapshot) KernelName(row int) string {
	if row >= len(s.kernelNames) {
		return ""
	}
	return s.names.texts[s.kernelNames[row]]
}

// Name returns the text of a kernel's name or context, or of a graph's leading kernel.
func (s *Snapshot) Name(name Name) string { return s.names.get(name) }

// Text returns a fixed-size field as valid UTF-8.
func Text(field []int8) string {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(field))), len(field))
	raw, _, _ = bytes.Cut(raw, []byte{0})
	return strings.ToValidUTF8(string(raw), "\uFFFD")
}
