package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/internal/clients/client"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	usualKernels, mostKernels = 5, 20
	symbolBytes               = 1000
	processesOfKernel         = 16
)

type kernelInput struct {
	origin
	Name  string `json:"name" jsonschema:"a part of a kernel's short name or symbol, in any case, or a category such as matmul"`
	Limit int    `json:"limit,omitempty" jsonschema:"how many kernels, largest first, up to 20; the default is 5"`
}

type kernelReply struct {
	Window  document.Window `json:"window"`
	Kernels []kernelDetail  `json:"kernels"`
	Omitted map[string]int  `json:"omitted"`
}

type kernelDetail struct {
	document.Kernel
	// Position is 1 for the kernel with the most time.
	Position  int          `json:"position"`
	Processes []processUse `json:"processes"`
}

// processUse is one process's part of a kernel.
type processUse struct {
	PID           string   `json:"pid"`
	Rank          string   `json:"rank,omitempty"`
	Nanoseconds   *float64 `json:"nanoseconds"`
	Calls         uint64   `json:"calls"`
	CallsInGraphs uint64   `json:"calls_in_graphs"`
}

func (t *tools) kernel(ctx context.Context, in kernelInput) (string, error) {
	limit, err := within("limit", in.Limit, usualKernels, mostKernels)
	if err != nil {
		return "", err
	}
	wanted := strings.ToLower(strings.TrimSpace(in.Name))
	if wanted == "" {
		return "", errors.New("name is empty; want a part of a kernel's name, or a category")
	}
	doc, err := withData(t.read(ctx, in.origin, "top", "all", "match", document.NoMetrics))
	if err != nil {
		return "", err
	}
	if doc.Fleet != nil {
		return "", errors.New("a fleet's summary has no processes; give an instance, such as one that a finding of get_summary names")
	}
	found := matching(doc.Summary.Kernels, wanted)
	if len(found) == 0 {
		return "", fmt.Errorf("%.80q matches none of the %d kernels of that span; get_summary lists the largest", in.Name, len(doc.Summary.Kernels))
	}
	if in.Snapshot != "" {
		doc.Metrics, err = t.snapshots.profiles(in.Snapshot)
	} else if len(doc.Metrics) == 0 {
		doc.Metrics, err = t.profilesOf(ctx, in.span, found[:min(limit, len(found))])
	}
	if err != nil {
		return "", err
	}
	return fitted(limit, func(entries int) (string, error) {
		reply := kernelReply{Window: doc.Window, Omitted: map[string]int{}}
		reply.Kernels = firstOf(found, entries, reply.Omitted, "kernels")
		for i := range reply.Kernels {
			each := &reply.Kernels[i]
			each.Processes = firstOf(usesOf(doc, each.Name), processesOfKernel, reply.Omitted, "processes")
			each.Name = shorten(each.Name, symbolBytes)
		}
		return encode(reply)
	})
}

// profilesOf asks for each process's part of a few kernels, since that of all can be tens of megabytes.
// The run has gone on meanwhile, so the kernels take their calls and times from the same reply.
func (t *tools) profilesOf(ctx context.Context, of span, kernels []kernelDetail) ([]document.Metric, error) {
	const maxQueryBytes = 32 << 10
	query := of.query("top", "all", "match", "^(cuda|rocm)_(graph_)?kernels_nanoseconds$")
	for _, each := range kernels {
		query.Add("kernel", each.Name)
	}
	if len(query.Encode()) > maxQueryBytes {
		query.Del("kernel")
	}
	doc, err := t.signals(ctx, of, query)
	if err != nil {
		return nil, err
	}
	for _, fresh := range doc.Summary.Kernels {
		if at := slices.IndexFunc(kernels, func(k kernelDetail) bool { return k.Name == fresh.Name }); at >= 0 {
			fresh.Share, fresh.ShareMargin = kernels[at].Share, kernels[at].ShareMargin
			kernels[at].Kernel = fresh
		}
	}
	return doc.Metrics, nil
}

// matching puts kernels with just that name before those that only hold it.
func matching(kernels []document.Kernel, wanted string) []kernelDetail {
	var exact, partial []kernelDetail
	for i, kernel := range kernels {
		detail := kernelDetail{Kernel: kernel, Position: i + 1}
		switch name, shortName := strings.ToLower(kernel.Name), strings.ToLower(kernel.ShortName); {
		case name == wanted, shortName == wanted:
			exact = append(exact, detail)
		case strings.Contains(name, wanted), strings.Contains(shortName, wanted), strings.EqualFold(kernel.Category, wanted):
			partial = append(partial, detail)
		}
	}
	return append(exact, partial...)
}

// usesOf returns the processes that ran a kernel, the one with the most time first.
func usesOf(doc *document.Document, symbol string) []processUse {
	uses := map[string]processUse{}
	for profile, inGraphs := range map[string]bool{"kernels_nanoseconds": false, "graph_kernels_nanoseconds": true} {
		for _, series := range client.BackendSeries(doc, profile) {
			for _, frame := range cmp.Or(series.Stats.Profile, &document.Profile{}).Frames {
				if frame.Name != symbol {
					continue
				}
				pid := series.Tags[vocab.ResPID]
				use := uses[pid]
				use.PID, use.Rank = pid, series.Tags[vocab.ResRank]
				use.Nanoseconds, use.Calls = document.Plus(use.Nanoseconds, frame.Value), use.Calls+frame.Samples
				if inGraphs {
					use.CallsInGraphs += frame.Samples
				}
				uses[pid] = use
			}
		}
	}
	time := func(use processUse) float64 { return *cmp.Or(use.Nanoseconds, new(0.0)) }
	return slices.SortedFunc(maps.Values(uses), func(a, b processUse) int { return cmp.Or(cmp.Compare(time(b), time(a)), cmp.Compare(a.PID, b.PID)) })
}
