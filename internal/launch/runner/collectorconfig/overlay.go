package collectorconfig

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"go.opentelemetry.io/collector/confmap"

	"github.com/gpuprof/gpuprof/internal/base/yamlfile"
	"github.com/gpuprof/gpuprof/internal/model/kernel"
)

const (
	maxOverlayBytes = 4 << 20

	endpointKey        = "exporters::signals::http::endpoint"
	tlsKey             = "exporters::signals::http::tls"
	reportKey          = "exporters::signals::report"
	processorKey       = "processors::signals"
	rulesKey           = processorKey + "::rules"
	exportProcessorKey = "processors::signals/export"
	exportRulesKey     = exportProcessorKey + "::rules"
)

// Overlay is a user's Collector config, whole or in part.
type Overlay struct{ conf *confmap.Conf }

// ReadOverlay reads a YAML file. Only the Collector can tell whether it is valid.
func ReadOverlay(path string) (*Overlay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxOverlayBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxOverlayBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxOverlayBytes>>20)
	}
	content, err := yamlfile.Mapping(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Overlay{confmap.NewFromStringMap(content)}, nil
}

// over returns the overlay without the empty keys that base has too, since a
// bare `signals:` would otherwise wipe out the generated section.
func (o *Overlay) over(base *confmap.Conf) *confmap.Conf {
	result := confmap.NewFromStringMap(o.conf.ToStringMap())
	for _, key := range result.AllKeys() {
		if result.Get(key) == nil && base.IsSet(key) {
			result.Delete(key)
		}
	}
	return result
}

// Endpoint returns where the overlay has /signals served, or "".
func (o *Overlay) Endpoint() string { return o.text(endpointKey) }

// Report returns where the overlay has the report written, or "".
func (o *Overlay) Report() string { return o.text(reportKey) }

// HasTLS reports whether the overlay has /signals served over TLS.
func (o *Overlay) HasTLS() bool { return o != nil && o.conf.Get(tlsKey) != nil }

func (o *Overlay) text(key string) string {
	if o == nil {
		return ""
	}
	text, _ := o.conf.Get(key).(string)
	return text
}

// Keys returns the keys of the mapping at a path such as "processors", or those of the file for "".
func (o *Overlay) Keys(path string) []string {
	section := o.conf.ToStringMap()
	if path != "" {
		section, _ = o.conf.Get(path).(object)
	}
	return slices.Sorted(maps.Keys(section))
}

// mayReadKernels tells whether the overlay sends data elsewhere, or may keep profiles from the signals exporter.
func (o *Overlay) mayReadKernels() bool {
	return o != nil && (o.conf.IsSet("connectors") || o.conf.IsSet("service::pipelines::profiles") ||
		slices.ContainsFunc(o.Keys("exporters"), func(id string) bool { return id != "signals" }))
}

// changesExport tells whether the overlay may have an export pass on other readings than the latest of each interval.
func (o *Overlay) changesExport() bool {
	return o != nil && (o.conf.IsSet(exportProcessorKey+"::export_interval") || o.conf.IsSet("service::pipelines::metrics/export"))
}

// Rules returns the user's kernel rules.
func (o *Overlay) Rules() ([]kernel.Rule, error) {
	for _, key := range []string{"processors", processorKey} {
		if _, ok := o.conf.Get(key).(object); !ok && o.conf.Get(key) != nil {
			return nil, fmt.Errorf("%s is not a mapping", key)
		}
	}
	var processor struct {
		Rules []kernel.Rule `mapstructure:"rules"`
	}
	err := confmap.NewFromStringMap(object{"rules": o.conf.Get(rulesKey)}).Unmarshal(&processor)
	return processor.Rules, err
}

// SysfsPath returns where the receiver will read sysfs.
func (o *Overlay) SysfsPath() string { return cmp.Or(o.text("receivers::gpuprof::sysfs_path"), "/sys") }
