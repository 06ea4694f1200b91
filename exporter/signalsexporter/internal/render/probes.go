package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

var probeNamings = map[*vocab.Metric]naming{vocab.ProbeDropped: {name: "graphsignal_probe_dropped_instruments"}}

// builtInName matches what our own metrics can be called in /signals.
var builtInName = func() *regexp.Regexp {
	var names []string
	for _, entry := range namings {
		names = append(slices.AppendSeq(names, maps.Values(entry.variants)), entry.name)
	}
	pattern := strings.ReplaceAll(strings.Join(names, "|"), "{backend}", "(cuda|rocm)")
	return regexp.MustCompile("^(" + regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, ".+") + ")$")
}()

// addProbes adds what a workload has named and tagged itself. Its names and tags are kept as they are.
func (l metricList) addProbes(reading *store.Reading, shared map[string]string) {
	for i := range reading.Points {
		point := &reading.Points[i]
		entry, ours := namings[point.Name()]
		if !ours {
			entry.name = point.Name()
			if builtInName.MatchString(entry.name) { // The two would be added together.
				entry.name = "probe_" + entry.name
			}
		} else if entry.name == "" {
			continue
		}
		tags := maps.Clone(shared)
		for key, value := range point.Labels {
			switch key {
			case vocab.AttrProbeFrame:
				entry.frame = key
			case vocab.AttrHWID:
				tags[tagDeviceUUID] = value
			default:
				tags[key] = value
			}
		}
		target := l.draft(entry.name, typeOf(entry, point), tags)
		target.scale, target.UpdatedNS = 1, max(target.UpdatedNS, point.Updated)
		if target.Type == document.TypeProfile {
			target.addFrame(entry, point, false)
		} else {
			target.points = append(target.points, point)
		}
	}
}
