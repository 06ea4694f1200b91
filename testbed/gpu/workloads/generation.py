"""transformers' `generate` on a small Llama. Each step adds to a context that grows, and then begins again."""

from collections.abc import Iterator

import torch
from building import without_cudnn
from decoder import Step
from transformers import AutoModelForCausalLM, DynamicCache, GenerationConfig, LlamaConfig  # type: ignore[import]

VOCABULARY, BATCH, PROMPT = 32000, 4, 128
TOKENS_A_STEP, STEPS_A_CYCLE = 8, 8


def build() -> Step:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    greedy = GenerationConfig(max_new_tokens=TOKENS_A_STEP, min_new_tokens=TOKENS_A_STEP, pad_token_id=0)
    prompt = torch.randint(3, VOCABULARY, (BATCH, PROMPT), device="cuda")

    def steps() -> Iterator[list[int]]:
        while True:
            tokens, cache = prompt, DynamicCache(config=config)
            for _ in range(STEPS_A_CYCLE):
                with without_cudnn():
                    mask = torch.ones_like(tokens)
                    tokens = model.generate(tokens, greedy, attention_mask=mask, past_key_values=cache)
                yield list(tokens[:, -1].tolist())

    return steps().__next__
