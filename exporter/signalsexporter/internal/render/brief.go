package render

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// MaxSummaryBytes bounds the reply to view=summary.
const MaxSummaryBytes = 8000

const (
	maxNameBytes, maxTextBytes = 96, 400
	// From this level of detail down, findings lose their evidence and errors all of their tracebacks.
	terseLevel = 1
	// oneOfEach is the lowest level that keeps an entry of every list.
	oneOfEach = 3
)

// Brief returns the most detailed view=summary of a document that fits in MaxSummaryBytes. It leaves the document as it is.
// Margins take their room from the lesser lists, and never from categories and kernels.
func Brief(doc *document.Document) *document.Document {
	// No entry is so small that more than this many could fit.
	const fullLevel = 128
	bare, _ := highest(doc, 0, fullLevel, func(level int) detail { return detail{level: level, lesser: level, keys: noMargins} })
	level, least := bare.level, min(bare.level, oneOfEach)
	if whole := (detail{level: level, lesser: level}); whole.fits(doc) {
		return abridge(doc, whole)
	}
	for _, keys := range []marginKeys{nonZeroMargins, shareMargins} {
		if best, fits := highest(doc, least, level, func(lesser int) detail { return detail{level: level, lesser: lesser, keys: keys} }); fits {
			return abridge(doc, best)
		}
	}
	entries := len(doc.Summary.Categories) + min(len(doc.Summary.Kernels), level+1)
	if best, fits := highest(doc, 0, entries, func(with int) detail { return detail{level, least, shareMargins, entries - with} }); fits {
		return abridge(doc, best)
	}
	return abridge(doc, bare)
}

// highest returns the detail of the highest setting that fits, or else that of the least.
func highest(doc *document.Document, least, most int, with func(setting int) detail) (best detail, fits bool) {
	if with(most).fits(doc) {
		return with(most), true
	}
	fitting := sort.Search(most-least, func(i int) bool { return !with(least + i).fits(doc) })
	return with(least + max(0, fitting-1)), fitting > 0
}

// detail is how much of a document is kept.
type detail struct {
	// level is about how many kernels are named. lesser takes its place for graphs, copies, waits, devices, processes and requests.
	level, lesser int
	keys          marginKeys
	// withoutMargins is how many of the last kernels, and then categories, have none.
	withoutMargins int
}

func (d detail) fits(doc *document.Document) bool {
	var size byteCount
	encoder := json.NewEncoder(&size)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(abridge(doc, d)) == nil && size <= MaxSummaryBytes
}

type byteCount int

func (c *byteCount) Write(bytes []byte) (int, error) {
	*c += byteCount(len(bytes))
	return len(bytes), nil
}

// abridger cuts lists and text to a level of detail.
type abridger struct {
	detail
	omitted map[string]int
}

// abridge at level 0 leaves only parts of bounded size, which fit whatever the run holds.
func abridge(whole *document.Document, kept detail) *document.Document {
	doc, a, level := *whole, abridger{kept, map[string]int{}}, kept.level
	doc.Metrics, doc.Resources = nil, nil
	doc.Omitted, doc.Context = a.omitted, a.context(doc.Context)
	a.summary(&doc.Summary)
	a.thinMargins(&doc.Summary)
	doc.Findings = cut(a, "findings", doc.Findings, 1+3*level, nil, a.finding)
	doc.Errors = cut(a, "errors", doc.Errors, (level+1)/2, foldError, a.failure)
	sources := doc.Sources
	if len(sources) > 4*level {
		sources = slices.Clone(sources)
		slices.SortStableFunc(sources, func(a, b document.Source) int { return concern(b) - concern(a) })
	}
	doc.Sources = cut(a, "sources", sources, 4*level, nil, func(s *document.Source) { a.names(&s.Name, &s.State); s.Reason = a.text(s.Reason) })
	if doc.Requests != nil {
		doc.Requests = new(*doc.Requests)
		doc.Requests.Slowest = cut(a, "requests.slowest", doc.Requests.Slowest, a.lesser/3, nil, func(*document.Request) {})
	}
	return &doc
}

func concern(source document.Source) int {
	return slices.Index([]string{vocab.StateUnavailable, vocab.StateDegraded}, source.State)
}

func (a abridger) summary(s *document.Summary) {
	few := (a.lesser + 2) / 3
	s.Categories = cut(a, "summary.categories", s.Categories, 3*a.level/2, foldCategory, func(c *document.Category) { a.names(&c.Name) })
	s.Kernels = cut(a, "summary.kernels", s.Kernels, a.level, foldKernel, func(k *document.Kernel) { a.names(&k.Name, &k.ShortName, &k.Category) })
	s.Graphs = cut(a, "summary.graphs", s.Graphs, a.lesser/3, foldGraph, func(g *document.Graph) { a.names(&g.ID, &g.Name) })
	s.Copies = cut(a, "summary.copies", s.Copies, few, foldCopy, func(c *document.Copy) { a.names(&c.Kind) })
	s.Waits = cut(a, "summary.waits", s.Waits, few, foldWait, func(w *document.Wait) { a.names(&w.Kind) })
	devices := s.Devices
	if len(devices) > few {
		devices = slices.Clone(devices)
		slices.SortStableFunc(devices, func(a, b document.Device) int { return int(1e6 * (orZero(b.BusyRatio) - orZero(a.BusyRatio))) })
	}
	s.Devices = cut(a, "summary.devices", devices, few, nil, func(d *document.Device) { a.names(&d.UUID, &d.Name) })
	s.Processes = cut(a, "summary.processes", s.Processes, few, foldProcess, func(p *document.Process) { a.names(&p.Name) })
	if s.Engine != nil {
		s.Engine = new(*s.Engine)
		a.names(&s.Engine.Name)
		if s.Engine.Version != nil {
			s.Engine.Version = new(clipName(*s.Engine.Version))
		}
	}
}

// cut copies a list's first entries through shorten. If fold is set, the rest go into an entry named "(other)".
func cut[Entry any](a abridger, key string, entries []Entry, keep int, fold func(other, entry *Entry) (wasOther bool), shorten func(*Entry)) []Entry {
	keep = min(keep, len(entries))
	kept := append(make([]Entry, 0, keep+1), entries[:keep]...)
	for i := range kept {
		shorten(&kept[i])
	}
	var other Entry
	for i := range entries[keep:] {
		if fold == nil || !fold(&other, &entries[keep+i]) {
			a.omitted[key]++
		}
	}
	if fold != nil && keep < len(entries) {
		kept = append(kept, other)
	}
	return kept
}

func (a abridger) context(whole map[string]string) map[string]string {
	context := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(whole)) {
		if key == tagInstance || len(context) < 4*a.level {
			context[clipName(key)] = clipName(whole[key])
		} else {
			a.omitted["context"]++
		}
	}
	return context
}

func (a abridger) finding(finding *document.Finding) {
	finding.Message = a.text(finding.Message)
	if a.level <= terseLevel {
		a.omitted["findings.evidence"]++
		finding.Evidence = map[string]any{}
	}
}

func (a abridger) failure(failure *document.Error) {
	a.names(&failure.Class)
	failure.Message = a.text(failure.Message)
	if failure.Exception == nil {
		return
	}
	// A traceback's last lines matter most.
	if trace, keep := *failure.Exception, min(maxTextBytes*(a.level-terseLevel)/4, 2*maxTextBytes); len(trace) > keep {
		failure.Exception = new("…" + strings.ToValidUTF8(trace[len(trace)-max(0, keep):], ""))
	}
}

func (a abridger) text(text string) string {
	if limit := min(maxTextBytes, maxNameBytes*(1+2*a.level)); len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

func (abridger) names(names ...*string) {
	for _, name := range names {
		*name = clipName(*name)
	}
}

// clipName ends a name that it cuts with a hash, so that names stay apart and alike from one reply to the next.
func clipName(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	end := fmt.Sprintf("…%08x", hash.Sum32())
	return strings.ToValidUTF8(name[:maxNameBytes-len(end)], "") + end
}
