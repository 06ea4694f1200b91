"""The keys of TensorRT-LLM's config file. Any other stops it."""

from dataclasses import dataclass


@dataclass
class LlmArgs:
    max_batch_size: int = 2048
    return_perf_metrics: bool = False
    enable_iter_perf_stats: bool = False
