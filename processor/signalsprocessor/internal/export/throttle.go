package export

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// maxHeld bounds the readings held. Others pass on at once.
	maxHeld = 4096
	// batchPoints keeps a batch within an exporter's queue and a backend's limit on requests, as far as whole resources allow.
	batchPoints = 20_000
	// lastPause is the time for an exporter to send one batch at shutdown.
	lastPause = 200 * time.Millisecond
)

// Throttle holds each resource's latest reading from each source, and passes them on at an interval.
// Readings are cumulative, so the latest says all that the earlier ones did.
type Throttle struct {
	// pass returns how many points the readings made.
	pass func(context.Context, pmetric.Metrics) int

	mu   sync.Mutex
	held map[string]pmetric.ResourceMetrics

	stop     chan struct{}
	stopping sync.Once
	abandon  context.CancelFunc
	flushing sync.WaitGroup
}

// StartThrottle returns a Throttle that calls pass until it is shut down.
func StartThrottle(interval time.Duration, pass func(context.Context, pmetric.Metrics) int) *Throttle {
	ctx, abandon := context.WithCancel(context.Background())
	t := &Throttle{pass: pass, held: map[string]pmetric.ResourceMetrics{}, stop: make(chan struct{}), abandon: abandon}
	t.flushing.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				t.flush(ctx, min(interval/10, time.Second))
			case <-t.stop:
				return
			}
		}
	})
	return t
}

// Shutdown passes on what is held.
func (t *Throttle) Shutdown(ctx context.Context) {
	// A flush under way may hold a process's last reading, so only Shutdown's own deadline cuts it short.
	defer t.abandon()
	defer context.AfterFunc(ctx, t.abandon)()
	t.stopping.Do(func() { close(t.stop) })
	t.flushing.Wait()
	t.flush(ctx, lastPause)
}

// ResourceKey has the host too, since one instance id may be given to several.
func ResourceKey(attributes pcommon.Map) string {
	return vocab.Text(attributes, vocab.ResID) + "\x00" + vocab.Text(attributes, vocab.ResHostName)
}

// IsReading tells whether a resource is from a gpuprof receiver, or from a page that one has relayed.
func IsReading(resource pcommon.Resource) bool {
	return vocab.Text(resource.Attributes(), vocab.ResID) != ""
}

// readingKey is equal among one source's readings of one resource.
func readingKey(resource pmetric.ResourceMetrics) string {
	parts := []string{ResourceKey(resource.Resource().Attributes())}
	for _, scope := range resource.ScopeMetrics().All() {
		parts = append(parts, scope.Scope().Name())
	}
	return strings.Join(parts, "\x00")
}

// Take moves a run's readings out of metrics, unless they are urgent, and returns how many points will never be passed on.
func (t *Throttle) Take(metrics pmetric.Metrics, urgent func(pmetric.ResourceMetrics) bool) (superseded int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	replaced := pmetric.NewMetrics()
	metrics.ResourceMetrics().RemoveIf(func(resource pmetric.ResourceMetrics) bool {
		if !IsReading(resource.Resource()) || urgent(resource) {
			return false
		}
		if isMarked(resource, vocab.ScopeInterim) {
			resource.MoveTo(replaced.ResourceMetrics().AppendEmpty())
			return true
		}
		key := readingKey(resource)
		if earlier, known := t.held[key]; known {
			earlier.MoveTo(replaced.ResourceMetrics().AppendEmpty())
		} else if len(t.held) == maxHeld {
			return false
		}
		t.held[key] = pmetric.NewResourceMetrics()
		resource.MoveTo(t.held[key])
		return true
	})
	return replaced.DataPointCount()
}

func isMarked(resource pmetric.ResourceMetrics, key string) bool {
	for _, scope := range resource.ScopeMetrics().All() {
		if _, marked := scope.Scope().Attributes().Get(key); marked {
			return true
		}
	}
	return false
}

// release puts last the reading that says that nothing follows.
func (t *Throttle) release() (readings []pmetric.ResourceMetrics) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ends []pmetric.ResourceMetrics
	for _, key := range slices.Sorted(maps.Keys(t.held)) {
		if each := t.held[key]; isMarked(each, vocab.ScopeLastReading) {
			ends = append(ends, each)
		} else {
			readings = append(readings, each)
		}
	}
	clear(t.held)
	return append(readings, ends...)
}

// flush passes on what is held in batches. It pauses whenever it has given the exporter a full one, which its queue must first send.
func (t *Throttle) flush(ctx context.Context, pause time.Duration) {
	batch, points, queued := pmetric.NewMetrics(), 0, 0
	pass := func() {
		if queued >= batchPoints {
			select {
			case <-time.After(pause):
			case <-t.stop:
				time.Sleep(min(pause, lastPause))
			}
			queued = 0
		}
		queued += t.pass(ctx, batch)
		batch, points = pmetric.NewMetrics(), 0
	}
	for _, each := range t.release() {
		one := pmetric.NewMetrics()
		each.MoveTo(one.ResourceMetrics().AppendEmpty())
		count := one.DataPointCount()
		if points > 0 && points+count > batchPoints {
			pass()
		}
		one.ResourceMetrics().MoveAndAppendTo(batch.ResourceMetrics())
		points += count
	}
	pass()
}
