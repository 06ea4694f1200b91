package store_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

func states(fleet *storetest.Fleet) map[string]string {
	found := map[string]string{}
	for _, each := range fleet.Store.Instances().Instances {
		found[each.ID] = each.State
	}
	return found
}

// requireSteady holds every window of a run that makes one call a second to its own length.
func requireSteady(t *testing.T, run *storetest.Run, total float64) {
	t.Helper()
	require.Equal(t, total, kernelCalls(run.View(t, whole)))
	for _, length := range []time.Duration{time.Second, time.Minute, 11 * time.Minute, 20 * time.Minute} {
		view := run.View(t, store.Request{Last: length})
		require.Equal(t, float64(view.To-view.From)/1e9, kernelCalls(view), length)
		require.Less(t, time.Duration(view.To-view.From), length+time.Minute)
	}
}

func steadyRun(fleet *storetest.Fleet) (*storetest.Run, func()) {
	run := fleet.Join("a", "node", 0)
	p := run.Process(0)
	return run, func() { p.Kernel("gemm", "matmul", 10, time.Millisecond) }
}

func TestAfterAGatewaysRestartTotalsAreWholeAndWindowsAreNot(t *testing.T) {
	for _, step := range []time.Duration{time.Second, 30 * time.Second} {
		limits := storetest.GatewayLimits
		limits.Step = step
		fleet := storetest.NewFleet(limits)
		run, work := steadyRun(fleet)
		fleet.Report(360, work)
		fleet.Restart()
		for report := range 150 {
			fleet.Report(1, work)
			requireSteady(t, run, float64(3610+10*report))
		}
	}
}

func TestAProcessThatIsHeardLateAfterARestartHasNoRecentWork(t *testing.T) {
	fleet := storetest.NewFleet(storetest.GatewayLimits)
	run := fleet.Join("a", "node", 0)
	p := run.Process(0)
	p.Kernel("gemm", "matmul", 1000, time.Millisecond)
	fleet.Report(100, nil)
	fleet.Restart()
	p.Silent = true
	fleet.Report(10, nil)
	p.Silent = false
	fleet.Report(3, func() { p.Kernel("gemm", "matmul", 1, time.Millisecond) })
	require.Equal(t, 2.0, kernelCalls(run.View(t, store.Request{Last: 90 * time.Second})))
}

func TestLateAndRepeatedBatchesChangeNothing(t *testing.T) {
	for seed := range uint64(10) {
		random, fleet := rand.New(rand.NewPCG(seed, 1)), storetest.NewFleet(storetest.GatewayLimits)
		run, work := steadyRun(fleet)
		level := run.Source("")
		var sent []pmetric.Metrics
		for report := range 120 {
			work()
			level.Set(gauge, float64(report))
			run.State("cuda", vocab.StateOK, fmt.Sprint(report))
			fleet.Now = fleet.Now.Add(storetest.Interval)
			sent = append(sent, run.Reading(storetest.Interval))
			if random.IntN(10) == 0 {
				continue // It may come later.
			}
			fleet.Store.AddMetrics(sent[report])
			before := only(t, run.View(t, whole), gauge)
			for range 3 {
				fleet.Store.AddMetrics(sent[random.IntN(len(sent))])
			}
			requireSteady(t, run, float64(10+10*report))
			view := run.View(t, whole)
			require.Equal(t, [2]float64{float64(report), before.Average}, [2]float64{only(t, view, gauge).Value, only(t, view, gauge).Average})
			require.Equal(t, []any{storetest.Began.UnixNano(), fmt.Sprint(report)}, []any{view.Start, view.Sources[0].Reason})
		}
	}
}

func TestRepeatedErrorsAndSpansCountOnce(t *testing.T) {
	run, logs, traces := storetest.New(), plog.NewLogs(), ptrace.NewTraces()
	run.Seconds(2, nil)
	now := pcommon.NewTimestampFromTime(run.Now)
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i := range byte(2) {
		record, span := records.AppendEmpty(), spans.AppendEmpty()
		record.SetTimestamp(now)
		record.SetSeverityNumber(plog.SeverityNumberError)
		span.SetSpanID(pcommon.SpanID{1, i})
		span.SetStartTimestamp(now - 1)
		span.SetEndTimestamp(now)
		span.Attributes().PutStr(vocab.SpanRole, vocab.RoleRequest)
	}
	for range 3 {
		run.Store.AddLogs(logs)
		run.Store.AddTraces(traces)
	}
	view := run.View(t, whole)
	require.Equal(t, []any{int64(2), uint64(2)}, []any{view.Errors[0].Count, view.Requests.Count})
}

func TestACoarseHistoryCountsRequestsByWindow(t *testing.T) {
	fleet := storetest.NewFleet(storetest.GatewayLimits)
	run := fleet.Join("a", "node", 0)
	run.State("cuda", vocab.StateOK, "")
	fleet.Report(300, func() { run.Request(time.Second) })
	view := run.View(t, store.Request{Last: 10 * time.Minute})
	require.InDelta(t, (view.To-view.From)/int64(storetest.Interval), view.Requests.Count, 1)
	require.Equal(t, uint64(300), run.View(t, whole).Requests.Count)
}

func TestTotalsThatASenderDividesAnewReplaceTheOld(t *testing.T) {
	fleet := storetest.NewFleet(storetest.GatewayLimits)
	run := fleet.Join("a", "node", 0)
	p := run.Process(0)
	send := func(foldStart int64) pmetric.Metrics {
		fleet.Now = fleet.Now.Add(time.Minute)
		metrics := run.Reading(time.Minute)
		for _, metric := range metrics.ResourceMetrics().At(1).ScopeMetrics().At(0).Metrics().All() {
			if metric.Name() == vocab.KernelDuration.Name {
				metric.Metadata().PutInt(vocab.MetaFoldStart, foldStart)
			}
		}
		fleet.Store.AddMetrics(metrics)
		return metrics
	}
	p.Kernel("early", "matmul", 10, time.Millisecond)
	p.Kernel("other", "matmul", 90, time.Millisecond)
	p.Observe(vocab.StepDuration, 30, 1e6)
	send(1)
	old := send(1)
	p.Restart(false)
	p.Kernel("late", "matmul", 80, time.Millisecond)
	p.Kernel("other", "matmul", 20, time.Millisecond)
	p.Observe(vocab.StepDuration, 4, 1e6)
	send(2)
	p.Kernel("late", "matmul", 5, time.Millisecond)
	send(2)
	fleet.Store.AddMetrics(old)
	require.Equal(t, 105.0, kernelCalls(run.View(t, whole)))
	require.Equal(t, 5.0, kernelCalls(run.View(t, store.Request{Last: 150 * time.Second})))
	steps, _ := run.View(t, whole).Readings[1].Total(vocab.StepDuration)
	require.Equal(t, 34.0, steps, "steps begin again from zero, and are added")
}

func TestOneIDOnTwoHostsIsTwoInstances(t *testing.T) {
	fleet := storetest.NewFleet(storetest.GatewayLimits)
	for i, host := range []string{"east", "west"} {
		fleet.Join("agent", host, 0).Process(0).Kernel("gemm", "matmul", 1+i, time.Millisecond)
	}
	fleet.Report(2, nil)
	require.Len(t, states(fleet), 2)
	for name, want := range map[string]float64{"agent@east": 1, "agent@west": 2} {
		require.Equal(t, want, kernelCalls(fleet.Runs[0].View(t, store.Request{Instance: name})))
	}
	_, err := fleet.Store.View(store.Request{Instance: "agent"})
	require.ErrorContains(t, err, `"agent@east"`)
}

func TestInstancesAreCappedAndAgeOut(t *testing.T) {
	limits := storetest.GatewayLimits
	limits.Instances = 2
	fleet := storetest.NewFleet(limits)
	for _, id := range []string{"a", "b", "c"} {
		fleet.Join(id, "node-"+id, 0).Process(0).Timeline = false
	}
	fleet.Report(5, nil)
	list := fleet.Store.Instances()
	require.Equal(t, []document.Refusal{{ID: "c", Host: "node-c", Batches: 5, LatestNS: fleet.Now.UnixNano()}}, list.Refused)
	require.Equal(t, map[string]string{"a": "reporting", "b": "reporting"}, states(fleet))
	_, err := fleet.Store.View(store.Request{Instance: "c"})
	require.ErrorContains(t, err, "max_instances")

	fleet.Runs = fleet.Runs[1:]
	fleet.Report(5, nil)
	require.Equal(t, map[string]string{"b": "reporting", "c": "reporting"}, states(fleet), "a silent one makes way")
	fleet.Runs = fleet.Runs[1:]
	fleet.Report(5, nil)
	require.Equal(t, map[string]string{"b": "silent", "c": "reporting"}, states(fleet))
	fleet.Report(90, nil)
	require.Equal(t, map[string]string{"c": "reporting"}, states(fleet))
	list = fleet.Store.Instances()
	require.Equal(t, [2]int64{1, 1}, [2]int64{list.Evicted, list.Expired})
}

func TestAFleetsEndedProcessesFoldOnceNoWindowReachesThem(t *testing.T) {
	fleet := storetest.NewFleet(storetest.GatewayLimits)
	run := fleet.Join("a", "node", 0)
	p := run.Process(0)
	p.Kernel("gemm", "matmul", 7, time.Millisecond)
	p.End()
	last := run.Reading(0)
	fleet.Store.AddMetrics(last)
	fleet.Report(100, nil)
	fleet.Store.AddMetrics(last)
	view := run.View(t, whole)
	require.Equal(t, 7.0, kernelCalls(view))
	require.Equal(t, document.Other, view.Readings[1].Resource[vocab.ResProcessName])
}
