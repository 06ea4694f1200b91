// Package collectorconfig writes the ordinary Collector config of a run.
package collectorconfig

import (
	"bytes"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

type object = map[string]any

// Run is all that the config depends on.
type Run struct {
	SegmentDir, Journal, Report string
	InstanceID                  string
	StartTime                   time.Time
	Attributes                  map[string]string
	Endpoint, Token             string
	TLSCert, TLSKey             string
	Engine                      Engine
	// SpanSocket is the Unix socket on which the runner passes the engine's spans on, or empty.
	SpanSocket string
	Export     Export
	Record     Record
	// Overlay is merged over the rest. It may be nil.
	Overlay *Overlay
}

// YAML returns the config, secrets included.
func (r Run) YAML() ([]byte, error) { return r.render(func(config any) any { return config }) }

// RedactedYAML returns the config for showing.
func (r Run) RedactedYAML() ([]byte, error) { return r.render(redacted) }

func (r Run) render(edit func(any) any) ([]byte, error) {
	config := confmap.NewFromStringMap(escaped(r.generate()).(object))
	if r.Overlay != nil {
		if err := config.Merge(r.Overlay.over(config)); err != nil {
			return nil, err
		}
		// The runner has already taken the overlay's wishes for these into account.
		fixed := object{endpointKey: r.Endpoint, reportKey: escaped(r.Report)}
		if rules := config.Get(rulesKey); rules != nil && config.IsSet(exportProcessorKey) && !config.IsSet(exportRulesKey) {
			fixed[exportRulesKey] = rules
		}
		if err := config.Merge(confmap.NewFromStringMap(fixed)); err != nil {
			return nil, err
		}
	}
	if err := r.Record.addTo(config); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(edit(config.ToStringMap()))
	return text.Bytes(), err
}

func (r Run) generate() object {
	_, exportsProfiles := r.Export.targets[profiles]
	receivers := object{"gpuprof": object{
		"collection_interval": "1s",
		"kernel_metrics":      r.Export.Enabled() || r.Overlay.mayReadKernels(),
		"pack_profiles":       !exportsProfiles && !r.Overlay.mayReadKernels(),
		"segment_dir":         r.SegmentDir,
		"journal":             r.Journal,
		"instance_id":         r.InstanceID,
		"start_time":          r.StartTime.Format(time.RFC3339Nano),
		"resource_attributes": objectOf(r.Attributes),
	}}
	if r.Export.Enabled() && !r.Overlay.mayReadKernels() && !r.Overlay.changesExport() {
		receivers["gpuprof"].(object)["kernel_metrics_interval"] = (r.Export.interval / 2).String()
	}
	r.addEngine(receivers)
	signals := object{"http": r.listener(), "report": r.Report}
	if r.Token != "" {
		signals["token"] = r.Token
	}
	processors, exporters, pipelines := object{"signals": object{}}, object{"signals": signals}, object{}
	for _, signal := range []string{metrics, logs, profiles} {
		pipelines[signal] = r.pipeline(signal, "signals", "signals")
		if target, ok := r.Export.targets[signal]; ok {
			processors["signals/export"] = object{
				"top_kernels": 100, "export_interval": r.Export.interval.String(),
				"state_file": filepath.Join(filepath.Dir(r.SegmentDir), "top-kernels"),
			}
			exporters[target.id] = target.config
			pipelines[signal+"/export"] = r.pipeline(signal, "signals/export", target.id)
		}
	}
	r.addDeltas(processors, pipelines)
	r.addSpans(receivers, processors, exporters, pipelines)
	return object{
		"receivers": receivers, "processors": processors, "exporters": exporters,
		"service": object{
			"pipelines": pipelines,
			"telemetry": object{"metrics": object{"level": "none"}}, // Otherwise every run would want port 8888 as well.
		},
	}
}

func (r Run) pipeline(signal, processor, exporter string) object {
	receivers := []any{"gpuprof"}
	if signal == metrics && r.Engine.scraped() {
		receivers = append(receivers, "prometheus")
	}
	pipeline := object{"receivers": receivers, "exporters": []any{exporter}}
	if signal != logs {
		pipeline["processors"] = []any{processor}
	}
	return pipeline
}

func objectOf(pairs map[string]string) object {
	result := object{}
	for key, value := range pairs {
		result[key] = value
	}
	return result
}

// escaped keeps the Collector from expanding ${...} in a tag, a path or a token.
func escaped(config any) any {
	return mapLeaves(config, false, func(leaf any, _ bool) any {
		if text, ok := leaf.(string); ok {
			return strings.ReplaceAll(text, "$", "$$")
		}
		return leaf
	})
}
