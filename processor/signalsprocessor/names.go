package signalsprocessor

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/kernel"
	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// maxLeadingName is how much of each leading kernel a graph's name shows.
const maxLeadingName = 40

// namer gives kernels and graphs their readable names, and sums kernels by category.
type namer struct {
	classifier *kernel.Classifier
}

func (n namer) describe(symbol string) kernel.Description {
	switch symbol {
	case vocab.NameUnattributed:
		return kernel.Description{ShortName: symbol, Category: vocab.CategoryUnattributed}
	case vocab.NameOther, vocab.NameGraphReplay:
		return kernel.Description{ShortName: symbol, Category: kernel.Other}
	case segment.NameGraphCopies, segment.NameGraphMemsets:
		return kernel.Description{ShortName: symbol, Category: kernel.Memory}
	}
	return n.classifier.Describe(symbol)
}

// nameScope returns whether it found kernels or graphs that had not been named.
func (n namer) nameScope(scope pmetric.ScopeMetrics) bool {
	var totals categoryTotals
	named := false
	for _, metric := range scope.Metrics().All() {
		switch name := metric.Name(); name {
		case vocab.KernelDuration.Name, vocab.GraphKernelDuration.Name:
			for point := range histogramPoints(metric) {
				if category, fresh := n.nameKernel(point.Attributes()); fresh {
					totals.addCalls(category, point, name == vocab.GraphKernelDuration.Name)
					named = true
				}
			}
		case vocab.KernelOverlap.Name, vocab.GraphKernelOverlap.Name:
			n.nameSums(metric, func(category string, point pmetric.NumberDataPoint) {
				totals.of(category, point.Attributes()).overlap += point.IntValue()
			})
		case vocab.KernelEstimatedTime.Name:
			n.nameSums(metric, func(category string, point pmetric.NumberDataPoint) {
				totals.of(category, point.Attributes()).estimated += point.IntValue()
			})
		case vocab.KernelSinceLast.Name:
			for point := range gaugePoints(metric) {
				n.nameKernel(point.Attributes())
			}
		case vocab.GraphDuration.Name:
			for point := range histogramPoints(metric) {
				named = n.nameGraph(point.Attributes()) || named
			}
		}
	}
	if named {
		n.sumErrors(scope, &totals)
	}
	totals.write(scope)
	return named
}

// sumErrors leaves the points as they are, since labels on each would cost more than the figures.
func (n namer) sumErrors(scope pmetric.ScopeMetrics, totals *categoryTotals) {
	for _, metric := range scope.Metrics().All() {
		if _, found := vocab.KernelError.Read(metric.Name(), 0); !found {
			continue
		}
		for point := range sumPoints(metric) {
			part, _ := vocab.KernelError.Read(metric.Name(), point.DoubleValue())
			category := n.describe(vocab.Text(point.Attributes(), vocab.AttrKernelName)).Category
			totals.of(category, point.Attributes()).err.Add(part)
		}
	}
}

// nameSums calls count for each point that had not been named.
func (n namer) nameSums(metric pmetric.Metric, count func(category string, point pmetric.NumberDataPoint)) {
	for point := range sumPoints(metric) {
		if category, fresh := n.nameKernel(point.Attributes()); fresh {
			count(category, point)
		}
	}
}

func (n namer) nameKernel(attributes pcommon.Map) (category string, fresh bool) {
	if _, done := attributes.Get(vocab.AttrKernelShortName); done {
		return "", false
	}
	description := n.describe(vocab.Text(attributes, vocab.AttrKernelName))
	attributes.PutStr(vocab.AttrKernelShortName, description.ShortName)
	attributes.PutStr(vocab.AttrCategory, description.Category)
	return description.Category, true
}

func (n namer) nameGraph(attributes pcommon.Map) (fresh bool) {
	if _, done := attributes.Get(vocab.AttrGraphName); done {
		return false
	}
	name := vocab.NameOther
	if nodes, known := attributes.Get(vocab.AttrGraphNodes); known {
		name = fmt.Sprintf("%d nodes", nodes.Int())
		if nodes.Int() == 1 {
			name = "1 node"
		}
	}
	if symbols, ok := attributes.Get(vocab.AttrGraphKernels); ok && symbols.Type() == pcommon.ValueTypeSlice && symbols.Slice().Len() > 0 {
		var leading []string
		for _, symbol := range symbols.Slice().All() {
			short := []rune(n.describe(symbol.Str()).ShortName)
			if len(short) > maxLeadingName {
				short = append(short[:maxLeadingName-1], '…')
			}
			leading = append(leading, string(short))
		}
		name += ": " + strings.Join(leading, ", ")
	}
	attributes.Remove(vocab.AttrGraphKernels)
	attributes.PutStr(vocab.AttrGraphName, name)
	return true
}
