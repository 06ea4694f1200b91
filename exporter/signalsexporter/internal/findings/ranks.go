package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// communicationBoundShare is of kernel time.
	communicationBoundShare = 0.4
	// A straggler's peers are in collectives this many times as long as it is, and for this share of their work longer.
	stragglerFactor, stragglerCost = 2, 0.1
	// Ranks are peers if they ran this many collectives, and as many as each other to within this share.
	leastCollectives, collectivesTolerance = 10, 0.1
)

func (w *worker) communicates() bool { return w.judged() && w.collectives >= leastCollectives }

func byCommunication(a, b *worker) int { return cmp.Compare(a.communication(), b.communication()) }

// communicationBound needs every rank to agree, since the time beyond that of the quickest is spent waiting for it.
func communicationBound(f *facts) *document.Finding {
	workers := Where(f.workers, (*worker).communicates)
	if len(workers) == 0 {
		return nil
	}
	least := 1.0
	for _, each := range workers {
		share, within := each.communicationShare()
		if least = min(least, share-within); least < communicationBoundShare {
			return nil
		}
	}
	kernelTime := sum(workers, func(w *worker) float64 { return w.whole.Busy })
	return &document.Finding{
		ID: "communication_bound", Severity: document.SeverityWarning,
		Message: fmt.Sprintf("Bound by communication. %s spent at least %s of kernel time in collectives.", f.subject(workers), percent(least)),
		Evidence: evidence{
			"least_share": Rounded(least), "mean_share": Rounded(min(1, sum(workers, (*worker).communication)/kernelTime)),
			"top_kernel": topKernel(workers, vocab.CategoryCommunication), "devices": listDevices(workers),
		},
		Suggestion: "Split the model over fewer GPUs, check that they talk over NVLink or RDMA (NCCL_DEBUG=INFO), and look on other hosts for a slow rank.",
	}
}

// peers returns the workers that ran about the usual number of collectives, from the least time in them to the most.
func (f *facts) peers() []*worker {
	workers := Where(f.workers, func(w *worker) bool { return !w.lossy && w.collectives >= leastCollectives && w.communication() > 0 })
	if len(workers) == 0 {
		return nil
	}
	slices.SortStableFunc(workers, func(a, b *worker) int { return cmp.Compare(a.collectives, b.collectives) })
	usual := workers[len(workers)/2].collectives
	workers = Where(workers, func(w *worker) bool { return math.Abs(w.collectives-usual) <= collectivesTolerance*usual })
	slices.SortStableFunc(workers, byCommunication)
	return workers
}

// straggler is the rank that waits least in collectives, for the others are waiting for it.
func straggler(f *facts) *document.Finding {
	peers := f.peers()
	if len(peers) < 2 {
		return nil
	}
	slow, usual := peers[0], peers[1+(len(peers)-1)/2]
	lost := (usual.communication() - slow.communication()) / usual.working()
	slowAtMost, usualAtLeast := slow.communication()+slow.communicationMargin(), usual.communication()-usual.communicationMargin()
	if !usual.judged() || usualAtLeast < stragglerFactor*slowAtMost || (usualAtLeast-slowAtMost)/usual.working() < stragglerCost {
		return nil
	}
	compute := func(w *worker) float64 { return max(0, w.busy-w.communication()) }
	cause, suggestion := "host", "Its GPU is idle while the others wait, so look at its process: CPU limits and affinity, garbage collection, or work that only this rank does."
	if compute(slow)-compute(usual) >= (usual.communication()-slow.communication())/2 {
		cause, suggestion = "gpu", "Its kernels take longer than the others', so compare its GPU's clocks and throttling, and its share of the work."
	}
	facts := slow.identify()
	facts["cause"], facts["peers_waiting_share"] = cause, Rounded(min(1, lost))
	facts["ranks"] = Listed(peers, func(w *worker) evidence {
		entry := identify(w.process)
		entry["collective_seconds"], entry["compute_seconds"] = Rounded(w.communication()/second), Rounded(compute(w)/second)
		entry["idle_seconds"] = Rounded(max(0, w.observed-w.busy) / second)
		return entry
	})
	return &document.Finding{
		ID: "straggler", Severity: document.SeverityWarning,
		Message: fmt.Sprintf("%s on %s is a straggler. It spent %.2f s in collectives and its peers %.2f s, so they wait for it %s of the time.",
			slow.name(), f.shortID(slow.device), slow.communication()/second, usual.communication()/second, percent(min(1, lost))),
		Evidence: facts, Suggestion: suggestion,
	}
}
