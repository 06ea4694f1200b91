package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/clients/steptext"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const maxPhases, maxBatches, maxSlowSteps = 4, 4, 3

// steps gives an engine's phases, batch sizes and slow steps, and one line to any other loop.
func (p *page) steps(s *document.Summary) {
	switch {
	case len(s.Phases) > 0:
		p.phases(s.Phases)
		p.batches(s.Batches)
		p.efficiency(s.Efficiency)
		p.slowSteps(s)
	case s.Steps != nil && s.Steps.Count > 1:
		line := fmt.Sprintf("  %d steps: p50 %s, p99 %s", s.Steps.Count, duration(s.Steps.P50Nanoseconds), duration(s.Steps.P99Nanoseconds))
		if len(s.SlowSteps) > 0 {
			line += fmt.Sprintf("; %d slow, at worst %s", max(1, s.Steps.Slow), slowStep(&s.SlowSteps[0]))
		}
		p.linef("%s", line)
		fallthrough
	default:
		p.efficiency(s.Efficiency)
	}
}

func (p *page) phases(all []document.Phase) {
	width := 0
	for _, each := range all {
		width = max(width, len([]rune(each.Suffix(each.Share))))
	}
	row := func(share, suffix, steps, p50, p99, name string) string {
		return fmt.Sprintf("  %7s%-*s  %10s  %10s  %10s  %s", share, width, suffix, steps, p50, p99, name)
	}
	title := "phase"
	if slices.ContainsFunc(all, func(each document.Phase) bool { return each.Inferred }) {
		title += " (inferred from launches)"
	}
	p.linef("\n%s", row("share", "", "steps", "p50", "p99", title))
	list(p, all, maxPhases, func(each document.Phase) string {
		return row(display.Marked(percent(each.Share), each.Estimated), each.Suffix(each.Share), strconv.FormatUint(each.Steps, 10),
			duration(each.P50Nanoseconds), duration(each.P99Nanoseconds), display.Clip(each.Name, maxNameRunes))
	})
}

// batches has the sizes with the most time, smallest first. One that is passed only as a batch fills or drains says little.
func (p *page) batches(all []document.Batch) {
	const leastShare = 0.02
	var parts []string
	all = slices.DeleteFunc(slices.Clone(all), func(b document.Batch) bool { return float64(b.Steps) < leastShare*float64(all[0].Steps) })
	for _, each := range slices.SortedFunc(slices.Values(all[:min(len(all), maxBatches)]), func(a, b document.Batch) int { return cmp.Compare(a.Size, b.Size) }) {
		parts = append(parts, fmt.Sprintf("%s at %d", duration(&each.NanosecondsPerToken), each.Size))
	}
	if len(parts) > 0 {
		p.linef("  decode time for a token, by batch size: %s", strings.Join(parts, ", "))
	}
}

func (p *page) efficiency(e *document.Efficiency) {
	if e == nil {
		return
	}
	if parts := steptext.PerToken(e); len(parts) > 0 {
		p.linef("  an output token took %s", strings.Join(parts, " and "))
	}
	if parts := steptext.OfPeak(e); len(parts) > 0 {
		p.linef("  on average a GPU ran at %s", strings.Join(parts, " and "))
	}
}

func (p *page) slowSteps(s *document.Summary) {
	if len(s.SlowSteps) == 0 || s.Steps == nil {
		return
	}
	p.linef("  slow steps: %d of %d", max(s.Steps.Slow, 1), s.Steps.Count)
	for _, each := range s.SlowSteps[:min(len(s.SlowSteps), maxSlowSteps)] {
		p.linef("    %s: %s", display.Clip(steptext.Kind(&each), maxNameRunes), slowStep(&each))
	}
}

func slowStep(s *document.SlowStep) string {
	text := fmt.Sprintf("%s, usually %s, cause %s", duration(&s.Nanoseconds), duration(&s.UsualNanoseconds), display.Clip(s.Cause, maxNameRunes))
	if place := steptext.Place(s); place != "" {
		text += " in " + display.Clip(place, 2*maxNameRunes)
	}
	return text
}
