// Package steptext words steps, efficiency and launches the same way in the summary at exit and in `gpuprof top`.
package steptext

import (
	"fmt"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
)

// Joules writes an energy.
func Joules(joules float64) string { return display.Scaled(joules*1e3, 1000, " mJ", " J", " kJ") }

// PerToken lists what an output token cost, as far as that is known.
func PerToken(e *document.Efficiency) (parts []string) {
	if energy, within := e.JoulesPerToken, e.JoulesPerTokenMargin; energy != nil {
		parts = append(parts, display.Marked(Joules(*energy), document.OrZero(within) > 0)+margin.Percent(energy, within))
	}
	if time, within := e.GPUNanosecondsPerToken, e.GPUNanosecondsPerTokenMargin; time != nil {
		parts = append(parts, display.Marked(display.Duration(float64(*time)), document.OrZero(within) > 0)+margin.Percent(time, within)+" of GPU time")
	}
	return parts
}

// OfPeak lists how near the GPUs came to their peaks. Where those are not known, it has the engine's rates.
func OfPeak(e *document.Efficiency) (parts []string) {
	estimated := e.Source != nil && *e.Source == document.FromEngine
	add := func(share, rate *float64, peak string, units ...string) {
		if share != nil {
			parts = append(parts, display.Marked(fmt.Sprintf("%.0f%%", 100**share), estimated)+" of "+peak)
		} else if rate != nil {
			parts = append(parts, "~"+display.Scaled(*rate/1e9, 1000, units...))
		}
	}
	add(e.BandwidthShare, e.BytesPerSecond, "memory bandwidth", " GB/s", " TB/s")
	add(e.ArithmeticShare, e.FLOPSPerSecond, "peak arithmetic", " GFLOP/s", " TFLOP/s", " PFLOP/s")
	return parts
}

// Kind names a slow step's phase and size, as in "decode of 8".
func Kind(s *document.SlowStep) string {
	switch {
	case s.Phase == nil:
		return "step"
	case s.BatchSize == 0:
		return *s.Phase
	}
	return fmt.Sprintf("%s of %d", *s.Phase, s.BatchSize)
}

// Place is the kernel or the line of code in which a slow step lost its time. It is empty if neither is known.
func Place(s *document.SlowStep) string {
	if s.Kernel != "" || len(s.Frames) == 0 {
		return s.Kernel
	}
	return s.Frames[0]
}

// Launch describes a kernel's commonest launch.
func Launch(l *document.Launch) string {
	text := fmt.Sprintf("grid %dx%dx%d, block %dx%dx%d", l.Grid[0], l.Grid[1], l.Grid[2], l.Block[0], l.Block[1], l.Block[2])
	if l.Registers != nil && l.SharedBytes != nil {
		text += fmt.Sprintf(", %d registers, %s shared", *l.Registers, display.Scaled(float64(*l.SharedBytes), 1024, " B", " KiB"))
	}
	if l.Waves != nil && l.SMShare != nil {
		text += fmt.Sprintf(", %s waves on %.0f%% of the SMs", display.Scaled(*l.Waves, 1000, ""), 100**l.SMShare)
	}
	return text + fmt.Sprintf(", in %.0f%% of calls", 100*l.CallsShare)
}
