package document

// Engine is what an inference engine reports, in one vocabulary for all of them.
type Engine struct {
	Name string `json:"name"`
}

// Requests is latency by phase from the engine's spans.
type Requests struct {
	Count uint64 `json:"count"`
}
