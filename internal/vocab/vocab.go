// Package vocab holds the OTLP names that the components agree on, and writes
// points under them. Metrics and their attributes come from each metadata.yaml.
package vocab

import "strconv"

// Kind is the shape of a metric's points.
type Kind int

// The kinds of Metric.
const (
	Gauge Kind = iota
	// Counter is a cumulative, monotonic sum.
	Counter
	// Level is a sum that can fall.
	Level
	Histogram
)

// Metric is a declared metric.
type Metric struct {
	Name        string
	Kind        Kind
	Unit        string
	Description string
}

// The states of a source, from best to worst.
const (
	StateOK          = "ok"
	StateDegraded    = "degraded"
	StateUnavailable = "unavailable"
	StateOff         = "off"
)

// The attributes that the processor adds to kernels and graphs.
const (
	AttrKernelShortName = "gpuprof.kernel.short_name"
	AttrGraphName       = "gpuprof.graph.name"
)

// Names that stand for something other than one kernel.
const (
	NameOther        = "(other)"
	NameGraphReplay  = "(graph replay)"
	NameUnattributed = "(unattributed)"
	// CategoryUnattributed holds the time of graphs that have not been sampled.
	CategoryUnattributed = "unattributed"
)

// SyncStreamWaitsEvent is the kind of synchronisation that orders two streams, and is no host wait.
const SyncStreamWaitsEvent = "stream_wait_event"

// The attributes of resources.
const (
	// ResInstanceID names the run, and is the same on all its resources.
	ResInstanceID = "gpuprof.instance.id"
	// ResID tells a resource from every other.
	ResID             = "service.instance.id"
	ResKind           = "gpuprof.resource.kind"
	ResStartTime      = "gpuprof.start_time"
	ResVersion        = "gpuprof.version"
	ResBackend        = "gpuprof.backend"
	ResLibraryPath    = "gpuprof.tracer.path"
	ResLibraryVersion = "gpuprof.tracer.version"
	ResTraceMode      = "gpuprof.tracer.mode"
	ResServiceName    = "service.name"
	ResHostName       = "host.name"
	ResMachine        = "gpuprof.host.machine"
	ResOSName         = "os.name"
	ResOSVersion      = "os.version"
	ResContainerID    = "container.id"
	ResPodUID         = "k8s.pod.uid"
	ResPID            = "process.pid"
	ResRootPID        = "process.root_pid"
	ResProcessName    = "process.title"
	ResRank           = "process.rank"
	ResBusID          = "gpuprof.gpu.bus_id"
	ResArchitecture   = "gpuprof.gpu.architecture"
	ResCapability     = "gpuprof.gpu.compute_capability"
	ResMemoryTotal    = "gpuprof.gpu.memory.total"
	ResVendor         = "hw.vendor"
)

// ScopeLastReading is a scope attribute, set on the batch that follows every source's last reading.
const ScopeLastReading = "gpuprof.last_reading"

// The values of ResKind.
const (
	KindHost    = "host"
	KindProcess = "process"
	KindDevice  = "device"
)

// The attributes of log records.
const (
	LogClass = "gpuprof.error.class"
	// LogCount is how many repeats a record stands for; absent means one.
	LogCount = "gpuprof.error.count"
	// LogFingerprint is equal among repeats of one error.
	LogFingerprint = "gpuprof.error.fingerprint"
	LogOrigin      = "gpuprof.error.origin"
	LogStream      = "log.iostream"
	LogStacktrace  = "exception.stacktrace"
)

// The sample types of timeline profiles, and the attributes of their samples.
const (
	SampleGPUTime  = "gpu_time"
	SampleHostWait = "host_wait"
	// AttrEnded marks the last profile of a process.
	AttrEnded = "gpuprof.ended"
	// AttrEstimated marks a sample that is a share of graph time, or an estimate of light mode.
	AttrEstimated = "gpuprof.estimated"
)

// UnknownDevice stands in for the UUID of a GPU that did not give one.
func UnknownDevice(ordinal int) string {
	return "ordinal-" + strconv.Itoa(ordinal)
}

// IsRankAttribute tells whether a resource attribute gives a process's place in a distributed job.
func IsRankAttribute(key string) bool {
	switch key {
	case ResRank, "process.local_rank", "process.world_size", "process.local_world_size",
		"distributed.master_addr", "distributed.master_port",
		"slurm.job_id", "slurm.step_id", "slurm.node_id", "slurm.node_count":
		return true
	}
	return false
}

// The values of ResTraceMode.
const (
	TraceFull  = "full"
	TraceLight = "light"
)
