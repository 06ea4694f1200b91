package segments

import (
	"encoding/json"
	"time"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/base/redact"
	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// quietAfter is how long a process must have launched and finished nothing for its progress to be sent.
const quietAfter = 2 * time.Second

var driverCalls = [segment.Calls]string{
	segment.CallOther: "other", segment.CallLaunch: "launch", segment.CallGraphLaunch: "graph_launch",
	segment.CallContextWait: "context_synchronize", segment.CallStreamWait: "stream_synchronize", segment.CallEventWait: "event_synchronize",
	segment.CallCopy: "copy", segment.CallAllocation: "allocation", segment.CallCodeLoad: "module_load", segment.CallGraphBuild: "graph_instantiate",
}

func idleCause(cause uint8) string {
	if int(cause) < len(vocab.HostCauses) {
		return vocab.HostCauses[cause]
	}
	return vocab.CauseUnknown
}

type idleKey struct {
	cause, stack, thread string
	inPause              bool
}

func (k idleKey) describe(d *vocab.Dictionary, into pprofile.Sample) {
	into.SetStackIndex(d.StackBelow(vocab.IdleFrame(k.cause), k.stack))
	addAttributes(d, into, vocab.AttrIdleCause, k.cause, vocab.AttrThreadName, k.thread, vocab.AttrIdlePause, trueIf(k.inPause))
}

// writeIdle adds a profile of idle time beside each device's profile of GPU time, over the same span.
func (t *timeline) writeIdle(w *profileWriter, devices []string) {
	w.counted = w.counted[:0]
	for _, each := range w.Idle {
		key := idleKey{idleCause(each.Cause), w.HostText(each.Stack), t.sites.annotation(w.Snapshot, each.Thread), each.In_pause != 0}
		w.counted = append(w.counted, counted{each.Device, w.legends.idle.place(w.dictionary, &key), each.At_ns, uint64(each.Ns), 1})
	}
	t.idle.write(w, vocab.SampleGPUIdle, w.legends.idle.samples, devices)
}

// writeProgress takes how long the process has been silent.
func (t *timeline) writeProgress(w *profileWriter, devices []string, silent time.Duration) {
	stopped := w.Running && silent > staleAfter
	since := func(at uint64) time.Duration { return time.Duration(w.Published_ns - min(at, w.Published_ns)) }
	for i := range devices {
		given := w.Progress[i]
		if given == nil {
			continue
		}
		progress := sample.Progress{
			Quiet: since(given.Advanced_ns), Issued: given.Issued, Collectives: given.Collectives, Collective: w.Name(given.Collective),
			Running: given.Flags&segment.ProgressRunning != 0, Stopped: stopped,
		}
		if given.Flags&segment.ProgressFollowsEnds == 0 {
			progress.Quiet = min(progress.Quiet, since(w.Devices[i].Last_ns))
		}
		if stopped {
			progress.Quiet += silent
		}
		// A rank that ends at work is the likeliest cause of a hang.
		if progress.Quiet < quietAfter && (w.Running || given.Collectives == 0) {
			continue
		}
		if given.Flags&segment.ProgressFollowsEnds != 0 {
			progress.Completed = new(given.Issued - min(given.Issued, given.Unfinished))
		}
		if progress.Oldest = w.Name(given.Oldest); given.Unfinished > 0 && progress.Oldest == "" {
			progress.Oldest = vocab.NameGraphReplay
		}
		if given.Call != 0 {
			progress.Call, progress.InCall = driverCalls[segment.CallOther], since(given.Call_since_ns)
		}
		if int(given.Call) < len(driverCalls) {
			progress.Call = driverCalls[given.Call]
		}
		progress.Thread = redact.Annotation(segment.Text(given.Thread[:]))

		payload, _ := json.Marshal(progress) // It holds nothing that cannot be encoded.
		added := w.addPayload(vocab.SampleProgress, sample.ProgressFormat, devices[i], w.Published_ns, 0, payload).Samples().AppendEmpty()
		added.SetStackIndex(w.dictionary.StackBelow("(no launches)", segment.Text(given.Stack[:])))
		added.Values().Append(1)
	}
}
