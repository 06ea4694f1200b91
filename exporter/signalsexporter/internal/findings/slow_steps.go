package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// tailShare of the steps are slower than their p99.
	tailShare = 0.01
	// A request is explained if slow steps took this share of its time above the median, and that is this share of the median.
	explainedShare, slowerRequest = 0.5, 0.1
	// noticeableStall is a pause in a stream of tokens that a reader sees.
	noticeableStall = 100e6
)

// slowCauses are those that idleCauses lacks, or words otherwise.
var slowCauses = map[string]struct{ what, advice string }{
	vocab.CausePrefill: {"a prefill that cut in", "Make the chunks of prefill smaller, as --max-num-batched-tokens does in vLLM, or give prefill GPUs of its own."},
	vocab.CausePeer:    {"waiting for a peer", "Look at the other ranks at that time, and at the links between them."},
	vocab.CauseKernel:  {"a slow kernel", "Open the step's trace. Look for an input that differs, lowered clocks, or another program on the GPU."},
	vocab.CauseUnknown: {"a cause that was not seen", "Open the step's trace, and look at the host's load at that time."},
}

// explainedRequest describes the slowest request if slow steps made it so.
func (f *facts) explainedRequest() (text string, lost float64) {
	requests := f.view.Requests
	if requests == nil || len(requests.Slowest) == 0 || requests.Phases.E2E == nil {
		return "", 0
	}
	slowest, median := &requests.Slowest[0], document.OrNaN(requests.Phases.E2E.P50Seconds)*second
	during, lost := f.view.SlowDuring(slowest)
	// The finding names only the window's own steps.
	if slices.ContainsFunc(during, func(s steplog.Slow) bool { return s.End() <= f.view.From }) {
		return "", 0
	}
	if above := slowest.E2ESeconds*second - median; above >= slowerRequest*median && lost >= explainedShare*above {
		return fmt.Sprintf(" The slowest request took %s, and lost %s in them.", display.Duration(slowest.E2ESeconds*second), display.Duration(lost)), lost
	}
	return "", 0
}

func slowSteps(f *facts) *document.Finding {
	starting, all := f.view.SlowByReadiness()
	steps := f.summary.Steps
	if len(all) == 0 || steps == nil || len(f.summary.Phases) == 0 {
		return nil
	}
	lost := map[string]float64{}
	for i := range all {
		lost[all[i].Slow.Cause] += float64(all[i].Excess())
	}
	cause := LargestKey(lost)
	worst := slices.MaxFunc(Where(all, func(s steplog.Slow) bool { return s.Slow.Cause == cause }), func(a, b steplog.Slow) int { return cmp.Compare(a.Excess(), b.Excess()) })
	request, requestLost := f.explainedRequest()
	slow := max(1, steps.Slow-min(steps.Slow, uint64(len(starting))))
	isTail := request != "" || slow > 1 && float64(slow) >= tailShare*float64(steps.Count)
	if !isTail && (worst.Excess() < noticeableStall || cause == vocab.CausePrefill) {
		return nil
	}
	about, frames := cmp.Or(slowCauses[cause], idleCauses[cause]), vocab.Frames(worst.Slow.Stack, 1)
	finding := &document.Finding{
		ID: "slow_steps", Severity: document.SeverityInfo,
		Message: fmt.Sprintf("%d of %d steps took far longer than usual, and lost the most time to %s. The worst of those took %s, where %s is usual",
			slow, steps.Count, cmp.Or(about.what, cause), display.Duration(float64(worst.Length)), display.Duration(float64(worst.Slow.Usual))),
		Evidence: evidence{
			"slow_steps": slow, "steps": steps.Count, "cause": cause, "start_ns": worst.At, "nanoseconds": worst.Length, "usual_nanoseconds": worst.Slow.Usual,
			"pid": wholeNumber(worst.Origin.Get(sample.PID)), "rank": wholeNumber(worst.Origin.Get(sample.Rank)), "frame": nil,
		},
		Suggestion: cmp.Or(about.advice, slowCauses[vocab.CauseUnknown].advice),
	}
	if len(frames) > 0 {
		finding.Message, finding.Evidence["frame"] = finding.Message+", in "+frames[0], frames[0]
	}
	if finding.Message += "." + request; request != "" {
		finding.Evidence["request_lost_seconds"] = Rounded(requestLost / second)
	}
	if isTail && cause != vocab.CausePrefill {
		finding.Severity = document.SeverityWarning
	}
	return finding
}
