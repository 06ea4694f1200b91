package sample

import (
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Filter selects samples by their labels. The zero value selects all.
type Filter struct{ conditions []condition }

type condition struct {
	label  Label
	values []value
}

// And also requires a label to have one of these values.
func (f Filter) And(label Label, texts ...string) Filter {
	next := condition{label: label}
	for _, text := range texts {
		if text == None {
			text = ""
		}
		next.values = append(next.values, intern(text))
	}
	return Filter{append(slices.Clip(f.conditions), next)}
}

// IsEmpty tells whether the filter selects all.
func (f Filter) IsEmpty() bool { return len(f.conditions) == 0 }

// Restricts tells whether the filter has a condition on a label.
func (f Filter) Restricts(label Label) bool {
	return slices.ContainsFunc(f.conditions, func(c condition) bool { return c.label == label })
}

// OfSteps keeps the conditions on the labels that a step has.
func (f Filter) OfSteps() Filter {
	return Filter{slices.DeleteFunc(slices.Clone(f.conditions), func(c condition) bool { return !c.label.IsOrigin() && c.label != Phase })}
}

// Matches tells whether a sample is selected.
func (f Filter) Matches(s *Sample) bool {
	for i := range f.conditions {
		if each := &f.conditions[i]; !slices.Contains(each.values, s.value(each.label)) && (each.label != Range || !each.hasRangeOf(s.Label(Range))) {
			return false
		}
	}
	return true
}

func (c condition) hasRangeOf(path string) bool {
	for name := range strings.SplitSeq(path, vocab.RangeSeparator) {
		if slices.ContainsFunc(c.values, func(v value) bool { return v != value{} && v.Value() == name }) {
			return true
		}
	}
	return false
}

// RestrictsWork tells whether the filter can leave out some of what a process did on a GPU.
func (f Filter) RestrictsWork() bool {
	return slices.ContainsFunc(f.conditions, func(c condition) bool { return !c.label.IsOrigin() })
}

// Allows is Matches for something that has only some of the labels, such as a process or a point of a metric.
// attribute returns "" for the others.
func (f Filter) Allows(attribute func(key string) string) bool {
	for _, each := range f.conditions {
		if text := attribute(Definitions[each.label].Attribute); text != "" && !slices.Contains(each.values, intern(text)) {
			return false
		}
	}
	return true
}

// AllowsOrigin tells whether samples with this Origin can match. One with no device is a whole process.
func (f Filter) AllowsOrigin(origin *Labels) bool {
	for _, each := range f.conditions {
		applies := each.label.IsOrigin() && (each.label != Device || origin[Device] != value{})
		if applies && !slices.Contains(each.values, origin[each.label]) {
			return false
		}
	}
	return true
}

// Select returns the samples that match.
func (f Filter) Select(samples []Sample) []Sample {
	count := 0
	for i := range samples {
		if f.Matches(&samples[i]) {
			count++
		}
	}
	selected := slices.Grow([]Sample(nil), count)
	for i := 0; len(selected) < count; i++ {
		if f.Matches(&samples[i]) {
			selected = append(selected, samples[i])
		}
	}
	return selected
}
