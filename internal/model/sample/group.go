package sample

import (
	"iter"
	"slices"
	"sync"
)

// Grouping sums the samples that agree in one or two labels.
type Grouping struct {
	// Groups are in the order of their first samples, whose labels they have.
	Groups []Sample

	by []Label
	// keys outlast a Reset, and so does places, which has one more than the index of each. last is the one that was found last.
	keys   []key
	places map[key]int
	last   int
	// groupOf has for each key one more than the index of its group, or 0.
	groupOf []int32
	// owners holds, for each group, the last origin that gave it unpinned time.
	owners []*Labels
}

// key is no array, which the compiler would not keep in registers.
type key struct{ first, second value }

// GroupBy returns an empty Grouping.
func GroupBy(by ...Label) *Grouping { return &Grouping{by: by, places: map[key]int{}} }

// Place returns the index of a sample's group, which it makes if need be.
func (g *Grouping) Place(s *Sample) int {
	wanted := key{first: s.value(g.by[0])}
	if len(g.by) > 1 {
		wanted.second = s.value(g.by[1])
	}
	// Processes run the same kernels in the same order, so most samples need no hash.
	const few = 16
	switch next := g.last + 1; {
	case next < len(g.keys) && g.keys[next] == wanted:
		g.last = next
	case g.last < len(g.keys) && g.keys[g.last] == wanted:
	case len(g.keys) <= few:
		g.last = slices.Index(g.keys, wanted)
	default:
		g.last = g.places[wanted] - 1
	}
	if g.last < 0 {
		g.last, g.places[wanted] = len(g.keys), len(g.keys)+1
		g.keys, g.groupOf = append(g.keys, wanted), append(g.groupOf, 0)
	}
	group := &g.groupOf[g.last]
	if *group == 0 {
		if len(g.Groups) == cap(g.Groups) {
			g.Groups = slices.Grow(g.Groups, len(g.Groups)) // append would copy a long list five times over.
		}
		g.owners, g.Groups = append(g.owners, nil), append(g.Groups, Sample{Origin: s.Origin, Work: s.Work})
		*group = int32(len(g.Groups))
	}
	return int(*group - 1)
}

// Of returns the group of a sample. It is valid until another is added.
func (g *Grouping) Of(s *Sample) *Sample {
	at := g.Place(s)
	return &g.Groups[at]
}

// Reset empties a Grouping. It keeps its room, and within a bound the order in which the next process's samples will probably come.
func (g *Grouping) Reset() {
	const mostKeys = 1 << 15
	g.owners, g.Groups = g.owners[:0], g.Groups[:0]
	if clear(g.groupOf); len(g.keys) > mostKeys {
		g.keys, g.groupOf = g.keys[:0], g.groupOf[:0]
		clear(g.places)
	}
}

// AddOne adds a sample. Those of one origin must come together: each may own the same unpinned time, which counts once.
func (g *Grouping) AddOne(s *Sample) {
	at := g.Place(s)
	group := &g.Groups[at]
	unpinned := group.Values[Unpinned]
	if group.Add(s); s.Values[Unpinned] == 0 {
		return
	}
	if g.owners[at] == s.Origin {
		group.Values[Unpinned] = max(unpinned, s.Values[Unpinned])
	}
	g.owners[at] = s.Origin
}

// Add adds samples, or the groups of a finer Grouping that keeps origins apart.
func (g *Grouping) Add(samples []Sample) *Grouping { return g.AddWhere(samples, Filter{}) }

// AddWhere adds those that match.
func (g *Grouping) AddWhere(samples []Sample, filter Filter) *Grouping {
	for i := range samples {
		if filter.IsEmpty() || filter.Matches(&samples[i]) {
			g.AddOne(&samples[i])
		}
	}
	return g
}

// divisions keep the room in which kernels' divided times are summed, which a view needs for each process.
var divisions = sync.Pool{New: func() any { return &division{parts: GroupBy(), wholes: GroupBy(Kernel)} }}

type division struct{ parts, wholes *Grouping }

// divide sums by labels, the first of which is Kernel, what was divided by calls.
func divide(samples []Sample, by ...Label) *division {
	d := divisions.Get().(*division)
	d.parts.by = by
	d.parts.setDivided(samples)
	return d
}

func (g *Grouping) setDivided(samples []Sample) {
	g.Reset()
	for i := range samples {
		if divided := samples[i].Values[DividedByCalls]; divided > 0 {
			g.Of(&samples[i]).Values[DividedByCalls] += divided
		}
	}
}

// AddDivisionErrors gives groups that keep the values of a divided label apart the error of that division.
func (g *Grouping) AddDivisionErrors(samples []Sample, by Label) *Grouping {
	d := divide(samples, Kernel, by)
	defer divisions.Put(d)
	d.wholes.setDivided(d.parts.Groups)
	for i := range d.parts.Groups {
		each := &d.parts.Groups[i]
		g.Of(each).Values.AddDivisionError(each.Values.DivisionError(&d.wholes.Of(each).Values))
	}
	return g
}

// AddSelectionErrors gives one of each kernel's selected samples the error of telling those from its others.
func AddSelectionErrors(selected, all []Sample) {
	d := divide(selected, Kernel)
	defer divisions.Put(d)
	d.wholes.setDivided(all)
	for i := range selected {
		if each := &selected[i]; each.Values[DividedByCalls] > 0 {
			part := &d.parts.Of(each).Values
			each.Values[Bias] += part.DivisionError(&d.wholes.Of(each).Values)
			*part = Values{}
		}
	}
}

// ByOrigin yields the runs of samples that have one origin.
func ByOrigin(samples []Sample) iter.Seq[[]Sample] {
	return func(yield func([]Sample) bool) {
		for first, end := 0, 0; first < len(samples); first = end {
			for end < len(samples) && samples[end].Origin == samples[first].Origin {
				end++
			}
			if !yield(samples[first:end]) {
				return
			}
		}
	}
}

// Top returns the n groups with the most time, by the first label's name among equals. It leaves out "(other)".
func (g *Grouping) Top(n int) []Sample {
	return Top(g.Groups, n, func(s *Sample) (float64, string) { return s.Values[Time], s.Label(g.by[0]) }, nil)
}
