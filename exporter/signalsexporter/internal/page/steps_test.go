//go:build !race

package page_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/kernel"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/browser"
)

// serving is an engine that decodes one sequence for 30 s, and then eight between prefills. It collects garbage after 45 s.
func serving() *storetest.Run {
	run := storetest.NewExact()
	engine, p, gpu := run.Engine("vllm"), run.Process(0), run.Device(0)
	shape := kernel.Launch{Grid: [3]uint32{16, 1, 1}, Block: [3]uint32{128, 1, 1}, SharedBytes: 1024, Registers: 64, BlocksPerSM: 8, SMs: 132}
	for second := range 60 {
		gpu.Add(vocab.HWEnergy, 450)
		gpu.Set(vocab.GPUDRAMActivity, 0.7)
		gpu.Set(vocab.GPUTensorActivity, 0.1)
		engine.Add(vocab.EngineOutputTokens, 300)
		switch {
		case second < 30:
			p.Steps(vocab.PhaseDecode, 1, 120, 8*time.Millisecond)
		case second == 45:
			p.SlowStep(vocab.PhaseDecode, 8, 210*time.Millisecond, step.Slow{Usual: 10e6, Cause: "gc", Stack: "collect (" + markup + ":3)\nmain (serve.py:9)"})
			p.Steps(vocab.PhaseDecode, 8, 60, 10*time.Millisecond)
		default:
			p.Steps(vocab.PhasePrefill, 1, 3, 100*time.Millisecond)
			p.Steps(vocab.PhaseDecode, 8, 60, 10*time.Millisecond)
		}
		p.Do(storetest.Work{
			Symbol: "_Zargmax", Name: "argmax", Category: "sampling", Attributes: []string{vocab.AttrLaunch, shape.String()},
			Change: sample.Sample{Values: sample.Values{sample.Calls: 1, sample.Time: 1e6}}, Slices: []storetest.Slice{{At: run.Now, Time: time.Millisecond}},
		})
		if run.ReadAfter(time.Second); second == 46 {
			run.Request(3 * time.Second)
		}
	}
	return run
}

func savedTrace(t *testing.T, folder, name string) (names []string) {
	t.Helper()
	var saved []byte
	require.Eventually(t, func() bool {
		saved, _ = os.ReadFile(filepath.Join(folder, name))
		return len(saved) > 0
	}, time.Minute, 50*time.Millisecond)
	for _, event := range documenttest.ReadTrace(t, saved) {
		names = append(names, event.Name)
	}
	return names
}

func words(tab *browser.Tab, selector string) string {
	return strings.Join(strings.Fields(strings.Join(tab.Texts(selector), " | ")), " ")
}

func TestPhasesHaveALaneAndACardAndFilterThePage(t *testing.T) {
	tab := open(t, serve(t, serving(), "").url)
	require.Equal(t, []string{"GPU time", "Phases", "Slow steps"}, tab.Texts(".lane h3")[:3])
	require.Equal(t, "decode 84.2% 5,401 8 ms 10 ms | prefill 15.7% 87 100 ms 100 ms", words(tab, "#steps > .scroll tbody tr"))
	require.Regexp(t, `^1 8 ms 3,600 .* \| 8 1\.26 ms 1,801 `, words(tab, ".batches tbody tr"))
	require.Regexp(t, `Energy per token ≈1\.5 J ±3% .* Memory bandwidth 70\.0% .* Arithmetic 10\.0%`, words(tab, "#steps .tile"))
	require.Equal(t, []string{"200 ms lost in 1 slow step: gc 210 ms"}, tab.Texts(".stalls"))
	tab.Hover(axis, 0.9)
	tab.Await(`[data-lane="Phases"] .readout`, "prefill 27.0%")
	tab.Hover(".slow", 0.5)
	tab.Await("#tooltip", "Slow step of 210 ms, usually 10 ms: gc")
	tab.Click(`[data-key="kernel _Zargmax"]`)
	require.Contains(t, words(tab, "#kernels .detail"), "grid 16×1×1, block 128×1×1, in 100.0% of calls Registers, shared memory 64, 1 KiB SMs in use 12.1%")
	tab.Click("#steps summary")
	require.Contains(t, tab.Texts("#steps pre")[0], "<script>alert(1)</script>")
	fitsAPhone(tab, "steps")

	tab.Click(`[data-key="phase prefill"]`)
	tab.Await("#span h2", "of prefill")
	require.Equal(t, "#phase=prefill", hash(tab))
	require.Equal(t, []string{"prefill_gemm"}, tab.Texts(kernelNames))
	require.Len(t, tab.Texts("#steps tbody tr"), 2, "the other phase can still be picked, and there is no decode")
	require.Equal(t, "GPU time of prefill", tab.Texts(".lane h3")[0])
	tab.Hover(axis, 0.25)
	tab.Await("#tooltip", "idle, or other phases\n100.0%")
	fitsAPhone(tab, "one-phase")
	tab.Click(`[data-key="all phases"]`)
	tab.Await(kernelNames, "decode_gemm")

	tab.Open(browser.Eval[string](tab, "location.href") + "#a=" + span(5, 25) + "&b=" + span(35, 55))
	tab.Await("#span", "Two spans")
	require.Contains(t, words(tab, ".batches tbody tr"), "1 8 ms → –")
	fitsAPhone(tab, "steps-compared")
	require.Empty(t, tab.Console())
}

func TestTracesAreSavedBehindAToken(t *testing.T) {
	tab := browser.Start(t)
	tab.Open(serve(t, serving(), "s3cret").url + "#a=" + span(44, 48))
	tab.Await("#login", "wants a token")
	tab.Type("s3cret" + kb.Enter)
	tab.Await("#steps", "collecting garbage")
	downloads := tab.Downloads()
	tab.Click("#steps summary")
	tab.Await("#steps .entry .link", "ui.perfetto.dev")
	tab.Click("#steps .entry .link")
	ofStep := savedTrace(t, downloads, "gpuprof-slow-step.json")
	require.Contains(t, ofStep, "decode (slow: gc)")
	require.NotContains(t, ofStep, "prefill")
	tab.Click(`[data-key="trace 0"]`)
	require.Subset(t, savedTrace(t, downloads, "gpuprof-trace-a.json"), []string{"decode (slow: gc)", "prefill"})
}

func TestPhasesFromMetricsCannotBePressed(t *testing.T) {
	run := storetest.New()
	p := run.Process(0)
	run.Seconds(10, func() { p.Steps(vocab.PhaseDecode, 1, 10, 50*time.Millisecond) })
	tab := open(t, serve(t, run, "").url)
	require.Regexp(t, `^decode 100`, words(tab, "#steps tbody tr"))
	require.Empty(t, tab.Texts(`[data-key="phase decode"]`), "no kernel is known to be of that phase")
}

func TestALoopThatIsNoEngineHasStepsAndNoPhases(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	run.Seconds(10, func() { p.Steps("", 0, 10, 50*time.Millisecond) })
	tab := open(t, serve(t, run, "").url)
	require.Equal(t, "All 100 50 ms 50 ms", words(tab, "#steps tbody tr"))
	require.NotContains(t, tab.Texts(".lane h3"), "Phases")
	fitsAPhone(tab, "plain-steps")
	require.Empty(t, tab.Console())
}
