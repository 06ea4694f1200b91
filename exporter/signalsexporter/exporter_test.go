package signalsexporter

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/metadata"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

func start(t *testing.T, report string) exporter.Metrics {
	t.Helper()
	config := defaultConfig().(*Config)
	config.HTTP.NetAddr.Endpoint, config.Report = "127.0.0.1:0", report
	started, err := NewFactory().CreateMetrics(t.Context(), exportertest.NewNopSettings(metadata.Type), config)
	require.NoError(t, err)
	require.NoError(t, started.Start(t.Context(), componenttest.NewNopHost()))
	return started
}

func TestNoReportIsWrittenOfNothing(t *testing.T) {
	report := filepath.Join(t.TempDir(), "report.json")
	require.NoError(t, start(t, report).Shutdown(t.Context()))
	require.NoFileExists(t, report)
}

func TestTheReportIsWrittenAtTheLastReadingAndAtShutdown(t *testing.T) {
	report, run := filepath.Join(t.TempDir(), "report.json"), storetest.New()
	started := start(t, report)
	run.Process(0).Kernel("gemm", "matmul", 1, time.Millisecond)
	require.NoError(t, started.ConsumeMetrics(t.Context(), run.Reading(time.Second)))
	require.NoFileExists(t, report)

	last := run.Reading(time.Second)
	last.ResourceMetrics().At(0).ScopeMetrics().At(0).Scope().Attributes().PutBool(vocab.ScopeLastReading, true)
	require.NoError(t, started.ConsumeMetrics(t.Context(), last))
	require.NoError(t, os.Remove(report))

	require.NoError(t, started.Shutdown(t.Context()))
	text, err := os.ReadFile(report)
	require.NoError(t, err)
	require.NoError(t, documenttest.Check(text))
	require.Contains(t, string(text), "_Zgemm")
}

func TestBadConfigsAreRefused(t *testing.T) {
	config := defaultConfig().(*Config)
	require.NoError(t, config.Validate())
	config.History = 25 * time.Hour
	require.ErrorContains(t, config.Validate(), "history")
	config.HTTP.NetAddr.Endpoint = ""
	require.ErrorContains(t, config.Validate(), "endpoint")
}
