package segments

import (
	"math"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

var phases = [segment.Phases]string{
	segment.PhasePrefill: vocab.PhasePrefill, segment.PhaseDecode: vocab.PhaseDecode,
	segment.PhaseMixed: vocab.PhaseMixed, segment.PhaseOther: vocab.PhaseOther,
}

// causeOf is empty unless the step was slow.
func causeOf(s *segment.Step) string {
	if s.Usual_ns == 0 {
		return ""
	}
	if own := int(s.Cause) - segment.SlowPrefill; own >= 0 && own < len(vocab.StepCauses) {
		return vocab.StepCauses[own]
	}
	return idleCause(s.Cause)
}

type stepKey struct {
	batch           uint32
	length          int
	phase, inferred uint8
	cause           string
}

func (k stepKey) describe(d *vocab.Dictionary, into pprofile.Sample) {
	into.SetStackIndex(d.Stack("(step)"))
	addAttributes(d, into, vocab.AttrPhase, phases[k.phase], vocab.AttrStepBatch, strconv.Itoa(int(k.batch)), vocab.AttrStepLength, strconv.Itoa(k.length),
		vocab.AttrStepInferred, strconv.FormatBool(k.inferred != 0), vocab.AttrIdleCause, k.cause)
}

// writeSteps adds a profile of the steps on each device, in which a step counts in the bucket where it ended.
func (t *timeline) writeSteps(w *profileWriter, devices []string) {
	w.counted = w.counted[:0]
	for i := range w.Steps {
		each := &w.Steps[i]
		ns := each.End_ns - each.Start_ns
		key := stepKey{0, step.LengthClass(ns / uint64(each.Count)), each.Phase, each.Inferred, causeOf(each)}
		// Only decode is shown by size. Other steps vary in length at every size, and would make tens of thousands of rows.
		if each.Phase == segment.PhaseDecode {
			key.batch = each.Batch
		}
		w.counted = append(w.counted, counted{each.Device, w.legends.steps.place(w.dictionary, &key), each.End_ns, ns, uint64(each.Count)})
	}
	t.steps.write(w, vocab.SampleSteps, w.legends.steps.samples, devices)
	for device, id := range devices {
		if t.steps.devices[device].number > 0 {
			w.addLog(vocab.SampleSlowSteps, id, func(s *segment.Step) bool { return int(s.Device) == device && s.Usual_ns != 0 })
			w.addLog(vocab.SampleStepLog, id, func(s *segment.Step) bool { return int(s.Device) == device })
		}
	}
}

// addLog adds a profile that spans some steps, and lists them.
func (w *profileWriter) addLog(sampleType, device string, wanted func(*segment.Step) bool) {
	from, to := uint64(math.MaxUint64), uint64(0)
	for i := range w.Steps {
		if each := &w.Steps[i]; wanted(each) {
			from, to = min(from, each.Start_ns), max(to, each.End_ns)
		}
	}
	w.log = w.log[:0]
	for i := range w.Steps {
		if each := &w.Steps[i]; wanted(each) {
			w.log = append(w.log, w.logged(each, from))
		}
	}
	if len(w.log) > 0 {
		w.payload = step.Append(w.payload[:0], &w.log)
		w.addPayload(sampleType, step.LogFormat, device, from, to-from, w.payload)
	}
}

func (w *profileWriter) logged(given *segment.Step, from uint64) step.Step {
	logged := step.Step{
		At: int64(given.Start_ns - from), Length: int64(given.End_ns - given.Start_ns), Count: given.Count,
		Phase: phases[given.Phase], Batch: given.Batch, Inferred: given.Inferred != 0,
	}
	if given.Usual_ns != 0 {
		logged.Slow = &step.Slow{Usual: int64(given.Usual_ns), Cause: causeOf(given), Stack: w.HostText(given.Stack), Kernel: w.Name(given.Kernel)}
	}
	return logged
}

// writeExcerpts leaves out one that has lost some of its events.
func (t *timeline) writeExcerpts(w *profileWriter, devices []string) {
	for events := w.Events; len(events) > 0; {
		head := &events[0]
		if events = events[1:]; head.Kind == segment.EventExcerpt && int(head.Row) <= len(events) {
			w.payload = step.Append(w.payload[:0], t.excerptOf(w, head.Start_ns, events[:head.Row]))
			w.addPayload(vocab.SampleExcerpt, step.ExcerptFormat, devices[head.Device], head.Start_ns, head.Ns, w.payload)
			events = events[head.Row:]
		}
	}
}

// excerptOf is valid until the next call.
func (t *timeline) excerptOf(w *profileWriter, start uint64, events []segment.Event) *step.Excerpt {
	excerpt, places := &w.excerpt, map[string]int{}
	excerpt.Reset()
	excerpt.Texts = append(excerpt.Texts, "")
	place := func(text string) int {
		if text != "" && places[text] == 0 {
			places[text], excerpt.Texts = len(excerpt.Texts), append(excerpt.Texts, text)
		}
		return places[text]
	}
	// Symbols are many and long, so they are found by their rows.
	w.rowTexts = lengthened(w.rowTexts[:0], len(w.Kernels)+1)
	symbol := func(row int) int {
		at := &w.rowTexts[min(row, len(w.Kernels))]
		if *at == 0 {
			*at, excerpt.Texts = len(excerpt.Texts), append(excerpt.Texts, w.KernelName(row))
		}
		return *at
	}
	for i := range events {
		each := &events[i]
		span := step.Span{At: int64(each.Start_ns - start), Length: int64(each.Ns)}
		launch := func(name int) step.Launch {
			return step.Launch{Span: span, Name: name, Ranges: place(t.sites.annotation(w.Snapshot, each.Text)), Stream: int(each.Stream), Measured: each.Measured != 0}
		}
		switch {
		case each.Kind == segment.EventKernel:
			excerpt.Kernels = append(excerpt.Kernels, launch(symbol(int(each.Row))))
		case each.Kind == segment.EventReplay && int(each.Row) < len(w.Graphs):
			excerpt.Replays = append(excerpt.Replays, launch(place(graphID(w.Graphs[each.Row].Identity))))
		case each.Kind == segment.EventWait:
			excerpt.Waits = append(excerpt.Waits, span)
		case each.Kind == segment.EventHost:
			excerpt.HostWork = append(excerpt.HostWork, step.Host{Span: span, Cause: place(idleCause(each.Cause)), Stack: place(w.HostText(each.Text))})
		}
	}
	return excerpt
}
