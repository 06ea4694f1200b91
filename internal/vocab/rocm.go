package vocab

// BackendROCm is the ResBackend of a process that rocprofiler-sdk traces, and the name of its source.
const BackendROCm = "rocm"

// TraceNoKernels is the ResTraceMode of a process whose copies and waits are traced, and whose kernels are not.
const TraceNoKernels = "no_kernels"

// ROCmKernelsOff is what `sources` says of such a process.
const ROCmKernelsOff = "kernels are not traced; --rocm-kernel-trace all turns that on"

// The kinds of synchronisation under ROCm that are no host wait.
const (
	SyncHIPStreamWaitsEvent = "hipStreamWaitEvent"
	SyncHIPEventRecord      = "hipEventRecord"
)

// IsHostWait tells whether a kind of synchronisation blocks the thread that calls it.
func IsHostWait(kind string) bool {
	return kind != SyncStreamWaitsEvent && kind != SyncHIPStreamWaitsEvent && kind != SyncHIPEventRecord
}
