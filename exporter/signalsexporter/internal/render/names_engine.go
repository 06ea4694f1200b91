package render

import "github.com/gpuprof/gpuprof/internal/vocab"

// The processor's figures are on scraped resources, and so are hidden by isEngineFigure.
var engineNamings = map[*vocab.Metric]naming{
	vocab.EngineStartupTime: {name: "engine_startup_nanoseconds"},
	vocab.EngineUptime:      {name: "engine_uptime_nanoseconds"},
	vocab.EngineDowntime:    {name: "engine_downtime_nanoseconds"},
	vocab.EngineDownEvents:  {name: "engine_down_events"},
	vocab.EngineUp:          {name: "engine_up"},
	vocab.EngineTimeToReady: {},
}
