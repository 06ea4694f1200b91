package compare

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/document"
)

// engineLoad is a saturated engine. A prefill step has one prompt, and takes 0.1 ms for a token.
type engineLoad struct {
	prompts, promptTokens float64
	// decodes has the steps of each batch size. One takes 8 ms, and attention 0.25 ms for each sequence of a 500-token prompt.
	decodes map[uint32]float64
	// slower multiplies the length of a phase's steps.
	slower  map[string]float64
	waiting float64
}

func usualLoad() engineLoad {
	return engineLoad{prompts: 100, promptTokens: 500, decodes: map[uint32]float64{1: 500, 8: 2000}}
}

func (l engineLoad) document() *document.Document {
	times := func(phase string, each float64) (float64, document.StepTimes) {
		each *= 1 + l.slower[phase]
		return each, document.StepTimes{MeanNanoseconds: new(int64(each)), P50Nanoseconds: new(int64(each)), P99Nanoseconds: new(int64(each * 1.05))}
	}
	var batches []document.Batch
	var steps, tokens, decoding, attending float64
	for _, size := range slices.Sorted(maps.Keys(l.decodes)) {
		count, attention := l.decodes[size], 0.25e6*float64(size)*l.promptTokens/500
		each, lengths := times("decode", 8e6+attention)
		batches = append(batches, document.Batch{Size: size, Steps: uint64(count), StepTimes: lengths})
		steps, tokens, decoding, attending = steps+count, tokens+count*float64(size), decoding+count*each, attending+count*attention
	}
	each, prefillTimes := times("prefill", 1e5*l.promptTokens)
	all := decoding + each*l.prompts
	doc := model{steps: 1, gapNS: 1, tokensPerStep: tokens, launches: []launch{{name: "gemm", calls: 1000, eachNS: all / 1000}}}.document()
	s, tpot := &doc.Summary, all/steps/1e9
	s.Engine.PromptTokens, s.Engine.FinishedRequests = new(int64(l.prompts*l.promptTokens)), new(int64(l.prompts))
	s.Engine.RunningMean, s.Engine.WaitingMean = new(tokens/steps), &l.waiting
	s.Engine.TPOT = &document.Latency{Count: uint64(tokens), MeanSeconds: &tpot}
	s.Steps, s.Batches = &document.Steps{Count: uint64(steps + l.prompts)}, batches
	s.Efficiency = &document.Efficiency{JoulesPerToken: new(400 * all / 1e9 / tokens), GPUNanosecondsPerToken: new(int64(all / tokens))}
	s.Phases = []document.Phase{
		{
			Category: document.Category{Name: "decode", Share: new(decoding / all)}, Steps: uint64(steps), StepTimes: batches[len(batches)-1].StepTimes,
			Categories: []document.Category{{Name: "attention", Share: new(attending / decoding)}},
		},
		{Category: document.Category{Name: "prefill", Share: new(1 - decoding/all)}, Steps: uint64(l.prompts), StepTimes: prefillTimes},
	}
	return doc
}

func withoutPhases(doc *document.Document) *document.Document {
	s := &doc.Summary
	s.Steps, s.Phases, s.Batches, s.Efficiency = nil, nil, nil, nil
	return doc
}

var otherMixes = map[string]func(*engineLoad){
	"more prompts":    func(l *engineLoad) { l.prompts = 400 },
	"longer prompts":  func(l *engineLoad) { l.promptTokens = 2000 },
	"smaller batches": func(l *engineLoad) { l.decodes, l.prompts = map[uint32]float64{1: 4000, 8: 200}, 34 },
}

func TestAnotherMixIsNoRegression(t *testing.T) {
	for name, change := range otherMixes {
		other := usualLoad()
		change(&other)
		for _, c := range []*Comparison{
			compared(t, usualLoad().document(), other.document()), compared(t, other.document(), usualLoad().document()),
			comparedRuns(t, []*document.Document{usualLoad().document(), usualLoad().document()}, []*document.Document{other.document(), other.document()}),
		} {
			require.NoError(t, c.FailAbove(2), "%s\n%s", name, c.Text())
			require.Contains(t, []string{same, unclear}, c.Verdict, name)
			require.Contains(t, c.Headline, "The mix differs, so only steps of equal phase and size are judged", name)
			require.Subset(t, c.Mix.NotJudged, []string{elapsedTime, timeOnGPU}, name)
		}
		old := compared(t, withoutPhases(usualLoad().document()), other.document())
		require.ErrorAs(t, old.FailAbove(5), new(RegressionError), "a report with no phases compares as before: %s", name)
		require.Nil(t, old.Mix)
	}
}

func TestASlowerPhaseIsFoundInAnotherMix(t *testing.T) {
	for _, phase := range []string{"decode", "prefill"} {
		for _, mix := range []string{"more prompts", "smaller batches"} {
			other := usualLoad()
			otherMixes[mix](&other)
			other.slower = map[string]float64{phase: 0.3}
			c := compared(t, usualLoad().document(), other.document())
			requireRegression(t, c, phase+"_step")
			require.InDelta(t, 30, *total(t, c, phase+"_step").ChangePercent, 0.01)
		}
	}
}

func TestASlowerPhaseIsNotTakenForAnotherMix(t *testing.T) {
	slower := usualLoad()
	slower.slower = map[string]float64{"decode": 0.08}
	c := compared(t, usualLoad().document(), slower.document())
	require.False(t, c.Mix.Differs)
	require.Error(t, c.FailAbove(5))
	require.Subset(t, c.Gate.Failures, []string{"decode_step", timeOnGPU})
	require.Equal(t, same, *total(t, c, "prefill_step").Verdict)
}

func TestASlightlyDifferentMixWidensTheNoise(t *testing.T) {
	a, b := usualLoad(), usualLoad()
	a.prompts, b.prompts = 2000, 2180
	c := compared(t, a.document(), b.document())
	require.False(t, c.Mix.Differs)
	require.Greater(t, *total(t, c, timeOnGPU).ChangePercent, 7.0)
	require.Equal(t, unclear, *total(t, c, timeOnGPU).Verdict)
}

func TestSmallerBatchesForTheSameClientsStillFailOnLatency(t *testing.T) {
	eight, one := usualLoad(), usualLoad()
	eight.decodes, one.decodes, one.waiting = map[uint32]float64{8: 2000}, map[uint32]float64{1: 16000}, 7
	c := compared(t, eight.document(), one.document())
	require.Error(t, c.FailAbove(5))
	require.Contains(t, c.Gate.Failures, queuedTPOT)
	require.Equal(t, []string{elapsedTime, timeOnGPU}, c.Mix.NotJudged)
}

func TestAStallDoesNotMakeDecodeSlower(t *testing.T) {
	stalled := usualLoad().document()
	*stalled.Summary.Batches[1].MeanNanoseconds *= 2
	stalled.Summary.Steps.Slow = 3
	stalled.Summary.SlowSteps = []document.SlowStep{{Cause: "gc", Nanoseconds: 210e6, UsualNanoseconds: 10e6}, {Cause: "gc", Nanoseconds: 110e6, UsualNanoseconds: 10e6}}
	c := compared(t, usualLoad().document(), stalled)
	require.Equal(t, same, *total(t, c, "decode_step").Verdict)
	for _, line := range []string{
		`energy for a token +706 mJ +706 mJ`, `GPU time for a token +1\.77 ms +1\.77 ms`,
		`2500 +2500 +10\.0 ms +10\.0 ms +0\.0% +82\.8% +82\.8% +decode`, `2000 +2000 +10\.0 ms +10\.0 ms +0\.0% +1\.25 ms +1\.25 ms +8`,
		`0 +3 +- +- +- +\(all\)`, `0 +2 +- +300 ms +- +gc`,
	} {
		require.Regexp(t, fmt.Sprintf(`(?m)^ *%s`, line), c.Text())
	}
}

func TestRequestsThatPileUpAtTheSameRateAreARegression(t *testing.T) {
	stalling := usualLoad()
	stalling.decodes = map[uint32]float64{1: 500, 8: 200, 16: 900}
	a, b := usualLoad().document(), stalling.document()
	b.Summary.Engine.OutputTokensPerSecond = a.Summary.Engine.OutputTokensPerSecond
	c := compared(t, a, b)
	require.ErrorAs(t, c.FailAbove(5), new(RegressionError), c.Text())
	require.ElementsMatch(t, []string{elapsedTime, timeOnGPU}, c.Mix.NotJudged)
}
