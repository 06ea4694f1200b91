package sample

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func TestTopIsTheStartOfTheSortedListAndTheSumOfTheRest(t *testing.T) {
	type entry struct {
		name   string
		weight float64
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		entries := make([]entry, random.IntN(60))
		for i := range entries {
			entries[i] = entry{fmt.Sprint("e", i), float64(random.IntN(10))}
		}
		n := []int{0, 1, 3, 20, math.MaxInt}[random.IntN(5)]
		want := slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.name, b.name)) })
		other := entry{vocab.NameOther, 100}
		entries = append(entries, other)
		for _, each := range want[min(n, len(want)):] {
			other.weight += each.weight
		}
		require.Equal(t, append(want[:min(n, len(want))], other), Top(entries, n, func(e *entry) (float64, string) { return e.weight, e.name },
			func(sum, e *entry) { *sum = entry{vocab.NameOther, sum.weight + e.weight} }))
	}
}

func TestAPayloadComesBackAsItWasWritten(t *testing.T) {
	sent := Sample{Values: Values{Calls: 3, Time: 1 << 50, Overlap: -7, Variance: 1 << 70, EstimatedCalls: 2}, Min: 1, Max: 1 << 40}
	payload := AppendSample(AppendHeader(nil, 9, 1e9), &sent)
	d := NewDecoder(payload)
	number, observed := d.Header()
	var read Sample
	d.ReadSample(&read)
	require.Equal(t, []any{uint64(9), Values{Time: 1e9}, sent, false, false}, []any{number, observed, read, d.More(), d.Failed()})
	for length := range payload {
		d := NewDecoder(payload[:length])
		d.Header()
		d.ReadSample(&read)
		require.True(t, d.Failed(), "cut at %d", length)
	}
}

func TestRowsAddUpInAnyOrderAndWithAnyColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	want, got := make([]Values, 200), make([]Values, 200)
	var entries []byte
	var previous int32
	for i := range 1000 {
		row := []int32{(previous + 1) % 200, random.Int32N(200)}[random.IntN(2)]
		values := Values{Calls: float64(random.IntN(300)), Time: float64(random.Int64N(1<<40) - 1<<38), Overlap: float64(random.IntN(2))}
		want[row].Add(&values)
		entries, previous = AppendValues(AppendRow(entries, row, previous, i%100 == 0), &values), row
	}
	AddRows(got, entries)
	require.Equal(t, want, got)
}

func TestUnpinnedTimeCountsOnceForEachOrigin(t *testing.T) {
	first, second, work := new(Labels), new(Labels), new(OtherIn("matmul"))
	of := func(origin *Labels, unpinned float64) Sample {
		return Sample{Origin: origin, Work: work, Values: Values{Time: 1, Unpinned: unpinned}}
	}
	groups := GroupBy(Category).Add([]Sample{of(first, 5), of(first, 0), of(first, 5), of(second, 2), of(second, 2)}).Groups
	require.Equal(t, Values{Time: 5, Unpinned: 7}, groups[0].Values)
}

func TestAGroupingThatWasResetGivesWhatANewOneDoes(t *testing.T) {
	random, used := rand.New(rand.NewPCG(24, 0)), GroupBy(Kernel, Phase)
	for round := range 400 {
		samples := make([]Sample, random.IntN(600))
		for i := range samples {
			samples[i] = Sample{Origin: &Labels{}, Work: &Labels{}, Values: Values{Calls: 1, Time: float64(random.IntN(1000))}}
			samples[i].Work.Set(Kernel, strconv.Itoa(random.IntN(1+round%2*round*1000)))
			samples[i].Work.Set(Phase, strconv.Itoa(random.IntN(3)))
		}
		used.Reset()
		require.True(t, slices.Equal(GroupBy(Kernel, Phase).Add(samples).Groups, used.Add(samples).Groups))

		selected := Filter{}.And(Phase, "1").Select(samples)
		require.True(t, slices.Equal(selected, slices.DeleteFunc(samples, func(s Sample) bool { return s.Label(Phase) != "1" })))
		require.LessOrEqual(t, cap(selected), len(selected)*3/2)
	}
}
