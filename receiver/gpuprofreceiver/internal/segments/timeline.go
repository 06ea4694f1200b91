package segments

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/segment"
	"github.com/gpuprof/gpuprof/internal/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// The wall clock slews against the profile clock. Only a step moves buckets, so that processes keep to one grid.
const clockStep = 2 * time.Second

// usualSlices is what a kernel that runs all the time has in one reading, at the default bucket and interval.
const usualSlices = 16

// writeTimeline adds a profile of host waits, and one of GPU time for each device in use.
// Their period is the bucket, and a sample's timestamps are the starts of buckets.
func (p *process) writeTimeline(reading *source.Reading, resource source.Resource, s *segment.Snapshot, devices []string) {
	if s.Bucket_ns == 0 {
		return
	}
	shift := time.Duration(s.Published_wall_ns - s.Published_ns)
	if shift.Abs() < clockStep {
		shift = 0
	}
	wall := func(ns uint64) uint64 { return ns + uint64(shift.Round(time.Duration(s.Bucket_ns))) }
	earliest := s.Start_ns
	if s.SlicesLost && len(s.Slices) > 0 {
		// Buckets whose slices were overwritten must not pass for idle ones.
		earliest = max(earliest, s.Slices[0].Start_ns+uint64(time.Second))
	}
	waitsFrom, workFrom := p.waitsEnd, p.workEnd
	p.waitsEnd = s.Published_ns
	workIsKnown := !lacksRecords(s) || slices.ContainsFunc(s.Slices, func(slice segment.Slice) bool { return slice.Row != segment.HostWaitRow })
	if s.Work_until_ns == 0 {
		p.workEnd = s.Published_ns
	} else if workIsKnown { // Records that are held up may yet fill their time.
		p.workEnd = max(p.workEnd, s.Work_until_ns)
	}
	// A profile with no samples would say that nothing happened.
	if s.Waits_until_ns != 0 && len(s.Slices) == 0 {
		return
	}

	profiles, dictionary := reading.Profile(resource)
	newProfile := func(sampleType string, from, until uint64) pprofile.Profile {
		from = min(max(from, earliest), until)
		profile := profiles.AppendEmpty()
		for _, valueType := range []pprofile.ValueType{profile.SampleType(), profile.PeriodType()} {
			valueType.SetTypeStrindex(dictionary.String(sampleType))
			valueType.SetUnitStrindex(dictionary.String("nanoseconds"))
		}
		profile.SetPeriod(int64(s.Bucket_ns))
		profile.SetTime(pcommon.Timestamp(wall(from)))
		profile.SetDurationNano(until - from)
		if !s.Running {
			profile.AttributeIndices().Append(dictionary.Attribute(vocab.AttrEnded, "true"))
		}
		return profile
	}
	waits := newProfile(vocab.SampleHostWait, waitsFrom, s.Published_ns)
	byDevice := make(map[uint32]pprofile.Profile)
	for i := range s.Devices {
		if workIsKnown && s.Devices[i].First_ns != 0 {
			byDevice[uint32(i)] = newProfile(vocab.SampleGPUTime, workFrom, workShownUntil(s))
			byDevice[uint32(i)].AttributeIndices().Append(dictionary.Attribute(vocab.AttrHWID, devices[i]))
		}
	}

	estimates := p.lightTimes.advance(s)
	samples := make([]pprofile.Sample, len(s.Kernels)+1) // By row, and last the host's waits.
	for _, slice := range s.Slices {
		row := min(slice.Row, uint32(len(s.Kernels)))
		sample := samples[row]
		if sample == (pprofile.Sample{}) {
			if slice.Row == segment.HostWaitRow {
				sample = waits.Samples().AppendEmpty()
				sample.SetStackIndex(dictionary.Stack("(host wait)"))
			} else if profile, inUse := byDevice[s.Kernels[slice.Row].Device]; inUse {
				sample = kernelSample(profile, dictionary, s, &s.Kernels[slice.Row], estimates != nil && estimates[slice.Row])
			} else {
				continue
			}
			samples[row] = sample
			sample.TimestampsUnixNano().EnsureCapacity(usualSlices)
			sample.Values().EnsureCapacity(usualSlices)
		}
		sample.TimestampsUnixNano().Append(wall(slice.Start_ns))
		sample.Values().Append(int64(slice.Ns))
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

func kernelSample(profile pprofile.Profile, dictionary *vocab.Dictionary, s *segment.Snapshot, row *segment.Kernel, estimated bool) pprofile.Sample {
	sample := profile.Samples().AppendEmpty()
	name := s.Name(row.Name)
	sample.SetStackIndex(dictionary.Stack(name))
	if estimated || row.Graph != segment.NoGraph && name != vocab.NameUnattributed {
		sample.AttributeIndices().Append(dictionary.Attribute(vocab.AttrEstimated, "true"))
	}
	return sample
}
