// Package history keeps past values of a row of counters, finely for minutes
// and coarsely for hours. Times are nanoseconds since the Unix epoch.
package history

import (
	"slices"
	"sort"
	"time"
)

// Longest is the most history that can be kept.
const Longest = 24 * time.Hour

const (
	second = int64(time.Second)
	minute = int64(time.Minute)
	hour   = int64(time.Hour)
)

// Each step divides the next, so that thinning keeps what a coarser tier needs.
var tiers = [...]struct{ age, step int64 }{
	{10 * minute, second},
	{hour, 10 * second},
	{3 * hour, minute},
	{int64(Longest), 10 * minute},
}

// keyframeSpan is how long snapshots share a base. Their differences from it stay short.
const keyframeSpan = minute

// Log is the snapshots of one row, oldest first. The row only grows. The zero value is empty.
type Log struct {
	snapshots []snapshot
	keyframe  *keyframe
	// keyValues is keyframe, decoded.
	keyValues []float64
}

type keyframe struct {
	at      int64
	encoded []byte
}

type snapshot struct {
	at int64
	// base is nil for a snapshot that stands alone.
	base    *keyframe
	encoded []byte
}

// Record adds the values that were read at a time.
func (l *Log) Record(at int64, values []float64) {
	// This also forgets a future that the clock has stepped back from.
	for len(l.snapshots) > 0 && cell(l.snapshots[len(l.snapshots)-1].at, second) >= cell(at, second) {
		l.snapshots = l.snapshots[:len(l.snapshots)-1]
	}
	if l.keyframe == nil || at < l.keyframe.at || at-l.keyframe.at >= keyframeSpan {
		l.keyframe = &keyframe{at, encode(values, nil)}
		l.keyValues = append(l.keyValues[:0], values...)
	}
	l.snapshots = append(l.snapshots, snapshot{at, l.keyframe, encode(values, l.keyValues)})
}

// Time returns when the last snapshot up to t was taken.
func (l *Log) Time(t int64) (at int64, ok bool) {
	if i := l.find(t); i >= 0 {
		return l.snapshots[i].at, true
	}
	return 0, false
}

// Values returns the last snapshot up to t, or nil.
func (l *Log) Values(t int64) []float64 {
	if i := l.find(t); i >= 0 {
		return l.snapshots[i].values()
	}
	return nil
}

func (l *Log) find(t int64) int {
	return sort.Search(len(l.snapshots), func(i int) bool { return l.snapshots[i].at > t }) - 1
}

func (s snapshot) values() []float64 {
	if s.base == nil {
		return decode(s.encoded, nil)
	}
	return decode(s.encoded, decode(s.base.encoded, nil))
}

// Thin drops the snapshots that no time from Snap, back to oldest, would find.
func (l *Log) Thin(now, oldest int64) {
	kept := l.snapshots[:0]
	for i, current := range l.snapshots {
		step := keptStep(now - current.at)
		if i+1 < len(l.snapshots) {
			next := l.snapshots[i+1].at
			if next <= oldest || cell(next, step) == cell(current.at, step) {
				continue
			}
		}
		if step >= keyframeSpan && current.base != nil {
			current = snapshot{at: current.at, encoded: encode(current.values(), nil)}
		}
		kept = append(kept, current)
	}
	clear(l.snapshots[len(kept):])
	l.snapshots = slices.Clip(kept)
}

// keptStep lags the tiers by a step, so that a time on a tier's edge finds its snapshot.
func keptStep(age int64) int64 {
	for i, tier := range tiers[:len(tiers)-1] {
		if age <= tier.age+2*tiers[i+1].step {
			return tier.step
		}
	}
	return tiers[len(tiers)-1].step
}

// Snap moves t to the nearest time at which every Log has kept what it had.
func Snap(t, now int64) int64 {
	if now-t <= tiers[0].age {
		return t
	}
	step := tiers[len(tiers)-1].step
	for _, tier := range slices.Backward(tiers[1:]) {
		if now-t <= tier.age {
			step = tier.step
		}
	}
	return (t + step/2) / step * step
}

// cell numbers the steps of a grid. A time on a line belongs to the step that ends there.
func cell(t, step int64) int64 {
	return (t + step - 1) / step
}
