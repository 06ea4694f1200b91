package summary

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

func TestEstimatesAreMarkedAndUnknownsAreNotZero(t *testing.T) {
	doc := document.Document{
		Window: document.Window{EndNS: 2e9},
		Summary: document.Summary{
			Devices:    []document.Device{{Name: "H200", UUID: "GPU-1", BusyRatio: new(0.5), BusyEstimated: true}, {Name: "idle"}},
			Processes:  []document.Process{{PID: new(int64(7)), Name: "python", Rank: new(int64(0)), GPUNanoseconds: new(int64(1e9))}},
			Categories: []document.Category{{Name: "matmul", Nanoseconds: new(int64(15e5)), Share: new(1.0), Calls: 3, Estimated: true}},
			Kernels:    []document.Kernel{{ShortName: "gemm", Category: "matmul", Calls: 3, Estimated: true}},
		},
		Sources: []document.Source{{Name: "cuda", State: "degraded", Reason: "9 records were dropped"}},
		Errors:  []document.Error{{Message: "out of memory", Count: 2}},
	}
	require.Equal(t, `gpuprof: summary of 2.00 s
  H200 GPU-1: busy at most 50.0%
  pid 7 python, rank 0: GPU time 1.00 s, host waiting -

    share        time       calls  category
  ~100.0%    ~1.50 ms           3  matmul

    share        time       calls  top kernels
        -           -           3  gemm [matmul]
  ~ marks an estimate: kernels inside graphs are timed in sampled replays
  cuda is degraded: 9 records were dropped
  error: out of memory (2 times)
`, Text(&doc))
}

func TestTheWorkloadsTextStaysText(t *testing.T) {
	hostile := "a\x1b[2J\r\nb\u009b\u202e\x00" + strings.Repeat("x", 1<<20)
	text := Text(&document.Document{
		Summary: document.Summary{
			Categories: make([]document.Category, 100),
			Kernels:    []document.Kernel{{ShortName: hostile}},
			Graphs:     []document.Graph{{Name: hostile}},
			Processes:  []document.Process{{Name: hostile}},
		},
		Errors: []document.Error{{Message: hostile}},
	})
	require.Equal(t, 4, strings.Count(text, "a[2J bxxx"))
	require.NotContains(t, text, "\x1b")
	require.Contains(t, text, "(and 92 more)")
	require.Less(t, len(text), 2000)
}

func TestFindingsEndTheSummaryUnlessTheyRepeatIt(t *testing.T) {
	require.Equal(t, `gpuprof: no GPU kernels were recorded in 0

  critical: It failed.
    next: Use less memory.
  warning: Host-bound.[2J
    next: Use graphs.
`, Text(&document.Document{Findings: []document.Finding{
		{ID: "crash", Severity: "critical", Message: "It failed.", Suggestion: "Use less memory.", Evidence: map[string]any{"class": "gpu_oom"}},
		{ID: "crash", Severity: "critical", Message: "It exited.", Evidence: map[string]any{"class": "exit"}},
		{ID: "host_bound", Severity: "warning", Message: "Host-bound.\x1b[2J", Suggestion: "Use\ngraphs."},
		{ID: "incomplete_data", Severity: "warning", Message: "cuda is degraded.", Evidence: map[string]any{"sources": []any{"cuda"}}},
	}}))
}

func TestMarginsAreShownWhereTheyMatter(t *testing.T) {
	second := new(int64(1e9))
	require.Equal(t, `gpuprof: summary of 0
  H200: busy ~50.0% ±2
  python: GPU time ~1.00 s ±4%, host waiting -
  graph decode: 9 replays, ~1.00 s ±0.6%

    share            time       calls  category
   ~45.0% ±3      ~1.00 s           0  matmul
   ~55.0%         ~1.00 s           0  attention

    share            time       calls  top kernels
   ~45.0% ±3*     ~1.00 s           0  gemm
  ~ marks an estimate: light mode counts every call and times a sample; `+"`gpuprof trace`"+` measures a live run
  ± is the 95% margin; that of a share is in percentage points
  * marks a figure that is extrapolated from older samples, or from those of other work
`, Text(&document.Document{Summary: document.Summary{
		TraceMode: new("light"),
		Devices:   []document.Device{{Name: "H200", BusyRatio: new(0.5), BusyRatioMargin: new(0.02), BusyEstimated: true}},
		Processes: []document.Process{{Name: "python", GPUNanoseconds: second, GPUNanosecondsMargin: new(int64(4e7)), BusyEstimated: true}},
		Graphs:    []document.Graph{{Name: "decode", Replays: 9, Nanoseconds: second, NanosecondsMargin: new(int64(6e6))}},
		Categories: []document.Category{
			{Name: "matmul", Nanoseconds: second, Share: new(0.45), Estimated: true, Margins: document.Margins{ShareMargin: new(0.03)}},
			{Name: "attention", Nanoseconds: second, Share: new(0.55), Estimated: true, Margins: document.Margins{ShareMargin: new(0.001)}},
		},
		Kernels: []document.Kernel{
			{Name: "gemm", Nanoseconds: second, Share: new(0.45), Estimated: true, Margins: document.Margins{ShareMargin: new(0.03), Extrapolated: true}},
		},
	}}))
}

func TestTheLeadingCallSiteHasItsShareAndMargin(t *testing.T) {
	site := document.CallSite{Frames: []string{"mlp (model.py:3)"}, Share: 0.5, ShareMargin: new(0.4)}
	text := Text(&document.Document{Summary: document.Summary{
		Categories: []document.Category{{Name: "matmul", Calls: 1}}, Kernels: []document.Kernel{{ShortName: "gemm", Calls: 1, CallSites: []document.CallSite{site}}},
	}})
	require.Contains(t, text, "  ~50.0% ±40 of the leading kernel is launched from mlp (model.py:3)\n")
}
