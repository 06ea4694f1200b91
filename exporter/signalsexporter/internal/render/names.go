package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// naming is how an OTLP metric appears in /signals. A metric without one keeps its own name.
type naming struct {
	// name may hold {backend}, and {attribute} for an attribute's value, which is then no tag.
	// It is empty for a metric that only the summary shows.
	name string
	// by, if set, is the attribute whose value picks a name from variants, and is no tag.
	by       string
	variants map[string]string
	// scale, if set, converts the unit.
	scale float64
	// frame, if set, is the attribute that names the frames of a profile.
	frame string
	// followsKernels marks a figure that is an estimate wherever light mode's kernel times are.
	followsKernels bool
	// acrossDevices sums a process's series over its GPUs.
	acrossDevices bool
}

const (
	percent = 100
	kind    = "{" + vocab.AttrKind + "}"
)

// The profiles that are made from samples.
const (
	kernelsProfile      = "{backend}_kernels_nanoseconds"
	graphKernelsProfile = "{backend}_graph_kernels_nanoseconds"
	categoriesProfile   = "gpu_categories_nanoseconds"
)

var namings = byName(activityNamings, telemetryNamings, engineNamings, probeNamings)

var activityNamings = map[*vocab.Metric]naming{
	vocab.GraphDuration:  {name: "{backend}_graphs_nanoseconds", frame: vocab.AttrGraphID},
	vocab.CopyDuration:   {name: "{backend}_memcpy_nanoseconds", frame: vocab.AttrKind},
	vocab.CopySize:       {name: "{backend}_memcpy_bytes", acrossDevices: true},
	vocab.MemsetDuration: {name: "{backend}_memset_nanoseconds", frame: vocab.AttrKind},
	vocab.MemsetSize:     {name: "{backend}_memset_bytes", acrossDevices: true},
	vocab.SyncDuration:   {name: "{backend}_sync_nanoseconds", frame: vocab.AttrKind},

	vocab.BlockingCopyDuration: {name: "{backend}_blocking_copy_nanoseconds"},
	vocab.HostWaitTime:         {name: "{backend}_host_wait_nanoseconds"},
	vocab.HostObservedTime:     {name: "{backend}_host_observed_nanoseconds"},
	vocab.DeviceBusyTime:       {name: "{backend}_device_busy_nanoseconds", followsKernels: true},
	vocab.DeviceKernelTime:     {name: "{backend}_device_kernel_nanoseconds", followsKernels: true},
	vocab.DeviceObservedTime:   {name: "{backend}_device_observed_nanoseconds"},
	vocab.DeviceUnobservedTime: {name: "{backend}_device_unobserved_nanoseconds"},
	vocab.DeviceIdleGap:        {name: "{backend}_device_idle_gap_nanoseconds", followsKernels: true},
	vocab.GraphTraceMode:       {name: "{backend}_graph_trace_mode"},
	vocab.KernelTraceMode:      {name: "{backend}_kernel_trace_mode"},
	vocab.RecordsSeen:          {name: "{backend}_records"},
	vocab.RecordsDropped:       {name: "{backend}_dropped_records"},
	vocab.RecordsInvalid:       {name: "{backend}_invalid_records"},
	vocab.RecordsLate:          {name: "{backend}_late_records"},
	vocab.StacksRead:           {name: "{backend}_stacks"},
	vocab.StacksTorn:           {name: "{backend}_torn_stacks"},
	vocab.TracerLeaked:         {name: "{backend}_tracer_leaked_bytes"},

	vocab.StepDuration: {}, vocab.StepSequences: {}, vocab.StepSlow: {},
	vocab.PhaseTime: {}, vocab.PhaseCalls: {}, vocab.PhaseTimeVariance: {}, vocab.PhaseTimeBias: {},
	vocab.KernelSinceLast: {}, vocab.GraphSampledReplays: {}, vocab.GraphUntimedReplays: {}, vocab.ProcessRunning: {}, vocab.DeviceEstimatedTime: {},
	vocab.GraphTimeVariance: {}, vocab.GraphTimeBias: {}, vocab.GraphObstacle: {}, vocab.TransferTimeVariance: {}, vocab.TransferTimeBias: {},
}

// The processor's figures are on scraped resources, and so are hidden by namingOf.
var engineNamings = map[*vocab.Metric]naming{
	vocab.EngineStartupTime: {name: "engine_startup_nanoseconds"},
	vocab.EngineUptime:      {name: "engine_uptime_nanoseconds"},
	vocab.EngineDowntime:    {name: "engine_downtime_nanoseconds"},
	vocab.EngineDownEvents:  {name: "engine_down_events"},
	vocab.EngineUp:          {name: "engine_up"},
	vocab.EngineTimeToReady: {},
}

var probeNamings = map[*vocab.Metric]naming{vocab.ProbeDropped: {name: "graphsignal_probe_dropped_instruments"}}

// builtInName matches what our own metrics can be called in /signals.
var builtInName = func() *regexp.Regexp {
	names := []string{kernelsProfile, graphKernelsProfile, categoriesProfile}
	for _, entry := range namings {
		names = append(slices.AppendSeq(names, maps.Values(entry.variants)), entry.name)
	}
	pattern := strings.ReplaceAll(strings.Join(names, "|"), "{backend}", "(cuda|rocm)")
	return regexp.MustCompile("^(" + regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, ".+") + ")$")
}()

// IsBuiltIn tells whether one of our own metrics can have this name in /signals.
func IsBuiltIn(name string) bool { return builtInName.MatchString(name) }

// tagNames renames the attributes of our own points. Those mapped to "" are no tags.
var tagNames = map[string]string{
	vocab.AttrHWID: tagDeviceUUID, vocab.AttrKind: "kind", vocab.AttrHWName: "", vocab.AttrHWType: "",
	vocab.AttrCPUMode: "mode", vocab.AttrProcessContextSwitchType: "kind", vocab.AttrSystemPagingFaultType: "kind",
	vocab.AttrSystemMemoryState: "", vocab.AttrErrorClass: "class", vocab.AttrThrottleReason: "reason",
	vocab.AttrXIDCode: "code", vocab.AttrNvlinkLink: "nvlink.link", vocab.AttrHolderPid: "holder.pid",
}

// scrapeLabels say nothing once a page has been read.
var scrapeLabels = map[string]string{"le": "", "quantile": "", "pid": ""}

func byName(tables ...map[*vocab.Metric]naming) map[string]naming {
	named := map[string]naming{}
	for _, table := range tables {
		for metric, entry := range table {
			named[metric.Name] = entry
		}
	}
	return named
}

// namingOf returns how a point appears, and how its attributes are renamed.
func namingOf(reading *store.Reading, point *store.Point) (naming, map[string]string) {
	if entry, ok := namings[point.Name()]; ok && reading.Resource[vocab.ResKind] != "" {
		if variant, ok := entry.variants[point.Label(entry.by)]; ok {
			entry.name = variant
		}
		return entry, tagNames
	}
	if point.IsEngineFigure() {
		return naming{}, nil
	}
	if point.Kind == store.Counter {
		return naming{name: strings.TrimSuffix(point.Name(), "_total")}, scrapeLabels
	}
	return naming{name: point.Name()}, scrapeLabels
}

func withBackend(name string, reading *store.Reading) string {
	return strings.Replace(name, "{backend}", reading.Resource[vocab.ResBackend], 1)
}

// expand fills in the name, and moves the point's other attributes to tags.
func (n naming) expand(reading *store.Reading, point *store.Point, renames, tags map[string]string) string {
	name := withBackend(n.name, reading)
	if n.frame != "" {
		return name
	}
	for key, value := range point.Labels {
		tag, renamed := renames[key]
		switch {
		case strings.Contains(name, "{") && strings.Contains(name, "{"+key+"}"):
			name = strings.Replace(name, "{"+key+"}", value, 1)
		case key == n.by, key == vocab.AttrHWID && (n.acrossDevices || reading.Resource[vocab.ResKind] == vocab.KindNIC):
		case !renamed:
			tags[key] = value
		case tag != "":
			tags[tag] = value
		}
	}
	return name
}
