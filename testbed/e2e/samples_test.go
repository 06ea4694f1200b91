package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

func TestAWindowInsideABurstHoldsOnlyThatBurstOnEveryRoute(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Flags: full, Script: []string{
		"kernel gemm 900ms", "kernel flash_attn 600ms", "kernel gemm 900ms", "sync", "await-stdin",
	}})
	var burst []document.Bucket
	run.Until("the timeline to pass the burst", func() bool {
		var line document.Timeline
		run.GetJSON("/timeline", &line)
		var busy int64
		for _, bucket := range line.Buckets {
			busy += bucket.BusyNS
		}
		burst = slices.DeleteFunc(line.Buckets, func(b document.Bucket) bool { return b.Categories["attention"] != line.BucketNS })
		return busy == 2400e6
	})
	span := fmt.Sprintf("start=%d&end=%d", burst[0].StartNS, burst[3].StartNS)
	var doc document.Document
	run.GetJSON("/signals?"+span, &doc)
	require.Equal(t, document.Window{StartNS: burst[0].StartNS, EndNS: burst[3].StartNS}, doc.Window)
	require.Len(t, doc.Summary.Kernels, 1)
	require.Equal(t, []any{"flash_attn", int64(300e6), 1.0}, []any{doc.Summary.Kernels[0].Name, *doc.Summary.Kernels[0].Nanoseconds, *doc.Summary.Devices[0].BusyRatio})

	_, body := run.Get("/profile?" + span)
	parsed, err := profile.ParseData(body)
	require.NoError(t, err)
	require.Len(t, parsed.Sample, 1)
	require.Equal(t, int64(300e6), parsed.Sample[0].Value[len(parsed.SampleType)-1])
}

func TestShortWindowsHoldTheReplaysCopiesAndWaitsOfTheirOwnKernels(t *testing.T) {
	t.Parallel()
	for mode, flags := range map[string][]string{"light": nil, "full": full} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			const steps, step, width = 600, 10e6, 700e6
			run := harness.Start(t, harness.Spec{Flags: flags, Script: []string{
				"capture g", "kernel gemm 10ms", "end", "kernel first 1ms", "sync", "sleep 3s",
				fmt.Sprint("repeat ", steps), "replay g", "copy dtoh 64 2us", "sync", "end", "await-stdin",
			}})
			var work []document.Bucket
			run.Until("the timeline to pass the work", func() bool {
				var line document.Timeline
				run.GetJSON("/timeline", &line)
				work = slices.DeleteFunc(line.Buckets, func(b document.Bucket) bool { return b.BusyNS < 2e6 })
				return len(work) > steps*step/1e8 && line.Window.EndNS > work[len(work)-1].StartNS+3e9
			})
			var replays, bytes, offInReplays, offInCopies, offInWaits float64
			for start := work[0].StartNS - 1e8; start < work[len(work)-1].StartNS+1e9; start += width {
				var doc document.Document
				run.GetJSON(fmt.Sprintf("/signals?start=%d&end=%d", start, start+width), &doc)
				var busy, replayed, copied, waited float64
				for _, each := range doc.Summary.Kernels {
					busy += float64(document.OrZero(each.Nanoseconds))
				}
				for _, each := range doc.Summary.Graphs {
					replayed += float64(each.Replays)
				}
				for _, each := range doc.Summary.Copies {
					require.EqualValues(t, 64*each.Calls, each.Bytes)
					copied, bytes = copied+float64(each.Calls), bytes+float64(each.Bytes)
				}
				for _, each := range doc.Summary.Waits {
					waited += float64(each.Nanoseconds)
				}
				replays += replayed
				offInReplays, offInCopies = offInReplays+math.Abs(replayed-busy/step), offInCopies+math.Abs(copied-busy/step)
				offInWaits += math.Abs(waited-busy) / step
			}
			require.Equal(t, []float64{steps, steps * 64}, []float64{replays, bytes})
			// Whole readings would be off by over half.
			require.Less(t, max(offInReplays, offInCopies, offInWaits), steps/4.0)
		})
	}
}

func TestFiltersAndGroupsReachTheAPITopAndMCP(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Flags: full, Env: []string{"STANDIN_GPUS=2"}, Script: slices.Concat(
		worker(0, "kernel sgemm 30ms", "sync"), worker(1, "kernel flash_attn 10ms", "sync"), []string{"wait", "await-stdin"},
	)})
	whole := run.Await(func(doc *document.Document) bool {
		return len(doc.Summary.Kernels) == 2 && len(doc.Summary.Processes) == 2
	})
	second := whole.Summary.Processes[1]
	for _, filter := range []string{"rank=1", fmt.Sprint("pid=", *second.PID), "device=" + second.Devices[0]} {
		var doc document.Document
		run.GetJSON("/signals?by=rank&"+filter, &doc)
		require.Equal(t, []any{1, "flash_attn", "1", 1}, []any{len(doc.Summary.Kernels), doc.Summary.Kernels[0].Name, doc.Summary.Groups[0].Name, len(doc.Summary.Devices)}, filter)
	}

	top := func(args ...string) string {
		return output(t, harness.Command(t, append([]string{"top", "--once", "--window", "all", run.URL()}, args...)...), 0)
	}
	require.Regexp(t, `75\.0% .*30\.0 ms .* matmul +rank 0\n +25\.0% .* attention +rank 1`, top("--by", "rank"))
	require.Regexp(t, `(?s)rank=1.*100\.0% .*flash_attn\n$`, top("--rank", "1"))

	server := harness.Command(t, "mcp", "--url", run.URL())
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	defer session.Close()
	a := agent{session, t, map[string]bool{}}
	var summary document.Document
	a.call("get_summary", toolArguments{"rank": 0, "by": "device"}, &summary)
	require.Len(t, summary.Summary.Groups, 1)
	require.Equal(t, whole.Summary.Processes[0].Devices[0], summary.Summary.Groups[0].Name)
	a.refused("get_kernel", toolArguments{"name": "sgemm", "rank": 5}, "matches the filter")
}

func TestLightModeGroupsKernelsByTheirGraph(t *testing.T) {
	t.Parallel()
	run := harness.Start(t, harness.Spec{Script: []string{
		"capture a", "kernel sgemm 2ms", "kernel softmax 1ms", "end", "capture b", "kernel flash_attn 1ms", "end",
		"repeat 100", "replay a", "replay b", "sync", "end", "await-stdin",
	}})
	var doc document.Document
	run.Until("every replay", func() bool {
		run.GetJSON("/signals?by=graph", &doc)
		return len(doc.Summary.Groups) == 2 && doc.Summary.Groups[0].Calls+doc.Summary.Groups[1].Calls == 300
	})
	for i, calls := range []uint64{200, 100} {
		require.Equal(t, []any{doc.Summary.Graphs[i].ID, calls}, []any{doc.Summary.Groups[i].Name, doc.Summary.Groups[i].Calls})
	}
}

func TestReportsOfAnEarlierReleaseOpenInTopAndDiff(t *testing.T) {
	t.Parallel()
	const folder = "testbed/e2e/testdata/af99a23/"
	for golden, args := range map[string][]string{"top.txt": {"top", "--once", "before.json"}, "diff.txt": {"diff", "before.json", "after.json"}} {
		cmd := harness.Command(t, args...)
		cmd.Dir, cmd.Env = harness.Path(folder), append(cmd.Env, "TZ=UTC")
		require.Equal(t, repositoryFile(t, folder+golden), output(t, cmd, 0))
	}
}
