// Package engine knows the inference engines: how each is started, where it
// listens, and what it calls its figures. To add one, write a file like vllm.go and list it in All.
package engine

// All lists the engines.
var All = []*Engine{vllm, sglang, trtllm, llamacpp}

// Engine is what is known of one engine.
type Engine struct {
	// Name is how `summary.engine` shows it.
	Name string
	// prefix begins its metrics' names, followed by ':' or '_'.
	prefix string
	// bareLabel, if set, marks the metrics of releases that had no prefix.
	bareLabel string
	Figures   []Figure
}
