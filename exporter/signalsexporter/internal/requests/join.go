package requests

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// generation is how many spans are sure to be remembered. A stage waits while its request runs.
const generation = 16384

// joiner brings together the spans of staged requests, which several processes send in any order.
type joiner struct {
	young, old map[spanKey]*parts
}

type spanKey struct {
	trace pcommon.TraceID
	span  pcommon.SpanID
}

// parts is what has arrived for one span: the seconds of its stages by phase and, for a request, itself.
type parts struct {
	stages map[int]float64
	whole  *request
}

// find returns the parts of a span in the same trace as member, adding them if need be.
func (j *joiner) find(member ptrace.Span, id pcommon.SpanID) *parts {
	found := j.take(member, id)
	if j.young == nil || len(j.young) >= generation {
		j.young, j.old = map[spanKey]*parts{}, j.young
	}
	j.young[spanKey{member.TraceID(), id}] = found
	return found
}

// take is find for parts that will not be asked for again.
func (j *joiner) take(member ptrace.Span, id pcommon.SpanID) *parts {
	key := spanKey{member.TraceID(), id}
	for _, held := range []map[spanKey]*parts{j.young, j.old} {
		if found := held[key]; found != nil {
			delete(held, key)
			return found
		}
	}
	return &parts{}
}

// note adds up, since a request that is preempted waits and prefills again.
func (p *parts) note(phase int, seconds float64) {
	if p.stages == nil {
		p.stages = map[int]float64{}
	}
	p.stages[phase] += seconds
}

func (p *parts) adopt(worker *parts) {
	for phase, seconds := range worker.stages {
		if _, known := p.stages[phase]; !known {
			p.note(phase, seconds)
		}
	}
}
