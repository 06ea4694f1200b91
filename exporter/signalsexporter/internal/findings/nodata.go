package findings

import (
	"time"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

// NoDataAdvice is the suggestion for a window with no data.
const NoDataAdvice = "Ask for a window that overlaps the run and is longer than the time between readings. " +
	"For an earlier run, `gpuprof runs` lists those that were recorded."

// noData keeps a span that nothing is known of from passing for a healthy one.
func noData(f *facts) *document.Finding {
	if !f.view.Empty {
		return nil
	}
	stamp := func(ns int64) string { return time.Unix(0, ns).UTC().Format(time.RFC3339) }
	finding := &document.Finding{
		ID: document.FindingNoData, Severity: document.SeverityWarning, Suggestion: NoDataAdvice,
		Message:  "There is no data for this window, so it says nothing of the workload's health.",
		Evidence: evidence{"run_start_ns": nil, "latest_ns": nil},
	}
	if f.view.Latest > f.view.Start {
		finding.Message += " This run began at " + stamp(f.view.Start) + " and last reported at " + stamp(f.view.Latest) + "."
		finding.Evidence["run_start_ns"], finding.Evidence["latest_ns"] = f.view.Start, f.view.Latest
	}
	return finding
}

// NoMatch keeps a filter that selects nothing from passing for an idle GPU.
func NoMatch() document.Finding {
	return document.Finding{
		ID: document.FindingNoData, Severity: document.SeverityWarning, Message: "No GPU work in this window matches the filter.",
		Evidence: evidence{}, Suggestion: "Ask with by= in place of the filter, to see the values that its label has.",
	}
}
