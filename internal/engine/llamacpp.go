package engine

import "github.com/gpuprof/gpuprof/internal/vocab"

var llamacpp = &Engine{
	Name: "llamacpp",

	prefix: "llamacpp",
	Figures: []Figure{
		figure(vocab.EngineRequestsRunning, "requests_processing"),
		figure(vocab.EngineRequestsWaiting, "requests_deferred"),
		figure(vocab.EngineKVCacheUsage, "kv_cache_usage_ratio"),
		// Its own count leaves out cached tokens, which the other engines include.
		{Metric: vocab.EnginePromptTokens, Names: []string{"prompt_tokens"}, Plus: "prompt_tokens_cached"},
		figure(vocab.EngineOutputTokens, "tokens_predicted"),
		figure(vocab.EnginePrefixCacheHits, "prompt_tokens_cached"),
		{Metric: vocab.EnginePrefixCacheQueries, Names: []string{"prompt_tokens_cached"}, Plus: "prompt_tokens"},
		{Metric: vocab.EngineInterTokenDuration, Names: []string{"tokens_predicted_seconds"}, Over: "tokens_predicted"},
	},
}
