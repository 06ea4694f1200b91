package signalsprocessor

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/processor/signalsprocessor/internal/metadata"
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

func TestAReadingThatLacksItsKernelsDoesNotReplaceOneThatHasThem(t *testing.T) {
	p, interim := newPipeline(t, Config{ExportInterval: time.Hour}), newReading("p", 3)
	interim.ResourceMetrics().At(0).ScopeMetrics().At(0).Scope().Attributes().PutBool(vocab.ScopeInterim, true)
	p.consume(gemmCalls("p", 2).Metrics)
	p.consume(interim.Metrics)
	require.NoError(t, p.Shutdown(t.Context()))
	require.Len(t, p.sink.AllMetrics(), 1)
	require.Equal(t, map[string]uint64{"matmul": 2}, byCategory(flatten(p.latest()), vocab.CategoryCalls))
}

func TestALargeExportGoesInBatchesWithItsEndLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t, Config{ExportInterval: 10 * time.Second})
		end := gemmCalls("a", 1)
		end.ResourceMetrics().At(0).ScopeMetrics().At(0).Scope().Attributes().PutBool(vocab.ScopeLastReading, true)
		p.consume(end.Metrics)
		for process := range 6 {
			in := newReading(fmt.Sprint("p", process), 2)
			for kernel := range 9000 {
				in.kernel(vocab.KernelDuration, gpu0, fmt.Sprint("sgemm", kernel), amount{1, 1})
			}
			p.consume(in.Metrics)
		}
		time.Sleep(10500 * time.Millisecond)
		require.Len(t, p.sink.AllMetrics(), 2, "the exporter needs time to send those")
		require.NoError(t, p.Shutdown(t.Context()))
		var calls uint64
		for _, batch := range p.sink.AllMetrics() {
			require.Less(t, batch.DataPointCount(), 20_000)
			calls += byCategory(flatten(batch), vocab.CategoryCalls)["matmul"]
		}
		require.EqualValues(t, 6*9000+1, calls)
		last := p.latest().ResourceMetrics()
		_, marked := last.At(last.Len() - 1).ScopeMetrics().At(0).Scope().Attributes().Get(vocab.ScopeLastReading)
		require.True(t, marked)
	})
}

func TestShutdownLetsAFlushFinishUntilItsOwnDeadline(t *testing.T) {
	for patience, delivered := range map[time.Duration]bool{time.Minute: true, time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			arrived := false
			slow, err := consumer.NewMetrics(func(ctx context.Context, _ pmetric.Metrics) error {
				select {
				case <-time.After(5 * time.Second):
					arrived = true
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			require.NoError(t, err)
			p, err := NewFactory().CreateMetrics(t.Context(), processortest.NewNopSettings(metadata.Type), &Config{ExportInterval: 10 * time.Second}, slow)
			require.NoError(t, err)
			require.NoError(t, p.Start(t.Context(), nil))
			require.NoError(t, p.ConsumeMetrics(t.Context(), gemmCalls("p", 1).Metrics))
			time.Sleep(11 * time.Second)

			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			require.NoError(t, p.Shutdown(ctx))
			require.Equal(t, delivered, arrived)
			require.NoError(t, p.Shutdown(ctx), "a second time")
		})
	}
}
