package signalsprocessor

import (
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuprof/gpuprof/internal/vocab"
)

// incumbentAdvantage keeps near equals from trading places at every reading.
const incumbentAdvantage = 1.25

// ranking maps each name that has its own series to when those began; 0 is with the process.
type ranking map[string]pcommon.Timestamp

// rerank returns the top names by time. A newcomer's series begin at previous, the last reading.
func (r ranking) rerank(times map[string]float64, top int, previous pcommon.Timestamp) ranking {
	score := func(name string) float64 {
		if _, incumbent := r[name]; incumbent {
			return times[name]*incumbentAdvantage + 1
		}
		return times[name]
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(times)), func(name string) bool { return name == vocab.NameOther })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(a, b)) })
	next := make(ranking, top)
	for _, name := range names[:min(top, len(names))] {
		since, incumbent := r[name]
		if !incumbent {
			since = previous
		}
		next[name] = since
	}
	return next
}
