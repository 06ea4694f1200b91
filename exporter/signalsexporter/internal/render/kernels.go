package render

import (
	"cmp"
	"math"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// gpuWork groups the samples of one or more views.
type gpuWork struct {
	categories *sample.Grouping
	// kernels is nil if they are not wanted. So is groups, which is by the label and then by category.
	kernels, groups *sample.Grouping
	by              sample.Label
	// origins is nil if kernels is.
	origins *origins
	// doubts are those of the whole that no sample's error holds.
	doubts margin.Whole
	// incomplete is set if too much of the time is unknown for shares to mean anything.
	incomplete bool
}

func categoriesOnly() *gpuWork { return &gpuWork{categories: sample.GroupBy(sample.Category)} }

func newGPUWork(options Options) *gpuWork {
	work := categoriesOnly()
	work.kernels, work.origins = sample.GroupBy(sample.Kernel), newOrigins()
	if by, wanted := sample.Lookup(options.By); wanted {
		work.by, work.groups = by, sample.GroupBy(by, sample.Category)
	}
	return work
}

func (g *gpuWork) add(view *store.View) *gpuWork {
	for i := range view.Readings {
		reading := &view.Readings[i]
		g.doubts.Add(reading.Doubts)
		g.incomplete = g.incomplete || reading.LacksTimes
		if g.categories.Add(reading.Categories); g.origins != nil {
			g.origins.add(reading.Samples)
		}
		for _, each := range []*sample.Grouping{g.kernels, g.groups} {
			if each != nil {
				each.Add(reading.Samples)
			}
		}
		if g.by.IsDivided() {
			g.groups.AddDivisionErrors(reading.Samples, g.by)
		}
	}
	return g
}

func (g *gpuWork) wholeOf(parts []sample.Sample) margin.Whole {
	whole := g.doubts
	for i := range parts {
		whole.Include(parts[i].Values.Part())
	}
	if g.incomplete {
		whole.Busy = math.NaN()
	}
	return whole
}

// figures has null times for calls that have not been given any.
func figures(name string, values *sample.Values, whole margin.Whole) document.Category {
	entry := document.Category{Name: name, Calls: uint64(values[sample.Calls]), Estimated: values.IsEstimate()}
	if values[sample.Time] > 0 {
		entry.Nanoseconds, entry.BusyNanoseconds, entry.Share = knownInt(values[sample.Time]), knownInt(values.Busy()), document.Ratio(values.Busy(), whole.Busy)
	}
	entry.Margins = document.MarginsOf(values.Part(), whole, entry.Nanoseconds, entry.Share)
	return entry
}

// dividedFigures are those of a phase or a range, which cut across the kernels that the whole was made from.
func dividedFigures(name string, values *sample.Values, whole margin.Whole) document.Category {
	// The whole lacks the error of that division, which this part and the rest each have.
	whole.Error.Bias += 2 * values[sample.DivisionBias]
	return figures(name, values, whole)
}

func weighCategory(c *document.Category) (float64, string) { return c.Part.Time, c.Name }

func (g *gpuWork) listCategories(categories []sample.Sample) []document.Category {
	list, whole := make([]document.Category, 0, len(categories)), g.wholeOf(categories)
	for i := range categories {
		if each := &categories[i]; each.Values.HasWork() {
			list = append(list, figures(each.Label(sample.Category), &each.Values, whole))
		}
	}
	return sample.Top(list, math.MaxInt, weighCategory, (*document.Category).Fold)
}

func (g *gpuWork) listKernels(top int) []document.Kernel {
	list, whole := make([]document.Kernel, 0, len(g.kernels.Groups)), g.wholeOf(g.kernels.Groups)
	for i := range g.kernels.Groups {
		each := &g.kernels.Groups[i]
		if !each.Values.HasWork() {
			continue
		}
		f := figures(each.Label(sample.Kernel), &each.Values, whole)
		kernel := document.Kernel{
			Name: f.Name, ShortName: cmp.Or(each.Label(sample.ShortName), f.Name), Category: each.Label(sample.Category),
			Nanoseconds: f.Nanoseconds, BusyNanoseconds: f.BusyNanoseconds, Share: f.Share, Calls: f.Calls, Estimated: f.Estimated, Margins: f.Margins,
			CallsEstimated: each.Values[sample.EstimatedCalls] > 0, TimedCalls: each.Values[sample.TimedCalls],
			UnattributedCalls: uint64(each.Values[sample.UnattributedCalls]), Coverage: document.Ratio(each.Values[sample.TimedCalls], each.Values[sample.Calls]),
		}
		if each.Max > 0 {
			kernel.MinNanoseconds, kernel.MaxNanoseconds = knownInt(each.Min), knownInt(each.Max)
		}
		list = append(list, kernel)
	}
	return sample.Top(list, top, func(k *document.Kernel) (float64, string) { return k.Part.Time, k.Name }, (*document.Kernel).Fold)
}

// listGroups takes what gives the time for which the GPUs of a filter were observed.
func (g *gpuWork) listGroups(top int, observed func(sample.Filter) float64) []document.Group {
	sums := sample.GroupBy(g.by)
	categories := make([][]sample.Sample, len(g.groups.Groups))
	for i := range g.groups.Groups {
		each := &g.groups.Groups[i]
		sums.AddOne(each)
		categories[sums.Place(each)] = append(categories[sums.Place(each)], *each)
	}
	list, whole := make([]document.Group, 0, len(sums.Groups)), g.wholeOf(sums.Groups)
	for i := range sums.Groups {
		each := &sums.Groups[i]
		if each.Values.HasWork() {
			list = append(list, document.Group{
				Category: figures(cmp.Or(each.Label(g.by), sample.None), &each.Values, whole), Categories: g.listCategories(categories[i]),
			})
		}
	}
	list = sample.Top(list, top, func(g *document.Group) (float64, string) { return weighCategory(&g.Category) }, (*document.Group).Fold)
	for i := range list {
		if group := &list[i]; group.Name != document.Other && group.Share != nil {
			traced := observed(sample.Filter{}.And(g.by, group.Name))
			group.BusyRatio = document.Ratio(group.Part.Busy, traced)
			group.BusyRatioMargin = document.RatioMargin(group.BusyRatio, whole.OfTime(group.Part)/traced)
		}
	}
	return list
}

func (g *gpuWork) fill(summary *document.Summary, top int, observed func(sample.Filter) float64) {
	summary.Categories, summary.Kernels = g.listCategories(g.categories.Groups), g.listKernels(top)
	g.origins.addCallSites(summary.Kernels, g.kernels)
	addLaunches(summary.Kernels, g.origins.shapes.Groups)
	summary.Ranges = g.origins.listRanges(top, g.kernels, g.wholeOf(g.categories.Groups))
	if g.groups != nil {
		summary.Groups = g.listGroups(top, observed)
	}
}
