package bench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// size is an engine's workload. About once a second each worker makes a prefill step of every kernel, 8 decode steps with each
// of its graphs, which are of different batch sizes, and a mixed step of a tenth of the kernels. One decode step in 1,000 is slow.
type size struct{ workers, kernels, graphs, spansPerSecond, pageSamples int }

var (
	usual = size{8, 300, 200, 50, 5000}
	sizes = []struct {
		name string
		size
	}{{"usual", usual}, {"tenfold", size{64, 3000, 2000, 500, 50_000}}}
)

// BenchmarkTenfold gives the collector's share of a core and its memory, and the CPU time in milliseconds that it takes
// for each route, for loading the page and for each MCP tool, at the usual size and at ten times that.
// The times of clients include their own. With BENCH_BASELINE, the path of another gpuprof, it measures that one too.
func BenchmarkTenfold(b *testing.B) {
	atEachSize(b, func(b *testing.B, s size, binary string) {
		run := s.start(b, binary)
		time.Sleep(usageSpan) // So that the windows below are full.
		reportUsage(b, run, "collector")
		reportRoutes(b, run, binary)
	})
}

// BenchmarkTenfoldExport gives the same share and memory with an export over OTLP, and how much a backend gets.
func BenchmarkTenfoldExport(b *testing.B) {
	for _, profiles := range []bool{false, true} {
		b.Run(fmt.Sprint("profiles=", profiles), func(b *testing.B) {
			atEachSize(b, func(b *testing.B, s size, binary string) {
				var received atomic.Int64
				backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
					length, _ := io.Copy(io.Discard, request.Body)
					received.Add(length)
				}))
				b.Cleanup(backend.Close)
				run := s.start(b, binary, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL, fmt.Sprint("GPUPROF_OTLP_PROFILES=", profiles))
				time.Sleep(usageSpan)
				before, began := received.Load(), time.Now()
				reportUsage(b, run, "collector")
				require.Greater(b, received.Load(), before)
				b.ReportMetric(float64(received.Load()-before)/1e3/time.Since(began).Seconds(), "sent-kB/s")
			})
		})
	}
}

func atEachSize(b *testing.B, measure func(b *testing.B, s size, binary string)) {
	binaries := [][2]string{{"this", harness.Binary(b)}}
	if other := os.Getenv("BENCH_BASELINE"); other != "" {
		binaries = append(binaries, [2]string{"baseline", other})
	}
	for _, each := range sizes {
		for _, binary := range binaries {
			b.Run(each.name+"/"+binary[0], func(b *testing.B) {
				b.ReportMetric(0, "ns/op")
				measure(b, each.size, installed(b, binary[1]))
			})
		}
	}
}

// installed copies a binary. The pages of one that has just been linked count up to 40 MB more as resident.
func installed(b *testing.B, binary string) string {
	path := filepath.Join(b.TempDir(), "gpuprof")
	require.NoError(b, exec.Command("cp", binary, path).Run())
	return path
}

func (s size) start(b *testing.B, binary string, env ...string) *harness.Run {
	inlet := harness.FreeAddress(b)
	config := filepath.Join(b.TempDir(), "inlet.yaml")
	require.NoError(b, os.WriteFile(config, fmt.Appendf(nil, `
receivers: {otlp/spans: {protocols: {http: {endpoint: "%s"}}}}
service: {pipelines: {traces/spans: {receivers: [otlp/spans], processors: [signals], exporters: [signals]}}}
`, inlet), 0o600))
	run := harness.Start(b, harness.Spec{
		Flags: []string{"--trace", "full", "--config", config, "--metrics-port", s.servePage(b)}, Env: append(env, fmt.Sprint("STANDIN_GPUS=", s.workers)),
		Command: []string{"/bin/sh", s.script(b)}, Wrapper: []string{"/bin/sh", "-c", `shift; exec "$0" "$@"`, binary},
	})
	s.sendSpans(b, "http://"+inlet+"/v1/traces")
	run.Until("every kernel and graph", func() bool {
		time.Sleep(time.Second)
		var doc document.Document
		run.GetJSON("/signals?top=all&match=^$", &doc)
		return len(doc.Summary.Kernels) >= s.kernels && len(doc.Summary.Graphs) >= s.graphs && len(doc.Summary.Processes) == s.workers
	})
	return run
}

// script returns the path of one that starts the workers, among which the graphs are shared out.
func (s size) script(b *testing.B) string {
	var text []byte
	for worker := range s.workers {
		commands := []string{fmt.Sprint("device ", worker)}
		var decodes []string
		for graph := worker; graph < s.graphs; graph += s.workers {
			batch := graph/s.workers + 1
			commands = append(commands, fmt.Sprint("capture g", graph), fmt.Sprint(cacheKernel, batch), fmt.Sprintf("kernel %s0 10us blocks %d", kernelPrefix, graph+1), "end")
			decodes = slices.Concat(decodes, []string{fmt.Sprint("replay g", graph), "kernel argmax 5us or 100ms 1000"}, readBack(batch))
		}
		prompts := func(kernels, sequences int) []string {
			return append([]string{fmt.Sprint(cacheKernel, 2048), fmt.Sprintf("kernels %s %d %dus", kernelPrefix, kernels, 150_000/s.kernels)}, readBack(sequences)...)
		}
		// A burst and a pause take far less of the host's CPU than a launch that waits for each kernel.
		commands = slices.Concat(commands, []string{"for 3600s"}, prompts(s.kernels, 1), []string{"repeat 8"}, decodes, []string{"end"},
			prompts(s.kernels/10, s.graphs/s.workers+2), []string{"sleep 750ms", "end"})
		text = fmt.Appendf(text, "'%s' &\n", strings.Join(harness.Load(commands...), "' '"))
	}
	path := filepath.Join(b.TempDir(), "workers.sh")
	require.NoError(b, os.WriteFile(path, append(text, "wait\n"...), 0o600))
	return path
}

// cacheKernel has a block for each token, by which a step's phase is told.
const cacheKernel = "kernel reshape_and_cache_flash_kernel 5us blocks "

// readBack ends a step with a token's id for each sequence.
func readBack(sequences int) []string {
	return []string{fmt.Sprintf("copy dtoh %d 2us", 8*sequences), "sync"}
}

// servePage returns the port of an engine's page, on which a tenth of the counters rise at each scrape.
func (s size) servePage(b *testing.B) string {
	const perFamily = 100
	began := time.Now()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		seconds := int(time.Since(began).Seconds())
		page := fmt.Appendf(nil, "# TYPE vllm:generation_tokens_total counter\nvllm:generation_tokens_total %d\n", 1000*seconds)
		for i := range s.pageSamples - perFamily {
			if i%perFamily == 0 {
				page = fmt.Appendf(page, "# TYPE vllm:family_%d_total counter\n", i/perFamily)
			}
			page = fmt.Appendf(page, "vllm:family_%d_total{model_name=\"some/model\",engine=\"%d\"} %d\n", i/perFamily, i%perFamily, (seconds+i)/10)
		}
		_, _ = w.Write(page)
	}))
	b.Cleanup(server.Close)
	return strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func (s size) sendSpans(b *testing.B, inlet string) {
	var sending sync.WaitGroup
	b.Cleanup(sending.Wait)
	sending.Go(func() {
		for sent := uint64(1); b.Context().Err() == nil; time.Sleep(time.Second) {
			traces := ptrace.NewTraces()
			spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
			for range s.spansPerSecond {
				var id pcommon.TraceID
				sent++
				binary.BigEndian.PutUint64(id[:], sent)
				span, took := spans.AppendEmpty(), time.Duration(100+sent%900)*time.Millisecond
				span.SetTraceID(id)
				span.SetSpanID(pcommon.SpanID(id[:8]))
				span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-took)))
				span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now()))
				span.Attributes().PutDouble(vocab.SpanE2E, took.Seconds())
			}
			body, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
			if response, err := http.Post(inlet, "application/x-protobuf", bytes.NewReader(body)); err == nil { // It may not be up yet.
				_ = response.Body.Close()
			}
		}
	})
}

// reportRoutes stops the workers, which would compete for the CPU, and takes off what the collector would have used meanwhile.
func reportRoutes(b *testing.B, run *harness.Run, binary string) {
	const leastSpan = 3 * time.Second
	collector := run.Collector()
	var doc document.Document
	run.GetJSON("/signals?window=30s&match=^$", &doc)
	for _, worker := range doc.Summary.Processes {
		require.NoError(b, syscall.Kill(int(*worker.PID), syscall.SIGSTOP))
	}
	window := fmt.Sprintf("&start=%d&end=%d", doc.Window.StartNS, doc.Window.EndNS)
	time.Sleep(2 * time.Second)
	measure := func(ask func() (own time.Duration)) (cpu, wall, rounds float64) {
		before, began := cpuSeconds(b, collector), time.Now()
		for ; rounds < 3 || time.Since(began) < leastSpan; rounds++ {
			cpu += ask().Seconds()
		}
		return cpu + cpuSeconds(b, collector) - before, time.Since(began).Seconds(), rounds
	}
	idle, idleWall, _ := measure(func() time.Duration { time.Sleep(leastSpan * 2 / 3); return 0 })
	report := func(name string, ask func() time.Duration) {
		cpu, wall, rounds := measure(ask)
		b.ReportMetric(1e3*(cpu-wall*idle/idleWall)/rounds, name+"-ms")
	}
	routes := [][2]string{
		{"metrics", "/metrics"}, {"summary", "/signals?view=summary"}, {"summary-30s", "/signals?view=summary" + window}, {"signals", "/signals"},
		{"timeline", "/timeline"}, {"series", "/series"}, {"profile", "/profile"},
	}
	if doc.Summary.Steps != nil { // A baseline may know none.
		slow := slices.IndexFunc(doc.Summary.SlowSteps, func(s document.SlowStep) bool { return s.Trace != nil })
		require.GreaterOrEqual(b, slow, 0, "no slow step has a trace")
		b.ReportMetric(float64(doc.Summary.Steps.Count)/30/float64(len(doc.Summary.Processes)), "steps/s/GPU")
		routes = append(routes, [][2]string{
			{"prefill", "/signals?view=summary&phase=prefill"}, {"by-phase", "/signals?view=summary&by=phase"},
			{"trace-30s", "/trace?" + window[1:]}, {"trace-step", *doc.Summary.SlowSteps[slow].Trace},
		}...)
	}
	for _, route := range routes {
		report(route[0], func() time.Duration { fetch(b, run.URL()+route[1]); return 0 })
	}
	for name, args := range map[string][]string{"top": {"top", "--once", "--window", "all", run.URL()}, "diff": {"diff", run.URL(), run.URL()}} {
		report(name, func() time.Duration {
			cmd := exec.Command(binary, args...)
			require.NoError(b, cmd.Run())
			return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		})
	}
	report("page", func() time.Duration {
		for _, path := range pageRequests {
			fetch(b, run.URL()+path)
		}
		return 0
	})
	reportTools(b, run, binary, doc.Summary.Steps != nil, report)
	var readers sync.WaitGroup
	for range 12 {
		readers.Go(func() { fetch(b, run.URL()+"/signals") })
	}
	time.Sleep(50 * time.Millisecond)
	began := time.Now()
	fetch(b, run.URL()+"/signals?view=summary")
	b.ReportMetric(time.Since(began).Seconds()*1e3, "summary-behind-12-wall-ms")
	readers.Wait()
	status, err := collector.NewStatus()
	require.NoError(b, err)
	b.ReportMetric(float64(status.VmHWM)/1e6, "peak-MB")
}

// pageRequests are those with which the web page loads a run of two minutes.
var pageRequests = []string{
	"/signals?top=1&match=^$", "/series?window=5m&step=1000ms", "/timeline?window=5m&top=3&bucket=500ms", "/signals?window=5m&top=200&match=^$",
}

func reportTools(b *testing.B, run *harness.Run, binary string, hasSteps bool, report func(name string, ask func() time.Duration)) {
	server := exec.Command(binary, "mcp", "--url", run.URL())
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(b, err)
	defer session.Close()
	process, err := procfs.NewProc(server.Process.Pid)
	require.NoError(b, err)
	type arguments = map[string]any
	for _, call := range []mcp.CallToolParams{
		{Name: "get_summary"}, {Name: "get_steps"}, {Name: "get_kernel", Arguments: arguments{"name": "gemm"}}, {Name: "get_timeline"}, {Name: "get_errors"},
		{Name: "keep_snapshot", Arguments: arguments{"name": "kept"}}, {Name: "compare_snapshots", Arguments: arguments{"a": "kept", "b": "live"}},
	} {
		if call.Name == "get_steps" && !hasSteps {
			continue
		}
		report(call.Name, func() time.Duration {
			before := cpuSeconds(b, process)
			result, err := session.CallTool(b.Context(), &call)
			require.NoError(b, err)
			require.False(b, result.IsError, "%v", result.Content[0])
			return time.Duration((cpuSeconds(b, process) - before) * float64(time.Second))
		})
	}
}
