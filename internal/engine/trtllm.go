package engine

import "github.com/gpuprof/gpuprof/internal/vocab"

var trtllm = &Engine{
	Name: "trtllm",

	prefix:    "trtllm",
	bareLabel: "engine_type",
	Figures: []Figure{
		figure(vocab.EngineRequestsRunning, "num_requests_running"),
		figure(vocab.EngineRequestsWaiting, "num_requests_waiting"),
		figure(vocab.EngineRequestsFinished, "request_success"),
		figure(vocab.EngineKVCacheUsage, "kv_cache_utilization"),
		figure(vocab.EnginePromptTokens, "prompt_tokens"),
		figure(vocab.EngineOutputTokens, "generation_tokens"),
		figure(vocab.EnginePrefixCacheHits, "kv_cache_reused_blocks"),
		{Metric: vocab.EnginePrefixCacheQueries, Names: []string{"kv_cache_missed_blocks"}, Plus: "kv_cache_reused_blocks"},
		figure(vocab.EnginePrefixCacheHitRatio, "kv_cache_hit_rate"),
		figure(vocab.GenAIServerTimeToFirstToken, "time_to_first_token_seconds"),
		figure(vocab.GenAIServerTimePerOutputToken, "time_per_output_token_seconds"),
		figure(vocab.GenAIServerRequestDuration, "e2e_request_latency_seconds"),
		figure(vocab.EngineQueueDuration, "request_queue_time_seconds"),
	},
}
