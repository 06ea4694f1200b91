package segments

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

func TestTheTimelineAdvancesWithRecordsThatComeInBatches(t *testing.T) {
	const second = uint64(time.Second)
	var line timeline
	var flags uint32
	// Returns where the profile of GPU time begins and ends, in seconds, if there is one.
	read := func(published, workUntil uint64, slices ...segment.Slice) (span []uint64) {
		s := segment.Snapshot{Running: true, Devices: []segment.Device{{First_ns: 1}}, Kernels: make([]segment.Kernel, 1), Slices: slices}
		s.Bucket_ns, s.Work_until_ns, s.Flags = uint32(second/10), workUntil*second, flags
		s.Published_ns, s.Published_wall_ns = published*second, published*second
		reading := source.NewReading(&source.Run{}, "cuda", time.Unix(int64(published), 0))
		line.write(reading, new(legends), source.Resource{}, &s, []string{"GPU-0"}, 0)
		profiles := reading.Profiles.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles()
		for i := 1; i < profiles.Len(); i++ {
			from := uint64(profiles.At(i).Time())
			span = append(span, from/second, (from+profiles.At(i).DurationNano())/second)
		}
		return span
	}
	work := segment.Slice{Ns: 1}

	require.Equal(t, []uint64{0, 1}, read(1, 0, work))
	require.Empty(t, read(3, 2))
	require.Equal(t, []uint64{1, 4}, read(5, 4, work))
	require.Empty(t, read(6, 4))
	require.Equal(t, []uint64{4, 7}, read(8, 7, work))
	require.Equal(t, []uint64{7, 9}, read(10, 7, segment.Slice{Start_ns: 9 * second, Ns: 1}), "another thread's records do come")
	flags = segment.FlagUnobserved
	require.Equal(t, []uint64{7, 11}, read(20, 0, segment.Slice{Start_ns: 11 * second, Ns: 1}), "recording has ended")
}

func TestAProfileHasTheRowsThatChangedWithTheirLabels(t *testing.T) {
	var line timeline
	path := filepath.Join(t.TempDir(), "1"+segment.Suffix)
	reader, context := segment.NewReader(path), segment.Name{Offset: uint32(len(names) - len(contextText)), Length: uint32(len(contextText))}
	// Returns the calls that each sample adds, by its graph, category and device.
	read := func(alone, inGraph uint64) map[[3]string]float64 {
		writeSegment(t, path, segment.TraceLight, segment.Device{}, []segment.Graph{{Identity: 0xab}},
			segment.Kernel{Name: gemm, Graph: segment.NoGraph, Timing: segment.Timing{Calls: alone}, Context: context},
			segment.Kernel{Name: gemm, Timing: segment.Timing{Calls: inGraph}})
		snapshot, err := reader.Read()
		require.NoError(t, err)
		defer reader.Release()
		reading := source.NewReading(&source.Run{}, "cuda", time.Now())
		line.write(reading, new(legends), source.Resource{}, snapshot, []string{"GPU-0"}, 0)
		profile, calls := reading.Profiles.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(1), map[[3]string]float64{}
		for entries, entry := sample.NewReader(profile, pprofile.NewSampleSlice()), new(sample.Entry); entries.Next(entry); {
			each := entries.Labelled.At(entry.Place)
			label := func(key string) string {
				return vocab.Lookup{Tables: reading.Profiles.Dictionary()}.Attribute(each.AttributeIndices(), key)
			}
			calls[[3]string{label(vocab.AttrGraphID), label(vocab.AttrCategory), label(vocab.AttrHWID)}] = entry.Change.Values[sample.Calls]
		}
		return calls
	}
	labelled, graph := [3]string{1: "vision"}, [3]string{"00000000000000ab"}
	require.Equal(t, map[[3]string]float64{labelled: 2, graph: 5}, read(2, 5))
	require.Equal(t, map[[3]string]float64{graph: 3}, read(2, 8))

	require.NoError(t, os.WriteFile(path, []byte("damaged for a while"), 0o600))
	_, err := reader.Read()
	require.Error(t, err)
	require.Equal(t, map[[3]string]float64{labelled: 4, graph: 1}, read(6, 9))
}
