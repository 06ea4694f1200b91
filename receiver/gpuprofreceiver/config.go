package gpuprofreceiver

import (
	"errors"
	"fmt"
	"time"

	"github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/engines"
)

const minCollectionInterval = 10 * time.Millisecond

// EngineConfig is the settings under `engine`.
type EngineConfig = engines.Config

// Config is the receiver's settings.
type Config struct {
	// CollectionInterval is how often every source is read.
	CollectionInterval time.Duration `mapstructure:"collection_interval"`
	// SegmentDir is where profiled processes write. Without it no kernels are read.
	SegmentDir string `mapstructure:"segment_dir"`
	// Journal is the file in which `gpuprof run` tells of its workload.
	Journal string `mapstructure:"journal"`
	// SysfsPath is where RDMA ports and AMD GPUs are read, for a container that has the host's sysfs mounted elsewhere.
	SysfsPath string `mapstructure:"sysfs_path"`
	// InstanceID names the run. The default is random.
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

// Validate reports every bad setting.
func (c *Config) Validate() error {
	var problems []error
	if c.CollectionInterval < minCollectionInterval {
		problems = append(problems, fmt.Errorf("collection_interval is %v, and must be at least %v", c.CollectionInterval, minCollectionInterval))
	}
	if c.SysfsPath == "" {
		problems = append(problems, errors.New("sysfs_path is empty"))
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
