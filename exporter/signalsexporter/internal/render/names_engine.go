package render

import "github.com/gpuprof/gpuprof/internal/vocab"

var engineNamings = map[*vocab.Metric]naming{}
