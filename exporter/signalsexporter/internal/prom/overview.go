package prom

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// figure is a metric of the overview: one of a run's, summed over its processes, GPUs or engine replicas.
// Ended processes stay in the sums, which therefore never fall.
type figure struct {
	from       *vocab.Metric
	name, help string
	// by, if set, is the attribute that stays, as label.
	by, label string
	// ofProcesses marks a sum that lacks the ended processes after a restart of the collector.
	ofProcesses bool
	// bounds, if set, take the place of the sender's.
	bounds ladder
	// mean averages a gauge's series.
	mean bool
	// estimates, if set, is above zero wherever the figure holds an estimate.
	estimates *vocab.Metric
	// only, if set, is an attribute and the value that it must have.
	only [2]string
	// zeroFor are values of by that are shown as zero once zeroWith has points, since rate() misses a series' first value.
	zeroFor  []string
	zeroWith *vocab.Metric
}

const onEachGPU = " It is summed over GPUs, so a step of N ranks counts N times."

// figures are in the order in which they get room.
var figures = []figure{
	{from: vocab.RecordsSeen, ofProcesses: true, name: "gpuprof_records", help: "Activity records received."},
	{from: vocab.RecordsDropped, ofProcesses: true, name: "gpuprof_dropped_records", help: "Activity records lost."},
	{from: vocab.RecordsInvalid, ofProcesses: true, name: "gpuprof_invalid_records", help: "Activity records with impossible times."},
	{from: vocab.HWErrors, only: [2]string{vocab.AttrErrorType, vocab.ClassXID}, name: "gpuprof_xids", help: "XID errors of all GPUs."},
	{from: vocab.HWStatus, only: [2]string{vocab.AttrHWState, vocab.HWStateFailed}, name: "gpuprof_lost_gpus", help: "GPUs that the driver has lost."},
	{from: vocab.WorkloadErrors, by: vocab.AttrErrorClass, label: "class", name: "gpuprof_errors", help: "Errors of the workload."},
	{from: vocab.DeviceBusyTime, ofProcesses: true, estimates: vocab.DeviceEstimatedTime, name: "gpuprof_busy_seconds", help: "Time in which a kernel or graph ran, summed over processes and GPUs."},
	{from: vocab.DeviceObservedTime, ofProcesses: true, name: "gpuprof_traced_seconds", help: "Time since the first kernel, summed over processes and GPUs."},
	{from: vocab.HWGPUUtilization, mean: true, name: "gpuprof_gpu_utilization_ratio", help: "The driver's utilisation, as a mean over GPUs."},
	{from: vocab.HWGPUMemoryUsage, name: "gpuprof_gpu_memory_used_bytes", help: "Memory in use on all GPUs."},
	{from: vocab.HWPower, name: "gpuprof_gpu_power_watts", help: "Power drawn by all GPUs."},

	{from: vocab.EngineRequestsRunning, name: "gpuprof_engine_running_requests", help: "Requests being served."},
	{from: vocab.EngineRequestsWaiting, name: "gpuprof_engine_waiting_requests", help: "Requests waiting to be scheduled."},
	{from: vocab.EngineKVCacheUsage, mean: true, name: "gpuprof_engine_kv_cache_usage_ratio", help: "The share of the KV cache in use."},
	{from: vocab.EngineRequestsFinished, name: "gpuprof_engine_finished_requests", help: "Requests that have ended."},
	{from: vocab.EnginePromptTokens, name: "gpuprof_engine_prompt_tokens", help: "Prompt tokens."},
	{from: vocab.EngineOutputTokens, name: "gpuprof_engine_output_tokens", help: "Generated tokens."},
	{from: vocab.EnginePreemptions, name: "gpuprof_engine_preemptions", help: "Running requests that were put back in the queue."},
	{from: vocab.GenAIServerTimeToFirstToken, name: "gpuprof_engine_ttft_seconds", help: "A request's time from arrival to its first token."},
	{from: vocab.EngineInterTokenDuration, name: "gpuprof_engine_inter_token_seconds", help: "The time between two tokens of a request."},
	{from: vocab.GenAIServerTimePerOutputToken, name: "gpuprof_engine_tpot_seconds", help: "A request's mean time for each token after the first."},
	{from: vocab.GenAIServerRequestDuration, name: "gpuprof_engine_e2e_seconds", help: "A request's time from arrival to its last token."},
	{from: vocab.EngineQueueDuration, name: "gpuprof_engine_queue_seconds", help: "A request's time waiting to be scheduled."},

	{from: vocab.EngineEstimatedOperations, name: "gpuprof_engine_estimated_flops", help: "The engine's estimate of the floating-point operations of one GPU, summed over its replicas."},
	{from: vocab.EngineEstimatedIO, name: "gpuprof_engine_estimated_memory_bytes", help: "The engine's estimate of the bytes that one GPU read and wrote, summed over its replicas."},

	{from: vocab.StepDuration, bounds: stepBounds, ofProcesses: true, by: vocab.AttrPhase, label: "phase", name: "gpuprof_step_seconds", help: "The length of a step." + onEachGPU},
	{from: vocab.StepSequences, ofProcesses: true, by: vocab.AttrPhase, label: "phase", name: "gpuprof_step_sequences", help: "The sum of the steps' batch sizes, where they are known." + onEachGPU},
	{from: vocab.PhaseTime, ofProcesses: true, estimates: vocab.DeviceEstimatedTime, by: vocab.AttrPhase, label: "phase", name: "gpuprof_phase_seconds", help: "Kernel time in an engine's steps, summed over GPUs."},
	{from: vocab.StepSlow, ofProcesses: true, by: vocab.AttrStepCause, label: "cause", zeroWith: vocab.StepDuration, zeroFor: slices.Concat(vocab.StepCauses, vocab.HostCauses), name: "gpuprof_slow_steps", help: "Steps far slower than others of their phase and size." + onEachGPU},

	{from: vocab.GPUThrottleTime, by: vocab.AttrThrottleReason, label: "reason", name: "gpuprof_gpu_throttled_seconds", help: "Time with lowered clocks, sampled each second and summed over GPUs."},
}

// pointsByMetric holds the points that figures are made from.
type pointsByMetric map[string][]*store.Point

func gather(view *store.View) (points pointsByMetric, gpus map[string]bool) {
	points, gpus = pointsByMetric{}, map[string]bool{}
	for _, each := range figures {
		points[each.from.Name], points[cmp.Or(each.estimates, each.from).Name] = nil, nil
	}
	for i := range view.Readings {
		reading := &view.Readings[i]
		kind := reading.Resource[vocab.ResKind]
		// A MIG instance is a part of a GPU that is counted already.
		if reading.Resource[vocab.ResParent] != "" {
			continue
		}
		if kind == vocab.KindDevice {
			gpus[reading.Resource[vocab.AttrHWID]] = true
		}
		for j := range reading.Points {
			point := &reading.Points[j]
			if list, wanted := points[point.Name()]; wanted && (kind != "" || point.IsEngineFigure()) {
				points[point.Name()] = append(list, point)
			}
		}
	}
	return points, gpus
}

func (f figure) split(points []*store.Point) map[string][]*store.Point {
	groups := map[string][]*store.Point{}
	for _, point := range points {
		if point.Label(f.only[0]) == f.only[1] {
			groups[point.Label(f.by)] = append(groups[point.Label(f.by)], point)
		}
	}
	return groups
}

func sum(points []*store.Point) (total float64) {
	for _, point := range points {
		total += point.Value
	}
	return total
}

// baselines hold what each sum of a resumed run had on its first page. It counts from there, since Prometheus
// would take a fall to anything but zero for a reset, and all that is left for new work. They are nil for other runs.
type baselines map[[2]string]float64

func (b baselines) subtract(name, key string, total float64) float64 {
	if _, known := b[[2]string{name, key}]; !known && b != nil {
		b[[2]string{name, key}] = total
	}
	return max(0, total-b[[2]string{name, key}])
}

// subtractFrom does the same for each part of a histogram.
func (b baselines) subtractFrom(e entry, key string) {
	if b == nil {
		return
	}
	*e.histogram.SampleCount = uint64(b.subtract(e.name+"_count", key, float64(*e.histogram.SampleCount)))
	*e.histogram.SampleSum = b.subtract(e.name+"_sum", key, *e.histogram.SampleSum)
	for _, bucket := range e.histogram.Bucket {
		*bucket.CumulativeCount = uint64(b.subtract(fmt.Sprint(e.name, *bucket.UpperBound), key, float64(*bucket.CumulativeCount)))
	}
}

func (f figure) add(into *section, points pointsByMetric, began baselines) {
	groups := f.split(points[f.from.Name])
	for _, key := range f.zeroFor {
		if groups[key] == nil && len(points[f.zeroWith.Name]) > 0 {
			groups[key] = nil
		}
	}
	estimated := f.estimates != nil && sum(points[f.estimates.Name]) > 0
	bounds := f.bounds
	if bounds == nil {
		bounds = sendersBounds
	}
	if !f.ofProcesses {
		began = nil
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		total, with := sum(groups[key]), own(f.label, key, labelEstimated, estimate(estimated))
		if f.ofProcesses {
			total = began.subtract(f.name, key, total)
		}
		if f.from.Unit == "ns" {
			total /= 1e9
		}
		switch {
		case f.from.Kind == vocab.Histogram:
			made := histogram(f.name, f.help, groups[key], bounds, with)
			if began.subtractFrom(made, key); f.from.Unit == "ns" {
				inSeconds(made.histogram)
			}
			into.add(made)
		case f.from.Kind == vocab.Counter:
			into.add(counter(f.name, f.help, total, with))
		case f.mean:
			into.add(gauge(f.name, f.help, total/float64(len(groups[key])), with))
		default:
			into.add(gauge(f.name, f.help, total, with))
		}
	}
}

func addFigures(into *section, view *store.View, began baselines) {
	points, gpus := gather(view)
	if len(gpus) > 0 {
		into.add(gauge("gpuprof_gpus", "GPUs that the driver reports on.", float64(len(gpus)), nil))
	}
	for _, each := range figures {
		each.add(into, points, began)
	}
	categories := sample.GroupBy(sample.Category)
	for i := range view.Readings {
		categories.Add(view.Readings[i].Categories)
	}
	slices.SortFunc(categories.Groups, func(a, b sample.Sample) int { return cmp.Compare(a.Label(sample.Category), b.Label(sample.Category)) })
	for _, each := range categories.Groups {
		const name = "gpuprof_category_seconds"
		if category, time := each.Label(sample.Category), each.Values[sample.Time]; time > 0 {
			with := own("category", category, labelEstimated, estimate(each.Values[sample.EstimatedTime] > 0))
			into.add(counter(name, "Kernel time, alone and inside graphs.", began.subtract(name, category, time)/1e9, with))
		}
	}
}

func raised(finding document.Finding) entry {
	return gauge("gpuprof_finding", "1 for each finding of the last minute.", 1, own("id", finding.ID, "severity", finding.Severity))
}

func addHealth(into *section, view *store.View, found []document.Finding) {
	counts := map[string]float64{}
	for _, finding := range found {
		counts[finding.Severity]++
		into.add(raised(finding))
	}
	for _, severity := range []string{document.SeverityCritical, document.SeverityWarning, document.SeverityInfo} {
		into.add(gauge("gpuprof_findings", "How many findings the last minute has.", counts[severity], own("severity", severity)))
	}
	for _, source := range view.Sources {
		into.add(gauge("gpuprof_source_state", "1 for the state that each source is in.", 1, own("source", source.Name, "state", source.State)))
	}
}

// ageOf is NaN before the first reading.
func ageOf(view *store.View) float64 {
	if len(view.Readings) == 0 {
		return math.NaN()
	}
	return float64(max(0, view.Now-view.To)) / 1e9
}
