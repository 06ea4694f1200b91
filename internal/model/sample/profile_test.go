package sample

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// threeStacks is a legend in which each sample's stack is its place.
func threeStacks() pprofile.SampleSlice {
	legend := pprofile.NewSampleSlice()
	for i := range int32(3) {
		legend.AppendEmpty().SetStackIndex(i)
	}
	return legend
}

func readAll(profile pprofile.Profile) (entries []Entry, whole bool) {
	r := NewReader(profile, threeStacks())
	for next := (Entry{}); r.Next(&next); next.Slices = nil {
		next.Place = int(r.Labelled.At(next.Place).StackIndex())
		entries = append(entries, next)
	}
	return entries, r.WasWhole()
}

func TestAProfileHasTheSameEntriesWhetherOrNotItIsPacked(t *testing.T) {
	var w Writer
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 24))
		sent := make([]Entry, 1+random.IntN(20))
		for i := range sent {
			sent[i] = Entry{Place: random.IntN(3), Change: Sample{Min: float64(random.IntN(9)), Max: float64(random.Uint32())}}
			for range 3 {
				sent[i].Change.Values[random.IntN(int(StoredColumns))] = float64(random.IntN(1e6))
			}
			for range random.IntN(4) {
				sent[i].Slices = append(sent[i].Slices, Slice{random.Uint64(), int64(random.Uint32())})
			}
		}
		for _, packed := range []bool{false, true} {
			profile := pprofile.NewProfile()
			w.Begin(profile, packed, seed, 1e9)
			for i := range sent {
				w.Add(threeStacks(), sent[i].Place, sent[i].Slices, &sent[i].Change)
			}
			w.End()
			read, whole := readAll(profile)
			require.Equal(t, []any{sent, true, packed}, []any{read, whole, profile.Samples().Len() == 0}, "seed %d", seed)

			payload := profile.OriginalPayload()
			payload.FromRaw(payload.AsRaw()[:payload.Len()-1])
			_, whole = readAll(profile)
			require.False(t, whole)
		}
	}
}

func TestAPackedProfileThatHasLostItsLegendIsNotWhole(t *testing.T) {
	var w Writer
	profile := pprofile.NewProfile()
	w.Begin(profile, true, 0, 1e9)
	w.Add(threeStacks(), 0, nil, &Sample{})
	w.End()
	r := NewReader(profile, pprofile.NewSampleSlice())
	require.False(t, r.Next(new(Entry)))
	require.False(t, r.WasWhole())
}

func FuzzPackedProfile(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 2, 9, 3, 2, 18, 9, 9})
	f.Fuzz(func(t *testing.T, data []byte) {
		profile := pprofile.NewProfile()
		profile.SetOriginalPayloadFormat(PackedFormat)
		profile.OriginalPayload().FromRaw(data)
		entries, _ := readAll(profile)
		require.LessOrEqual(t, len(entries), len(data))
	})
}
