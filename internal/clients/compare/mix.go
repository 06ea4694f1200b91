package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Mix says whether two sides did the same kinds of step. It goes by counts, since a slower phase would move shares of time.
type Mix struct {
	Differs bool `json:"differs"`
	// NotJudged names the totals that the difference would upset.
	NotJudged   []string `json:"not_judged"`
	Explanation string   `json:"explanation,omitempty"`
}

func (r *run) phase(name string) document.Phase {
	if at := slices.IndexFunc(r.doc.Summary.Phases, func(p document.Phase) bool { return p.Name == name }); at >= 0 {
		return r.doc.Summary.Phases[at]
	}
	return document.Phase{}
}

func (r *run) promptSteps() float64 {
	return float64(r.phase(vocab.PhasePrefill).Steps) + float64(r.phase(vocab.PhaseMixed).Steps)
}

func (r *run) promptShare() float64 {
	return orZero(number(r.phase(vocab.PhasePrefill).Share)) + orZero(number(r.phase(vocab.PhaseMixed).Share))
}

// promptTokenShare and promptStepShare are parts of a whole, so that a run with no decode has them too.
func (r *run) promptTokenShare() float64 {
	return number(r.engine.PromptTokens) / (number(r.engine.PromptTokens) + number(r.engine.OutputTokens))
}

func (r *run) promptStepShare() float64 {
	return r.promptSteps() / (r.promptSteps() + float64(r.phase(vocab.PhaseDecode).Steps))
}

// oddsApart is how far apart the ratios of prompts to decode are, given the shares of prompts.
func oddsApart(a, b float64) float64 {
	if a == b {
		return 0
	}
	return apart(a/(1-a), b/(1-b))
}

// meanBatch falls back on the requests that ran, for an engine whose steps show no size.
func (r *run) meanBatch() float64 {
	var steps, sequences float64
	for _, each := range r.doc.Summary.Batches {
		steps, sequences = steps+float64(each.Steps), sequences+float64(each.Steps)*float64(each.Size)
	}
	if steps == 0 && r.phase(vocab.PhaseDecode).Steps > 0 {
		return max(1, number(r.engine.RunningMean))
	}
	return sequences / steps
}

func (s sides) havePhases() bool {
	return !slices.ContainsFunc(s.all(), func(p *pair) bool { return len(p.b.doc.Summary.Phases) == 0 })
}

// promptsApart compares the amounts of prefill, by tokens if both sides count them.
func (s sides) promptsApart() (distance float64, differs bool, text string) {
	if a, b := s.means((*run).promptTokenShare); document.IsKnown(a + b) {
		return oddsApart(a, b), oddsApart(a, b) > agreement, fmt.Sprintf("%s%% of A's tokens are of prompts and %s%% of B's", figure(100*a), figure(100*b))
	}
	a, b := s.means((*run).promptStepShare)
	// One more of a few steps is a large ratio, and no other mix unless they take some time.
	differs = oddsApart(a, b) > agreement && 100*min(1, oddsApart(a, b))*max(s.means((*run).promptShare)) >= smallestChange
	return oddsApart(a, b), differs, fmt.Sprintf("%s%% of A's steps have prefill and %s%% of B's", figure(100*a), figure(100*b))
}

// allowForMix takes the verdict from the totals that a different mix would move. It is nil unless every run has phases.
func (s sides) allowForMix(totals []Total) *Mix {
	if !s.havePhases() {
		return nil
	}
	prompts, promptsDiffer, promptsText := s.promptsApart()
	aBatch, bBatch := s.means((*run).meanBatch)
	batchesDiffer := apart(aBatch, bBatch) > agreement
	// Batches that changed under the same clients are the engine's doing, and what those clients then see is a result.
	aClients, bClients := s.means(func(r *run) float64 { return number(r.engine.RunningMean) + orZero(number(r.engine.WaitingMean)) })
	// Requests that come at a fixed rate pile up in a slower engine, which then gives the same tokens in larger batches.
	sameRate := apart(s.means(func(r *run) float64 { return number(r.engine.OutputTokensPerSecond) })) <= agreement
	byEngine := sameRate || apart(aClients, bClients) <= agreement || (bClients-aClients)*(bBatch-aBatch) < 0
	loadDiffers := promptsDiffer || batchesDiffer && !byEngine
	// A smaller difference can move the cost of a token by at most so much.
	effect := orZero(min(1, prompts))*max(s.means((*run).promptShare)) + orZero(apart(aBatch, bBatch))

	mix := &Mix{Differs: promptsDiffer || batchesDiffer, NotJudged: []string{}}
	for i, total := range totals {
		isCost := total.Name == elapsedTime || total.Name == timeOnGPU
		switch {
		case total.Verdict == nil || strings.HasSuffix(total.Name, ofStep):
		case loadDiffers || isCost && mix.Differs:
			totals[i], mix.NotJudged = total.notJudged(), append(mix.NotJudged, total.Name)
		case isCost && total.certain && effect > 0:
			totals[i] = total.against(document.OrZero(total.NoisePercent)/100 + effect)
		}
	}
	var ways []string
	if promptsDiffer {
		ways = append(ways, promptsText)
	}
	if batchesDiffer {
		ways = append(ways, fmt.Sprintf("the mean decode batch is %s in A and %s in B", figure(aBatch), figure(bBatch)))
	}
	if judged := "only steps of equal phase and size are judged"; mix.Differs {
		if !loadDiffers {
			judged = "elapsed and GPU time are not judged"
		}
		mix.Explanation = fmt.Sprintf("The mix differs, so %s: %s.", judged, strings.Join(ways, ", and "))
	}
	return mix
}

// contextDoubt is how much of a change in a phase's steps longer sequences could explain. Only attention grows with them.
func (p *pair) contextDoubt(phase string) float64 {
	length := func(r *run) float64 {
		return (number(r.engine.PromptTokens) + number(r.engine.OutputTokens)/2) / number(r.engine.FinishedRequests)
	}
	distance := apart(length(p.a), length(p.b))
	if !document.IsKnown(distance) {
		distance = oddsApart(p.a.promptTokenShare(), p.b.promptTokenShare())
	}
	if !(distance > 0) {
		return 0
	}
	attention := func(r *run) float64 {
		categories := r.phase(phase).Categories
		if len(categories) == 0 {
			categories = r.doc.Summary.Categories
		}
		var share float64
		for _, each := range categories {
			if each.Name == "attention" || each.Name == vocab.CategoryUnattributed {
				share += orZero(number(each.Share))
			}
		}
		return min(share, 0.99)
	}
	slower := max(attention(p.a), attention(p.b))
	return min(slower*min(distance, math.MaxFloat32), slower/(1-slower))
}
