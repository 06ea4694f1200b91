// The page has no Go code that could race, and the browser's library is slow to compile.

//go:build !race

package page_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/server"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/browser"
)

const (
	kernelNames = "#kernels tbody .name"
	axis        = "#overlay"
)

var sharedIncident = sync.OnceValue(incident)

// listener drops every connection while it is down, and answers none while it hangs.
type listener struct {
	url         string
	down, hangs atomic.Bool
	routes      atomic.Pointer[http.Handler]
	// waits counts the open requests for the run's end.
	waits atomic.Int32
}

func routesOf(run *storetest.Run, token string) http.Handler {
	return server.New(run.Store, server.Access{Token: token, Loopback: true})
}

func serve(t *testing.T, run *storetest.Run, token string) *listener {
	t.Helper()
	return listen(t, routesOf(run, token))
}

func listen(t *testing.T, routes http.Handler) *listener {
	t.Helper()
	l := new(listener)
	l.routes.Store(&routes)
	// The prefix is that of a proxy.
	running := httptest.NewUnstartedServer(http.StripPrefix("/gpu", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		for l.hangs.Load() && request.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if l.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if request.URL.Path == "/ended" {
			l.waits.Add(1)
			defer l.waits.Add(-1)
		}
		(*l.routes.Load()).ServeHTTP(w, request)
	})))
	running.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	running.Start()
	t.Cleanup(running.Close)
	l.url = running.URL + "/gpu/"
	return l
}

// fitsAPhone leaves the tab as wide as it found it.
func fitsAPhone(tab *browser.Tab, picture string) {
	tab.Snapshot(picture)
	tab.Resize(360, 740)
	tab.Until("document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll('.plot svg')].every((plot) => plot.width.baseVal.value < 360)")
	tab.Snapshot(picture + "-phone")
	tab.Resize(1440, 900)
	// The charts are drawn anew a frame later, which would move what is about to be clicked.
	tab.Until("[...document.querySelectorAll('#timeline .plot svg')].every((plot) => !plot.checkVisibility() || plot.width.baseVal.value >= 360)")
}

func openIncident(t *testing.T, fragment string) *browser.Tab {
	t.Helper()
	tab := browser.Start(t)
	tab.Open(serve(t, sharedIncident(), "").url + fragment)
	tab.Await("#kernels", "flash_fwd")
	t.Cleanup(func() { require.Empty(t, tab.Console()) })
	return tab
}

func hash(tab *browser.Tab) string { return browser.Eval[string](tab, "location.hash") }

func span(from, to int64) string {
	return fmt.Sprintf("%d-%d", storetest.Began.Unix()+from, storetest.Began.Unix()+to)
}

func TestThePageDrawsEveryLaneInBothThemesAndAnyWidth(t *testing.T) {
	tab := openIncident(t, "")
	require.Equal(t, []string{
		"GPU time", "Busy, by GPU", "Host waiting for the GPU", "Output tokens/s", "Prompt tokens/s", "Requests", "Time to first token",
		"Time per output token", "Power", "SM clock", "PCIe", "NVLink",
	}, tab.Texts(".lane h3"))
	require.Contains(t, tab.Texts("#run")[0], "2 × NVIDIA H200")
	require.True(t, browser.Eval[bool](tab, `[...document.querySelectorAll('.band, .line')].every((path) => path.getBBox().width > 500)`))

	// Collectives take 36% of the second minute, above 24% of matmul and 15% of attention.
	for height, want := range map[float64]string{0.1: "matmul", 0.3: "attention", 0.6: "communication", 0.95: "idle"} {
		require.Equal(t, want, browser.Eval[string](tab, fmt.Sprintf(`((box) => {
			const drawn = document.elementFromPoint(box.left + box.width * 0.8, box.bottom - box.height * %g);
			return drawn.dataset.category ?? drawn.classList[0];
		})(document.querySelector('.plot').getBoundingClientRect())`, height)))
	}
	for across, want := range map[float64]string{0.25: "2.5k", 0.8: "1k"} {
		tab.Hover(axis, across)
		tab.Await(`[data-lane="Output tokens/s"] .readout`, want)
	}
	tab.Hover(axis, 0.8)
	tab.Await("#tooltip", "communication\n36.0%")
	require.NotContains(t, tab.Texts("#tooltip")[0], "≈")

	background := func() string { return browser.Eval[string](tab, "getComputedStyle(document.body).backgroundColor") }
	tab.Prefer("light")
	light := background()
	tab.Snapshot("incident")
	tab.Prefer("dark")
	require.NotEqual(t, light, background())
	tab.Click("#theme")
	require.Equal(t, light, background())

	for _, width := range []int64{1200, 800, 360} {
		tab.Resize(width, 800)
		tab.Until("document.querySelector('.plot svg').width.baseVal.value === document.querySelector('#overlay').clientWidth")
		tab.Until("document.documentElement.scrollWidth <= innerWidth")
	}
	tab.Snapshot("incident-phone")
}

func TestADragNarrowsTheTablesAndTheURLKeepsIt(t *testing.T) {
	tab := openIncident(t, "")
	tab.Drag(axis, 0.1, 0.4)
	tab.Await("#span", "Selected span")
	require.Equal(t, []string{"gemm<half>", "flash_fwd", "all_reduce"}, tab.Texts(kernelNames)[:3])
	require.Contains(t, tab.Texts("#requests")[0], "36 ended")
	require.NotContains(t, tab.Texts("#findings")[0], "ommunication")
	require.Contains(t, tab.Texts("#errors")[0], "None in this span")

	tab.Drag(axis, 0.9, 0.6)
	tab.Await(kernelNames, "all_reduce")
	require.Contains(t, tab.Texts("#findings")[0], "ommunication")
	require.Contains(t, tab.Texts("#errors")[0], "timeout")
	tables := tab.Texts("#span, #kernels, #requests, #findings")

	tab.Do(chromedp.Reload())
	tab.Await(kernelNames, "all_reduce")
	require.Equal(t, tables, tab.Texts("#span, #kernels, #requests, #findings"))
	require.Len(t, tab.Texts(".shade.a"), 1)
	browser.Eval[bool](tab, "history.back(), true")
	tab.Await(kernelNames, "gemm<half>")

	tab.Click(".request")
	tab.Await("#span", "rough")
	tab.Click(`[data-key="clear"]`)
	tab.Await("#span", "Whole run")
	require.Empty(t, hash(tab))
}

func TestTwoSpansAreCompared(t *testing.T) {
	tab := openIncident(t, "#a="+span(10, 50))
	tab.Prefer("dark")
	tab.Drag(axis, 0.6, 0.8, chromedp.ModifierShift)
	tab.Await("#span", "Two spans")
	row := strings.Fields(tab.Texts("#kernels tbody tr")[0])
	require.Equal(t, []string{"all_reduce", "3", "ms", "12", "ms", "×4"}, append(row[:1], row[5:]...))
	require.Contains(t, tab.Texts("#span .tile")[2], "−60%")
	tab.Snapshot("compared")

	downloads := tab.Downloads()
	tab.Click(`[data-key="save 0"]`)
	var saved []byte
	require.Eventually(t, func() bool {
		saved, _ = os.ReadFile(filepath.Join(downloads, "gpuprof-a.pb.gz"))
		return len(saved) > 0
	}, time.Minute, 50*time.Millisecond)
	stacks, err := profile.ParseData(saved)
	require.NoError(t, err)
	require.Equal(t, int64(40e9), stacks.DurationNanos)

	tab.Click(`[data-key="second"]`)
	tab.Await("#kernels tbody tr", "−75%")
	tab.Resize(360, 800)
	tab.Until("document.documentElement.scrollWidth <= innerWidth")
	tab.Snapshot("compared-phone")
}

func TestTheKeyboardDoesItAll(t *testing.T) {
	tab := openIncident(t, "")
	tabTo := func(selector string) {
		for presses := 0; !browser.Eval[bool](tab, fmt.Sprintf("document.activeElement.matches(%q)", selector)); presses++ {
			require.Less(t, presses, 80, selector)
			tab.Type(kb.Tab)
		}
	}
	tabTo("#chart")
	tab.Type(kb.End + kb.ArrowLeft)
	tab.Await("#spoken", "communication")
	tab.Type(kb.PageUp+kb.PageUp, chromedp.ModifierShift)
	tab.Type(kb.Enter)
	tab.Await("#span", "40 s")
	require.Equal(t, "all_reduce", tab.Texts(kernelNames)[0])
	tab.Type("c" + kb.Home)
	tab.Type(kb.PageDown, chromedp.ModifierShift)
	tab.Type(kb.Enter)
	tab.Await("#span", "Two spans")
	tab.Type(kb.Escape)
	tab.Await("#span", "Whole run")

	tabTo("#filter")
	tab.Type("M")
	tabTo(`[data-key="sort calls"]`)
	tab.Type(kb.Enter)
	require.Equal(t, "rms_norm", tab.Texts(kernelNames)[0])
	tab.Type(kb.Enter) // The table was drawn again, and kept the focus.
	require.Equal(t, "rms_norm", tab.Texts(kernelNames)[3])
	require.Equal(t, "#filter=M&sort=-calls", hash(tab))
}

func TestTextFromTheWorkloadAndTheURLStaysText(t *testing.T) {
	tab := openIncident(t, "#range=<b>&a=9-1&b=1-2&view=x&sort=constructor")
	want := strings.ReplaceAll(markup, "\x1b", "\ufffd")
	tab.Click(`#kernels tbody tr:last-child button`)
	tab.Click("#errors summary")
	tab.Hover(".mark", 0.5)
	for _, place := range []string{"#kernels .detail code", "#errors .message", "#errors pre", "#sources", "#tooltip"} {
		require.Contains(t, tab.Texts(place)[0], want, place)
	}
	require.Contains(t, tab.Texts(kernelNames), want)
	require.Zero(t, browser.Eval[int](tab, "document.querySelectorAll('main img, main script').length"))
	require.Equal(t, "gpuprof · node", browser.Eval[string](tab, "document.title"))
	require.Empty(t, tab.Console())
	tab.Snapshot("details")

	// The policy is in force, and the console would have shown a breach.
	require.Equal(t, "TypeError", browser.Eval[string](tab, "try { document.body.innerHTML = '<p>'; 'allowed' } catch (error) { error.name }"))
	require.Eventually(t, func() bool { return len(tab.Console()) > 0 }, time.Minute, 20*time.Millisecond)
}

func TestEstimatesAndOldWorkAreDrawnAsSuch(t *testing.T) {
	tab, run := browser.Start(t), storetest.New()
	p := run.Process(0)
	p.Timeline = false
	run.Seconds(900, func() { p.Kernel("alone", "matmul", 1, 100*time.Millisecond) })
	run.Seconds(900, func() {
		labels := []string{vocab.AttrHWID, p.Device, vocab.AttrCategory, "attention"}
		p.Time(vocab.GraphKernelDuration, 10, 5e7, append(labels, vocab.AttrKernelName, "in_graph")...)
		p.Add(vocab.CategoryTime, 5e8, labels...)
		p.Add(vocab.CategoryEstimatedTime, 5e8, labels...)
		p.Add(vocab.DeviceBusyTime, 5e8, labels[:2]...)
	})
	tab.Open(serve(t, run, "").url + "#range=1h")
	tab.Await(kernelNames, "in_graph")
	rows := tab.Texts("#kernels tbody tr")
	require.Contains(t, rows[0], "≈83.3%")
	require.NotContains(t, rows[1], "≈")
	for across, want := range map[float64]string{0.25: "matmul\n10.0%", 0.75: "attention\n≈50.0%"} {
		tab.Hover(axis, across)
		tab.Await("#tooltip", want)
		require.Equal(t, across > 0.5, browser.Eval[bool](tab, fmt.Sprintf(
			"((hatch, size) => hatch.isPointInFill(new DOMPoint(size.width * %g, size.height - 3)))(document.querySelector('.hatch'), document.querySelector('.plot svg').getBoundingClientRect())", across)))
	}
	tab.Snapshot("estimates")
	require.Empty(t, tab.Console())
}

func TestTheTimelineIsDrawnWithNoHistory(t *testing.T) {
	tab, run := browser.Start(t), storetest.NewWithHistory(0)
	p := run.Process(0)
	run.Seconds(10, func() { p.Kernel("gemm", "matmul", 1, 50*time.Millisecond) })
	tab.Open(serve(t, run, "").url)
	tab.Until("document.querySelector('.band')?.getBBox().width > 500")
	require.Empty(t, tab.Console())
}

func TestThePageAsksForTheTokenAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	const token = "s3crèt"
	tab, run := browser.Start(t), storetest.New()
	listening := serve(t, run, token)
	tab.Open(listening.url)
	tab.Await("#login", "wants a token")
	tab.Type("wrong" + kb.Enter)
	tab.Await("#login", "not accepted")
	tab.Snapshot("token")
	tab.Type(token + kb.Enter)
	tab.Await("#notice", "Waiting for a run")
	tab.Snapshot("empty")

	run.Seconds(3, nil)
	tab.Await("#timeline", "No kernel was traced")
	tab.Snapshot("untraced")
	p := run.Process(0)
	run.Seconds(5, func() { p.Kernel("first", "matmul", 1, 50*time.Millisecond) })
	tab.Await(kernelNames, "first")

	listening.down.Store(true)
	tab.Await("#banner", "Nothing answers")
	require.Equal(t, []string{"Offline", "first"}, tab.Texts("#live, "+kernelNames))
	tab.Snapshot("disconnected")
	run.Seconds(5, func() { p.Kernel("second", "matmul", 1, 90*time.Millisecond) })
	listening.down.Store(false)
	tab.Await(kernelNames, "second")
	require.Empty(t, tab.Texts("#banner"))

	run.Reading(time.Minute)
	tab.Await("#banner", "has sent nothing since")
	tab.Await("#live", "Silent")
	tab.Open(listening.url + "#instance=another&a=1000-2000")
	tab.Await("#notice", "That run is not here")
	tab.Open(listening.url + "#a=1000-2000&view=1000-2000")
	tab.Await("#span", "No reading is kept")
	require.NotContains(t, browser.Eval[string](tab, "location.href + JSON.stringify(localStorage) + document.cookie"), "s3cr")
	for _, message := range tab.Console() {
		require.Contains(t, message, "Failed to load resource")
	}
}

func TestASpanFromBeforeTheRunSaysThatItHasNoData(t *testing.T) {
	tab := browser.Start(t)
	tab.Open(serve(t, sharedIncident(), "").url + "#a=" + span(-600, -300))
	tab.Await("#findings", "There is no data for this window")
}
