package store

import (
	"strconv"
	"time"

	"github.com/gpuprof/gpuprof/internal/margin"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

// untimedCall is what a kernel with no sample may take. A longer one is sampled, or shows as unpinned time.
const untimedCall = float64(20 * time.Microsecond)

// launchSeries is a histogram of launches: those of a kernel, or the replays of a graph.
type launchSeries struct {
	slot int32
	// kernels is how many one launch runs.
	kernels float32
}

func graphLaunches(graph *series) launchSeries {
	nodes, _ := strconv.ParseUint(graph.Label(vocab.AttrGraphNodes), 10, 32)
	return launchSeries{graph.slot, float32(max(1, nodes))}
}

// untimed is what the launches of those series whose time did not rise may have taken.
func (r rowPair) untimed(all []launchSeries) (time float64) {
	for _, each := range all {
		if int(each.slot) < len(r.after) && zeroIfNaN(r.rise(each.slot+slotSum)) == 0 {
			time += r.rise(each.slot) * float64(each.kernels) * untimedCall
		}
	}
	return time
}

// noteUntimed goes by graphs and not by the kernels in them, since a graph's time is known even while it is "(unattributed)".
func (r *Reading) noteUntimed(of *stream, rows rowPair) {
	r.Untimed = rows.untimed(of.kernels)
	// Measured times go to a graph's kernels, and none to the graph.
	if timed, _ := r.Total(vocab.CategoryTime); timed == 0 || r.HasLightTimes() {
		r.Untimed += rows.untimed(of.graphs)
	}
}

// HasLightTimes is false for a window that lies within a spell of measured times.
func (r *Reading) HasLightTimes() bool {
	if !r.IsLight() {
		return false
	}
	estimated, _ := r.Total(vocab.DeviceEstimatedTime)
	return estimated > 0
}

// LacksTimes tells whether the launches with no time may be most of the work, so that shares and busy time would be guesses.
func (r *Reading) LacksTimes() bool {
	if r.Untimed == 0 {
		return false
	}
	timed, _ := r.Total(vocab.CategoryTime)
	return r.Untimed > timed
}

// BusyError is the error of a process's busy time on a GPU, or with "" on all. Outside light mode that time is measured,
// and the errors of kernels only say how well it is divided among them.
func (r *Reading) BusyError(device string) (sum margin.Error) {
	if !r.HasLightTimes() {
		return sum
	}
	var busy, lengths float64
	for i := range r.Points {
		point := &r.Points[i]
		on := func() bool { return device == "" || point.Label(vocab.AttrHWID) == device }
		switch part, isError := vocab.CategoryError.Read(point.Name(), point.Value); {
		case isError && on():
			sum.Add(part)
		case point.Name() == vocab.DeviceBusyTime.Name && on():
			busy += point.Value
		case point.Name() == vocab.DeviceKernelTime.Name && on():
			lengths += point.Value
		}
	}
	if busy > 0 && busy < lengths {
		sum = sum.Scaled(busy / lengths)
	}
	sum.Bias += r.Untimed
	return sum
}

// Doubts are what widens the margins of a process's kernels and categories beyond their own errors.
// Only Untimed and Unpinned are set in the parts.
type Doubts struct {
	margin.Whole
	Kernels, Categories map[string]margin.Part
}

// Doubts is empty for a process with no estimates of light mode.
func (r *Reading) Doubts() (d Doubts) {
	if d.Estimated = r.HasLightTimes(); !d.Estimated {
		return d
	}
	d.Untimed, d.Kernels, d.Categories = r.Untimed, map[string]margin.Part{}, map[string]margin.Part{}
	for i := range r.Points {
		switch point := &r.Points[i]; {
		case point.Name() != vocab.KernelDuration.Name:
		case point.Label(vocab.AttrKernelName) == vocab.NameUnattributed:
			d.Unpinned += point.SumOrZero()
		case point.Value > 0 && point.SumOrZero() == 0:
			addUntimed(d.Kernels, point.Label(vocab.AttrKernelName), point.Value)
			addUntimed(d.Categories, point.Label(vocab.AttrCategory), point.Value)
		}
	}
	if d.Unpinned > 0 {
		d.findOwners(r.Points)
	}
	return d
}

func addUntimed(parts map[string]margin.Part, name string, calls float64) {
	parts[name] = margin.Part{Untimed: parts[name].Untimed + calls*untimedCall}
}

// findOwners gives the unpinned time, once, to each kernel and category with estimated time outside graphs.
func (d *Doubts) findOwners(points []Point) {
	give := func(parts map[string]margin.Part, name string) {
		parts[name] = margin.Part{Untimed: parts[name].Untimed, Unpinned: d.Unpinned}
	}
	folded := false
	for i := range points {
		if point := &points[i]; point.Name() == vocab.KernelEstimatedTime.Name && point.Value > 0 {
			give(d.Kernels, point.Label(vocab.AttrKernelName))
			give(d.Categories, point.Label(vocab.AttrCategory))
			folded = folded || point.Label(vocab.AttrCategory) == ""
		}
	}
	// The kernels that a sender has folded may be of any category.
	for i := range points {
		if point := &points[i]; folded && point.Name() == vocab.CategoryEstimatedTime.Name && point.Value > 0 {
			give(d.Categories, point.Label(vocab.AttrCategory))
		}
	}
}

// Obstacle returns the code that a point of vocab.GraphObstacle holds, or 0 if the latest reading no longer had it.
func (r *Reading) Obstacle(point *Point) uint32 {
	if point.Updated < r.To {
		return 0
	}
	return uint32(point.Value)
}
