package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source/sourcetest"
)

func readHost(t *testing.T, origin *Source, second int64, ticks string) *source.Reading {
	t.Helper()
	sourcetest.Write(t, origin.procPath, map[string]string{
		"stat":    "cpu " + ticks + "\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\n",
		"meminfo": "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n",
	})
	reading := source.NewReading(&source.Run{Interval: time.Second}, name, time.Unix(second, 0))
	origin.Read(reading)
	return reading
}

func TestCPUTimeCountsFromTheFirstReadingAndNeverFalls(t *testing.T) {
	origin := New(t.TempDir())
	require.NotContains(t, sourcetest.Figures(readHost(t, origin, 1, "500 0 100 900 50 0 0 0 0 0")), "gpuprof.host.cpu.utilization")
	require.Subset(t, sourcetest.Figures(readHost(t, origin, 3, "600 0 100 1200 40 0 0 0 0 0")), map[string]float64{
		"gpuprof.host.cpu.utilization": 0.25, "system.cpu.time user": 1, "system.cpu.time idle": 3, "system.cpu.time iowait": 0,
		"system.cpu.logical.count": 2, "system.memory.usage used": 400 << 10, "system.memory.limit": 1000 << 10,
	})
}

func TestCPUTimeThatIsNotCountedIsAbsent(t *testing.T) {
	reading := readHost(t, New(t.TempDir()), 1, "0 0 0 0 0 0 0 0 0 0")
	require.NotContains(t, sourcetest.Figures(reading), "system.cpu.time user")
	require.Equal(t, []source.Health{{Name: name, State: "ok", Reason: errNoCPUTime.Error()}}, reading.Health)
}
