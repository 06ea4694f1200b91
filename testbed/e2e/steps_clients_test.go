package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// rowOfSteps is the dashboard's row that needs an engine's steps.
const rowOfSteps = "Steps and efficiency"

// twoRounds has 32 steps before its first line of input, and 123 more before its second, with a collection of garbage.
var twoRounds = []string{"2x1+0", "30x0+2", "stdin", "3x1+0", "60x0+2", "gc", "60x0+2", "stdin"}

func hasSteps(count uint64) func(*document.Document) bool {
	return func(doc *document.Document) bool { return doc.Summary.Steps != nil && doc.Summary.Steps.Count == count }
}

func TestStepsReachPrometheusFromARunAndAGateway(t *testing.T) {
	t.Parallel()
	outsideProgram(t, "TEST_PROMETHEUS")
	gateway := harness.StartGateway(t, nil, "history_step: 1s")
	run := harness.Start(t, harness.Spec{
		Flags: append(busyEngine(t), "--otlp-endpoint", gateway.OTLP), Env: []string{"OTEL_METRIC_EXPORT_INTERVAL=500"}, Command: standinEngine(t, "trtllm", twoRounds...),
	})
	servers := []prometheus{startPrometheus(t, strings.TrimPrefix(run.URL(), "http://"), ""), startPrometheus(t, "", strings.TrimPrefix(gateway.URL, "http://"))}
	for _, server := range servers {
		server.await(`gpuprof_step_seconds_count{phase="decode"} == 30 and on () gpuprof_phase_seconds_total{phase="decode", estimated="true"}`)
	}
	run.Proceed()
	for _, server := range servers {
		server.await(`gpuprof_step_seconds_count{phase="decode"} == 150`)
		server.await(`gpuprof_step_sequences_total{phase="decode"} == 300`)
		server.await(`gpuprof_step_seconds_count{phase="prefill"} == 5`)
		server.await(`gpuprof_engine_estimated_flops_total > 0 and gpuprof_engine_estimated_memory_bytes_total > 0`)
		require.Equal(t, []float64{0.35}, server.await("gpuprof_gpu_memory_bandwidth_ratio"))
		require.Equal(t, []float64{32}, server.await(`count(gpuprof_step_seconds_bucket{phase="decode"})`))
		require.NotEmpty(t, dashboardQueries(t)[rowOfSteps])
		for _, query := range dashboardQueries(t)[rowOfSteps] {
			server.await(query)
		}
	}
	_, page := run.Get("/metrics")
	requireLintFree(t, page, lintOfKeptNames)
	require.Zero(t, run.Finish().Code)
}

func TestAGatewayHasPhasesForAnInstanceAndForTheFleet(t *testing.T) {
	t.Parallel()
	gateway := harness.StartGateway(t, nil, "history_step: 1s")
	var runs []*harness.Run
	for _, decode := range []string{"40x0+2", "60x0+4"} {
		runs = append(runs, harness.Start(t, harness.Spec{
			Flags: []string{"--otlp-endpoint", gateway.OTLP}, Env: []string{"OTEL_METRIC_EXPORT_INTERVAL=500"}, Command: standinEngine(t, "trtllm", "3x1+0", decode, "stdin"),
		}))
	}
	for query, want := range map[string]map[string]uint64{
		"?instance=" + runs[0].Await(hasSteps(43)).Context[document.ContextInstance]: {"prefill": 3, "decode": 40},
		"": {"prefill": 6, "decode": 100},
	} {
		var doc document.Document
		runs[0].Until("the gateway to have the phases of "+query, func() bool {
			doc = document.Document{}
			gateway.GetJSON("/signals"+query, &doc)
			phases, _ := stepsByPhase(&doc)
			return phases["decode"] == want["decode"] && phases["prefill"] == want["prefill"] &&
				document.OrZero(doc.Summary.Phases[0].Share)+document.OrZero(doc.Summary.Phases[1].Share) > 0.95
		})
		require.Len(t, doc.Summary.Phases, 2)
		require.Positive(t, *doc.Summary.Phases[0].MeanNanoseconds)
		require.GreaterOrEqual(t, doc.Summary.Phases[0].Calls, doc.Summary.Phases[0].Steps)
	}
	for _, run := range runs {
		require.Zero(t, run.Finish().Code)
	}
}

func TestStepsAndEstimatesReachABackendAsDeltas(t *testing.T) {
	t.Parallel()
	exported, env := startRecorder(t)
	run := harness.Start(t, harness.Spec{Flags: append(busyEngine(t), full...), Env: append(env, wantDeltas), Command: standinEngine(t, "trtllm", twoRounds...)})
	run.Until("the first deltas", func() bool {
		sums := exported.sumsOfDeltas(t)
		return sums[vocab.StepDuration.Name] == 32 && sums[vocab.EngineEstimatedOperations.Name] > 0 && sums[vocab.EngineEstimatedIO.Name] > 0
	})
	run.Proceed()
	run.Await(hasSteps(155))
	report := run.Finish().Report

	sums := exported.sumsOfDeltas(t)
	require.Equal(t, []float64{155, 305}, []float64{sums[vocab.StepDuration.Name], sums[vocab.StepSequences.Name]})
	require.Positive(t, sums[vocab.StepSlow.Name])
	require.EqualValues(t, report.Summary.Steps.Slow, sums[vocab.StepSlow.Name])
	require.InEpsilon(t, *report.Summary.Phases[0].Nanoseconds+*report.Summary.Phases[1].Nanoseconds, sums[vocab.PhaseTime.Name], 0.001)
}

func TestAnAgentGetsPhasesAndASlowStepsTraceInOneCall(t *testing.T) {
	t.Parallel()
	token, data := "GPUPROF_LISTEN_TOKEN=key", "GPUPROF_DATA_DIR="+t.TempDir()
	run := harness.Start(t, harness.Spec{Env: []string{token, data}, Command: standinEngine(t, "trtllm", twoRounds[3:]...)})
	run.Token = "key"
	id := run.Await(hasSteps(123)).Context[document.ContextInstance]
	a := startAgent(t, token, data, "GPUPROF_URL="+run.URL())
	ask := func(of toolArguments) (trace, note string) {
		var reply struct {
			document.Summary
			Note string
		}
		a.call("get_steps", of, &reply)
		phases, batches := stepsByPhase(&document.Document{Summary: reply.Summary})
		require.Equal(t, map[string]uint64{"prefill": 3, "decode": 120}, phases)
		require.Equal(t, map[uint32]uint64{2: 120}, batches)
		at := slices.IndexFunc(reply.SlowSteps, func(s document.SlowStep) bool { return s.Nanoseconds > 200e6 && s.Trace != nil })
		require.GreaterOrEqual(t, at, 0, "%+v", reply.SlowSteps)
		return *reply.SlowSteps[at].Trace, reply.Note
	}
	run.Await(func(doc *document.Document) bool {
		return len(doc.Summary.SlowSteps) > 0 && doc.Summary.SlowSteps[0].Trace != nil
	})
	a.call("keep_snapshot", toolArguments{"name": "kept"}, nil)
	for _, of := range []toolArguments{nil, {"snapshot": "kept"}} {
		trace, note := ask(of)
		require.Contains(t, note, "Bearer $GPUPROF_LISTEN_TOKEN")
		request, err := http.NewRequest(http.MethodGet, trace, http.NoBody)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer key")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.NotEmpty(t, documenttest.ReadTrace(t, body))
	}
	require.Contains(t, a.call("get_kernel", toolArguments{"name": "gemm", "phase": "prefill"}, nil), `"launch":{"grid":[1056,1,1]`)
	require.Contains(t, a.call("compare_snapshots", toolArguments{"a": "kept", "b": "live"}, nil), "decode step at equal batch size")

	require.Regexp(t, `(?s)120 .* decode\n.*decode time for a token, by batch size: .* at 2\n.*slow steps: `, run.Finish().Stderr)
	for _, of := range []toolArguments{{"run": "latest"}, {"snapshot": "kept"}} {
		trace, note := ask(of)
		require.True(t, strings.HasPrefix(trace, "/trace?start="), trace)
		require.Contains(t, note, "gpuprof view "+id)
	}
	require.Contains(t, a.call("compare_snapshots", toolArguments{"a": "latest", "b": id}, nil), "\nB: "+id)
}

func TestTopAndDiffShowPhases(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Flags: full, Command: standinEngine(t, "trtllm", "2x1+0", "100x0+2", "stdin")})
	run.Await(hasSteps(102))
	command := func(args ...string) string { return output(t, harness.Command(t, args...), 0) }
	top := func(flags ...string) string {
		return command(append([]string{"top", "--once", "--window", "all", run.URL()}, flags...)...)
	}
	require.Regexp(t, `(?s) 100 .* decode\s.* 2 .* prefill\s.*decode of 2`, top("--table", "steps"))
	require.Regexp(t, `(?s)phase decode.*phase prefill`, top("--by", "phase"))
	prefill := top("--phase", "prefill")
	require.Contains(t, prefill, "flash_fwd_prefill")
	require.NotContains(t, prefill, "flash_fwd_decode")
	require.Regexp(t, `GPU 0 .* busy +\S+ +[━╸─]+ `, prefill, "the GPU's history is of all phases, so a bar stands for it")

	// The limit is far above what a loaded host adds to a step.
	other := harness.Start(t, harness.Spec{Flags: full, Command: standinEngine(t, "trtllm", "40x1+0", "100x0+2", "stdin")})
	other.Await(hasSteps(140))
	table := command("diff", run.URL(), other.URL(), "--fail-above", "400")
	require.Contains(t, strings.Join(strings.Fields(table), " "), "The mix differs, so only steps of equal phase and size are judged")
	t.Log(table, top("--table", "steps"), other.Finish().Stderr)
	run.Finish()
}
