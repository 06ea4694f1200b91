package segments

import (
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// legends describe each kind of sample once for all the processes of a reading. The zero value is empty.
type legends struct {
	work  legend[workKey]
	waits legend[waitKey]
	idle  legend[idleKey]
	steps legend[stepKey]

	// profiles are those of the reading's first process, to which the legends of packed profiles are added.
	profiles   pprofile.ProfilesSlice
	dictionary *vocab.Dictionary
}

// key is what tells the samples of one legend apart.
type key interface {
	comparable
	// describe gives a sample its stack and attributes.
	describe(d *vocab.Dictionary, into pprofile.Sample)
}

type legend[Key key] struct {
	samples pprofile.SampleSlice
	keys    []Key
	places  map[Key]int
	last    int
}

// place finds or adds the sample of a key.
func (l *legend[Key]) place(d *vocab.Dictionary, wanted *Key) int {
	// Processes run the same kernels in the same order, so most keys need no hash.
	if l.last++; l.last < len(l.keys) && l.keys[l.last] == *wanted {
		return l.last
	}
	var known bool
	if l.last, known = l.places[*wanted]; known {
		return l.last
	}
	if l.places == nil {
		l.places = map[Key]int{}
	}
	if len(l.keys) == 0 {
		l.samples = pprofile.NewSampleSlice()
	}
	l.last, l.places[*wanted], l.keys = len(l.keys), len(l.keys), append(l.keys, *wanted)
	(*wanted).describe(d, l.samples.AppendEmpty())
	return l.last
}

func (l *legend[Key]) end(all *legends, sampleType string, packed bool) {
	if packed && len(l.keys) > 0 {
		profile := all.profiles.AppendEmpty()
		profile.SampleType().SetTypeStrindex(all.dictionary.String(sampleType))
		profile.SetOriginalPayloadFormat(sample.LegendFormat)
		l.samples.MoveAndAppendTo(profile.Samples())
	}
	clear(l.keys)
	clear(l.places)
	l.samples, l.keys = pprofile.SampleSlice{}, l.keys[:0]
}

// end empties the legends. Those of packed profiles go into the reading.
func (l *legends) end(packed bool) {
	l.work.end(l, vocab.SampleGPUTime, packed)
	l.waits.end(l, vocab.SampleHostWait, packed)
	l.idle.end(l, vocab.SampleGPUIdle, packed)
	l.steps.end(l, vocab.SampleSteps, packed)
	l.profiles, l.dictionary = pprofile.ProfilesSlice{}, nil
}

// addAttributes takes keys and values in turn, and leaves out those with no value.
func addAttributes(d *vocab.Dictionary, to pprofile.Sample, pairs ...string) {
	to.AttributeIndices().EnsureCapacity(len(pairs)/2 + 1) // The processor adds the category.
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			to.AttributeIndices().Append(d.Attribute(pairs[0], pairs[1]))
		}
	}
}

// trueIf is the value of an attribute that is absent unless set.
func trueIf(set bool) string {
	if set {
		return "true"
	}
	return ""
}
