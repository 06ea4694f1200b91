package mcpserver

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/capture/datadir"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

func stalled() *document.Document {
	slow := document.SlowStep{Cause: "gc", Kernel: strings.Repeat("k", 5000), Frames: slices.Repeat([]string{strings.Repeat("é", 900)}, 40), Trace: new("//elsewhere/trace?start=1&end=2")}
	request := document.Request{TraceID: "feed", SlowSteps: &document.Stalls{Count: 9, Seconds: 0.4, Worst: []document.SlowStep{slow, slow, slow}}}
	return &document.Document{
		Schema: document.Schema, Context: map[string]string{document.ContextInstance: "run 1"},
		Summary: document.Summary{
			Steps: &document.Steps{Count: 1000, Slow: 100}, Phases: slices.Repeat([]document.Phase{{Categories: make([]document.Category, 16)}}, 4),
			Batches: make([]document.Batch, 256), SlowSteps: slices.Repeat([]document.SlowStep{slow}, 100),
		},
		Requests: &document.Requests{Slowest: slices.Repeat([]document.Request{request}, 20)},
	}
}

func stepsOf(t *testing.T, live *tools, in stepsInput) (reply stepsReply) {
	t.Helper()
	text, err := live.steps(t.Context(), in)
	require.NoError(t, err)
	require.LessOrEqual(t, len(text), maxReplyBytes)
	require.NoError(t, json.Unmarshal([]byte(text), &reply))
	return reply
}

func TestStepsStaySmallAndLinkToTheListener(t *testing.T) {
	live := toolsOver(t, stalled())
	reply := stepsOf(t, live, stepsInput{Limit: mostSlowSteps})
	require.Len(t, reply.Phases, 4)
	require.Equal(t, 100, len(reply.SlowSteps)+reply.Omitted["slow_steps"])
	require.Equal(t, 256, len(reply.Batches)+reply.Omitted["batches"])
	want := strings.TrimSuffix(live.listener.String(), "/signals") + "/trace?end=2&instance=run+1&start=1"
	require.Equal(t, want, *reply.SlowSteps[0].Trace)
	stalls := reply.Requests[0].SlowSteps
	require.Equal(t, []any{9, 0.4, "gc", want}, []any{stalls.Count, stalls.Seconds, stalls.Worst[0].Cause, *stalls.Worst[0].Trace})
}

func TestASnapshotOfARunThatIsGoneHasNoLinks(t *testing.T) {
	gone := toolsOver(t, "no document")
	gone.past.Dir = func() (datadir.Dir, error) { return "", errors.New("nothing is recorded") }
	text, err := encode(stalled())
	require.NoError(t, err)
	_, _, err = gone.snapshots.put("old", snapshot{document: text})
	require.NoError(t, err)
	reply := stepsOf(t, gone, stepsInput{origin: origin{Snapshot: "old"}})
	require.Nil(t, reply.SlowSteps[0].Trace)
	require.Contains(t, reply.Note, "neither live nor recorded")
}
