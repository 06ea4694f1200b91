// Package journal carries what the runner knows to the receiver, as a file of
// JSON lines. A restarted collector reads it again from the start.
package journal

// Event is one line. Exactly one of its pointers is set.
type Event struct {
	TimeNS  int64    `json:"time_ns"`
	Started *Started `json:"started,omitempty"`
	Source  *Source  `json:"source,omitempty"`
	Exit    *Exit    `json:"exit,omitempty"`
}

// Started says that the workload is running.
type Started struct {
	PID int `json:"pid"`
}

// Source is what the runner knows about a source, and the source cannot.
type Source struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

// Exit says how the workload ended.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// Interrupted is set when the workload was asked to stop, so its status is no failure.
	Interrupted bool `json:"interrupted,omitempty"`
}

// maxLineBytes bounds one event.
const maxLineBytes = 256 << 10
