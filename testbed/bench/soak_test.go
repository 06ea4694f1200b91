package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/testbed/harness"
)

// BenchmarkSoak gives the memory of one engine process and of the collector, with no flag, as their tables and history fill.
// It leaves out the pages of files, which come and go with the page cache.
func BenchmarkSoak(b *testing.B) {
	minutes, _ := strconv.Atoi(os.Getenv("BENCH_SOAK_MINUTES"))
	if minutes <= 0 || minutes >= 60 {
		b.Skip("set BENCH_SOAK_MINUTES, to under 60")
	}
	engine := size{workers: 1, kernels: 300, graphs: 16, pageSamples: 500}
	run := harness.Start(b, harness.Spec{Flags: []string{"--metrics-port", engine.servePage(b)}, Command: []string{"/bin/sh", engine.script(b)}})
	var doc document.Document
	run.Until("every graph", func() bool {
		run.GetJSON("/signals?top=all", &doc)
		return len(doc.Summary.Graphs) >= engine.graphs
	})
	worker, err := procfs.NewProc(int(*doc.Summary.Processes[0].PID))
	require.NoError(b, err)
	processes := map[string]procfs.Proc{"workload": worker, "collector": run.Collector()}
	b.ReportMetric(0, "ns/op")
	for minute := 1; minute <= minutes; minute++ {
		readings := map[string][]uint64{}
		for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(time.Second) {
			fetch(b, run.URL()+"/signals")
			for name, process := range processes {
				status, err := process.NewStatus()
				require.NoError(b, err)
				readings[name] = append(readings[name], status.RssAnon)
			}
		}
		for name, bytes := range readings {
			if slices.Sort(bytes); minute == 1 || minute%5 == 0 {
				b.ReportMetric(float64(bytes[len(bytes)/2])/1e6, fmt.Sprintf("%s-minute-%02d-MB", name, minute))
			}
		}
	}
}
