package signalsprocessor

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/processor/signalsprocessor/internal/export"
	"github.com/gpuprof/gpuprof/processor/signalsprocessor/internal/metadata"
)

// Why points are dropped, as metadata.yaml lists the reasons.
const (
	droppedDisabled    = "disabled"
	droppedNotMeasured = "not_measured"
	droppedSuperseded  = "superseded"
	droppedRefused     = "refused"
)

type metricsProcessor struct {
	// Metrics is the helper that calls process, and counts what goes in and out.
	processor.Metrics
	config    *Config
	settings  processor.Settings
	telemetry *metadata.TelemetryBuilder

	namer namer
	top   *export.TopKernels
	off   map[string]bool
	// throttle is nil without an interval, and steady without for_deltas.
	throttle    *export.Throttle
	steady      *export.Steady
	warnOfState sync.Once
}

func newMetricsProcessor(settings processor.Settings, config *Config) (*metricsProcessor, error) {
	classifier, err := config.classifier()
	if err != nil {
		return nil, err
	}
	p := &metricsProcessor{config: config, settings: settings, namer: namer{classifier}, off: config.Metrics.Off(metricDefaults())}
	p.top = export.NewTopKernels(config.TopKernels, config.StateFile, p.namer.categoryOf)
	p.telemetry, err = metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return p, err
}

func (p *metricsProcessor) start(context.Context, component.Host) error {
	restarted, err := p.top.Restore(time.Now())
	if err != nil {
		p.settings.Logger.Warn("state_file cannot be read, so the top kernels are chosen anew", zap.Error(err))
	}
	if p.config.ForDeltas.Enabled {
		since, err := p.config.ForDeltas.since()
		if err != nil {
			return err
		}
		if restarted {
			since = time.Time{} // What was counted until now has been sent, all but the last interval.
		}
		p.steady = export.NewSteady(since, time.Now(), p.config.ExportInterval)
	}
	if p.config.ExportInterval > 0 {
		p.throttle = export.StartThrottle(p.config.ExportInterval, p.flush)
	}
	return nil
}

func (p *metricsProcessor) shutdown(ctx context.Context) error {
	if p.throttle != nil {
		p.throttle.Shutdown(ctx)
	}
	return nil
}

// flush is held readings on their way out. They were counted as incoming when they came,
// so they go through the helper in the context, under flushKey, and are counted only as outgoing.
type flush struct {
	held pmetric.Metrics
	// points is how many they made.
	points int
}

type flushKey struct{}

func (p *metricsProcessor) flush(ctx context.Context, held pmetric.Metrics) (points int) {
	job := &flush{held: held}
	if err := p.ConsumeMetrics(context.WithValue(ctx, flushKey{}, job), pmetric.NewMetrics()); err != nil {
		// The exporter that refused the data logs it, and the next reading makes it good.
		p.settings.Logger.Debug("the pipeline refused a reading", zap.Error(err))
		p.countDropped(ctx, job.points, droppedRefused)
	}
	return job.points
}

func (p *metricsProcessor) process(ctx context.Context, metrics pmetric.Metrics) (pmetric.Metrics, error) {
	// A later signals processor gets the same context, but never an empty batch.
	if job, isFlush := ctx.Value(flushKey{}).(*flush); isFlush && metrics.ResourceMetrics().Len() == 0 {
		job.held.MoveTo(metrics)
		defer func() { job.points = metrics.DataPointCount() }()
	} else {
		p.take(ctx, metrics)
	}
	if metrics.ResourceMetrics().Len() == 0 {
		return metrics, processorhelper.ErrSkipProcessingData
	}
	disabled := 0
	for _, resource := range metrics.ResourceMetrics().All() {
		p.name(resource)
		translateEngines(resource)
		disabled += p.removeDisabled(resource)
		p.steady.Apply(resource, time.Now())
	}
	p.countDropped(ctx, disabled, droppedDisabled)
	if err := p.top.Save(); err != nil {
		p.warnOfState.Do(func() { p.settings.Logger.Warn("state_file cannot be written", zap.Error(err)) })
	}
	return metrics, nil
}

// take leaves in metrics what is to be passed on at once.
func (p *metricsProcessor) take(ctx context.Context, metrics pmetric.Metrics) {
	before := metrics.DataPointCount()
	metrics.ResourceMetrics().RemoveIf(tidyScraped)
	p.countDropped(ctx, before-metrics.DataPointCount(), droppedNotMeasured)
	if p.throttle != nil {
		p.countDropped(ctx, p.throttle.Take(metrics, p.steady.IsBaseline), droppedSuperseded)
	}
}

func (p *metricsProcessor) name(resource pmetric.ResourceMetrics) {
	attributes := resource.Resource().Attributes()
	for _, scope := range resource.ScopeMetrics().All() {
		// A gateway gets readings that were named, and perhaps folded, where they came from.
		if isOurs(resource) && p.namer.nameScope(scope, vocab.Text(attributes, vocab.ResTraceMode) == vocab.TraceLight) {
			p.top.Fold(export.ResourceKey(attributes), scope, time.Now())
			vocab.LabelProcess(resource) // For the sums that have been added.
		}
	}
}

// isOurs tells what a gpuprof receiver has read or relayed from other applications' metrics, which may have the same names.
func isOurs(resource pmetric.ResourceMetrics) bool { return export.IsReading(resource.Resource()) }

func (p *metricsProcessor) removeDisabled(resource pmetric.ResourceMetrics) (points int) {
	isReceivers := isOurs(resource) && vocab.Text(resource.Resource().Attributes(), vocab.ResKind) != ""
	for _, scope := range resource.ScopeMetrics().All() {
		if isReceivers || scope.Scope().Name() == engineScope {
			points += vocab.RemoveMetrics(scope, p.off)
		}
	}
	return points
}

func (p *metricsProcessor) countDropped(ctx context.Context, points int, reason string) {
	if points > 0 {
		p.telemetry.ProcessorSignalsDroppedMetricPoints.Add(ctx, int64(points),
			metric.WithAttributes(attribute.String("processor", p.settings.ID.String()), attribute.String("reason", reason)))
	}
}
