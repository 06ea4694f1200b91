package store

import (
	"slices"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/steplog"
	"github.com/gpuprof/gpuprof/internal/model/sample"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

// Where returns the view with only the samples that match, and only the processes and GPUs that they can be on.
// The host, the engine and the errors stay.
func (v *View) Where(filter sample.Filter) *View {
	if filter.IsEmpty() {
		return v
	}
	narrowed := *v
	narrowed.Readings, narrowed.Serving = nil, nil // Tokens cannot be divided among GPUs or kernels.
	narrowed.SlowSteps = steplog.Select(v.SlowSteps, filter)
	processes, devices := map[string]bool{}, map[string]bool{}
	for i := range v.Readings {
		if reading := &v.Readings[i]; reading.Resource[vocab.ResKind] == vocab.KindProcess {
			for _, device := range reading.devicesWhere(filter) {
				processes[vocab.ProcessKey(reading.Resource)], devices[device] = true, true
			}
		}
	}
	picksProcesses := filter.Restricts(sample.PID) || filter.Restricts(sample.Rank)
	for _, reading := range v.Readings {
		switch reading.Resource[vocab.ResKind] {
		case vocab.KindProcess:
			// What the operating system says of a process goes with what its tracer does.
			if !processes[vocab.ProcessKey(reading.Resource)] || reading.IsTraced() && len(reading.devicesWhere(filter)) == 0 {
				continue
			}
			reading.narrow(filter)
		case vocab.KindDevice:
			if device := reading.Resource[vocab.AttrHWID]; picksProcesses && !devices[device] || !filter.Allows(reading.attribute) {
				continue
			}
		}
		narrowed.Readings = append(narrowed.Readings, reading)
	}
	return &narrowed
}

func (r *Reading) attribute(key string) string { return r.Resource[key] }

// Origin returns the labels of a process's work on a device.
func (r *Reading) Origin(device string) *sample.Labels { return sample.OriginOf(r.attribute, device) }

// devicesWhere returns the GPUs on which a process may have samples that match. It has "" too if any would do.
func (r *Reading) devicesWhere(filter sample.Filter) (devices []string) {
	seen := map[string]bool{}
	note := func(device string) {
		if !seen[device] && (device != "" || !filter.Restricts(sample.Device)) && filter.AllowsOrigin(r.Origin(device)) {
			devices = append(devices, device)
		}
		seen[device] = true
	}
	note("")
	for i := range r.Points {
		note(r.Points[i].Label(vocab.AttrHWID))
	}
	for i := range r.Categories {
		note(r.Categories[i].Label(sample.Device))
	}
	return devices
}

func (r *Reading) narrow(filter sample.Filter) {
	r.Points = slices.DeleteFunc(slices.Clone(r.Points), func(point Point) bool { return !filter.Allows(point.Label) })
	if r.Idle = filter.Select(r.Idle); filter.RestrictsWork() {
		r.Idle = nil
	}
	r.Steps = selectSteps(r.Steps, filter.OfSteps())
	if selected := filter.Select(r.Samples); len(selected) < len(r.Samples) {
		if filter.Restricts(sample.Range) || filter.Restricts(sample.Phase) {
			sample.AddSelectionErrors(selected, r.Samples)
		}
		r.Samples = selected
		if r.sumSamples(true); filter.RestrictsWork() && !slices.ContainsFunc(selected, hasPhase) {
			r.Phases = nil // Those from metrics are of all kernels.
		}
	}
}
