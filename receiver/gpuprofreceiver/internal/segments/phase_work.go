package segments

import (
	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/margin"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// phaseWork is the kernels that were launched in one phase.
type phaseWork struct {
	calls, time float64
	err         margin.Error
}

// add leaves out a correction downwards, since these become counters.
func (w *phaseWork) add(other phaseWork) {
	w.calls, w.time = w.calls+max(0, other.calls), w.time+max(0, other.time)
	w.err.Add(margin.Error{Variance: max(0, other.err.Variance), Bias: max(0, other.err.Bias)})
}

// devicePhases is one device's work by phase.
type devicePhases [segment.Phases]phaseWork

// addRow adds the parts of a row's change. The time that it divided by calls may belong to any of the rival phases.
func (d *devicePhases) addRow(parts []part, rivals phaseSet) {
	var divided [segment.Phases]float64
	var all float64
	for i := range parts {
		phase, values := parts[i].site.Phase, &parts[i].change.Values
		own := &d[phase]
		own.calls, own.time = own.calls+values[sample.Calls], own.time+values[sample.Time]
		own.err.Add(margin.Error{Variance: values[sample.Variance], Bias: values[sample.Bias]})
		divided[phase], all = divided[phase]+values[sample.DividedByCalls], all+values[sample.DividedByCalls]
	}
	for phase, own := range divided {
		if rivals.hasAmongOthers(phase) {
			d[phase].err.Bias += max(own, all-own)
		}
	}
}

// phaseSet has a bit for each phase.
type phaseSet uint8

func (s phaseSet) hasAmongOthers(phase int) bool { return s&(1<<phase) != 0 && s != 1<<phase }

func (t *sites) takePhaseWork() map[devicePhase]phaseWork {
	taken := map[devicePhase]phaseWork{}
	for device := range t.phases {
		for phase, work := range t.phases[device] {
			if phase != 0 && work != (phaseWork{}) {
				taken[devicePhase{uint8(device), uint8(phase)}] = work
			}
		}
	}
	clear(t.phases)
	return taken
}
