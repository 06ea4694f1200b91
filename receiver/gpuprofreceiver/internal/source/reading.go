package source

import (
	"cmp"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/gpuprof/gpuprof/internal/base/version"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/metadata"
)

// Run is what all sources share.
type Run struct {
	ID       string
	Start    time.Time
	Interval time.Duration
	IsAgent  bool
	// Context goes on every resource.
	Context map[string]string
	Host    Resource
	// RootPID is the workload's first process, or 0 if there is none or it is not yet known.
	RootPID                           atomic.Int64
	WantsProfiles, WantsKernelMetrics bool
	PacksProfiles                     bool
	// MostKernelTurns is how many readings apart a process's metrics of kernels may be.
	MostKernelTurns int
	GPUs            GPUs
	Traced          Traced
}

// ServiceInstanceID is the user's name for the replica, or else the run's.
func (r *Run) ServiceInstanceID() string { return cmp.Or(r.Context[vocab.ResServiceInstanceID], r.ID) }

// Resource is a thing that a source reports on.
type Resource struct {
	Kind string
	// ID tells it from the run's other resources of that kind.
	ID string
	// Attributes hold strings, ints and bools.
	Attributes map[string]any
}

// Reading gathers what one source finds at one time.
type Reading struct {
	Run *Run
	Now time.Time
	// Last is set on the reading that is taken at Shutdown.
	Last bool
	// MarksEnd tells exporters that nothing follows.
	MarksEnd bool

	Metrics  pmetric.Metrics
	Logs     plog.Logs
	Profiles pprofile.Profiles
	Health   []Health

	scope      string
	dictionary *vocab.Dictionary
}

// NewReading returns an empty Reading for the source with that name.
func NewReading(run *Run, name string, now time.Time) *Reading {
	return &Reading{
		Run: run, Now: now, scope: metadata.ScopeName + "/" + name,
		Metrics: pmetric.NewMetrics(), Logs: plog.NewLogs(), Profiles: pprofile.NewProfiles(),
	}
}

// Due tells whether something last done at that time, and wanted once a period, belongs in this reading.
// Everything belongs in the last one.
func (r *Reading) Due(done time.Time, period time.Duration) bool {
	return r.Last || r.Now.Sub(done) >= period-r.Run.Interval/2
}

// Report says how a source is doing.
func (r *Reading) Report(health Health) {
	r.Health = append(r.Health, health)
}

// Write returns a writer of a resource's metrics, whose counters began with the run.
// Call it, or WriteSpan, once per resource.
func (r *Reading) Write(resource Resource) *vocab.Writer {
	return r.WriteSpan(resource, r.Run.Start, r.Now)
}

// WriteSpan is Write for counters that began at start and were read at end.
func (r *Reading) WriteSpan(resource Resource, start, end time.Time) *vocab.Writer {
	metrics := r.Metrics.ResourceMetrics().AppendEmpty()
	scope := metrics.ScopeMetrics().AppendEmpty()
	r.describe(resource, metrics, scope)
	return vocab.NewWriter(scope, pcommon.NewTimestampFromTime(start), pcommon.NewTimestampFromTime(end))
}

// Log adds a record for the caller to fill in.
func (r *Reading) Log(resource Resource, at time.Time, severity plog.SeverityNumber, message string) plog.LogRecord {
	logs := r.Logs.ResourceLogs().AppendEmpty()
	scope := logs.ScopeLogs().AppendEmpty()
	r.describe(resource, logs, scope)
	record := scope.LogRecords().AppendEmpty()
	record.SetTimestamp(pcommon.NewTimestampFromTime(at))
	record.SetObservedTimestamp(pcommon.NewTimestampFromTime(r.Now))
	record.SetSeverityNumber(severity)
	record.SetSeverityText(severity.String())
	record.Body().SetStr(message)
	return record
}

// Profile returns the list of a resource's profiles, and the dictionary that they index.
func (r *Reading) Profile(resource Resource) (pprofile.ProfilesSlice, *vocab.Dictionary) {
	if r.dictionary == nil {
		r.dictionary = vocab.NewDictionary(r.Profiles.Dictionary())
	}
	profiles := r.Profiles.ResourceProfiles().AppendEmpty()
	scope := profiles.ScopeProfiles().AppendEmpty()
	r.describe(resource, profiles, scope)
	return scope.Profiles(), r.dictionary
}

// withResource and withScope are what the containers of all signals have in common.
type (
	withResource interface {
		Resource() pcommon.Resource
		SetSchemaUrl(string)
	}
	withScope interface {
		Scope() pcommon.InstrumentationScope
		SetSchemaUrl(string)
	}
)

func (r *Reading) describe(resource Resource, outer withResource, inner withScope) {
	outer.SetSchemaUrl(vocab.SchemaURL)
	inner.SetSchemaUrl(vocab.SchemaURL)
	attributes, scope := outer.Resource().Attributes(), inner.Scope()
	// FromRaw fails only on types that Resource rules out, and skips those.
	_ = attributes.FromRaw(resource.Attributes)
	for key, value := range r.Run.Context {
		if _, own := resource.Attributes[key]; !own {
			attributes.PutStr(key, value)
		}
	}
	attributes.PutStr(vocab.ResInstanceID, r.Run.ID)
	attributes.PutStr(vocab.ResKind, resource.Kind)
	id := r.Run.ID + "/" + resource.Kind + "/" + resource.ID
	attributes.PutStr(vocab.ResID, id)
	if r.Run.IsAgent && resource.Kind == vocab.KindProcess {
		attributes.PutStr(vocab.ResServiceInstanceID, id) // An agent cannot tell which processes make one replica.
	} else {
		attributes.PutStr(vocab.ResServiceInstanceID, r.Run.ServiceInstanceID())
	}
	scope.SetName(r.scope)
	scope.SetVersion(version.Version)
	if r.MarksEnd {
		scope.Attributes().PutBool(vocab.ScopeLastReading, true)
	}
}

// Flag is the value of a gauge that says yes or no.
func Flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
