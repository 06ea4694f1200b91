package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/clients/compare"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/browser"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// pythons are those of TEST_PYTHONS, or else the host's own.
func pythons(t *testing.T) []string {
	t.Helper()
	if listed := filepath.SplitList(os.Getenv("TEST_PYTHONS")); len(listed) > 0 {
		return listed
	}
	path, err := exec.Command("python3", "-c", "import sys; assert (3, 10) <= sys.version_info < (3, 15); print(sys.executable)").Output()
	if err != nil {
		t.Skip("there is no Python from 3.10 to 3.14")
	}
	return []string{strings.TrimSpace(string(path))}
}

func onEachPython(t *testing.T, check func(t *testing.T, python string)) {
	t.Helper()
	for _, python := range pythons(t) {
		version := output(t, exec.Command(python, "-V"), 0)
		t.Run(strings.TrimSpace(version), func(t *testing.T) { check(t, python) })
	}
}

func pythonProgram(python, name string, args ...string) []string {
	return append([]string{python, "-B", harness.Path("testbed/standin/python/" + name)}, args...)
}

// frameAt is the frame of a function of a program, at the one line that has this text.
func frameAt(t *testing.T, function, program, text string) string {
	t.Helper()
	before, _, found := strings.Cut(repositoryFile(t, "testbed/standin/python/"+program), text)
	require.True(t, found, text)
	return fmt.Sprintf("%s (%s:%d)", function, program, strings.Count(before, "\n")+1)
}

// Not in parallel, since a thread that has to wait for a CPU is found to do so.
func TestPlantedCausesOfIdleTimeAreFound(t *testing.T) {
	causes := map[string]string{"schedule": "python", "nap": "blocked", "collect": "gc", "grow": "allocation", "load": "compile", "upload": "copy", "hog": "gil"}
	onEachPython(t, func(t *testing.T, python string) {
		result := harness.Complete(t, harness.Spec{Command: pythonProgram(python, "planted.py", "3"), Env: []string{"GPUPROF_IDLE_SAMPLE_HZ=1000"}})
		var planted map[string]float64
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &planted), result.Stderr)
		idle, device := result.Report.Summary.Idle, result.Report.Summary.Devices[0]
		require.InDelta(t, 1, idle.Share+*device.BusyRatio, 1e-4)

		byCause, byFunction, all := map[string]float64{}, map[string]float64{}, 0.0
		for _, cause := range idle.Causes {
			byCause[cause.Name], all = cause.Share, all+cause.Share
		}
		require.InDelta(t, 1, all, 1e-3)
		for _, stack := range idle.Stacks {
			function := vocab.ParseFrame(stack.Place()).Function
			if byFunction[function] += stack.Share; stack.Cause == vocab.CauseCPUWait {
				byCause[causes[function]] += stack.Share // A busy machine takes this from what was planted.
			}
		}
		worst := 0.0
		for function, cause := range causes {
			share := planted[function] * 1e9 / float64(idle.Nanoseconds)
			require.InDelta(t, share, byFunction[function], 0.05, "%s in %v", function, byFunction)
			require.InDelta(t, share, byCause[cause], 0.05, "%s in %v", cause, byCause)
			worst = max(worst, share-byFunction[function], byFunction[function]-share, share-byCause[cause], byCause[cause]-share)
		}
		t.Logf("at worst %.1f points off, from %d samples; %v of %v stacks torn", 100*worst, idle.Samples,
			harness.Metric(t, result.Report, "cuda_torn_stacks").Total, harness.Metric(t, result.Report, "cuda_stacks").Total)
		require.Contains(t, result.Stderr, "idle for ")
	})
}

func callSites(doc *document.Document, kernel string) map[string]float64 {
	shares := map[string]float64{}
	for _, site := range harness.Kernel(doc, kernel).CallSites {
		shares[site.Frames[0]] += site.Share
	}
	return shares
}

func rangeOf(doc *document.Document, name string) (found document.Range) {
	if at := slices.IndexFunc(doc.Summary.Ranges, func(r document.Range) bool { return r.Name == name }); at >= 0 {
		found = doc.Summary.Ranges[at]
	}
	return found
}

func TestCallSitesAndRangesAreRightForEagerAndCapturedLaunches(t *testing.T) {
	t.Parallel()
	onEachPython(t, func(t *testing.T, python string) {
		t.Parallel()
		result := harness.Complete(t, harness.Spec{Command: pythonProgram(python, "model.py")})
		doc := result.Report
		require.InDeltaMapValues(t, map[string]float64{
			frameAt(t, "attention", "model.py", "blocks=8"): 0.25, frameAt(t, "mlp", "model.py", "blocks=64"): 0.75,
		}, callSites(doc, "gemm"), 0.05)
		require.InDeltaMapValues(t, map[string]float64{
			frameAt(t, "decode_attention", "model.py", "0.0005"): 0.25, frameAt(t, "decode_mlp", "model.py", "0.0015"): 0.75,
		}, callSites(doc, "gemv"), 0.05)
		require.Equal(t, frameAt(t, "main", "model.py", "    mlp()"), harness.Kernel(doc, "gemm").CallSites[0].Frames[1])

		for name, want := range map[string]struct{ calls, ms float64 }{"step N": {5, 7}, "attention": {2, 2}, "mlp": {1, 3}, "captured attention": {1, 0.5}} {
			require.EqualValues(t, 150*want.calls, rangeOf(doc, name).Calls, name)
			require.InDelta(t, want.ms/7, *rangeOf(doc, name).Share, 0.05, name)
		}
		report, err := json.Marshal(doc)
		require.NoError(t, err)
		require.Len(t, doc.Summary.Ranges, 6)
		require.NotRegexp(t, "secret plan|hunter", string(report)+result.Stderr)
	})
}

func TestFullModeDividesMeasuredTimeByCallsAndSaysHowFarThatMayBeOff(t *testing.T) {
	t.Parallel()
	doc := harness.Complete(t, harness.Spec{Flags: full, Command: pythonProgram(pythons(t)[0], "model.py")}).Report
	gemm, mlp := harness.Kernel(doc, "gemm"), rangeOf(doc, "mlp")
	require.Equal(t, []any{uint64(300), int64(600 * ms), int64(0)}, []any{gemm.Calls, *gemm.Nanoseconds, *gemm.NanosecondsMargin})
	require.Len(t, callSites(doc, "gemm"), 2)
	require.Len(t, callSites(doc, "gemv"), 2)
	require.InDelta(t, 450*ms, *mlp.Nanoseconds, float64(*mlp.NanosecondsMargin))
	require.InDelta(t, float64(*mlp.NanosecondsMargin)/float64(1050*ms), *mlp.ShareMargin, 0.01, "the whole is exact, so all of the error is the share's")
	require.Equal(t, []int64{1050 * ms, 0}, []int64{*rangeOf(doc, "step N").Nanoseconds, *rangeOf(doc, "step N").NanosecondsMargin})
	require.GreaterOrEqual(t, *gemm.CallSites[0].ShareMargin, 0.25)
}

func pausing(python, code string) []string {
	return []string{python, "-B", "-c", "import sys, time; sys.path.append('" + harness.Path("testbed/standin/python") + `'); import standin
def pause(): ` + code + `
def step():
    with standin.nvtx_range("step"): standin.kernel("gemm", 0.003)
for _ in range(300): step(); standin.sync(); pause()
print("done", flush=True); sys.stdin.read()`}
}

func TestIdleTimeReachesTheFindingTheProfileAndTheDiff(t *testing.T) {
	t.Parallel()
	python := pythons(t)[0]
	run := harness.Start(t, harness.Spec{Command: pausing(python, "time.sleep(0.005)")})
	run.Await(func(d *document.Document) bool {
		return d.Summary.Idle != nil && d.Summary.Idle.Samples > 50 && len(d.Summary.Ranges) > 0
	})

	_, body := run.Get("/profile")
	parsed, err := profile.ParseData(body)
	require.NoError(t, err)
	stacks := map[string][]string{}
	for _, each := range parsed.Sample {
		var names []string
		for _, location := range each.Location[:len(each.Location)-1] {
			names = append(names, location.Line[0].Function.Name)
		}
		for i, value := range each.Value {
			if value > 0 {
				stacks[parsed.SampleType[i].Type] = append(stacks[parsed.SampleType[i].Type], strings.Join(names, " "))
			}
		}
	}
	require.Contains(t, stacks["time"], "gemm matmul step <module>")
	require.Contains(t, stacks["idle"], "(idle: blocked) pause <module>")
	require.Subset(t, stacks["observed"], slices.Concat(stacks["busy"], stacks["idle"]))

	var brief, grouped, elsewhere document.Document
	run.GetJSON("/signals?view=summary", &brief)
	require.NotEmpty(t, brief.Summary.Idle.Stacks)
	run.GetJSON("/signals?by=range&range=step", &grouped)
	require.Equal(t, "step", grouped.Summary.Groups[0].Name)
	require.Nil(t, grouped.Summary.Idle, "idle time belongs to no range")
	run.GetJSON("/signals?range=other", &elsewhere)
	require.Empty(t, elsewhere.Summary.Kernels)

	run.AwaitOutput("done")
	slow := run.Finish().Report
	finding := findingOf(slow, "host_bound")
	require.Equal(t, []any{"blocked", "pause (<string>:2)"}, []any{finding.Evidence["idle_cause"], finding.Evidence["idle_frame"]}, finding.Message)
	require.Contains(t, finding.Message, "in pause (<string>:2)")

	quick := harness.Complete(t, harness.Spec{Command: pausing(python, "pass")}).Report
	comparison, err := compare.Compare(compare.Input{Name: "a", Document: quick}, compare.Input{Name: "b", Document: slow}, compare.ByTime)
	require.NoError(t, err)
	require.Equal(t, "blocked", comparison.Idle[0].Name)
	require.Positive(t, *comparison.Idle[0].ChangeNanoseconds)
	require.Contains(t, comparison.Text(), "idle time, by cause")
}

func TestWithoutStacksThereAreStillCauses(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, python string, flags []string, reason string) {
		t.Helper()
		t.Parallel()
		doc := harness.Complete(t, harness.Spec{Flags: flags, Command: pausing(python, "time.sleep(0.003)")}).Report
		require.Equal(t, "ok", harness.Source(doc, "cuda").State)
		require.Regexp(t, reason, harness.Source(doc, "cuda").Reason)
		require.Empty(t, harness.Kernel(doc, "gemm").CallSites)
		require.True(t, slices.ContainsFunc(doc.Summary.Idle.Stacks, func(s document.IdleStack) bool { return s.Cause == "blocked" && s.Thread != "" }))
		require.False(t, slices.ContainsFunc(doc.Summary.Idle.Stacks, func(s document.IdleStack) bool { return len(s.Frames) > 0 }))
	}
	t.Run("turned off", func(t *testing.T) { check(t, pythons(t)[0], []string{"--stacks", "off"}, "^$") })
	t.Run("free-threaded", func(t *testing.T) {
		python := os.Getenv("TEST_FREE_THREADED_PYTHON")
		if python == "" {
			t.Skip("TEST_FREE_THREADED_PYTHON is not set")
		}
		check(t, python, nil, "no Python stacks.*free-threaded")
	})
}

// withRequests returns the flags for an engine's page that shows so many.
func withRequests(t *testing.T, running int) []string {
	t.Helper()
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "# TYPE vllm:num_requests_running gauge\nvllm:num_requests_running %d\n", running)
	}))
	t.Cleanup(engine.Close)
	return []string{"--metrics-port", portOf(engine.Listener)}
}

func TestAStalledStepKeepsItsCauseBesideTheWaitForRequests(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Flags: withRequests(t, 0), Command: standinEngine(t, "trtllm", "40x0+2", "pause", "40x0+2", "stdin")})
	idle := run.Await(func(d *document.Document) bool { return d.Summary.Idle != nil && d.Summary.Idle.Nanoseconds > 8000*ms }).Summary.Idle
	require.Equal(t, "no_requests", idle.Causes[0].Name, "%+v", idle.Causes)
	paused := slices.IndexFunc(idle.Stacks, func(s document.IdleStack) bool { return s.Cause == "blocked" && s.Nanoseconds > 200*ms })
	require.GreaterOrEqual(t, paused, 0, "%+v", idle.Stacks)
	require.Less(t, idle.Stacks[paused].Nanoseconds, int64(1000*ms), "%+v", idle.Stacks)
	run.Finish()
}

func TestAnEngineWithNoRequestsIdlesForLackOfThem(t *testing.T) {
	t.Parallel()
	for running, cause := range []string{"no_requests", "blocked"} {
		run := harness.Start(t, harness.Spec{Flags: withRequests(t, running), Script: []string{"kernel gemm 1ms", "sync", "await-stdin"}})
		doc := run.Await(func(d *document.Document) bool { return d.Summary.Idle != nil && d.Summary.Idle.Nanoseconds > 5000*ms })
		require.Equal(t, cause, doc.Summary.Idle.Causes[0].Name, "%+v", doc.Summary.Idle.Causes)
		run.Finish()
	}
}

func TestAnotherToolKeepsNVTX(t *testing.T) {
	t.Parallel()
	result := harness.Complete(t, harness.Spec{Command: shell("echo $NVTX_INJECTION64_PATH"), Env: []string{"NVTX_INJECTION64_PATH=/opt/other.so"}})
	require.Equal(t, "/opt/other.so\n", result.Stdout)
}

func TestAHangNamesTheRankThatTheOthersWaitFor(t *testing.T) {
	t.Parallel()
	hang := func(t *testing.T, flags []string, args ...string) (finding document.Finding) {
		t.Helper()
		t.Parallel()
		run := harness.Start(t, harness.Spec{Flags: flags, Command: pythonProgram(pythons(t)[0], "ranks.py", args...), Env: []string{"STANDIN_GPUS=2"}})
		finding = findingOf(run.Await(func(d *document.Document) bool { return findingOf(d, "stalled").ID != "" }), "stalled")
		require.Equal(t, "stalled", findingOf(run.Finish().Report, "stalled").ID, "the report of ranks that were killed")
		return finding
	}
	for mode, flags := range map[string][]string{"light": nil, "full": full} {
		t.Run(mode, func(t *testing.T) {
			finding := hang(t, flags, "1")
			require.Contains(t, finding.Message, "Rank 1 is the suspect: it has issued 200 of 201 collectives, and is in "+frameAt(t, "load_batch", "ranks.py", "sys.stdin"))
			require.Len(t, finding.Evidence["suspects"], 1)
		})
	}
	t.Run("all agree", func(t *testing.T) {
		finding := hang(t, nil)
		require.Contains(t, finding.Message, "All ranks here agree")
		require.Nil(t, finding.Evidence["suspect"])
		rank := finding.Evidence["ranks"].([]any)[0].(map[string]any)
		require.Equal(t, []any{201.0, 200.0, "(graph replay)", "stream_synchronize"}, []any{rank["issued"], rank["completed"], rank["oldest_unfinished"], rank["driver_call"]})
	})
}

func TestThePageShowsIdleTimeCallSitesAndRanges(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Command: pausing(pythons(t)[0], "time.sleep(0.01)")})
	tab := browser.Start(t)
	run.AwaitOutput("done")
	tab.Open(run.URL())
	tab.Await("#idle", "pause (<string>:2)")
	tab.Await("#nvtx", "step")
	tab.Until(`document.querySelector('#kernels [aria-expanded=false]')?.click() ?? document.querySelector('#kernels .detail')?.textContent.includes('step (<string>:4)')`)
	tab.Snapshot("idle")
	tab.Resize(360, 800)
	tab.Until("document.documentElement.scrollWidth <= innerWidth")
	require.Empty(t, tab.Console())
}
