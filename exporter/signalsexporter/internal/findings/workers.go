package findings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// longestShortGap, about 8 ms, parts the gaps between launches from the pauses between requests.
	longestShortGap = 1 << 23
	// A worker is judged if it had work for this long, and for this share of the time that it was traced.
	leastWorking, leastWorkingShare = 0.5 * second, 0.1
	// tolerableLoss is the share of records that can be lost before the holes pass for idle time.
	tolerableLoss = 0.01
	// leastDemand is how long requests must have been pending for readings a second apart to tell.
	leastDemand = 5 * second
)

// worker is one process's work on one GPU. Times are nanoseconds.
type worker struct {
	process *store.Reading
	device  string

	observed, busy, graphTime float64
	// launches counts kernels inside graphs too, which every trace mode can.
	launches float64
	// shortGaps is the idle time between launches that kept coming, and demand the time with requests pending.
	shortGaps, demand float64
	// elsewhere is the time in which the GPU was copying, setting memory or serving another process.
	elsewhere float64
	// elsewhereError and busyError are zero where those times are measured.
	elsewhereError, busyError margin.Error
	// categories are the parts of whole.
	categories  map[string]margin.Part
	whole       margin.Whole
	transfers   map[string]*transfer
	collectives float64
	estimated   bool
	lightTimes  bool
	lossy       bool
	// shared is set if programs outside the run keep its GPU busy.
	shared bool
}

type transfer struct {
	time, bytes float64
	err         margin.Error
}

// working is the time in which the worker had work to do.
func (w *worker) working() float64 { return max(w.busy+w.shortGaps, w.demand) }

// elapsed is the working time and every pause.
func (w *worker) elapsed() float64 { return max(w.observed, w.working()) }

// idle is the part of elapsed in which the GPU did nothing, whatever the reason.
func (w *worker) idle() float64 { return max(0, w.elapsed()-w.busy-w.elsewhere) }

// starved is the part of working in which the GPU waited for the host.
func (w *worker) starved() float64 { return max(0, w.working()-w.busy-w.elsewhere) }

// starvedMargin is that of the work, since what an estimate takes from the work it gives to the gaps, and the gaps
// that may be CUPTI's doing.
func (w *worker) starvedMargin() float64 {
	both := w.busyError
	both.Add(w.elsewhereError)
	return both.Margin() + w.slowdown()
}

func (w *worker) busyTime() float64 { return w.busy }

func (w *worker) communication() float64 { return w.categories[vocab.CategoryCommunication].Busy }

func (w *worker) communicationMargin() float64 {
	return w.whole.OfTime(w.categories[vocab.CategoryCommunication])
}

// communicationShare returns its share of kernel time, and the margin of that.
func (w *worker) communicationShare() (share, within float64) {
	if w.whole.Busy == 0 {
		return 0, 0
	}
	return w.communication() / w.whole.Busy, w.whole.OfShare(w.categories[vocab.CategoryCommunication])
}

func (w *worker) judged() bool {
	return !w.lossy && w.busy > 0 && w.working() >= max(leastWorking, leastWorkingShare*w.observed)
}

func workersOf(view *store.View) (workers []*worker) {
	for i := range view.Readings {
		if process := &view.Readings[i]; process.IsTraced() && process.Resource[vocab.ResProcessName] != vocab.NameOther {
			workers = append(workers, workersOfProcess(process)...)
		}
	}
	for _, device := range devicesOf(workers) {
		shareGaps(Where(workers, func(w *worker) bool { return w.device == device && w.observed > 0 }))
	}
	for _, each := range workers {
		for _, other := range workers {
			together := other.process.From < each.process.To && each.process.From < other.process.To
			if other != each && other.device == each.device && together {
				each.elsewhere += other.busy
				each.elsewhereError.Add(other.busyError)
			}
		}
	}
	return workers
}

// shareGaps gives the workers of one GPU their parts of the time between them, in which it had none.
func shareGaps(workers []*worker) {
	start := func(w *worker) float64 { return float64(w.process.To) - w.observed }
	slices.SortFunc(workers, func(a, b *worker) int { return cmp.Compare(start(a), start(b)) })
	var gaps, end float64
	for _, each := range workers {
		if end != 0 {
			gaps += max(0, start(each)-end)
		}
		end = max(end, float64(each.process.To))
	}
	all := sum(workers, func(w *worker) float64 { return w.observed })
	for _, each := range workers {
		each.observed += gaps * each.observed / all
	}
}

func workersOfProcess(process *store.Reading) (workers []*worker) {
	byDevice := map[string]*worker{}
	on := func(device string) *worker {
		if byDevice[device] == nil {
			byDevice[device] = &worker{process: process, device: device, transfers: map[string]*transfer{}, categories: map[string]margin.Part{}, whole: process.Doubts}
		}
		return byDevice[device]
	}
	for i := range process.Points {
		if device := process.Points[i].Label(vocab.AttrHWID); device != "" {
			on(device).add(&process.Points[i])
		}
	}
	for i := range process.Categories {
		on(process.Categories[i].Label(sample.Device)).addCategory(&process.Categories[i])
	}
	for _, each := range graphTransfers.Select(process.Samples) {
		on(each.Label(sample.Device)).launches -= each.Values[sample.Calls]
	}
	delete(byDevice, "")
	lost := total(process, vocab.RecordsDropped) + total(process, vocab.RecordsInvalid) + total(process, vocab.RecordsLate)
	lossy := process.Resource[vocab.ResTraceMode] == vocab.TraceNoKernels || lost > tolerableLoss*total(process, vocab.RecordsSeen) ||
		process.LacksTimes || total(process, vocab.DeviceUnobservedTime) > tolerableLoss*total(process, vocab.DeviceObservedTime)
	for _, device := range slices.Sorted(maps.Keys(byDevice)) {
		byDevice[device].lossy, byDevice[device].busyError = lossy, process.BusyError(device)
		workers = append(workers, byDevice[device])
	}
	return workers
}

// graphTransfers are the nodes of graphs that count as kernels, and are no launches.
var graphTransfers = sample.Filter{}.And(sample.Kernel, segment.NameGraphCopies, segment.NameGraphMemsets)

func (w *worker) addCategory(category *sample.Sample) {
	name, values := category.Label(sample.Category), &category.Values
	w.categories[name] = values.Part()
	w.whole.Include(values.Part())
	w.launches, w.estimated = w.launches+values[sample.Calls], w.estimated || values[sample.EstimatedTime] > 0
	if name == vocab.CategoryCommunication {
		w.collectives = values[sample.Calls]
	}
}

func (w *worker) add(point *store.Point) {
	switch point.Name() {
	case vocab.GraphDuration.Name:
		w.graphTime += point.SumOrZero()
	case vocab.DeviceObservedTime.Name:
		w.observed += point.Value
	case vocab.DeviceBusyTime.Name:
		w.busy += point.Value
	case vocab.DeviceEstimatedTime.Name:
		w.lightTimes = point.Value > 0
	case vocab.DeviceIdleGap.Name:
		w.shortGaps += shortGapTime(point)
	case vocab.MemsetDuration.Name:
		w.elsewhere += point.SumOrZero()
	case vocab.CopyDuration.Name:
		w.elsewhere += point.SumOrZero()
		w.transfer(point).time += point.SumOrZero()
	case vocab.CopySize.Name:
		w.transfer(point).bytes += point.Value
	default:
		if part, found := vocab.TransferError.Read(point.Name(), point.Value); found {
			w.elsewhereError.Add(part)
			w.transfer(point).err.Add(part)
		}
	}
}

func (w *worker) transfer(point *store.Point) *transfer {
	kind := point.Label(vocab.AttrKind)
	if w.transfers[kind] == nil {
		w.transfers[kind] = &transfer{}
	}
	return w.transfers[kind]
}

// shortGapTime is exact if there were no long gaps. Otherwise each short one is taken as the middle of its bucket.
func shortGapTime(gaps *store.Point) float64 {
	var short, longAtLeast, longAtMost float64
	for _, bucket := range gaps.Buckets {
		if count := float64(bucket.Count); bucket.Upper <= longestShortGap {
			short += count * (max(0, bucket.Lower) + bucket.Upper) / 2
		} else {
			longAtLeast += count * bucket.Lower
			longAtMost += count * bucket.Upper
		}
	}
	if short == 0 {
		return 0
	}
	return max(0, min(max(short, gaps.SumOrZero()-longAtMost), gaps.SumOrZero()-longAtLeast))
}

// addDemand gives the time with requests pending to the busiest worker, since the others may have had no part in them.
func (f *facts) addDemand() {
	if len(f.workers) == 0 || f.gaugesLinger() {
		return
	}
	busiest := slices.MaxFunc(f.workers, func(a, b *worker) int { return cmp.Compare(a.busy, b.busy) })
	if demand := min(pendingTime(f.view.Readings), busiest.observed); demand >= leastDemand {
		busiest.demand = demand
	}
}

func wholeAttribute(reading *store.Reading, key string) any {
	return wholeNumber(reading.Resource[key])
}

func wholeNumber(text string) any {
	if value, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value
	}
	return nil
}

func identify(process *store.Reading) evidence {
	return evidence{"pid": wholeAttribute(process, vocab.ResPID), "rank": wholeAttribute(process, vocab.ResRank)}
}

func (w *worker) identify() evidence {
	identity := identify(w.process)
	identity["device"] = w.device
	return identity
}

func devicesOf(workers []*worker) []string {
	devices := make([]string, len(workers))
	for i, each := range workers {
		devices[i] = each.device
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

func listDevices(workers []*worker) []string {
	devices := devicesOf(workers)
	return devices[:min(len(devices), maxListed)]
}
