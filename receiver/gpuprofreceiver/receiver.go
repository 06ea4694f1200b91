package gpuprofreceiver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.uber.org/zap"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/host"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"
)

// lastReadingLimit is how long Shutdown waits for a source that may never answer.
const lastReadingLimit = time.Second

// gpuReceiver reads each source on a goroutine of its own, so that none can hold up another.
type gpuReceiver struct {
	config  *Config
	logger  *zap.Logger
	sources func(*Config) []source.Source

	metrics  consumer.Metrics
	logs     consumer.Logs
	profiles xconsumer.Profiles

	run     *source.Run
	board   *healthBoard
	stop    chan struct{}
	running sync.WaitGroup
	// delivering is held shared by deliveries, and alone to close the way for good.
	delivering sync.RWMutex
	closed     bool
}

func (r *gpuReceiver) Start(context.Context, component.Host) error {
	start, err := r.config.startTime()
	if err != nil {
		return err
	}
	r.run = host.NewRun(r.config.InstanceID, start, r.config.ResourceAttributes)
	r.run.Interval = r.config.CollectionInterval
	r.run.WantsProfiles = r.profiles != nil
	r.board = newHealthBoard(r.run, r.logger, r.deliver)
	r.stop = make(chan struct{})
	r.running.Go(func() { r.repeat(func(bool) { r.board.publish(false) }) })
	for _, origin := range r.sources(r.config) {
		r.running.Go(func() {
			r.repeat(func(last bool) { r.read(origin, last) })
			origin.Close()
		})
	}
	return nil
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
			step(true)
			return
		}
	}
}

func (r *gpuReceiver) read(origin source.Source, last bool) {
	reading := source.NewReading(r.run, origin.Name(), time.Now())
	reading.Last = last
	r.board.begin(origin.Name())
	defer func() {
		if failure := recover(); failure != nil {
			r.logger.Error("source failed", zap.String("source", origin.Name()), zap.Any("panic", failure), zap.Stack("stack"))
			reading.Report(source.Unavailable(origin.Name(), fmt.Sprint("gpuprof failed while reading it: ", failure)))
		}
		r.board.finish(origin.Name(), reading.Health)
	}()
	origin.Read(reading)
	r.deliver(reading)
}

func (r *gpuReceiver) deliver(reading *source.Reading) {
	r.delivering.RLock()
	defer r.delivering.RUnlock()
	if r.closed {
		return
	}
	ctx := context.Background()
	var err error
	if r.metrics != nil && reading.Metrics.ResourceMetrics().Len() > 0 {
		err = r.metrics.ConsumeMetrics(ctx, reading.Metrics)
	}
	if r.logs != nil && reading.Logs.ResourceLogs().Len() > 0 {
		err = errors.Join(err, r.logs.ConsumeLogs(ctx, reading.Logs))
	}
	if r.profiles != nil && reading.Profiles.ResourceProfiles().Len() > 0 {
		err = errors.Join(err, r.profiles.ConsumeProfiles(ctx, reading.Profiles))
	}
	if err != nil {
		// The exporter that refused the data counts and logs it.
		r.logger.Debug("a pipeline refused a reading", zap.Error(err))
	}
}

func (r *gpuReceiver) Shutdown(ctx context.Context) error {
	if r.stop == nil {
		return nil
	}
	close(r.stop)
	done := make(chan struct{})
	go func() {
		r.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(lastReadingLimit):
	}
	r.board.publish(true)
	r.delivering.Lock()
	defer r.delivering.Unlock()
	r.closed = true
	return nil
}
