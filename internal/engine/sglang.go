package engine

import "github.com/gpuprof/gpuprof/internal/vocab"

var sglang = &Engine{
	Name: "sglang",

	prefix: "sglang",
	Figures: []Figure{
		figure(vocab.EngineRequestsRunning, "num_running_reqs"),
		figure(vocab.EngineRequestsWaiting, "num_queue_reqs"),
		figure(vocab.EngineRequestsFinished, "num_requests"),
		figure(vocab.EngineKVCacheUsage, "token_usage"),
		figure(vocab.EnginePromptTokens, "prompt_tokens"),
		figure(vocab.EngineOutputTokens, "generation_tokens"),
		figure(vocab.EnginePreemptions, "num_retracted_requests"),
		figure(vocab.EnginePrefixCacheHits, "cached_tokens"),
		figure(vocab.EnginePrefixCacheQueries, "prompt_tokens"),
		figure(vocab.EnginePrefixCacheHitRatio, "cache_hit_rate"),
		figure(vocab.GenAIServerTimeToFirstToken, "time_to_first_token_seconds"),
		figure(vocab.EngineInterTokenDuration, "inter_token_latency_seconds", "time_per_output_token_seconds"),
		figure(vocab.GenAIServerRequestDuration, "e2e_request_latency_seconds"),
		figure(vocab.EngineQueueDuration, "queue_time_seconds"),
	},
}
