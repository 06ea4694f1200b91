package summary

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// rocmCopiesAndWaits is there because they are all that ROCm's default tracing gives.
func (p *page) rocmCopiesAndWaits(doc *document.Document) {
	onROCm := slices.ContainsFunc(doc.Sources, func(source document.Source) bool {
		return source.Name == vocab.BackendROCm && source.UpdatedNS != nil
	})
	if !onROCm || len(doc.Summary.Copies)+len(doc.Summary.Waits) == 0 {
		return
	}
	p.linef("\n"+tableRow, "", "time", "calls", "copies and host waits")
	list(p, doc.Summary.Copies, maxCategories, func(c document.Copy) string {
		return fmt.Sprintf(tableRow+", %.1f MB", "", duration(c.Nanoseconds), strconv.FormatUint(c.Calls, 10), "copy "+clip(c.Kind, maxNameRunes), float64(c.Bytes)/1e6)
	})
	list(p, doc.Summary.Waits, maxCategories, func(w document.Wait) string {
		return fmt.Sprintf(tableRow, "", duration(&w.Nanoseconds), strconv.FormatUint(w.Calls, 10), "wait "+clip(w.Kind, maxNameRunes))
	})
}
