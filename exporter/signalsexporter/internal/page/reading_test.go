//go:build !race

package page_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/browser"
)

func TestTheVerdictIsOnTheFirstScreen(t *testing.T) {
	tab := openIncident(t, "#a="+span(70, 85))
	for _, size := range [][2]int64{{1440, 900}, {1280, 600}, {800, 600}, {360, 640}} {
		tab.Resize(size[0], size[1])
		require.Equal(t, []string{"Bound by communication"}, tab.Texts(".headline"))
		require.True(t, browser.Eval[bool](tab, "document.querySelector('.lead').getBoundingClientRect().bottom + scrollY < innerHeight"), size)
	}
}

func TestAWaitingHostIsNotBlamed(t *testing.T) {
	tab := openIncident(t, "")
	require.Regexp(t, `^Waiting for the GPU\s+[\d.–]+%\s+High means that the GPU sets the pace`, tab.Texts("#span .tile")[1])
	require.NotContains(t, tab.Texts("#span")[0], "Host wait")
}

func TestEvidenceIsInWordsAndUnits(t *testing.T) {
	run := storetest.New()
	ranks := []*storetest.Process{run.Process(0), run.Process(1), run.Process(2)}
	run.Seconds(20, func() {
		for rank, p := range ranks {
			compute := time.Duration(3+6*(rank%2)) * time.Millisecond
			p.Kernel("gemm", "matmul", 100, compute)
			p.Kernel("all_reduce", "communication", 100, 9500*time.Microsecond-compute)
		}
	})
	tab := open(t, serve(t, run, "").url)
	tab.Await(".headline", "Rank 1 on GPU-1 is a straggler")
	tab.Click(".lead summary")
	evidence := tab.Texts(".lead .facts")[0]
	require.Regexp(t, `Peers waiting share\s+63\.2%`, evidence)
	require.Regexp(t, `Rank\s+Process\s+Collective\s+Compute\s+Idle\s+1\s+101\s+1 s\s+18 s\s+1 s`, evidence)
	require.NotRegexp(t, `[{}\["_]`, evidence)
	fitsAPhone(tab, "evidence")
	tab.Click(".lead .link")
	tab.Await("#span h2", "of rank 1")
}

func TestTheModeIsNamed(t *testing.T) {
	tab := browser.Start(t)
	for want, work := range map[string]func(*storetest.Run){
		"full mode":          func(run *storetest.Run) { run.Process(0).Kernel("gemm", "matmul", 1, 1e6) },
		"light mode":         func(run *storetest.Run) { run.LightProcess(0).Estimate("gemm", "matmul", 1, 1e6, margin.Error{}) },
		"kernels not traced": func(run *storetest.Run) { run.Process(0, vocab.ResTraceMode, vocab.TraceNoKernels) },
		"not traced":         func(*storetest.Run) {},
	} {
		run := storetest.New()
		work(run)
		run.Seconds(3, nil)
		tab.Open(serve(t, run, "").url)
		tab.Await("#mode", want)
		require.Equal(t, []string{want}, tab.Texts("#mode"))
	}
}

func TestATapGivesAReadoutAndAFingerSelects(t *testing.T) {
	tab := openIncident(t, "")
	tab.Phone()
	tab.Until("document.querySelector('.plot svg').width.baseVal.value < 360")
	browser.Eval[bool](tab, "addEventListener('pointerleave', () => { window.lifted = true; }, true), true")
	tab.Touch(".plot", 0.8)
	tab.Until("window.lifted")
	tab.Await("#tooltip", "communication\n36.0%")
	require.Contains(t, tab.Texts(`[data-lane="Output tokens/s"] .readout`)[0], "1k")
	tab.Snapshot("tapped")
	tab.Touch("#span h2", 0.5)
	tab.Until("document.querySelector('#tooltip').hidden")

	tab.Touch(".plot", 0.1, 0.25, 0.4)
	tab.Await("#span", "Selected span")
}

func TestAComparisonOnAPhoneHasBothSides(t *testing.T) {
	tab := openIncident(t, "#a="+span(10, 50)+"&b="+span(70, 110))
	tab.Phone()
	require.Regexp(t, `^all_reduce\s+[\d.]+%\s+[\d.]+%\s+\+[\d.]+ pt\s+3 ms\s+12 ms\s+×4`, tab.Texts("#kernels tbody tr")[0])
	require.Regexp(t, `[\d.]+% → [\d.]+%`, tab.Texts(gpuRows)[0])
	tab.Until("document.documentElement.scrollWidth <= innerWidth")
}

func TestClearLeavesTheFocusOnTheChart(t *testing.T) {
	tab := openIncident(t, "#a="+span(10, 50))
	browser.Eval[bool](tab, `document.querySelector('[data-key="clear"]').focus(), true`)
	tab.Type(kb.Enter)
	tab.Await("#span", "Whole run")
	require.Equal(t, "chart", browser.Eval[string](tab, "document.activeElement.id"))
}

// withStacks adds Python stacks to the documents of a run of one kernel and no idle samples.
func withStacks(t *testing.T, routes http.Handler) http.Handler {
	t.Helper()
	step := []string{"step (engine/core.py:210)", "run_busy_loop (engine/core.py:88)"}
	under := func(frames ...string) []string { return append(frames, step...) }
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/signals" {
			routes.ServeHTTP(w, request)
			return
		}
		reply, doc := httptest.NewRecorder(), document.Document{}
		routes.ServeHTTP(reply, request)
		assert.NoError(t, json.Unmarshal(reply.Body.Bytes(), &doc))
		idle := doc.Summary.Idle
		part := func(share float64) document.IdlePart {
			return document.IdlePart{Share: share, Nanoseconds: int64(share * float64(idle.Nanoseconds))}
		}
		idle.Samples, idle.Causes = 900, []document.IdleCause{{Name: "python", IdlePart: part(0.75)}, {Name: "gc", IdlePart: part(0.25)}}
		idle.Stacks = []document.IdleStack{
			{Cause: "python", Frames: under("schedule (scheduler.py:40)"), IdlePart: part(0.5)},
			{Cause: "python", Frames: under(markup), IdlePart: part(0.125)},
			{Cause: "gc", Frames: under("detokenize (output.py:9)"), IdlePart: part(0.25)},
		}
		doc.Summary.Kernels[0].CallSites = []document.CallSite{
			{Frames: under("linear (layers.py:5)", "mlp (llama.py:80)"), Share: 0.6}, {Frames: under("linear (layers.py:5)", "qkv (llama.py:31)"), Share: 0.3},
		}
		assert.NoError(t, json.NewEncoder(w).Encode(doc))
	})
}

func TestIdleCausesAndCallSitesAreFlameGraphs(t *testing.T) {
	run, work := working()
	work("gemm", 30)
	tab := open(t, listen(t, withStacks(t, routesOf(run, ""))).url)
	widths := func(card string) map[string]float64 {
		return browser.Eval[map[string]float64](tab, "Object.fromEntries([...document.querySelectorAll('"+card+" .frames button')]"+
			".map((frame) => [frame.innerText.split(' ')[0], Math.round(100 * frame.offsetWidth / frame.parentNode.offsetWidth)]))")
	}
	require.Subset(t, widths("#idle"), map[string]float64{"All": 100, "python": 75, "gc": 25, "schedule": 50, "detokenize": 25})
	require.Subset(t, widths("#sites"), map[string]float64{"linear": 90, "mlp": 60, "qkv": 30, "(no": 10})
	fitsAPhone(tab, "flames")

	tab.Click(`#idle [data-key$=" python"]`)
	require.Subset(t, widths("#idle"), map[string]float64{"python": 100, "schedule": 67})
	require.NotContains(t, widths("#idle"), "gc")
	// The frame that is drawn under a resting pointer would take the readout back from the keyboard.
	tab.Hover("#idle h2", 0.5)
	tab.Type(kb.Tab)
	tab.Await("#idle .flame p", "schedule (scheduler.py:40) ≈50.0% of idle time")
	work("gemm", 10)
	tab.Await("#span", "40 s")
	require.NotContains(t, widths("#idle"), "gc", "a poll keeps the zoom")
	require.Empty(t, tab.Console())
}
