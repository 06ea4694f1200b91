package segments

import (
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/step"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// The wall clock slews against the profile clock. Only a step moves buckets, so that processes keep to one grid.
const clockStep = 2 * time.Second

// timeline turns each reading into profiles of what has changed since the one before: one of host waits, and one of
// GPU time for each device in use. Their period is the bucket, and a sample's timestamps are the starts of buckets.
type timeline struct {
	// waitsEnd and workEnd are how far it has been reported, on the profile clock.
	waitsEnd, workEnd uint64
	// waited is the total that has been reported.
	waited      uint64
	host        track
	gpus        []track
	idle, steps sideTracks
	sites       sites
}

// track is a series of profiles.
type track struct {
	number, observed uint64
	// samples counts those of the last profile.
	samples int
	// writer is nil unless profile is being written.
	writer  *sample.Writer
	profile pprofile.Profile
}

// sampleWriters hold the room in which a payload is written, since the profile takes a copy.
var sampleWriters = sync.Pool{New: func() any { return new(sample.Writer) }}

// profileWriter writes the profiles of one reading.
type profileWriter struct {
	*segment.Snapshot
	profiles   pprofile.ProfilesSlice
	dictionary *vocab.Dictionary
	legends    *legends
	packed     bool
	// shift leads from the profile clock to the wall clock. No profile begins before earliest.
	shift, earliest uint64
	// slices are in the order of their rows, the host's waits last. Those of a row end at its entry in ends.
	slices []segment.Slice
	ends   []int32
	// The rest is room for one sample, one payload, and so on.
	busy     []sample.Slice
	payload  []byte
	log      step.Log
	excerpt  step.Excerpt
	rowTexts []int
	counted  []counted
}

func (t *timeline) write(reading *source.Reading, described *legends, resource source.Resource, s *segment.Snapshot, devices []string, silent time.Duration) {
	if s.Bucket_ns == 0 {
		return
	}
	waitsFrom, workFrom := t.waitsEnd, t.workEnd
	t.waitsEnd = s.Published_ns
	workIsKnown := !lacksRecords(s) || slices.ContainsFunc(s.Slices, func(slice segment.Slice) bool { return slice.Row != segment.HostWaitRow })
	if s.Work_until_ns == 0 {
		t.workEnd = s.Published_ns
	} else if workIsKnown { // Records that are held up may yet fill their time.
		t.workEnd = max(t.workEnd, s.Work_until_ns)
	}
	t.gpus = lengthened(t.gpus, len(s.Devices))

	w := newProfileWriter(reading, described, resource, s)
	defer w.release()
	began, observed := hostObserved(s)
	if t.host.observed == 0 {
		waitsFrom = began
	}
	w.begin(&t.host, vocab.SampleHostWait, waitsFrom, knownUntil(s, s.Waits_until_ns), observed)
	if waits := w.slicesOf(len(s.Kernels)); len(waits) > 0 || s.Waits.Thread_ns != t.waited {
		place, whole := described.waits.place(w.dictionary, &waitKey{}), part{to: 1}
		w.add(&t.host, described.waits.samples, place, whole.appendBusy(w.busy[:0], waits), &sample.Sample{Values: sample.Values{sample.Time: float64(s.Waits.Thread_ns) - float64(t.waited)}})
		t.waited = s.Waits.Thread_ns
	}
	// A profile with no samples says that nothing happened, so where that is not known it has no length.
	beginWork := func(ordinal int) {
		gpu, device, until := &t.gpus[ordinal], &s.Devices[ordinal], workFrom
		observed := gpu.observed
		if workIsKnown && device.First_ns != 0 {
			until, observed = workShownUntil(s), deviceObserved(device, knownUntil(s, s.Work_until_ns))
		}
		from := max(workFrom, device.First_ns)
		if gpu.observed == 0 && observed > 0 { // A long first kernel is reported readings after it began.
			from = device.First_ns
		}
		w.begin(gpu, vocab.SampleGPUTime, from, until, observed)
		gpu.profile.AttributeIndices().Append(w.dictionary.Attribute(vocab.AttrHWID, devices[ordinal]))
	}
	for i := range s.Devices {
		if workIsKnown && s.Devices[i].First_ns != 0 {
			beginWork(i)
		}
	}
	t.sites.follow(s)
	var parts []part
	var change sample.Sample
	for i := range s.Kernels {
		row, known := &s.Kernels[i], i < len(s.Before)
		if known && len(w.slicesOf(i)) == 0 && *row == s.Before[i] {
			continue
		}
		if readChange(&change, s, i); len(w.slicesOf(i)) == 0 && change.Values == (sample.Values{}) {
			continue
		}
		if t.gpus[row.Device].writer == nil {
			beginWork(int(row.Device))
		}
		parts = t.sites.divide(parts[:0], s, i, &change)
		t.addParts(w, i, parts, change.Values[sample.EstimatedTime] > 0)
	}
	t.host.end()
	for i := range t.gpus {
		t.gpus[i].end()
	}
	t.writeIdle(w, devices)
	t.writeSteps(w, devices)
	t.writeExcerpts(w, devices)
	t.writeProgress(w, devices, silent)
}

// writers pass on the room of their slices, which spares the garbage collector.
var writers = sync.Pool{New: func() any { return new(profileWriter) }}

func (w *profileWriter) release() {
	w.Snapshot, w.profiles, w.dictionary, w.legends = nil, pprofile.ProfilesSlice{}, nil, nil
	writers.Put(w)
}

func newProfileWriter(reading *source.Reading, described *legends, resource source.Resource, s *segment.Snapshot) *profileWriter {
	w := writers.Get().(*profileWriter)
	w.Snapshot, w.earliest, w.shift, w.legends, w.packed = s, s.Start_ns, 0, described, reading.Run.PacksProfiles
	if w.profiles, w.dictionary = reading.Profile(resource); described.dictionary == nil {
		described.profiles, described.dictionary = w.profiles, w.dictionary
	}
	if shift := time.Duration(s.Published_wall_ns - s.Published_ns); shift.Abs() >= clockStep {
		w.shift = uint64(shift.Round(time.Duration(s.Bucket_ns)))
	}
	if s.SlicesLost && len(s.Slices) > 0 {
		// Buckets whose slices were overwritten must not pass for idle ones.
		w.earliest = max(w.earliest, s.Slices[0].Start_ns+uint64(time.Second))
	}
	// A counting sort, since there can be a hundred thousand.
	w.slices, w.ends = lengthened(w.slices[:0], len(s.Slices)), lengthened(w.ends[:0], len(s.Kernels)+2)
	for _, slice := range s.Slices {
		w.ends[min(int(slice.Row), len(s.Kernels))+1]++
	}
	for row := 1; row < len(w.ends); row++ {
		w.ends[row] += w.ends[row-1]
	}
	for _, slice := range s.Slices {
		next := &w.ends[min(int(slice.Row), len(s.Kernels))]
		w.slices[*next] = slice
		*next++
	}
	return w
}

func (w *profileWriter) slicesOf(row int) []segment.Slice {
	if row == 0 {
		return w.slices[:w.ends[0]]
	}
	return w.slices[w.ends[row-1]:w.ends[row]]
}

func (w *profileWriter) begin(t *track, sampleType string, from, until, observed uint64) {
	until = max(until, w.Start_ns)
	from = min(max(from, w.earliest), until)
	t.writer, t.profile = sampleWriters.Get().(*sample.Writer), w.profiles.AppendEmpty()
	for _, valueType := range []pprofile.ValueType{t.profile.SampleType(), t.profile.PeriodType()} {
		valueType.SetTypeStrindex(w.dictionary.String(sampleType))
		valueType.SetUnitStrindex(w.dictionary.String("nanoseconds"))
	}
	t.profile.Samples().EnsureCapacity(t.samples)
	t.profile.SetPeriod(int64(w.Bucket_ns))
	t.profile.SetTime(pcommon.Timestamp(from + w.shift))
	t.profile.SetDurationNano(until - from)
	if !w.Running {
		t.profile.AttributeIndices().Append(w.dictionary.Attribute(vocab.AttrEnded, "true"))
	}
	t.writer.Begin(t.profile, w.packed, t.number, float64(observed)-float64(t.observed))
	t.number, t.observed = t.number+1, observed
}

// addPayload adds a profile that only carries a payload.
func (w *profileWriter) addPayload(sampleType, format, device string, at, length uint64, payload []byte) pprofile.Profile {
	profile := w.profiles.AppendEmpty()
	profile.SampleType().SetTypeStrindex(w.dictionary.String(sampleType))
	profile.SampleType().SetUnitStrindex(w.dictionary.String("count"))
	profile.SetTime(pcommon.Timestamp(at + w.shift))
	profile.SetDurationNano(length)
	profile.AttributeIndices().Append(w.dictionary.Attribute(vocab.AttrHWID, device))
	profile.SetOriginalPayloadFormat(format)
	profile.OriginalPayload().FromRaw(payload)
	return profile
}

func (t *track) end() {
	if t.writer != nil {
		t.writer.End()
		t.samples = t.profile.Samples().Len() * 9 / 8
		sampleWriters.Put(t.writer)
	}
	t.writer, t.profile = nil, pprofile.Profile{}
}

// add takes slices on the profile clock, and keeps their room as w.busy.
func (w *profileWriter) add(to *track, legend pprofile.SampleSlice, place int, busy []sample.Slice, change *sample.Sample) {
	// Calls with no time, and an overlap that is counted late, still need a sample.
	if len(busy) == 0 {
		busy = append(busy, sample.Slice{Start: w.bucketOf(w.Published_ns)})
	}
	for i := range busy {
		busy[i].Start += w.shift
	}
	to.writer.Add(legend, place, busy, change)
	w.busy = busy
}

func (w *profileWriter) bucketOf(at uint64) uint64 { return at - at%uint64(w.Bucket_ns) }

type waitKey struct{}

func (waitKey) describe(d *vocab.Dictionary, into pprofile.Sample) {
	into.SetStackIndex(d.Stack("(host wait)"))
}

// workKey is the labels of a part of a kernel's row.
type workKey struct {
	graph                                  uint64
	inGraph, estimated                     bool
	phase                                  uint8
	symbol, stack, context, ranges, launch string
}

func (k workKey) describe(d *vocab.Dictionary, into pprofile.Sample) {
	into.SetStackIndex(d.StackBelow(k.symbol, k.stack))
	pairs := append(make([]string, 0, 16), vocab.AttrEstimated, trueIf(k.estimated))
	if k.inGraph {
		pairs = append(pairs, vocab.AttrGraphID, graphID(k.graph))
	}
	for line := range strings.SplitSeq(k.context, "\n") {
		if key, value, _ := strings.Cut(line, "="); value != "" && sample.IsContext(key) {
			pairs = append(pairs, key, value)
		}
	}
	addAttributes(d, into, append(pairs, vocab.AttrRange, k.ranges, vocab.AttrPhase, phases[k.phase], vocab.AttrLaunch, k.launch)...)
}

func (t *timeline) addParts(w *profileWriter, index int, parts []part, estimated bool) {
	row := &w.Kernels[index]
	var key workKey
	key.symbol, key.context, key.estimated = w.KernelName(index), w.Name(row.Context), estimated
	if key.inGraph = row.Graph != segment.NoGraph && int(row.Graph) < len(w.Graphs); key.inGraph {
		key.graph = w.Graphs[row.Graph].Identity
	}
	for i := range parts {
		each, site := &parts[i], parts[i].site
		key.stack, key.ranges, key.phase, key.launch = w.HostText(site.Stack), t.sites.annotation(w.Snapshot, site.Range), site.Phase, t.sites.launch(site.Launch)
		place := w.legends.work.place(w.dictionary, &key)
		w.add(&t.gpus[row.Device], w.legends.work.samples, place, each.appendBusy(w.busy[:0], w.slicesOf(index)), &each.change)
	}
}

// workShownUntil leaves out the time whose records are held up or were never made, which would pass for idle.
func workShownUntil(s *segment.Snapshot) uint64 {
	var until uint64
	if s.Flags&segment.FlagUnobserved == 0 {
		until = knownUntil(s, s.Work_until_ns)
	}
	for _, slice := range s.Slices {
		if slice.Row != segment.HostWaitRow {
			until = max(until, slice.Start_ns+min(uint64(slice.Ns), uint64(s.Bucket_ns)))
		}
	}
	return min(until, s.Published_ns)
}
