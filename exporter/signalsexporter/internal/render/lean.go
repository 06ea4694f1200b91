package render

import "github.com/gpuprof/gpuprof/internal/document"

// marginKeys says which of the keys on errors a view=summary has, from most to none.
type marginKeys int

const (
	allMargins marginKeys = iota
	// nonZeroMargins leaves out those that are 0, null or false.
	nonZeroMargins
	// shareMargins also leaves out a time's margin beside that of its share, and the graphs' reasons, of which a finding has the main one.
	shareMargins
	noMargins
)

// thinMargins changes the summary's lists in place.
func (a abridger) thinMargins(s *document.Summary) {
	keys := a.keys
	if s.Lean = keys != allMargins; !s.Lean {
		return
	}
	var shares []*document.Margins
	for i := range s.Categories {
		shares = append(shares, &s.Categories[i].Margins)
	}
	for i := range s.Kernels {
		shares = append(shares, &s.Kernels[i].Margins)
	}
	for i, each := range shares {
		if keys.thin(each); i >= len(shares)-a.withoutMargins && (each.NanosecondsMargin != nil || each.ShareMargin != nil) {
			a.omitted["summary.margins"]++
			noMargins.thin(each)
		}
	}
	for i := range s.Graphs {
		if thinMargin(keys, &s.Graphs[i].NanosecondsMargin); keys >= shareMargins {
			s.Graphs[i].UnattributedReason = nil
		}
	}
	for i := range s.Copies {
		thinMargin(keys, &s.Copies[i].NanosecondsMargin)
	}
	for i := range s.Devices {
		thinMargin(keys, &s.Devices[i].BusyRatioMargin)
	}
	for i := range s.Processes {
		thinMargin(keys, &s.Processes[i].GPUNanosecondsMargin)
		thinMargin(keys, &s.Processes[i].BusyRatioMargin)
	}
}

func (keys marginKeys) thin(m *document.Margins) {
	thinMargin(keys, &m.NanosecondsMargin)
	if thinMargin(keys, &m.ShareMargin); keys == shareMargins && m.ShareMargin != nil {
		m.NanosecondsMargin = nil
	}
	m.Extrapolated = m.Extrapolated && keys != noMargins
}

func thinMargin[Number int64 | float64](keys marginKeys, value **Number) {
	if keys == noMargins || orZero(*value) == 0 {
		*value = nil
	}
}
