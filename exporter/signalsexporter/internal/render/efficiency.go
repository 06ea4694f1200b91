package render

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// The parts of a figure per token are read up to a second apart, at each end of its span.
const (
	unalignedSpan   = 2e9
	shortestServing = 2 * unalignedSpan
)

// peaks are from the makers' data sheets: bytes a second, and dense 16-bit operations a second.
var peaks = map[string]struct{ bytes, operations float64 }{
	"NVIDIA A10":            {600e9, 125e12},
	"NVIDIA A100-PCIE-40GB": {1555e9, 312e12},
	"NVIDIA A100-SXM4-40GB": {1555e9, 312e12},
	"NVIDIA A100 80GB PCIe": {1935e9, 312e12},
	"NVIDIA A100-SXM4-80GB": {2039e9, 312e12},
	"NVIDIA L4":             {300e9, 121e12},
	"NVIDIA L40S":           {864e9, 362e12},
	"NVIDIA H100 80GB HBM3": {3350e9, 989e12},
	"NVIDIA H200":           {4800e9, 989e12},
}

// servingTally has rates a second, since each source has a span of its own. What is not known is NaN.
type servingTally struct {
	engine engineTally
	// gpus are those that the run used, with how busy it kept each.
	gpus             map[string]*float64
	watts, sequences float64
	// dram and tensor are sums over the GPUs.
	dram, tensor float64
	models       []string
}

func secondsOf(r *store.Reading) float64 { return float64(r.To-r.From) / 1e9 }

func tallyServing(readings []store.Reading, from int64) *servingTally {
	t := &servingTally{engine: newEngineTally(), gpus: map[string]*float64{}}
	// A process may live for less than the span, and adds nothing outside its life.
	span := 0.0
	for i := range readings {
		if t.engine.add(&readings[i], from); slices.Contains([]string{vocab.KindProcess, vocab.KindDevice}, readings[i].Resource[vocab.ResKind]) {
			span = max(span, secondsOf(&readings[i]))
		}
	}
	for i := range readings {
		if r := &readings[i]; r.Resource[vocab.ResKind] == vocab.KindProcess {
			t.addProcess(r, span)
		}
	}
	devices := map[string][]*store.Reading{}
	for i := range readings {
		if r := &readings[i]; r.Resource[vocab.ResKind] == vocab.KindDevice {
			devices[r.Resource[vocab.AttrHWID]] = append(devices[r.Resource[vocab.AttrHWID]], r)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.gpus)) {
		t.addDevice(devices[id])
	}
	if len(t.gpus) == 0 {
		t.watts = math.NaN()
	}
	return t
}

func (t *servingTally) addProcess(r *store.Reading, span float64) {
	for i := range r.Points {
		switch point := &r.Points[i]; {
		case !(point.Value > 0):
		case point.Name() == vocab.DeviceBusyTime.Name:
			*entryOf(t.gpus, point.Label(vocab.AttrHWID)) += point.Value / span
		case point.Name() == vocab.ProcessGPUMemoryUsage.Name:
			entryOf(t.gpus, point.Label(vocab.AttrHWID))
		case point.Name() == vocab.StepSequences.Name:
			t.sequences += point.Value / span
		}
	}
}

// addDevice takes the readings of all the sources that report on one GPU.
func (t *servingTally) addDevice(readings []*store.Reading) {
	watts, dram, tensor, model := math.NaN(), math.NaN(), math.NaN(), ""
	for _, r := range readings {
		model = cmp.Or(model, r.Resource[vocab.AttrHWName])
		if joules := total(r, vocab.HWEnergy); joules > 0 && r.Subtracted {
			watts = joules / secondsOf(r)
		}
		for _, point := range slices.Concat(r.Points, r.Lapsed) {
			switch point.Name() {
			case vocab.GPUDRAMActivity.Name:
				dram = point.Average
			case vocab.GPUTensorActivity.Name:
				tensor = point.Average
			}
		}
	}
	t.watts, t.dram, t.tensor, t.models = t.watts+watts, t.dram+dram, t.tensor+tensor, append(t.models, model)
}

// tokenRate is NaN unless the count covers the same work as the other figures.
func (t *servingTally) tokenRate() float64 {
	rate := document.OrNaN(t.engine.rate(vocab.EngineOutputTokens))
	// llama.cpp counts a reply's tokens only when it ends, so the count must agree with the steps, or no reply be under way.
	const nearly = 0.05
	agrees := math.Abs(t.sequences-rate) <= nearly*rate || t.sequences == 0 && t.engine.sum(vocab.EngineRequestsRunning) == 0
	if !(rate > 0) || float64(t.engine.to-t.engine.from) < shortestServing || t.engine.name == "llamacpp" && !agrees {
		return math.NaN()
	}
	return rate
}

// busy is the GPU time of a second. A GPU with none has not been traced.
func (t *servingTally) busy(view *store.View) (ns, relativeMargin float64) {
	for _, each := range listOf(t.gpus) {
		ns += each
	}
	var whole float64
	var within margin.Error
	for i := range view.Readings {
		if r := &view.Readings[i]; r.LacksTimes {
			return math.NaN(), 0
		} else if r.IsTraced() {
			whole += document.ZeroIfNaN(total(r, vocab.DeviceBusyTime))
			within.Add(r.BusyError(""))
		}
	}
	if ns == 0 || whole == 0 {
		return math.NaN(), 0
	}
	return ns, within.Margin() / whole
}

// efficiency is nil if none of its figures is known.
func efficiency(view *store.View) *document.Efficiency {
	t := tallyServing(view.Serving, view.From)
	tokens, gpus := t.tokenRate(), float64(len(t.gpus))
	busy, relativeMargin := t.busy(view)
	e := document.Efficiency{
		JoulesPerToken: significant(t.watts / tokens), GPUNanosecondsPerToken: knownInt(busy / tokens),
		BandwidthShare: document.Ratio(t.dram, gpus), ArithmeticShare: document.Ratio(t.tensor, gpus),
	}
	unaligned := unalignedSpan / float64(t.engine.to-t.engine.from)
	e.JoulesPerTokenMargin = significant(t.watts / tokens * unaligned)
	e.GPUNanosecondsPerTokenMargin = document.TimeMargin(e.GPUNanosecondsPerToken, busy/tokens*(relativeMargin+unaligned))
	// Each replica within an engine has a series of its own. Without --enable-mfu-metrics they stay at zero.
	replicas := float64(len(t.engine.points[vocab.EngineEstimatedOperations.Name]))
	bytes, operations := document.OrNaN(t.engine.rate(vocab.EngineEstimatedIO))/replicas, document.OrNaN(t.engine.rate(vocab.EngineEstimatedOperations))/replicas
	if operations > 0 {
		e.BytesPerSecond, e.FLOPSPerSecond = significant(bytes), significant(operations)
	}
	if peak := peaks[strings.Join(slices.Compact(t.models), " and ")]; e.BandwidthShare != nil || e.ArithmeticShare != nil {
		e.Source = new(document.FromGPM)
	} else if operations > 0 && bytes <= peak.bytes && operations <= peak.operations {
		e.BandwidthShare, e.ArithmeticShare, e.Source = document.Ratio(bytes, peak.bytes), document.Ratio(operations, peak.operations), new(document.FromEngine)
	}
	if e == (document.Efficiency{}) {
		return nil
	}
	e.StartNS, e.BusyShare = view.ServingFrom, document.Ratio(busy/1e9, gpus)
	return &e
}
