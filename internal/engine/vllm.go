package engine

import "github.com/gpuprof/gpuprof/internal/vocab"

var vllm = &Engine{
	Name: "vllm",

	prefix: "vllm",
	Figures: []Figure{
		figure(vocab.EngineRequestsRunning, "num_requests_running"),
		figure(vocab.EngineRequestsWaiting, "num_requests_waiting"),
		figure(vocab.EngineRequestsFinished, "request_success"),
		figure(vocab.EngineKVCacheUsage, "kv_cache_usage_perc", "gpu_cache_usage_perc"),
		figure(vocab.EnginePromptTokens, "prompt_tokens"),
		figure(vocab.EngineOutputTokens, "generation_tokens"),
		figure(vocab.EnginePreemptions, "num_preemptions"),
		figure(vocab.EnginePrefixCacheHits, "prefix_cache_hits", "gpu_prefix_cache_hits"),
		figure(vocab.EnginePrefixCacheQueries, "prefix_cache_queries", "gpu_prefix_cache_queries"),
		figure(vocab.EnginePrefixCacheHitRatio, "gpu_prefix_cache_hit_rate"),
		figure(vocab.GenAIServerTimeToFirstToken, "time_to_first_token_seconds"),
		figure(vocab.GenAIServerTimePerOutputToken, "request_time_per_output_token_seconds"),
		figure(vocab.EngineInterTokenDuration, "inter_token_latency_seconds", "time_per_output_token_seconds"),
		figure(vocab.GenAIServerRequestDuration, "e2e_request_latency_seconds"),
		figure(vocab.EngineQueueDuration, "request_queue_time_seconds", "time_in_queue_requests"),
	},
}
