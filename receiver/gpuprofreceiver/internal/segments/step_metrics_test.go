package segments

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func TestStepsThatAnEarlierReceiverMayHaveCountedAreLeftOut(t *testing.T) {
	decode := devicePhase{phase: segment.PhaseDecode}
	for age, want := range map[uint64]uint64{1e9: 2, 3600e9: 1} {
		var totals stepTotals
		s := new(segment.Snapshot)
		s.Start_ns, s.Published_ns, s.Published_wall_ns = 5, 5+age, 5+age
		s.Steps = []segment.Step{{Start_ns: 10, End_ns: 3e6 + 10, Count: 1, Batch: 4, Phase: segment.PhaseDecode}}
		for range 2 {
			totals.add(s, map[devicePhase]phaseWork{decode: {time: 2e6}})
		}
		got := totals.phases[decode]
		require.Equal(t, []uint64{want, want * 3e6, want * 4, want * 2e6}, []uint64{got.steps, got.ns, got.sequences, uint64(got.kernels.time)})

		scope := pmetric.NewScopeMetrics()
		totals.write(vocab.NewWriter(scope, 5, 4000e9), []string{"GPU-0"})
		start := scope.Metrics().At(0).Histogram().DataPoints().At(0).StartTimestamp()
		require.EqualValues(t, 5+(2-want)*age, start, "a count that begins again has a new start")
	}
}

func TestPhasesGetTheirTimeWithNoProfiles(t *testing.T) {
	var divider sites
	s := new(segment.Snapshot)
	s.Kernels = []segment.Kernel{{Graph: segment.NoGraph, Timing: segment.Timing{Calls: 11, Total_ns: 9000}}}
	s.Sites = []segment.Site{{Phase: segment.PhasePrefill, Calls: 1, Ns: 8000}, {Phase: segment.PhaseDecode, Calls: 10, Ns: 1000}}
	divider.divideAll(s)
	require.Equal(t, map[devicePhase]phaseWork{
		{phase: segment.PhasePrefill}: {calls: 1, time: 8000}, {phase: segment.PhaseDecode}: {calls: 10, time: 1000},
	}, divider.takePhaseWork())
	s.Before = s.Kernels
	divider.divideAll(s)
	require.Empty(t, divider.takePhaseWork())
}

func TestTimeThatWasDividedByCallsIsInDoubtOnlyBetweenPhases(t *testing.T) {
	for other, want := range map[uint8]float64{segment.PhasePrefill: 7500, segment.PhaseDecode: 0} {
		var divider sites
		s := new(segment.Snapshot)
		s.Kernels = []segment.Kernel{{Graph: segment.NoGraph, Timing: segment.Timing{Calls: 4, Total_ns: 10000}}}
		s.Sites = []segment.Site{{Phase: other, Calls: 1, Untimed_calls: 1}, {Phase: segment.PhaseDecode, Calls: 3, Untimed_calls: 3}}
		divider.divideAll(s)
		work := divider.takePhaseWork()
		require.NotEmpty(t, work)
		for _, each := range work {
			require.Equal(t, want, each.err.Bias)
		}
	}
}

func TestTheVocabularyListsCausesAsASegmentNumbersThem(t *testing.T) {
	require.Len(t, vocab.HostCauses, segment.IdleCauses)
	for cause, want := range map[uint8]string{
		segment.IdleUnknown: "unknown", segment.IdlePython: "python", segment.IdleNative: "native", segment.IdleLaunching: "launching",
		segment.IdleGIL: "gil", segment.IdleGC: "gc", segment.IdleCompile: "compile", segment.IdleAllocation: "allocation", segment.IdleCopy: "copy",
		segment.IdleBlocked: "blocked", segment.IdleCPUWait: "cpu_wait", segment.IdleCauses: "unknown",
		segment.SlowPrefill: "prefill", segment.SlowPeer: "peer", segment.SlowKernel: "kernel", segment.SlowKernel + 1: "unknown",
	} {
		require.Equal(t, want, causeOf(&segment.Step{Usual_ns: 1, Cause: cause}))
	}
}
