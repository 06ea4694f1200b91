package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

func standinEngine(t *testing.T, style string, script ...string) []string {
	t.Helper()
	return pythonProgram(pythons(t)[0], "engine.py", append([]string{style}, script...)...)
}

func stepsByPhase(doc *document.Document) (phases map[string]uint64, batches map[uint32]uint64) {
	phases, batches = map[string]uint64{}, map[uint32]uint64{}
	for _, each := range doc.Summary.Phases {
		phases[each.Name] = each.Steps
	}
	for _, each := range doc.Summary.Batches {
		batches[each.Size] = each.Steps
	}
	return phases, batches
}

func TestEnginesHaveExactPhasesAndBatchSizes(t *testing.T) {
	t.Parallel()
	for _, style := range []string{"trtllm", "vllm", "llama"} {
		for _, mode := range []string{"light", "full"} {
			t.Run(style+"/"+mode, func(t *testing.T) {
				t.Parallel()
				result := harness.Complete(t, harness.Spec{Flags: []string{"--trace", mode}, Command: standinEngine(t, style, "3x1+0", "40x0+1", "1x2+1", "30x0+3", "1x5+3", "20x0+8")})
				phases, batches := stepsByPhase(result.Report)
				require.Equal(t, map[string]uint64{"prefill": 3, "mixed": 2, "decode": 90}, phases, result.Stderr)
				require.Equal(t, map[uint32]uint64{1: 40, 3: 30, 8: 20}, batches)
				require.EqualValues(t, 95, result.Report.Summary.Steps.Count)
				all := 0.0
				for _, phase := range result.Report.Summary.Phases {
					require.Equal(t, style != "trtllm", phase.Inferred)
					require.NotEmpty(t, phase.Categories)
					if all += *phase.Share; phase.Name == "prefill" {
						require.Greater(t, *phase.P50Nanoseconds, int64(36e6), "a step lasts until its 40 ms of kernels have ended")
					}
				}
				require.InDelta(t, 1, all, 0.01)
			})
		}
	}
}

func TestEfficiencyHasTheSharesThatTheGPUMeasures(t *testing.T) {
	t.Parallel()
	efficiency := harness.Complete(t, harness.Spec{Command: standinEngine(t, "vllm", "1500x0+8")}).Report.Summary.Efficiency
	require.NotNil(t, efficiency)
	require.Equal(t, []any{0.35, 0.5, "gpm"}, []any{*efficiency.BandwidthShare, *efficiency.ArithmeticShare, *efficiency.Source})
}

func TestAProgramThatIsNoEngineHasStepsWithNoPhase(t *testing.T) {
	t.Parallel()
	summary := harness.Complete(t, harness.Spec{Command: standinEngine(t, "plain", "50x0+1")}).Report.Summary
	require.EqualValues(t, 50, summary.Steps.Count)
	require.GreaterOrEqual(t, *summary.Steps.P50Nanoseconds, int64(1_900_000))
	require.Empty(t, summary.Phases)
	require.Empty(t, summary.Batches)
}

func TestFullModeTellsAKernelsReplaysFromItsLaunches(t *testing.T) {
	t.Parallel()
	phases := harness.Complete(t, harness.Spec{Flags: full, Command: standinEngine(t, "trtllm", "40x1+0", "100x0+2")}).Report.Summary.Phases
	// One kernel has most of both phases' time, but only decode replays it.
	const prefill, decode = 16*2505 + 5.0, 16*130 + 5.0
	require.Equal(t, "prefill", phases[0].Name)
	require.InDelta(t, 40*prefill/(40*prefill+100*decode), *phases[0].Share, 0.01)
}

func TestAPhaseFiltersKernelsAndSteps(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Command: standinEngine(t, "trtllm", "6x1+0", "100x0+4", "stdin")})
	run.Await(func(doc *document.Document) bool { return doc.Summary.Steps != nil && doc.Summary.Steps.Count == 106 })
	var decode, prefill, grouped document.Document
	run.GetJSON("/signals?phase=decode", &decode)
	run.GetJSON("/signals?phase=prefill", &prefill)
	run.GetJSON("/signals?by=phase", &grouped)
	require.Equal(t, []uint64{1600, 96}, []uint64{harness.Kernel(&decode, "gemm").Calls, harness.Kernel(&prefill, "gemm").Calls})
	require.Zero(t, harness.Kernel(&decode, "flash_fwd_prefill").Calls)
	require.Equal(t, []uint64{100, 6}, []uint64{decode.Summary.Steps.Count, prefill.Summary.Steps.Count})
	require.Empty(t, prefill.Summary.Batches)
	for i, phase := range grouped.Summary.Phases {
		require.Equal(t, phase.Category, grouped.Summary.Groups[i].Category)
	}
	// 16 blocks on 132 SMs, and then exactly one wave.
	require.Equal(t, &document.Launch{
		Grid: [3]uint32{16, 1, 1}, Block: [3]uint32{128, 1, 1}, CallsShare: 1, Registers: new(uint32(64)), SharedBytes: new(uint32(1024)), Waves: new(0.016), SMShare: new(0.12121),
	}, harness.Kernel(&decode, "gemm").Launch)
	require.Equal(t, new(1.0), harness.Kernel(&prefill, "gemm").Launch.SMShare)
	run.Finish()
}

// Not in parallel, since a thread that has to wait for a CPU is found to do so.
func TestSlowStepsHaveTheirCausesAndATrace(t *testing.T) {
	run := harness.Start(t, harness.Spec{Command: standinEngine(t, "trtllm", "60x0+2", "gc", "60x0+2", "stall", "60x0+2", "1x2+2", "60x0+4", "stdin")})
	doc := run.Await(func(doc *document.Document) bool { return doc.Summary.Steps != nil && doc.Summary.Steps.Count == 241 })
	byCause := map[string]document.SlowStep{}
	for _, each := range slices.Backward(doc.Summary.SlowSteps) {
		byCause[each.Cause] = each
	}
	require.Subset(t, byCause, []string{"gc", "kernel", "prefill"})
	collected := byCause["gc"]
	require.Greater(t, collected.Nanoseconds, int64(200e6))
	require.Less(t, collected.UsualNanoseconds, int64(50e6))
	require.Contains(t, collected.Frames, frameAt(t, "collect", "engine.py", "gc.collect()"))
	require.True(t, slices.ContainsFunc(doc.Findings, func(f document.Finding) bool { return f.ID == "slow_steps" }))

	status, body := run.Get(*collected.Trace)
	require.Equal(t, http.StatusOK, status)
	tracks := map[string][]string{}
	for _, each := range documenttest.ReadTrace(t, body) {
		tracks[each.Category] = append(tracks[each.Category], strings.TrimPrefix(each.Name, "≈ "))
	}
	require.Subset(t, tracks["step"], []string{"decode (slow: gc)", "decode"})
	require.Contains(t, tracks["host"], "gc")
	require.Contains(t, tracks["kernel"], "argmax")
	for _, category := range []string{"graph", "range", "wait", "excerpt"} {
		require.NotEmpty(t, tracks[category], category)
	}
	run.Finish()
}

func TestWithinATraceWindowEveryLaunchIsMeasured(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Command: standinEngine(t, "llama", "100000x0+1")})
	run.Await(func(doc *document.Document) bool { return doc.Summary.Steps != nil })
	said := output(t, traceCommand(t, t.TempDir(), "--for", "2s", "--pid", pidOf(run)), 0)
	_, body := run.Get("/trace" + regexp.MustCompile(`/signals(\?start=\d+&end=\d+)`).FindStringSubmatch(said)[1])
	gemms := 0
	for _, each := range documenttest.ReadTrace(t, body) {
		if strings.HasSuffix(each.Name, "gemm") {
			require.Equal(t, false, each.Args["estimated"])
			require.InDelta(t, 100e3, each.End-each.Start, 2e3)
			gemms++
		}
	}
	require.Greater(t, gemms, 100)
}

func TestEachPaddedSizeHasAGraphOfItsOwn(t *testing.T) {
	t.Parallel()
	doc := harness.Complete(t, harness.Spec{Command: standinEngine(t, "vllm", "1x0+1", "1x0+2", "1x0+4", "1x0+8", "1x0+16", "1x0+32", "1x0+64", "1x0+128")}).Report
	require.Len(t, doc.Summary.Graphs, 8)
}

func TestStepsCountOnceAcrossARestartOfTheCollector(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Command: standinEngine(t, "trtllm", "60x0+2", "gc", "40x0+2", "stdin", "1x1+0", "50x0+2")})
	first := run.Await(func(doc *document.Document) bool { return doc.Summary.Steps != nil && doc.Summary.Steps.Count == 100 })
	// By then a save has had all of them.
	run.Await(func(doc *document.Document) bool { return doc.Window.EndNS > first.Window.EndNS+7e9 })
	killed := run.Collector().PID
	require.NoError(t, syscall.Kill(killed, syscall.SIGKILL))
	run.Until("another collector", func() bool { return run.Collector().PID != killed })
	run.Await(func(doc *document.Document) bool { return doc.Summary.Steps != nil })
	run.Proceed()
	report := run.Wait().Report
	phases, _ := stepsByPhase(report)
	require.Equal(t, map[string]uint64{"decode": 150, "prefill": 1}, phases)
	require.Len(t, slices.DeleteFunc(report.Summary.SlowSteps, func(s document.SlowStep) bool { return s.Nanoseconds < 200e6 }), 1)
}
