package mcpserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/clients/client"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// toolsOver returns tools whose listener gives one reply to everything.
func toolsOver(t *testing.T, reply any) *tools {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(reply) }))
	t.Cleanup(server.Close)
	listener, err := client.New(server.URL)
	require.NoError(t, err)
	return &tools{listener: listener}
}

func crowded() *document.Document {
	doc, long := &document.Document{Schema: document.Schema, Metrics: []document.Metric{}}, strings.Repeat("é<", 2000)
	for i := range int64(60) {
		doc.Summary.Kernels = append(doc.Summary.Kernels, document.Kernel{Name: fmt.Sprint(long, i), ShortName: fmt.Sprint("k", i), Nanoseconds: new(int64(10)), Calls: 1})
		doc.Summary.Processes = append(doc.Summary.Processes, document.Process{PID: &i})
		doc.Errors = append(doc.Errors, document.Error{Message: fmt.Sprint(i, long), Exception: new(long + "the cause"), FirstNS: -i})
	}
	return doc
}

func TestRepliesStaySmallAndCountWhatTheyLeaveOut(t *testing.T) {
	live := toolsOver(t, crowded())
	small := func(into any) func(string, error) {
		return func(text string, err error) {
			require.NoError(t, err)
			require.LessOrEqual(t, len(text), maxReplyBytes)
			require.NoError(t, json.Unmarshal([]byte(text), into))
		}
	}
	var summary document.Document
	small(&summary)(live.summary(t.Context(), summaryInput{origin: origin{}}))
	var sum int64
	for _, kernel := range summary.Summary.Kernels {
		sum += *kernel.Nanoseconds
	}
	require.EqualValues(t, 600, sum)
	require.Equal(t, 60+1, len(summary.Summary.Processes)+summary.Omitted["summary.processes"])

	var kernels kernelReply
	small(&kernels)(live.kernel(t.Context(), kernelInput{Name: "K", Limit: mostKernels}))
	require.Equal(t, 60, len(kernels.Kernels)+kernels.Omitted["kernels"])

	var failures errorsReply
	small(&failures)(live.errors(t.Context(), errorsInput{Limit: mostErrors, Skip: 2}))
	require.Equal(t, 58, len(failures.Errors)+failures.Omitted["errors"])
	require.EqualValues(t, -57, failures.Errors[0].FirstNS)
	require.True(t, strings.HasSuffix(*failures.Errors[0].Exception, "the cause"))
	_, err := live.errors(t.Context(), errorsInput{Limit: mostErrors + 1})
	require.EqualError(t, err, "limit is 21; want 1 to 20")
}

func TestEveryToolSaysThatAWindowHasNoData(t *testing.T) {
	const message = "There is no data for this window"
	live := toolsOver(t, document.Document{Schema: document.Schema, Findings: []document.Finding{{ID: document.FindingNoData, Message: message}}})
	text, err := live.summary(t.Context(), summaryInput{origin: origin{}})
	require.NoError(t, err)
	require.Contains(t, text, message)
	_, err = live.errors(t.Context(), errorsInput{})
	require.ErrorContains(t, err, message)
	_, err = live.kernel(t.Context(), kernelInput{Name: "gemm"})
	require.ErrorContains(t, err, message)
	_, err = live.keep(t.Context(), keepInput{Name: "before"})
	require.ErrorContains(t, err, message)
	text, err = toolsOver(t, document.Timeline{Schema: document.Schema, BucketNS: 1e8, Buckets: []document.Bucket{}}).timeline(t.Context(), timelineInput{})
	require.NoError(t, err)
	require.Contains(t, text, message)
}

func TestFoldedKernelsKeepTheirMargins(t *testing.T) {
	doc := crowded()
	for i := range doc.Summary.Kernels {
		doc.Summary.Kernels[i].Margins = document.Margins{NanosecondsMargin: new(int64(2)), ShareMargin: new(0.1), Extrapolated: i > 20}
	}
	kernels := document.Brief(doc, maxReplyBytes/2).Summary.Kernels
	other, folded := kernels[len(kernels)-1], len(doc.Summary.Kernels)-len(kernels)+1
	require.Equal(t, []any{document.Other, 1.0, true}, []any{other.Name, *other.ShareMargin, other.Extrapolated})
	require.EqualValues(t, 10*folded, *other.Nanoseconds)
}

func TestTimelineMergesBuckets(t *testing.T) {
	timeline := document.Timeline{Schema: document.Schema, BucketNS: 1e8, Buckets: make([]document.Bucket, 4)}
	for i, busy := range []int64{2e8, 1e8} {
		timeline.Buckets[i] = document.Bucket{
			Devices: 2, Processes: 2, BusyNS: busy, IdleNS: 2e8 - busy, HostWaitNS: 5e7,
			Categories: map[string]int64{"matmul": busy - 3e6, "sampling": 3e6}, Kernels: []document.BucketKernel{{ShortName: "gemm", Nanoseconds: busy}},
		}
	}
	timeline.Buckets[2].StartNS = 2e8
	text, err := toolsOver(t, timeline).timeline(t.Context(), timelineInput{Steps: 3})
	require.NoError(t, err)
	require.JSONEq(t, `{"window": {"start_ns": 0, "end_ns": 0}, "step_seconds": 0.2, "steps": [
		{"start": "1970-01-01T00:00:00Z", "busy_ratio": 0.75, "host_wait_ratio": 0.25,
		 "category_shares": {"matmul": 0.98, "(other)": 0.02}, "top_kernel": "gemm"},
		{"start": "1970-01-01T00:00:00.2Z", "busy_ratio": null, "host_wait_ratio": null}]}`, text)
}

func TestSnapshotsAreBoundedAndNoneIsLost(t *testing.T) {
	live := toolsOver(t, document.Document{Schema: document.Schema})
	keep := func(in keepInput) error { _, err := live.keep(t.Context(), in); return err }
	for i := range maxSnapshots {
		require.NoError(t, keep(keepInput{Name: fmt.Sprint(i)}))
	}
	require.ErrorContains(t, keep(keepInput{Name: "more"}), "replace one by giving its name")
	require.NoError(t, keep(keepInput{Name: "1"}))
	_, _, err := live.snapshots.put("0", snapshot{profiles: string(make([]byte, maxSnapshotBytes))})
	require.ErrorContains(t, err, "128 MiB")
	require.ErrorContains(t, keep(keepInput{Name: "0", File: os.DevNull}), "not a regular file")
	require.ErrorContains(t, keep(keepInput{Name: "0", File: "a.json", span: span{Window: "5s"}}), "one fixed span")
	require.ErrorContains(t, keep(keepInput{Name: "two\nlines"}), "name: want")
	_, err = live.snapshots.get("0")
	require.NoError(t, err)
}

// get_kernel has a way of its own to pick kernels.
func TestEveryOtherLabelIsAFilter(t *testing.T) {
	for name, label := range sample.Named {
		var filter span
		_ = json.Unmarshal(fmt.Appendf(nil, `{%q: 1234567}`, name), &filter) // It takes a number or text.
		_ = json.Unmarshal(fmt.Appendf(nil, `{%q: "1234567"}`, name), &filter)
		require.Equal(t, label != sample.Kernel, filter.query().Encode() == name+"=1234567", name)
	}
}
