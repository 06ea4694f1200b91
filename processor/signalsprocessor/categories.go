package signalsprocessor

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/margin"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

type categoryKey struct{ device, category string }

type categoryTotal struct {
	categoryKey
	time, estimated, overlap, calls int64
	err                             margin.Error
}

// categoryTotals sums one reading's kernels. The zero value is empty.
type categoryTotals struct {
	start, now pcommon.Timestamp
	byKey      map[categoryKey]*categoryTotal
	inOrder    []*categoryTotal
}

func (c *categoryTotals) of(category string, attributes pcommon.Map) *categoryTotal {
	key := categoryKey{vocab.Text(attributes, vocab.AttrHWID), category}
	total, ok := c.byKey[key]
	if !ok {
		if c.byKey == nil {
			c.byKey = make(map[categoryKey]*categoryTotal)
		}
		total = &categoryTotal{categoryKey: key}
		c.byKey[key] = total
		c.inOrder = append(c.inOrder, total)
	}
	return total
}

func (c *categoryTotals) addCalls(category string, point pmetric.HistogramDataPoint, inGraph bool) {
	c.start, c.now = point.StartTimestamp(), point.Timestamp()
	total := c.of(category, point.Attributes())
	total.calls += int64(point.Count())
	total.time += int64(point.Sum())
	if inGraph && category != vocab.CategoryUnattributed {
		total.estimated += int64(point.Sum())
	}
}

func (c *categoryTotals) write(scope pmetric.ScopeMetrics) {
	if len(c.inOrder) == 0 {
		return
	}
	writer := vocab.NewWriter(scope, c.start, c.now)
	for _, total := range c.inOrder {
		attributes := []string{vocab.AttrHWID, total.device, vocab.AttrCategory, total.category}
		writer.Int(vocab.CategoryCalls, total.calls, attributes...)
		// Calls with no time have not been sampled, which is not the same as taking none.
		writer.IntUnlessZero(vocab.CategoryTime, total.time, attributes...)
		writer.IntUnlessZero(vocab.CategoryEstimatedTime, total.estimated, attributes...)
		writer.IntUnlessZero(vocab.CategoryOverlap, total.overlap, attributes...)
		writer.Error(vocab.CategoryError, total.err, attributes...)
	}
}
