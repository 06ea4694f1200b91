package render

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/pprof"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/query"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/document/documenttest"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// busyTime is one slice of what a lateRun did, with its labels by their names.
type busyTime struct {
	at, ns int64
	labels map[string]string
}

// lateRun has three ranks, two of them on one GPU, whose work is reported up to two seconds after it was done.
func lateRun(random *rand.Rand, readings int, longestStep time.Duration) (run *storetest.Run, done []busyTime) {
	run = storetest.NewExact()
	workers := []*storetest.Process{run.Process(0), run.Process(1), run.Process(2)}
	workers[2].Device = workers[1].Device
	run.Seconds(3, nil)
	for range readings {
		for rank, worker := range workers {
			for _, kernel := range random.Perm(12)[:4] {
				work := storetest.Work{Symbol: fmt.Sprint("k", kernel), Category: fmt.Sprint("c", kernel%3), Graph: []string{"", "aa", "bb"}[random.IntN(3)]}
				labels := map[string]string{
					"rank": fmt.Sprint(rank), "pid": fmt.Sprint(100 + rank), "device": worker.Device, "kernel": work.Symbol, "category": work.Category,
					"graph": map[string]string{"": sample.None, "aa": "aa", "bb": "bb"}[work.Graph],
				}
				for range 1 + random.IntN(4) {
					slice := storetest.Slice{At: run.Now.Add(-storetest.Below(random, 2*time.Second)).Truncate(storetest.Bucket), Time: 1 + storetest.Below(random, ms)}
					work.Slices, done = append(work.Slices, slice), append(done, busyTime{slice.At.UnixNano(), int64(slice.Time), labels})
					work.Change.Values.Add(&sample.Values{sample.Calls: float64(1 + random.IntN(9)), sample.Time: float64(slice.Time)})
				}
				worker.Do(work)
			}
		}
		run.ReadAfter(100*ms + storetest.Below(random, longestStep))
	}
	return run, done
}

// randomFilter returns a filter on up to two labels, and the same as a function.
func randomFilter(random *rand.Rand, done []busyTime) (filter sample.Filter, holds func(busyTime) bool) {
	wanted := map[string][]string{}
	for _, at := range random.Perm(len(sample.Names()))[:random.IntN(3)] {
		name := sample.Names()[at]
		for range 1 + random.IntN(2) {
			wanted[name] = append(wanted[name], done[random.IntN(len(done))].labels[name])
		}
		label, _ := sample.Lookup(name)
		filter = filter.And(label, wanted[name]...)
	}
	return filter, func(each busyTime) bool {
		for name, values := range wanted {
			if !slices.Contains(values, each.labels[name]) {
				return false
			}
		}
		return true
	}
}

func timeAndCalls(categories ...document.Category) (sum [2]int64) {
	for _, each := range categories {
		sum = [2]int64{sum[0] + document.OrZero(each.Nanoseconds), sum[1] + int64(each.Calls)}
	}
	return sum
}

// The runs reach each level of the timeline, and the last outlasts them all.
var longestSteps = []time.Duration{time.Second, 4 * time.Second, 30 * time.Second, 3 * time.Minute, 20 * time.Minute}

func randomCuts(random *rand.Rand, run *storetest.Run, count int) []int64 {
	length, cuts := run.Now.Sub(storetest.Began), make([]int64, count)
	for i := range cuts {
		cuts[i] = run.Now.Add(length/20 - storetest.Below(random, length*11/10>>random.IntN(8))).UnixNano()
	}
	slices.Sort(cuts)
	return cuts
}

// partsOf gives the three ways in which a summary divides its time, and checks that each group is its categories.
func partsOf(t *testing.T, summary *document.Summary) (groups, kernels []document.Category, ofProcesses int64) {
	for _, group := range summary.Groups {
		if groups = append(groups, group.Category); len(group.Categories) > 0 {
			require.Equal(t, timeAndCalls(group.Category), timeAndCalls(group.Categories...))
		}
	}
	for _, kernel := range summary.Kernels {
		kernels = append(kernels, document.Category{Nanoseconds: kernel.Nanoseconds, Calls: kernel.Calls})
	}
	for _, process := range summary.Processes {
		ofProcesses += document.OrZero(process.GPUNanoseconds)
	}
	return groups, kernels, ofProcesses
}

func TestAnyFilterAndGroupingOfAnyWindowIsTheWorkDoneInIt(t *testing.T) {
	for seed, longestStep := range longestSteps {
		random := rand.New(rand.NewPCG(uint64(seed), 11))
		run, done := lateRun(random, 200, longestStep)
		for round := range 40 {
			cuts, by := randomCuts(random, run, 2), sample.Names()[random.IntN(len(sample.Names()))]
			filter, holds := randomFilter(random, done)
			view := run.View(t, store.Request{Start: cuts[0], End: cuts[1]})
			doc := Document(view, Options{Filter: filter, By: by, Top: query.All})
			want, got, all := sums{}, sums{}, int64(0)
			for _, each := range done {
				if each.at >= doc.Window.StartNS && each.at < doc.Window.EndNS && holds(each) {
					want.add(float64(each.ns), cmp.Or(each.labels[by], sample.None), each.labels["category"])
					all += each.ns
				}
			}
			for _, group := range doc.Summary.Groups {
				for _, category := range group.Categories {
					got.add(float64(document.OrZero(category.Nanoseconds)), group.Name, category.Name)
				}
			}
			require.Equal(t, want, got, "seed %d round %d", seed, round)

			cut := Document(view, Options{Filter: filter, By: by, Top: 1 + random.IntN(3), SummaryOnly: round%2 == 0})
			documenttest.Require(t, cut)
			groups, kernels, ofProcesses := partsOf(t, &cut.Summary)
			var inProfile int64
			var encoded bytes.Buffer
			require.NoError(t, pprof.Write(&encoded, view.Where(filter)))
			profiled, err := profile.Parse(&encoded)
			require.NoError(t, err)
			column, err := profiled.SampleIndexByName("time")
			require.NoError(t, err)
			for _, each := range profiled.Sample {
				inProfile += each.Value[column]
			}
			whole := timeAndCalls(doc.Summary.Categories...)
			require.Equal(t, [][2]int64{whole, whole}, [][2]int64{timeAndCalls(groups...), timeAndCalls(kernels...)})
			require.Equal(t, []int64{all, all, all}, []int64{whole[0], ofProcesses, inProfile}, "seed %d round %d", seed, round)
		}
	}
}

func TestAdjacentWindowsOfExactSamplesAddUp(t *testing.T) {
	for seed, longestStep := range longestSteps {
		random := rand.New(rand.NewPCG(uint64(seed), 12))
		run, done := lateRun(random, 200, longestStep)
		for round := range 20 {
			filter, _ := randomFilter(random, done)
			read := func(start, end int64) *document.Document {
				return Document(run.View(t, store.Request{Start: start, End: end}), Options{Filter: filter, Top: query.All})
			}
			cuts := randomCuts(random, run, 3+random.IntN(3))
			union, parts := read(cuts[0], cuts[len(cuts)-1]), sums{}
			reached := union.Window.StartNS
			for i := range cuts[1:] {
				part := read(cuts[i], cuts[i+1])
				require.Equal(t, reached, part.Window.StartNS, "seed %d round %d", seed, round)
				reached = part.Window.EndNS
				for name, value := range sumsOf(part) {
					parts[name] += value
				}
			}
			require.Equal(t, union.Window.EndNS, reached)
			require.Equal(t, sumsOf(union), parts, "seed %d round %d", seed, round)
		}
	}
}

func TestTheTimelineAgreesWithTheDocumentOfItsSpan(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 13))
	run, done := lateRun(random, 200, 2*time.Second)
	for range 40 {
		filter, _ := randomFilter(random, done)
		cuts := randomCuts(random, run, 2)
		line, err := run.Store.Timeline(store.Request{Start: cuts[0], End: cuts[1]}, timeline.Shape{Bucket: storetest.Below(random, 3*time.Second), Top: 2, Filter: filter})
		require.NoError(t, err)
		want, got := sums{}, sums{}
		for _, bucket := range line.Buckets {
			for category, ns := range bucket.Categories {
				got.add(float64(ns), category)
			}
		}
		view := run.View(t, store.Request{Start: line.Window.StartNS, End: line.Window.EndNS})
		for _, category := range Document(view, Options{Filter: filter}).Summary.Categories {
			want.add(float64(document.OrZero(category.BusyNanoseconds)), category.Name)
		}
		require.Equal(t, want, got)
	}
}

func TestTheLatestWindowEndsWhereWorkHasArrived(t *testing.T) {
	run := storetest.NewExact()
	p := run.Process(0)
	run.Seconds(1, nil)
	run.Seconds(10, func() {
		p.Do(storetest.Work{Symbol: "gemm", Change: sample.Sample{Values: sample.Values{sample.Calls: 1, sample.Time: 5e7}},
			Slices: []storetest.Slice{{At: run.Now.Add(-500 * ms), Time: 50 * ms}}})
	})
	doc := Document(run.View(t, store.Request{Last: 2 * time.Second}), Options{})
	require.Equal(t, document.Window{StartNS: run.Now.Add(-3 * time.Second).UnixNano(), EndNS: run.Now.Add(-time.Second).UnixNano()}, doc.Window)
	require.Equal(t, 0.05, *doc.Summary.Devices[0].BusyRatio)
}

func TestAWindowAmongCoarseReadingsSaysThatItMovedAndMeasuresNothing(t *testing.T) {
	for _, run := range []*storetest.Run{storetest.New(), storetest.NewExact()} {
		p := run.Process(0)
		for range 500 {
			p.Kernel("gemm", "matmul", 1, ms)
			run.ReadAfter(10 * time.Second)
		}
		start := storetest.Began.Truncate(time.Minute).Add(5*time.Minute + 10*time.Second)
		doc := Document(run.View(t, store.Request{Start: start.UnixNano(), End: start.Add(5 * time.Second).UnixNano()}), Options{})
		require.True(t, doc.Window.Moved)
		require.Equal(t, document.FindingNoData, doc.Findings[0].ID)
		require.Nil(t, doc.Summary.Processes[0].GPUNanoseconds)
		for _, metric := range doc.Metrics {
			require.NotEqual(t, document.TypeCounter, metric.Type, metric.Name)
		}
		require.False(t, Document(run.View(t, store.Request{Last: time.Minute}), Options{}).Window.Moved)
	}
}

func TestAFilterKeepsTheFindingsOfTheRunAndSaysIfNothingMatches(t *testing.T) {
	run := storetest.NewExact()
	first, second := run.Process(0), run.Process(1)
	run.Device(0)
	run.Device(1)
	run.Seconds(5, func() {
		first.Kernel("gemm", "matmul", 9, 100*ms)
		second.Kernel("gemm", "matmul", 3, 100*ms)
	})
	view := run.View(t, store.Request{})
	whole, one := Document(view, Options{By: "rank"}), Document(view, Options{Filter: sample.Filter{}.And(sample.Rank, "1")})
	require.Equal(t, []float64{0.75, 0.9, 0.25, 0.3},
		[]float64{*whole.Summary.Groups[0].Share, *whole.Summary.Groups[0].BusyRatio, *whole.Summary.Groups[1].Share, *whole.Summary.Groups[1].BusyRatio})
	require.Equal(t, whole.Findings, one.Findings)
	require.Equal(t, whole.Summary.Devices[1:], one.Summary.Devices)
	require.Equal(t, whole.Summary.Processes[1:], one.Summary.Processes)
	require.Equal(t, document.FindingNoData, Document(view, Options{Filter: sample.Filter{}.And(sample.Rank, "7")}).Findings[0].ID)
}

func TestACallHasNoMeanTimeWhileSomeAreInAnUnattributedGraph(t *testing.T) {
	run := storetest.NewExact()
	p := run.LightProcess(0)
	work := func(symbol, graph string, calls, time float64) storetest.Work {
		return storetest.Work{Symbol: symbol, Graph: graph, Change: sample.Sample{Values: sample.Values{sample.Calls: calls, sample.Time: time}}}
	}
	p.Do(work("gemm", "aa", 10, 1e6), work("gemm", "bb", 10, 0), work("(unattributed)", "bb", 0, 3e6))
	// A trace window counts a graph's calls in the graph, and measures them outside it.
	p.Do(work("flash", "cc", 10, 0), work("flash", "", 0, 2e6))
	run.Seconds(1, nil)
	s := Document(run.View(t, store.Request{}), Options{}).Summary
	require.Equal(t, []any{uint64(10), (*float64)(nil)}, []any{kernelNamed(s, "gemm").UnattributedCalls, kernelNamed(s, "gemm").NanosecondsPerCall})
	require.Equal(t, 2e5, *kernelNamed(s, "flash").NanosecondsPerCall)
}
