package server

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
)

const processes = 8

// day is a run of 24 hours in which every kernel runs all the time. Older readings are as far apart as
// the history keeps them, which leaves the same state as one a second would and takes 70 times less.
func day(kernels int) (run *storetest.Run, read func(time.Duration) time.Duration) {
	run = storetest.New()
	random, names := rand.New(rand.NewPCG(8, 8)), make([]string, kernels)
	for i := range names {
		names[i] = fmt.Sprint(strings.Repeat("symbol", 20), i)
	}
	var ranks []*storetest.Process
	for rank := range processes {
		ranks = append(ranks, run.Process(rank))
	}
	read = func(elapsed time.Duration) time.Duration {
		for _, p := range ranks {
			p.Timeline = false
			for i, name := range names {
				calls := int(elapsed/time.Second) * (15 + random.IntN(10))
				p.Kernel(name, fmt.Sprint("category", i%15), calls, 40*time.Millisecond/time.Duration(kernels)+storetest.Below(random, time.Microsecond))
			}
		}
		metrics := run.Reading(elapsed)
		return cpuTime(func() { run.Store.AddMetrics(metrics) })
	}
	end := run.Now.Add(24 * time.Hour)
	for _, tier := range [][2]time.Duration{{210 * time.Minute, 10 * time.Minute}, {63 * time.Minute, time.Minute}, {11 * time.Minute, 10 * time.Second}, {0, time.Second}} {
		for end.Sub(run.Now) > tier[0] {
			read(tier[1])
		}
	}
	return run, read
}

// cpuTime is of the whole process, so it includes the garbage collector and leaves out waiting for a busy machine.
func cpuTime(work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	work()
	return used() - before
}

func meanMilliseconds(rounds int, once func() time.Duration) float64 {
	var all time.Duration
	for range rounds {
		all += once()
	}
	return all.Seconds() * 1e3 / float64(rounds)
}

func liveMegabytes() float64 {
	runtime.GC()
	runtime.GC() // Interned names go a cycle later.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func residentMegabytes(b *testing.B) float64 {
	self, err := procfs.Self()
	require.NoError(b, err)
	status, err := self.NewStatus()
	require.NoError(b, err)
	return float64(status.RssAnon) / 1e6
}

// BenchmarkDay gives the memory that a day of 8 processes takes, and the CPU time of a reading and of the slowest kind of window.
// The resident figure is the most in the last 100 readings, and includes the simulation's own totals and garbage.
func BenchmarkDay(b *testing.B) {
	for _, kernels := range []int{100, 1000} {
		b.Run(fmt.Sprint("kernels=", kernels), func(b *testing.B) {
			debug.FreeOSMemory()
			live, resident, most := liveMegabytes(), residentMegabytes(b), 0.0
			run, read := day(kernels)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(meanMilliseconds(100, func() time.Duration {
				most = max(most, residentMegabytes(b))
				return read(time.Second)
			}), "reading-ms")
			b.ReportMetric(most-resident, "resident-MB")

			handler := New(run.Store, Access{})
			past := fmt.Sprint("end=", run.Now.Add(-2*time.Hour).Unix(), "&window=12h")
			for name, options := range map[string]string{"window": "", "summary": "&view=summary", "top-all": "&top=all"} {
				var times []float64
				for _, span := range []string{"instance=run", "window=10s", "window=30m", "window=2h", "window=23h", past} {
					times = append(times, meanMilliseconds(10, func() time.Duration {
						return cpuTime(func() { require.Equal(b, http.StatusOK, ask(handler, http.MethodGet, "/signals?"+span+options).Code) })
					}))
				}
				b.ReportMetric(slices.Max(times), name+"-ms")
			}
			data := run.Store
			b.ReportMetric(liveMegabytes()-live, "live-MB")
			runtime.KeepAlive(data)
		})
	}
}
