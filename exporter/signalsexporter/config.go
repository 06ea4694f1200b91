package signalsexporter

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/history"
)

// Config is the exporter's part of a Collector config.
type Config struct {
	HTTP confighttp.ServerConfig `mapstructure:"http"`
	// Token, if set, is the bearer token of every route but /health and the page's files.
	Token configopaque.String `mapstructure:"token"`
	// Report, if set, is the file that gets the whole document when the run ends.
	Report string `mapstructure:"report"`
	// History is how far back a window can begin.
	History time.Duration `mapstructure:"history"`

	_ struct{}
}

func defaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "127.0.0.1:18259"
	server.ReadHeaderTimeout, server.ReadTimeout = 10*time.Second, 10*time.Second
	return &Config{HTTP: server, History: history.Longest}
}

// Validate implements the Collector's check of configs.
func (c *Config) Validate() error {
	if c.HTTP.NetAddr.Endpoint == "" {
		return errors.New("http::endpoint must be set")
	}
	if c.History < 0 || c.History > history.Longest {
		return fmt.Errorf("history is %s; it must be from 0 to %s", c.History, history.Longest)
	}
	return nil
}
