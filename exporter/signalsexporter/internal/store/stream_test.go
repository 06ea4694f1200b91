package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

func TestAGPUThatWasReadOnceGoesStaleAtTheHostsPace(t *testing.T) {
	run := storetest.New()
	gpu := run.Source(vocab.KindDevice)
	gpu.Set(vocab.HWPower, 350)
	run.Seconds(1, nil)
	gpu.Silent = true
	run.Seconds(3, nil)
	require.Len(t, points(run.View(t, whole), vocab.HWPower), 1)
	run.Seconds(1, nil)
	require.Empty(t, points(run.View(t, whole), vocab.HWPower))
}
