package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// leastIdleSamples must have fallen in idle time for a cause to be named.
const leastIdleSamples = 20

// idleCauses completes "The idle time went to", and says what to do. With no advice, that on launching less often fits.
var idleCauses = map[string]struct{ what, advice string }{
	vocab.CausePython:     {"running Python", "Make that code faster, or overlap it with the GPU's work, as asynchronous scheduling does."},
	vocab.CauseNative:     {"running native code", "Profile that thread with perf, or overlap its work with the GPU's."},
	vocab.CauseLaunching:  {"calls into the driver", ""},
	vocab.CauseGIL:        {"waiting for the GIL", "Move the holder's work to another process, or into code that releases the GIL."},
	vocab.CauseGC:         {"garbage collection", "Call gc.freeze() once the model is loaded, or raise the thresholds with gc.set_threshold()."},
	vocab.CauseCompile:    {"compiling or loading code", "Warm up every shape before serving, and keep the compile cache between runs. If this is start-up, ask for a later window."},
	vocab.CauseAllocation: {"allocating or freeing memory", "Reuse buffers, and do not call empty_cache() while serving. With PyTorch, try expandable_segments:True."},
	vocab.CauseCopy:       {"copying", "Copy from pinned memory on a stream of its own, and keep data on the GPU."},
	vocab.CauseBlocked:    {"being blocked or asleep", "See what that code waits for, such as a lock, a socket, a file or a sleep, and take it off the launching thread."},
	vocab.CauseCPUWait:    {"waiting for a CPU", "Give the process more CPUs, or pin its launching thread to one of its own."},
}

// leadingIdle is the cause with the most idle time, and the place with the most of that.
type leadingIdle struct {
	cause, frame, thread string
	// The shares are of the idle time that was not for lack of requests.
	share, frameShare, samples float64
}

// leadingIdleOf is nil unless a cause is known.
func leadingIdleOf(workers []*worker) *leadingIdle {
	var idle []sample.Sample
	for _, each := range workers {
		idle = append(idle, sample.Filter{}.And(sample.Device, each.device).Select(each.process.Idle)...)
	}
	idle = slices.DeleteFunc(idle, func(s sample.Sample) bool { return s.Label(sample.Cause) == vocab.CauseNoRequests })
	all := sum(idle, func(s sample.Sample) float64 { return s.Values[sample.Time] })
	lead := leadingIdle{samples: sum(idle, func(s sample.Sample) float64 { return s.Values[sample.Calls] })}
	if all <= 0 || lead.samples < leastIdleSamples {
		return nil
	}
	largest := func(key func(*sample.Sample) string) (name string, share float64) {
		times := map[string]float64{}
		for i := range idle {
			times[key(&idle[i])] += idle[i].Values[sample.Time]
		}
		name = LargestKey(times)
		kept := idle[:0]
		for i := range idle {
			if key(&idle[i]) == name {
				kept = append(kept, idle[i])
			}
		}
		idle = kept
		return name, times[name] / all
	}
	if lead.cause, lead.share = largest(func(s *sample.Sample) string { return s.Label(sample.Cause) }); idleCauses[lead.cause].what == "" {
		return nil
	}
	frame := func(s *sample.Sample) string { return vocab.Innermost(s.Label(sample.Stack), 1) }
	// A function's time is spread over its lines, so the function is chosen first.
	_, lead.frameShare = largest(func(s *sample.Sample) string {
		function := vocab.ParseFrame(frame(s))
		return function.Function + function.File
	})
	lead.frame, _ = largest(frame)
	lead.thread, _ = largest(func(s *sample.Sample) string { return s.Label(sample.Thread) })
	return &lead
}

// explain adds the cause to a finding of host_bound.
func (l *leadingIdle) explain(finding *document.Finding) *document.Finding {
	if l == nil {
		return finding
	}
	within := margin.OfProportion(l.share, l.samples)
	finding.Message += fmt.Sprintf(" %s of the idle time went to %s", percent(l.share)+margin.Points(&l.share, &within), idleCauses[l.cause].what)
	switch {
	case l.frame != "" && l.cause == vocab.CauseGIL:
		finding.Message += fmt.Sprintf(", %s while %s held it", percent(l.frameShare), l.frame)
	case l.frame != "":
		finding.Message += fmt.Sprintf(", %s in %s", percent(l.frameShare), l.frame)
	case l.thread != "":
		finding.Message += ", on the thread " + l.thread
	}
	finding.Message += "."
	finding.Evidence["idle_cause"], finding.Evidence["idle_cause_share"] = l.cause, Rounded(l.share)
	finding.Evidence["idle_frame"], finding.Evidence["idle_frame_share"] = nil, nil
	if l.frame != "" {
		finding.Evidence["idle_frame"], finding.Evidence["idle_frame_share"] = l.frame, Rounded(l.frameShare)
	}
	return finding
}

// advise takes the advice that follows from the launches alone. It stays where the host's time is spread thinly
// over the code that makes them, since then no one function is worth mending.
func (l *leadingIdle) advise(onLaunches string) string {
	const concentrated = 0.3
	if l == nil || onLaunches != pauseAdvice && (l.cause == vocab.CauseNative || l.cause == vocab.CausePython && l.frameShare < concentrated) {
		return onLaunches
	}
	return cmp.Or(idleCauses[l.cause].advice, onLaunches)
}
