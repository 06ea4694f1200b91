package document

// StepTimes are the lengths of steps. The quantiles are within 4.4%, and null where only metrics tell of the steps.
type StepTimes struct {
	MeanNanoseconds *int64 `json:"step_mean_nanoseconds"`
	P50Nanoseconds  *int64 `json:"step_p50_nanoseconds"`
	P99Nanoseconds  *int64 `json:"step_p99_nanoseconds"`
}

// Steps are the iterations of a program's loop. Ranks step together, so each count is that of the GPU with the most.
type Steps struct {
	Count uint64 `json:"count"`
	Slow  uint64 `json:"slow"`
	StepTimes
}

// Phase is an engine's steps of one kind, and the GPU time that was launched in them.
type Phase struct {
	Category
	Steps uint64 `json:"steps"`
	StepTimes
	// Inferred is false only if the engine marked every step itself.
	Inferred bool `json:"inferred"`
	// Categories have shares of the phase's own time.
	Categories []Category `json:"categories"`
}

// Batch is the decode steps that had one number of sequences.
type Batch struct {
	Size  uint32 `json:"size"`
	Steps uint64 `json:"steps"`
	StepTimes
	// NanosecondsPerToken is the mean step over its size.
	NanosecondsPerToken int64 `json:"nanoseconds_per_token"`
}

// SlowStep is a step that took far longer than others of its phase and size.
type SlowStep struct {
	StartNS          int64   `json:"start_ns"`
	Nanoseconds      int64   `json:"nanoseconds"`
	UsualNanoseconds int64   `json:"usual_nanoseconds"`
	Phase            *string `json:"phase"`
	BatchSize        uint32  `json:"batch_size,omitempty"`
	// Cause is one of idle time, or "prefill", "peer" or "kernel".
	Cause string `json:"cause"`
	// Frames are innermost first. Kernel is the short name of one that took most of the excess.
	Frames []string `json:"frames"`
	Kernel string   `json:"kernel,omitempty"`
	PID    *int64   `json:"pid"`
	Rank   *int64   `json:"rank,omitempty"`
	// Trace is the path of its trace, and null if its launches are not kept.
	Trace *string `json:"trace"`
}

// Excess is how much longer it took than usual.
func (s *SlowStep) Excess() int64 { return s.Nanoseconds - s.UsualNanoseconds }

// Stalls are the slow steps that ran while a request was being served.
type Stalls struct {
	Count int `json:"count"`
	// Seconds is how much longer they took than usual, in all.
	Seconds float64 `json:"seconds"`
	// Worst are the first few by that measure.
	Worst []SlowStep `json:"worst"`
}

// The sources of an Efficiency's shares.
const (
	FromGPM    = "gpm"
	FromEngine = "engine"
)

// Efficiency is of the GPUs that the run used, over the part of the window in which its engine was ready.
type Efficiency struct {
	// StartNS is when that part begins. In a run that is older than its history, it is where that does.
	StartNS int64 `json:"start_ns"`
	// All the energy and GPU time, that of prefill too, is divided by the output tokens.
	JoulesPerToken               *float64 `json:"joules_per_token"`
	JoulesPerTokenMargin         *float64 `json:"joules_per_token_margin"`
	GPUNanosecondsPerToken       *int64   `json:"gpu_nanoseconds_per_token"`
	GPUNanosecondsPerTokenMargin *int64   `json:"gpu_nanoseconds_per_token_margin"`
	// The shares are of the GPUs' peaks, as means over idle time too. BusyShare is of the same span.
	BandwidthShare  *float64 `json:"bandwidth_share"`
	ArithmeticShare *float64 `json:"arithmetic_share"`
	BusyShare       *float64 `json:"busy_share"`
	// Source says whether the GPUs measured the first two, or the engine estimated them.
	Source *string `json:"source"`
	// These are the engine's estimates for one GPU.
	BytesPerSecond *float64 `json:"estimated_bytes_per_second,omitempty"`
	FLOPSPerSecond *float64 `json:"estimated_flops_per_second,omitempty"`
}

// Launch is the shape in which a kernel was most often launched.
type Launch struct {
	Grid  [3]uint32 `json:"grid"`
	Block [3]uint32 `json:"block"`
	// CallsShare is the share of the kernel's calls that had it.
	CallsShare float64 `json:"calls_share"`
	// Registers are of a thread, and SharedBytes of a block. These and the rest are null if the driver did not tell.
	Registers   *uint32 `json:"registers"`
	SharedBytes *uint32 `json:"shared_bytes"`
	// Waves is the grid over the blocks that the GPU can run at once. SMShare is of the SMs that have a block, as a mean over the waves.
	Waves   *float64 `json:"waves"`
	SMShare *float64 `json:"sm_share"`
}

func (a abridger) slowStep(s *SlowStep) {
	a.frames(&s.Frames)
	if clipNames(&s.Cause, &s.Kernel); s.Phase != nil {
		s.Phase = new(clip(*s.Phase, maxNameBytes))
	}
}

func (a abridger) steps(s *Summary) {
	if s.Phases != nil {
		s.Phases = cut(a, "summary.phases", s.Phases, a.detail[phases], nil, func(p *Phase) {
			clipNames(&p.Name)
			p.Categories = a.inner("summary.phases.categories", p.Categories, a.detail[phaseCategories])
		})
	}
	if s.Batches != nil {
		s.Batches = cut(a, "summary.batches", s.Batches, a.detail[batches], nil, func(*Batch) {})
	}
	if s.SlowSteps != nil {
		s.SlowSteps = cut(a, "summary.slow_steps", s.SlowSteps, a.detail[slowSteps], nil, a.slowStep)
	}
	if s.Efficiency != nil && a.detail[efficiency] == 0 {
		s.Efficiency, a.omitted["summary.efficiency"] = nil, 1
	}
	for i := a.detail[launches]; i < len(s.Kernels); i++ {
		if s.Kernels[i].Launch != nil {
			s.Kernels[i].Launch = nil
			a.omitted["summary.kernels.launch"]++
		}
	}
}

func (a abridger) request(r *Request) {
	if r.SlowSteps != nil {
		r.SlowSteps = new(*r.SlowSteps)
		r.SlowSteps.Worst = cut(a, "requests.slowest.slow_steps", r.SlowSteps.Worst, 1, nil, a.slowStep)
	}
}
