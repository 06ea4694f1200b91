package signalsprocessor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/vocab"
)

func gemmCalls(process string, calls uint64) reading {
	return newReading(process, 2).kernel(vocab.KernelDuration, gpu0, "sgemm", amount{calls, 1})
}

func TestOnlyEachProcesssLatestReadingIsExported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t, Config{ExportInterval: 10 * time.Second})
		for _, in := range []reading{gemmCalls("p", 1), gemmCalls("q", 10), gemmCalls("p", 2)} {
			p.consume(in.Metrics)
		}
		require.Empty(t, p.sink.AllMetrics())

		time.Sleep(25 * time.Second)
		synctest.Wait()
		require.Len(t, p.sink.AllMetrics(), 1)
		require.Equal(t, map[string]uint64{"matmul": 12}, byCategory(flatten(p.latest()), vocab.CategoryCalls))

		p.consume(gemmCalls("p", 3).Metrics)
		require.NoError(t, p.Shutdown(t.Context()))
		require.Equal(t, map[string]uint64{"matmul": 3}, byCategory(flatten(p.latest()), vocab.CategoryCalls))
	})
}

func TestMetricsFromElsewhereAreNotHeld(t *testing.T) {
	p := newPipeline(t, Config{ExportInterval: time.Hour})
	scraped := gemmCalls("engine", 1)
	scraped.ResourceMetrics().At(0).Resource().Attributes().Remove(vocab.ResInstanceID)
	p.consume(scraped.Metrics)
	require.Len(t, p.sink.AllMetrics(), 1)
	require.NoError(t, p.Shutdown(t.Context()))
}
