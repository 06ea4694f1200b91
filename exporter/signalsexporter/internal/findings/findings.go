// Package findings diagnoses a view of a run. Each rule is small, gives its evidence and names a next step.
// docs/findings.md lists the thresholds.
package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	second = float64(time.Second)
	// maxListed bounds every list in a finding's evidence.
	maxListed = 16
)

// facts are what the rules read.
type facts struct {
	view    *store.View
	summary *document.Summary
	workers []*worker
	shared  []sharing
}

type evidence = map[string]any

// rules are in the order in which to act, which findings of one severity keep.
var rules = []func(*facts) *document.Finding{
	noData, crash, stalled, errorsSurvived, cuptiLeak,
	thermalThrottling, powerThrottling, cpuThrottling, cpuContention,
	straggler, communicationBound, transferBound, hostBound, sharedGPU,
	kvCachePressure, queueing, gpuBound, underused, mixed, slowSteps, smallGrid, incompleteData,
}

var severities = []string{document.SeverityCritical, document.SeverityWarning, document.SeverityInfo}

// Find returns the findings of a view, worst first. It reads none of the summary's lists that `top` cuts.
func Find(view *store.View, summed *document.Summary) []document.Finding {
	return gather(view, summed).find()
}

func gather(view *store.View, summed *document.Summary) *facts {
	known := &facts{view: view, summary: summed, workers: workersOf(view)}
	known.addDemand()
	known.findSharing()
	return known
}

func (f *facts) find() []document.Finding {
	found := []document.Finding{}
	for _, rule := range rules {
		if finding := rule(f); finding != nil {
			f.markLightEstimates(finding)
			f.markSlowdown(finding)
			finding.Message = display.OneLine(finding.Message)
			found = append(found, *finding)
		}
	}
	slices.SortStableFunc(found, BySeverity)
	return found
}

// BySeverity sorts the worst first.
func BySeverity(a, b document.Finding) int {
	return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
}

// Where returns the entries for which something holds.
func Where[Entry any](entries []Entry, holds func(Entry) bool) (kept []Entry) {
	for _, entry := range entries {
		if holds(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

func sum[Entry any](entries []Entry, of func(Entry) float64) (total float64) {
	for _, entry := range entries {
		total += of(entry)
	}
	return total
}

// total is zero for a metric that was not reported.
func total(reading *store.Reading, metric *vocab.Metric) float64 {
	rise, _ := reading.Total(metric)
	return rise
}

// Listed describes the first entries.
func Listed[Entry, Described any](entries []Entry, describe func(Entry) Described) []Described {
	list := make([]Described, min(len(entries), maxListed))
	for i := range list {
		list[i] = describe(entries[i])
	}
	return list
}

// Rounded keeps three decimals, and turns what is not known into null.
func Rounded(value float64) any {
	if math.IsNaN(value) || math.Abs(value) > 1e300 {
		return nil
	}
	return math.Round(value*1e3) / 1e3
}

func percent(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) }

// sentence ends text from elsewhere with one full stop.
func sentence(text string) string { return strings.TrimRight(text, ". ") + "." }
