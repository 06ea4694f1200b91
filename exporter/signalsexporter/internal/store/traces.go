package store

import "go.opentelemetry.io/collector/pdata/ptrace"

// AddTraces stores the spans of requests.
func (s *Store) AddTraces(traces ptrace.Traces) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, resource := range traces.ResourceSpans().All() {
		run := s.instanceOf(resource.Resource(), now)
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				run.requests.Add(span, run.latest+int64(now.Sub(run.arrived)))
			}
		}
	}
}
