package timeline

import (
	"cmp"
	"math"
	"slices"
	"unique"

	"github.com/gpuprof/gpuprof/internal/vocab"
)

const (
	// A sealed bucket keeps the names of only so many kernels.
	sealedKernels = 8
	// A bucket is sealed early if it has this many pieces, and all are if this many kernels have numbers.
	maxPieces, maxNumbered = 1 << 16, 1 << 15
)

type kernel struct{ shortName, category string }

type bucket struct {
	number int64
	// pieces are added up when the bucket is sealed, which is far cheaper than a map that they each go through.
	pieces    []piece
	sealed    []share
	hostWait  int64
	estimated bool
}

type piece struct{ kernel, ns uint32 }

type share struct {
	kernel unique.Handle[kernel]
	ns     int64
}

// numbering gives kernels the numbers by which pieces name them.
type numbering struct {
	numbers map[kernel]uint32
	kernels []numbered
}

type numbered struct {
	kernel unique.Handle[kernel]
	// rest is the number of "(other)" in the same category.
	rest uint32
	// total is zero but within seal.
	total int64
}

func (n *numbering) number(name kernel) uint32 {
	number, known := n.numbers[name]
	if known {
		return number
	}
	if n.numbers == nil {
		n.numbers = map[kernel]uint32{}
	}
	rest := uint32(len(n.kernels))
	if name.shortName != vocab.NameOther {
		rest = n.number(kernel{vocab.NameOther, name.category})
	}
	handle := unique.Make(name)
	number = uint32(len(n.kernels))
	n.numbers[handle.Value()], n.kernels = number, append(n.kernels, numbered{kernel: handle, rest: rest})
	return number
}

func (n *numbering) add(b *bucket, number uint32, ns int64) {
	// A bucket is a second at most, so only nonsense is cut.
	if b.pieces = append(b.pieces, piece{number, uint32(min(ns, math.MaxUint32))}); len(b.pieces) == maxPieces {
		n.seal(b)
	}
}

// seal keeps the largest kernels, and of the rest only the sum per category.
func (n *numbering) seal(b *bucket) {
	var present, top []uint32
	add := func(number uint32, ns int64) {
		if n.kernels[number].total == 0 {
			present = append(present, number)
		}
		n.kernels[number].total += ns
	}
	for _, each := range b.sealed {
		add(n.number(each.kernel.Value()), each.ns)
	}
	for _, each := range b.pieces {
		add(each.kernel, int64(each.ns))
	}
	for _, number := range present {
		at := len(top)
		for at > 0 && n.kernels[top[at-1]].total < n.kernels[number].total {
			at--
		}
		if at < sealedKernels && n.kernels[number].rest != number {
			top = slices.Insert(top[:min(len(top), sealedKernels-1)], at, number)
		}
	}
	for _, number := range present {
		if small := &n.kernels[number]; small.rest != number && !slices.Contains(top, number) {
			add(small.rest, small.total)
			small.total = 0
		}
	}
	b.pieces, b.sealed = nil, nil
	for _, number := range present {
		if each := &n.kernels[number]; each.total > 0 {
			b.sealed, each.total = append(b.sealed, share{each.kernel, each.total}), 0
		}
	}
}

func (n *numbering) addTo(totals map[unique.Handle[kernel]]int64, b *bucket) {
	for _, each := range b.pieces {
		totals[n.kernels[each.kernel].kernel] += int64(each.ns)
	}
	for _, each := range b.sealed {
		totals[each.kernel] += each.ns
	}
}

// largestFirst puts the sums of unnamed kernels last.
func largestFirst(totals map[unique.Handle[kernel]]int64) []share {
	shares := make([]share, 0, len(totals))
	for name, ns := range totals {
		shares = append(shares, share{name, ns})
	}
	rank := func(s share) int64 {
		if s.kernel.Value().shortName == vocab.NameOther {
			return 0
		}
		return s.ns
	}
	slices.SortFunc(shares, func(a, b share) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.kernel.Value().shortName, b.kernel.Value().shortName))
	})
	return shares
}
