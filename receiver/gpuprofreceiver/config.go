package gpuprofreceiver

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/gpuprof/gpuprof/internal/capture/segment"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	minCollectionInterval = 10 * time.Millisecond
	// Workloads make no file in a drop folder that has not been read for twice this long.
	maxAgentInterval = segment.DropPatienceSeconds * time.Second / 2
)

// Config is the receiver's settings.
type Config struct {
	// CollectionInterval is how often every source is read.
	CollectionInterval time.Duration `mapstructure:"collection_interval"`
	// SegmentDir is where profiled processes write. Without it no kernels are read.
	SegmentDir string `mapstructure:"segment_dir"`
	// KernelMetrics can be unset where only the signals exporter reads kernels, which it does from the profiles.
	KernelMetrics bool `mapstructure:"kernel_metrics"`
	// KernelMetricsInterval, if set, lets processes with many kernels take turns at those metrics, each at least this often.
	KernelMetricsInterval time.Duration `mapstructure:"kernel_metrics_interval"`
	// PackProfiles moves samples into the payloads of profiles, where only the signals exporter can read them.
	PackProfiles bool `mapstructure:"pack_profiles"`
	// DropDir makes this a node agent, of the workloads of any user that write to this folder.
	DropDir string `mapstructure:"drop_dir"`
	// KeepEnded is how long a file stays in DropDir after its last reading, for a restarted agent to read again.
	KeepEnded time.Duration `mapstructure:"keep_ended"`
	// Journal is the file in which `gpuprof run` tells of its workload.
	Journal string `mapstructure:"journal"`
	// SysfsPath is where RDMA ports and AMD GPUs are read, for a container that has the host's sysfs mounted elsewhere.
	SysfsPath string `mapstructure:"sysfs_path"`
	// ProcfsPath is where the host's CPU and memory are read, and processes too if it lists those of our pid namespace.
	ProcfsPath string `mapstructure:"procfs_path"`
	// Metrics switches the metrics of documentation.md off or on.
	Metrics vocab.Switches `mapstructure:"metrics"`
	// Sources switches sources off.
	Sources vocab.Switches `mapstructure:"sources"`
	// InstanceID names the run. The default is random, and for a node agent its host.name.
	InstanceID string `mapstructure:"instance_id"`
	// StartTime is when the run began, in RFC 3339. The default is when the receiver starts.
	StartTime string `mapstructure:"start_time"`
	// ResourceAttributes are added to every resource.
	ResourceAttributes map[string]string `mapstructure:"resource_attributes"`
	// Engine finds the workload's inference engine and relays its Prometheus page.
	Engine EngineConfig `mapstructure:"engine"`

	// Keeps literals keyed, so that fields can be added.
	_ struct{}
}

// EngineConfig is the settings under `engine`.
type EngineConfig struct {
	// Relay is the Unix socket on which the engine's page is served. Without it the source is absent.
	Relay string `mapstructure:"relay"`
	// Detect looks for a known engine among the workload's processes.
	Detect bool `mapstructure:"detect"`
	// MetricsPort, if set, is the local port of the page.
	MetricsPort int `mapstructure:"metrics_port"`
	// MetricsToken, if set, is sent in place of the engine's own key.
	MetricsToken configopaque.String `mapstructure:"metrics_token"`

	_ struct{}
}

// Validate reports every bad setting.
func (c *Config) Validate() error {
	problems := []error{
		c.Metrics.Check(vocab.ReceiverMetrics, "metrics", "metric of this receiver; its documentation.md lists them"),
		c.Sources.Check(sourceDefaults, "sources", "source; those are "+strings.Join(slices.Sorted(maps.Keys(sourceDefaults)), ", ")),
	}
	if c.CollectionInterval < minCollectionInterval {
		problems = append(problems, fmt.Errorf("collection_interval is %v, and must be at least %v", c.CollectionInterval, minCollectionInterval))
	}
	if c.DropDir != "" && (c.SegmentDir != "" || c.Journal != "") {
		problems = append(problems, errors.New("drop_dir is for a node agent, and cannot go with segment_dir or journal"))
	}
	if c.DropDir != "" && !filepath.IsAbs(c.DropDir) {
		problems = append(problems, fmt.Errorf("drop_dir is %q, and must be an absolute path", c.DropDir))
	}
	if c.KernelMetricsInterval < 0 {
		problems = append(problems, fmt.Errorf("kernel_metrics_interval is %v, and must not be negative", c.KernelMetricsInterval))
	}
	if c.KeepEnded < time.Second {
		problems = append(problems, fmt.Errorf("keep_ended is %v, and must be at least 1s", c.KeepEnded))
	}
	if c.DropDir != "" && c.CollectionInterval > maxAgentInterval {
		problems = append(problems, fmt.Errorf("collection_interval is %v, and with drop_dir must be at most %v", c.CollectionInterval, maxAgentInterval))
	}
	if c.SysfsPath == "" {
		problems = append(problems, errors.New("sysfs_path is empty"))
	}
	if c.ProcfsPath == "" {
		problems = append(problems, errors.New("procfs_path is empty"))
	}
	if _, err := c.startTime(); err != nil {
		problems = append(problems, fmt.Errorf("start_time is not an RFC 3339 time: %w", err))
	}
	if c.Engine.Relay != "" && c.Journal == "" {
		problems = append(problems, errors.New("engine::relay needs a journal, which tells whose engine it is"))
	}
	if port := c.Engine.MetricsPort; port < 0 || port > 65535 {
		problems = append(problems, fmt.Errorf("engine::metrics_port is %d, which is no port", port))
	}
	return errors.Join(problems...)
}

func (c *Config) startTime() (time.Time, error) {
	if c.StartTime == "" {
		return time.Now(), nil
	}
	return time.Parse(time.RFC3339Nano, c.StartTime)
}
