package document

// Timeline is the reply of /timeline. Times are summed over its devices and processes.
type Timeline struct {
	Schema   int      `json:"schema"`
	Window   Window   `json:"window"`
	BucketNS int64    `json:"bucket_ns"`
	Buckets  []Bucket `json:"buckets"`
}

// Bucket is one step of a Timeline.
type Bucket struct {
	StartNS int64 `json:"start_ns"`
	// Devices and Processes count those that were being traced.
	Devices    int              `json:"devices"`
	Processes  int              `json:"processes"`
	BusyNS     int64            `json:"busy_ns"`
	IdleNS     int64            `json:"idle_ns"`
	HostWaitNS int64            `json:"host_wait_ns"`
	Estimated  bool             `json:"estimated"`
	Categories map[string]int64 `json:"categories"`
	Kernels    []BucketKernel   `json:"kernels"`
	// UnselectedNS is the busy time of the work that a filter left out.
	UnselectedNS int64 `json:"unselected_ns,omitzero"`
}

// TracedNS is the GPUs' time, whether they were busy or idle.
func (b *Bucket) TracedNS() int64 { return b.BusyNS + b.UnselectedNS + b.IdleNS }

// BucketKernel is a kernel's busy time within a Bucket.
type BucketKernel struct {
	ShortName   string `json:"short_name"`
	Category    string `json:"category"`
	Nanoseconds int64  `json:"nanoseconds"`
}
