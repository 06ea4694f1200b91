package viewer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/record"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
)

// version1 is a record that is never rewritten. For two hours, in readings a minute apart and then for 20 s in readings a
// second apart, rank 0 ran a kernel "gemm" of 1 ms 40 times between readings, and rank 1, in light mode, "allreduce" of 3 ms 5 times.
// At each reading an engine had made 500 more tokens and one more request of 1.5 s. One error came, and then SIGKILL.
func version1(t *testing.T) []byte {
	t.Helper()
	return unzipped(t, "testdata/version1.gz")
}

func unzipped(t *testing.T, path string) []byte {
	t.Helper()
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return content
}

func open(t *testing.T, content []byte) (*Recorded, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "record")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return Open(t.Context(), path, nil)
}

func ask(handler http.Handler, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost"+path, http.NoBody))
	return answer
}

func get[Reply any](t testing.TB, handler http.Handler, path string) (reply *Reply) {
	t.Helper()
	answer := ask(handler, path)
	require.Equal(t, http.StatusOK, answer.Code, answer.Body.String())
	require.NoError(t, documenttest.Check(answer.Body.Bytes()), path)
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &reply))
	return reply
}

func requireReadings(t *testing.T, doc *document.Document, readings int64) {
	t.Helper()
	var kernels []string
	for _, each := range doc.Summary.Kernels {
		kernels = append(kernels, fmt.Sprint(each.ShortName, " ", each.Category, " ", each.Calls, *each.Nanoseconds))
	}
	require.Equal(t, []string{fmt.Sprint("gemm matmul ", 40*readings, 40e6*readings), fmt.Sprint("allreduce communication ", 5*readings, 15e6*readings)}, kernels)
	require.Equal(t, 500*readings, *doc.Summary.Engine.OutputTokens)
}

func TestARecordOfVersion1OpensForever(t *testing.T) {
	recorded, err := open(t, version1(t))
	require.NoError(t, err)
	require.Empty(t, recorded.Damage)
	handler := recorded.Handler("")

	whole := get[document.Document](t, handler, "/signals")
	requireReadings(t, whole, 140)
	require.Equal(t, []any{"record", "run", storetest.Began.UnixNano()}, []any{whole.Saved, whole.Context["instance.id"], whole.StartNS})
	require.Equal(t, "killed by SIGKILL", whole.Ended.String())
	require.Equal(t, []any{"CUDA out of memory", "a traceback", "oom"}, []any{whole.Errors[0].Message, *whole.Errors[0].Exception, whole.Errors[0].Class})
	require.Equal(t, []any{uint64(140), 1.5}, []any{whole.Requests.Count, *whole.Requests.Phases.E2E.P99Seconds})
	require.Positive(t, *whole.Summary.Kernels[1].NanosecondsMargin)
	require.Equal(t, 350.0, *whole.Summary.Devices[0].PowerWatts)
	require.Equal(t, "ok", whole.Sources[0].State)

	for length, start := range map[string]time.Duration{"5m": 90 * time.Minute, "5s": 2*time.Hour + 5*time.Second} {
		requireReadings(t, get[document.Document](t, handler, fmt.Sprintf("/signals?start=%d&window=%s", storetest.Began.Add(start).UnixNano(), length)), 5)
	}
	require.Len(t, get[document.Document](t, handler, "/signals?rank=1").Summary.Kernels, 1)
	var busy int64
	for _, bucket := range get[document.Timeline](t, handler, "/timeline?window=10s").Buckets {
		busy += bucket.BusyNS
	}
	require.EqualValues(t, 10*55e6, busy)
	series := get[document.Series](t, handler, "/series?step=10m")
	require.Equal(t, []any{14, 350.0}, []any{len(series.EdgesNS), *series.Devices[0].PowerWatts[3]})
}

// requireKept lets objects gain keys, as those of schema 1 may.
func requireKept(t *testing.T, where string, old, now any) {
	t.Helper()
	switch old := old.(type) {
	case map[string]any:
		require.IsType(t, old, now, where)
		for key, value := range old {
			requireKept(t, where+"."+key, value, now.(map[string]any)[key])
		}
	case []any:
		require.Len(t, now, len(old), where)
		for i, value := range old {
			requireKept(t, fmt.Sprintf("%s[%d]", where, i), value, now.([]any)[i])
		}
	default:
		require.Equal(t, old, now, where)
	}
}

// testdata/runs has the records of real runs, each with the run's --report. None is ever rewritten. A release that
// records a new kind of data adds a pair.
func TestTheRecordOfARealRunStillGivesItsReport(t *testing.T) {
	records, _ := filepath.Glob("testdata/runs/*.record.gz")
	require.NotEmpty(t, records)
	for _, path := range records {
		recorded, err := open(t, unzipped(t, path))
		require.NoError(t, err)
		require.Empty(t, recorded.Damage)
		var report map[string]any
		require.NoError(t, json.Unmarshal(unzipped(t, strings.Replace(path, ".record.", ".report.", 1)), &report))
		now := *get[map[string]any](t, recorded.Handler(""), "/signals?top=all")
		// Findings are worked out anew, by rules that may improve.
		for _, key := range []string{"start_ns", "window", "context", "summary", "requests", "errors", "metrics", "resources", "ended"} {
			requireKept(t, path+": "+key, report[key], now[key])
		}
	}
}

func TestAFileAtItsLimitTakesTheLatestReadingsEvenAfterAnOutage(t *testing.T) {
	const maxSize = 4 << 20
	run := storetest.NewExact()
	p, manifest := run.Process(0), record.NewManifest(run.Store)
	manifest.MaxSize = maxSize
	client, path := fileStorage(t, maxSize)
	seconds := 0
	for _, between := range slices.Concat(slices.Repeat([]int{10}, 30), []int{300, 300, 5}) {
		run.Seconds(between, func() {
			for i := range 200 {
				p.Kernel(fmt.Sprint("gemm", i), "matmul", 1, time.Duration(1+i)*time.Microsecond)
			}
		})
		_, err := manifest.Save(t.Context(), client)
		require.NoError(t, err)
		seconds += between
	}
	require.NoError(t, client.Close(t.Context()))
	recorded, err := Open(t.Context(), path, nil)
	require.NoError(t, err)
	require.Empty(t, recorded.Damage)
	require.EqualValues(t, seconds, get[document.Document](t, recorded.Handler(""), "/signals").Summary.Kernels[0].Calls)
	require.EqualValues(t, 10, get[document.Document](t, recorded.Handler(""), "/signals?window=10s").Summary.Kernels[0].Calls)
	require.True(t, get[document.Document](t, recorded.Handler(""), "/signals?window=10m").Window.Moved)
}

func TestADamagedFileOpensWithTrueTotalsOrSaysWhyNot(t *testing.T) {
	const page = 4096
	whole, outcomes := version1(t), map[string]int{}
	for seed := range uint64(60) {
		content, random := bytes.Clone(whole), rand.New(rand.NewPCG(seed, 0))
		used := len(bytes.TrimRight(content, "\x00"))
		switch at := random.IntN(used); seed % 4 {
		case 0:
			content = content[:at]
		case 1:
			clear(content[at/page*page:][:page])
		default:
			for i := at; i < min(used, at+1+random.IntN(2*page)); i++ {
				content[i] = byte(random.Uint32())
			}
		}
		recorded, err := open(t, content)
		if err != nil {
			require.Regexp(t, "damaged|nothing was recorded", err.Error())
			outcomes["refused"]++
			continue
		}
		outcomes[recorded.Damage]++
		requireReadings(t, get[document.Document](t, recorded.Handler(""), "/signals"), 140)
	}
	require.Len(t, outcomes, 3, "%v", outcomes)
}

func TestAReportIsServedAsTheFixedSpanThatItIs(t *testing.T) {
	recorded, err := open(t, version1(t))
	require.NoError(t, err)
	handler := Report(get[document.Document](t, recorded.Handler(""), "/signals?top=all"), "")

	whole := get[document.Document](t, handler, "/signals?window=24h&instance=run&match=^cuda_kernels_nano")
	requireReadings(t, whole, 140)
	require.Equal(t, []any{"report", false, 2}, []any{whole.Saved, whole.Window.Moved, len(whole.Metrics)})
	part := get[document.Document](t, handler, "/signals?window=30s&top=1&view=summary")
	require.Equal(t, []any{true, whole.Window.StartNS, document.Other}, []any{part.Window.Moved, part.Window.StartNS, part.Summary.Kernels[1].Name})
	require.Equal(t, whole.Ended, get[document.Document](t, handler, "/ended").Ended)
	require.Empty(t, get[document.Series](t, handler, "/series").EdgesNS)
	require.Empty(t, get[document.Timeline](t, handler, "/timeline").Buckets)
	require.Empty(t, get[document.Instances](t, handler, "/instances").Instances)
	for path, status := range map[string]int{"/": 200, "/health": 200, "/signals?rank=0": 400, "/signals?by=rank": 400, "/signals?instance=other": 404, "/profile": 404} {
		require.Equal(t, status, ask(handler, path).Code, path)
	}
	require.Equal(t, http.StatusUnauthorized, ask(Report(whole, "key"), "/signals").Code)
}

func TestTheRecordOfARealRunStillGivesTheTraceOfItsSlowStep(t *testing.T) {
	recorded, err := open(t, unzipped(t, "testdata/runs/steps.record.gz"))
	require.NoError(t, err)
	slow := get[document.Document](t, recorded.Handler(""), "/signals").Summary.SlowSteps[0]
	answer, counts := httptest.NewRecorder(), map[string]int{}
	recorded.Handler("").ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost"+*slow.Trace, http.NoBody))
	for _, each := range documenttest.ReadTrace(t, answer.Body.Bytes()) {
		counts[each.Category]++
	}
	require.Equal(t, map[string]int{"excerpt": 1, "graph": 1, "host": 25, "kernel": 1, "range": 1, "step": 6, "wait": 1}, counts)
}

func TestARecordThatStopsBeforeItsRunEndedSaysSo(t *testing.T) {
	run := storetest.New()
	run.Seconds(3, nil)
	client, path := fileStorage(t, 4<<20)
	_, err := record.NewManifest(run.Store).Save(t.Context(), client)
	require.NoError(t, err)
	require.NoError(t, client.Close(t.Context()))
	for after, want := range map[time.Duration]string{time.Second: "^$", time.Minute: "stops 1m0s before the run ended"} {
		recorded, err := Open(t.Context(), path, document.Exit(run.Now.Add(after).UnixNano(), 1, "", false))
		require.NoError(t, err)
		require.Regexp(t, want, recorded.Damage)
	}
}
