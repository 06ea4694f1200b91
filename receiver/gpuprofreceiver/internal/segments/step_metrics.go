package segments

import (
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

type devicePhase struct{ device, phase uint8 }

// stepTotals are a process's steps since the receiver began to read them. The zero value is empty.
type stepTotals struct {
	phases map[devicePhase]*phaseTotals
	// since is when that was, or 0 if it has had them all.
	since uint64
}

type phaseTotals struct {
	steps, ns, sequences uint64
	kernels              phaseWork
	buckets              [len(step.Bounds) + 1]uint64
	slow                 map[string]int64
}

func (t *stepTotals) of(key devicePhase) *phaseTotals {
	if t.phases[key] == nil {
		t.phases[key] = &phaseTotals{slow: map[string]int64{}}
	}
	return t.phases[key]
}

func (t *stepTotals) add(s *segment.Snapshot, kernels map[devicePhase]phaseWork) {
	// A segment keeps only its latest steps, which an earlier receiver may have counted. The counters then begin again from zero.
	if t.phases == nil {
		if t.phases = (map[devicePhase]*phaseTotals{}); s.Published_ns > s.Start_ns+uint64(staleAfter) {
			t.since = s.Published_wall_ns
			return
		}
	}
	for key, work := range kernels {
		t.of(key).kernels.add(work)
	}
	for i := range s.Steps {
		each := &s.Steps[i]
		own, count, ns := t.of(devicePhase{each.Device, each.Phase}), uint64(each.Count), each.End_ns-each.Start_ns
		bucket, _ := slices.BinarySearch(step.Bounds[:], float64(ns/count))
		own.steps, own.ns, own.sequences = own.steps+count, own.ns+ns, own.sequences+uint64(each.Batch)
		if own.buckets[bucket] += count; each.Usual_ns != 0 {
			own.slow[causeOf(each)]++
		}
	}
}

func (t *stepTotals) write(w *vocab.Writer, devices []string) {
	if t.since != 0 {
		w = w.Since(pcommon.Timestamp(t.since))
	}
	inOrder := func(a, b devicePhase) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.phase, b.phase))
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.phases), inOrder) {
		if int(key.device) >= len(devices) {
			continue
		}
		own, attributes := t.phases[key], []string{vocab.AttrHWID, devices[key.device], vocab.AttrPhase, cmp.Or(phases[key.phase], sample.None)}
		point := w.Histogram(vocab.StepDuration, attributes...)
		setTiming(point, segment.Timing{Calls: own.steps, Total_ns: own.ns})
		point.ExplicitBounds().FromRaw(step.Bounds[:])
		point.BucketCounts().FromRaw(own.buckets[:])
		w.IntUnlessZero(vocab.StepSequences, int64(own.sequences), attributes...)
		w.IntUnlessZero(vocab.PhaseTime, int64(own.kernels.time), attributes...)
		w.IntUnlessZero(vocab.PhaseCalls, int64(own.kernels.calls), attributes...)
		w.Error(vocab.PhaseError, own.kernels.err, attributes...)
		for _, cause := range slices.Sorted(maps.Keys(own.slow)) {
			w.Int(vocab.StepSlow, own.slow[cause], slices.Concat(attributes, []string{vocab.AttrStepCause, cause})...)
		}
	}
}
