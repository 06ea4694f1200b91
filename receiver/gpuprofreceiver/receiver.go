package gpuprofreceiver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/host"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

const (
	// lastReadingLimit is how long Shutdown waits in all. Naming thousands of kernels on a busy host takes seconds.
	lastReadingLimit = 8 * time.Second
	// lastDeliveryLimit is how much longer it waits for a pipeline that is blocked.
	lastDeliveryLimit = 2 * time.Second
	stuckPoll         = 100 * time.Millisecond
)

// gpuReceiver reads each source on a goroutine of its own, so that none can hold up another.
type gpuReceiver struct {
	config   *Config
	settings receiver.Settings
	sources  func(*Config) []source.Source
	outlet

	run   *source.Run
	board *healthBoard
	stop  chan struct{}
	loops []*loop
	// delivering is held shared by deliveries, and alone to close the way for good.
	delivering sync.RWMutex
	closed     bool
	// delivery outlives the context of Start. Ending it frees a delivery that waits, as for room in a queue.
	delivery    context.Context
	endDelivery context.CancelFunc
}

// loop is one goroutine of the receiver.
type loop struct {
	done chan struct{}
	// calledAt is when it called its source, and nil while it is anywhere else.
	calledAt atomic.Pointer[time.Time]
}

func (l *loop) call(method func()) {
	l.calledAt.Store(new(time.Now()))
	defer l.calledAt.Store(nil)
	method()
}

// await returns when the loop has ended or its source is hung.
func (l *loop) await(ctx context.Context) {
	for {
		if since := l.calledAt.Load(); since != nil && time.Since(*since) >= source.HungFloor {
			return
		}
		select {
		case <-l.done:
			return
		case <-ctx.Done():
			return
		case <-time.After(stuckPoll):
		}
	}
}

func (r *gpuReceiver) Start(_ context.Context, collector component.Host) error {
	start, err := r.config.startTime()
	if err != nil {
		return err
	}
	if err := r.open(r.settings, r.config.Metrics); err != nil {
		return err
	}
	describe := host.NewRun
	if r.config.DropDir != "" {
		describe = host.NewAgentRun
	}
	r.run = describe(r.config.InstanceID, start, r.config.ResourceAttributes)
	r.run.Interval = r.config.CollectionInterval
	r.run.WantsProfiles, r.run.WantsKernelMetrics = r.profiles != nil, r.config.KernelMetrics || r.profiles == nil
	r.run.PacksProfiles, r.run.MostKernelTurns = r.config.PackProfiles, int(r.config.KernelMetricsInterval/r.config.CollectionInterval)
	r.board = newHealthBoard(r.run, r.settings.Logger, collector, r.deliver)
	r.stop = make(chan struct{})
	r.delivery, r.endDelivery = context.WithCancel(context.Background())
	r.startLoop(func(*loop) { r.repeat(func(bool) { r.board.publish(false) }) })
	for _, origin := range r.sources(r.config) {
		r.startLoop(func(own *loop) {
			r.repeat(func(last bool) { r.read(own, origin, last) })
			own.call(origin.Close)
		})
	}
	return nil
}

func (r *gpuReceiver) startLoop(body func(*loop)) {
	own := &loop{done: make(chan struct{})}
	r.loops = append(r.loops, own)
	go func() {
		defer close(own.done)
		body(own)
	}()
}

// repeat calls step now, at every interval, and once more at Shutdown.
func (r *gpuReceiver) repeat(step func(last bool)) {
	ticker := time.NewTicker(r.config.CollectionInterval)
	defer ticker.Stop()
	for {
		step(false)
		select {
		case <-ticker.C:
		case <-r.stop:
		}
		// Asked alone, since after a slow step both are ready, and a tick must not put off the end.
		select {
		case <-r.stop:
			step(true)
			return
		default:
		}
	}
}

func (r *gpuReceiver) read(own *loop, origin source.Source, last bool) {
	reading := source.NewReading(r.run, origin.Name(), time.Now())
	reading.Last = last
	r.board.begin(origin.Name())
	defer func() {
		if failure := recover(); failure != nil {
			r.settings.Logger.Error("source failed", zap.String("source", origin.Name()), zap.Any("panic", failure), zap.Stack("stack"))
			reading.Report(source.Unavailable(origin.Name(), source.PanicReason(failure)))
		}
		r.board.finish(origin.Name(), reading.Health)
	}()
	own.call(func() { origin.Read(reading) })
	r.deliver(reading)
}

func (r *gpuReceiver) deliver(reading *source.Reading) {
	r.delivering.RLock()
	defer r.delivering.RUnlock()
	if r.closed {
		return
	}
	if err := r.send(r.delivery, reading); err != nil {
		// The exporter that refused the data counts and logs it.
		r.settings.Logger.Debug("a pipeline refused a reading", zap.Error(err))
	}
}

func (r *gpuReceiver) Shutdown(ctx context.Context) error {
	if r.stop == nil {
		return nil
	}
	close(r.stop)
	whole, giveUp := context.WithTimeout(ctx, lastReadingLimit+lastDeliveryLimit)
	defer giveUp()
	context.AfterFunc(whole, r.endDelivery)
	ctx, cancel := context.WithTimeout(ctx, lastReadingLimit)
	defer cancel()
	for _, each := range r.loops {
		each.await(ctx)
	}
	r.board.publish(true)
	r.delivering.Lock()
	defer r.delivering.Unlock()
	r.closed = true
	return nil
}
