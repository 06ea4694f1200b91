package vocab

import (
	"strconv"
	"strings"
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
	// CategoryUnattributed holds the time of graphs whose kernels are not timed, and light mode's time that no one kernel can be given.
	CategoryUnattributed = "unattributed"
	// CategoryCommunication holds the collectives.
	CategoryCommunication = "communication"
)

// MetaFoldStart is metadata of a metric whose tail is folded: when its names began to be chosen, in nanoseconds.
// A later value means that the sender has forgotten them, and has divided the same totals anew.
const MetaFoldStart = "gpuprof.fold.start"

// The values of ResTraceMode.
const (
	TraceFull  = "full"
	TraceLight = "light"
	// TraceNoKernels is that of a process whose copies and waits are traced, and whose kernels are not.
	TraceNoKernels = "no_kernels"
)

// ROCmKernelsOff is what `sources` says of a process with TraceNoKernels.
const ROCmKernelsOff = "kernels are not traced and copies are not timed; --rocm-kernel-trace all does both"

// The values of ResBackend, which are also the names of their sources.
const (
	BackendCUDA = "cuda"
	BackendROCm = "rocm"
)

// IsTracer tells whether a source is one without which there are no kernels.
func IsTracer(source string) bool { return source == BackendCUDA || source == BackendROCm }

// The kinds of synchronisation that are no host wait. The first two order two streams.
const (
	SyncStreamWaitsEvent    = "stream_wait_event"
	SyncHIPStreamWaitsEvent = "hipStreamWaitEvent"
	SyncHIPEventRecord      = "hipEventRecord"
)

// IsHostWait tells whether a kind of synchronisation blocks the thread that calls it.
func IsHostWait(kind string) bool {
	return kind != SyncStreamWaitsEvent && kind != SyncHIPStreamWaitsEvent && kind != SyncHIPEventRecord
}

// The sample types of timeline profiles, and the attributes of their samples.
const (
	SampleGPUTime  = "gpu_time"
	SampleHostWait = "host_wait"
	// AttrEnded marks the last profile of a process.
	AttrEnded = "gpuprof.ended"
	// AttrEstimated marks a sample that comes from sampled replays of a graph, or is an estimate of light mode.
	AttrEstimated = "gpuprof.estimated"
)

// UnknownDevice stands in for the UUID of a GPU that did not give one.
func UnknownDevice(ordinal int) string {
	return "ordinal-" + strconv.Itoa(ordinal)
}

// IsCategoryMetric tells whether a metric is one of the processor's sums by category.
func IsCategoryMetric(name string) bool { return strings.HasPrefix(name, AttrCategory+".") }
