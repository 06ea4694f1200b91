package summary

import (
	"fmt"
	"strings"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
)

const (
	maxIdleCauses, maxIdleStacks, maxRanges = 4, 3, 3
	// Less idle time than this, or fewer samples of it, explain nothing.
	leastIdleShare, leastIdleSamples = 0.05, 10
)

// host says why the GPUs idled, which code launched the leading kernel, and which ranges took the time.
func (p *page) host(s *document.Summary) {
	if len(s.Kernels) > 0 && len(s.Kernels[0].CallSites) > 0 && len(s.Kernels[0].CallSites[0].Frames) > 0 {
		site := &s.Kernels[0].CallSites[0]
		p.linef("  ~%s%s of the leading kernel is launched from %s", percent(&site.Share), margin.Points(&site.Share, site.ShareMargin), display.Clip(site.Frames[0], 2*maxNameRunes))
	}
	list(p, s.Ranges, maxRanges, func(r document.Range) string {
		return fmt.Sprintf("  range %s: %s of GPU time", display.Clip(r.Name, maxNameRunes), display.Marked(percent(r.Share), r.Estimated)+r.Suffix(r.Share))
	})
	idle := s.Idle
	if idle == nil || idle.Share < leastIdleShare || idle.Samples < leastIdleSamples {
		return
	}
	var causes []string
	for _, each := range idle.Causes[:min(len(idle.Causes), maxIdleCauses)] {
		causes = append(causes, display.Clip(each.Name, maxNameRunes)+" ~"+percent(&each.Share)+each.Suffix())
	}
	p.linef("\n  idle for %s of the time, of which: %s", percent(&idle.Share), strings.Join(causes, ", "))
	for _, each := range idle.Stacks[:min(len(idle.Stacks), maxIdleStacks)] {
		p.linef("  %7s  %-10s  %s", "~"+percent(&each.Share), display.Clip(each.Cause, maxNameRunes), display.Clip(each.Place(), 2*maxNameRunes))
	}
}
