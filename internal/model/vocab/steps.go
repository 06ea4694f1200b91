package vocab

// The sample types of the profiles that tell of steps.
const (
	// SampleSteps is their number and length, by bucket. It goes beside each device's profile of GPU time.
	SampleSteps = "steps"
	// These have only payloads: each slow step, each step, and every launch of a short span.
	SampleSlowSteps = "slow_steps"
	SampleStepLog   = "step_log"
	SampleExcerpt   = "trace_excerpt"
)

// The attributes of those samples. GPU time has a phase and a launch.
const (
	AttrLaunch       = "gpuprof.kernel.launch"
	AttrStepBatch    = "gpuprof.step.batch_size"
	AttrStepLength   = "gpuprof.step.length_class"
	AttrStepInferred = "gpuprof.step.inferred"
)

// The phases of an engine's steps.
const (
	PhasePrefill = "prefill"
	PhaseDecode  = "decode"
	PhaseMixed   = "mixed"
	PhaseOther   = "other"
)

// Why a step was slow, beside the causes of idle time.
const (
	CausePrefill = "prefill"
	CausePeer    = "peer"
	CauseKernel  = "kernel"
)

// StepCauses lists those, in the order in which a segment numbers them.
var StepCauses = []string{CausePrefill, CausePeer, CauseKernel}
