package findings

import (
	"fmt"
	"slices"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/summary"
)

// OfFleet returns the findings that compare runs, and those of single runs with each id once, worst first.
func OfFleet(replicas []*Replica, roster *document.Instances) []document.Finding {
	found := []document.Finding{}
	for _, finding := range []*document.Finding{noFleetData(replicas), replicaOutlier(replicas), silentInstances(replicas), refusedInstances(roster)} {
		if finding != nil {
			found = append(found, *finding)
		}
	}
	found = append(found, slices.DeleteFunc(shared(replicas), isNoData)...)
	for i := range found {
		found[i].Message = summary.OneLine(found[i].Message)
	}
	slices.SortStableFunc(found, bySeverity)
	return found
}

func among(replicas []*Replica) evidence {
	facts := replicas[0].identify()
	facts["count"], facts["instances"] = len(replicas), listed(replicas, func(r *Replica) string { return r.ID })
	return facts
}

// shared words each finding as the first of the runs that have it worst does.
func shared(replicas []*Replica) (found []document.Finding) {
	holders := map[string][]*Replica{}
	for _, r := range replicas {
		for _, own := range r.findings {
			at := slices.IndexFunc(found, func(f document.Finding) bool { return f.ID == own.ID })
			switch {
			case at < 0:
				found, holders[own.ID] = append(found, own), []*Replica{r}
			case bySeverity(own, found[at]) < 0:
				found[at], holders[own.ID] = own, []*Replica{r}
			case own.Severity == found[at].Severity:
				holders[own.ID] = append(holders[own.ID], r)
			}
		}
	}
	for i := range found {
		finding, have := &found[i], holders[found[i].ID]
		finding.Evidence = among(have)
		if len(have) == 1 {
			finding.Message = fmt.Sprintf("Instance %s: %s", have[0].label(), finding.Message)
		} else {
			finding.Message = fmt.Sprintf("%d of %d instances, such as %s: %s", len(have), len(replicas), have[0].label(), finding.Message)
		}
	}
	return found
}

func silentInstances(replicas []*Replica) *document.Finding {
	silent := where(replicas, func(r *Replica) bool { return r.State == document.InstanceSilent })
	if len(silent) == 0 {
		return nil
	}
	return &document.Finding{
		ID: "silent_instances", Severity: document.SeverityWarning,
		Message:    fmt.Sprintf("%s stopped reporting without ending, such as %s.", counted(len(silent), "instance"), silent[0].label()),
		Evidence:   among(silent),
		Suggestion: "Check that the host is up and can reach this collector. A run that was killed outright looks the same.",
	}
}

func refusedInstances(roster *document.Instances) *document.Finding {
	const lately = int64(5 * 60 * second)
	refused := where(roster.Refused, func(r document.Refusal) bool {
		held := slices.ContainsFunc(roster.Instances, func(i document.Instance) bool { return i.ID == r.ID && i.Host == r.Host })
		return roster.PayloadNS-r.LatestNS < lately && !held
	})
	if len(refused) == 0 {
		return nil
	}
	return &document.Finding{
		ID: "refused_instances", Severity: document.SeverityWarning,
		Message: fmt.Sprintf("This summary lacks at least %s, such as %s, since the collector holds at most %d.",
			counted(len(refused), "instance"), refused[0].ID, roster.Limit),
		Evidence: evidence{
			"limit": roster.Limit, "refused_batches": roster.RefusedBatches,
			"instances": listed(refused, func(r document.Refusal) string { return r.ID }),
		},
		Suggestion: "Raise the exporter's max_instances and the memory to match, or send some instances to another gateway.",
	}
}
