package summary

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

func stepsText(s *document.Summary) string {
	var p page
	p.steps(s)
	return p.String()
}

func times(p50, p99 int64) document.StepTimes {
	return document.StepTimes{P50Nanoseconds: &p50, P99Nanoseconds: &p99}
}

func TestAnEngineHasPhasesBatchesEfficiencyAndSlowSteps(t *testing.T) {
	s := document.Summary{
		Categories: []document.Category{{Name: "matmul"}},
		Steps:      &document.Steps{Count: 1010, Slow: 5},
		Phases: []document.Phase{
			{Category: document.Category{Name: "decode", Share: new(0.7), Estimated: true, Margins: document.Margins{ShareMargin: new(0.02)}}, Steps: 1000, StepTimes: times(8e6, 9e6), Inferred: true},
			{Category: document.Category{Name: "prefill", Share: new(0.3)}, Steps: 10},
		},
		Batches: []document.Batch{{Size: 8, Steps: 900, NanosecondsPerToken: 1e6}, {Size: 1, Steps: 90, NanosecondsPerToken: 6e6}, {Size: 7, Steps: 9}},
		Efficiency: &document.Efficiency{
			JoulesPerToken: new(0.42), GPUNanosecondsPerToken: new(int64(2e6)), GPUNanosecondsPerTokenMargin: new(int64(4e4)),
			BandwidthShare: new(0.81), ArithmeticShare: new(0.07), Source: new(document.FromEngine),
		},
		SlowSteps: []document.SlowStep{
			{Nanoseconds: 208e6, UsualNanoseconds: 8e6, Phase: new("decode"), BatchSize: 8, Cause: "gc", Frames: []string{"collect (a.py:3)\x1b[2J", "main (a.py:9)"}},
			{Nanoseconds: 90e6, UsualNanoseconds: 30e6, Phase: new("prefill"), Cause: "kernel", Kernel: "gemm"},
		},
	}
	want := `
    share          steps         p50         p99  phase (inferred from launches)
   ~70.0% ±2        1000     8.00 ms     9.00 ms  decode
    30.0%             10           -           -  prefill
  decode time for a token, by batch size: 6.00 ms at 1, 1.00 ms at 8
  an output token took 420 mJ and ~2.00 ms ±2% of GPU time
  on average a GPU ran at ~81% of memory bandwidth and ~7% of peak arithmetic
  slow steps: 5 of 1010
    decode of 8: 208 ms, usually 8.00 ms, cause gc in collect (a.py:3)[2J
    prefill: 90.0 ms, usually 30.0 ms, cause kernel in gemm
`
	require.Contains(t, Text(&document.Document{Summary: s}), want)
}

func TestAProgramThatIsNoEngineGetsOneLineOfSteps(t *testing.T) {
	s := document.Summary{Steps: &document.Steps{Count: 50, StepTimes: times(2e6, 3e6)}}
	require.Equal(t, "  50 steps: p50 2.00 ms, p99 3.00 ms\n", stepsText(&s))
	s.Steps.Slow, s.SlowSteps = 2, []document.SlowStep{{Nanoseconds: 1e8, UsualNanoseconds: 2e6, Cause: "compile"}, {}}
	require.True(t, strings.HasSuffix(stepsText(&s), "3.00 ms; 2 slow, at worst 100 ms, usually 2.00 ms, cause compile\n"))
	require.Empty(t, stepsText(&document.Summary{Steps: &document.Steps{Count: 1}}), "one step is no loop")
}
