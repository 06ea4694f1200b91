"""A 1B-parameter Llama-shaped decoder with random weights, in three serving regimes.

eager is host-bound decode, graph is decode as one CUDA graph a token, and
prefill is GPU-bound. Every step ends by reading its tokens back, as a server does.

usage: decoder.py REGIME SECONDS    run one regime for a while
       decoder.py turns             take "REGIME STEPS" lines on stdin; print ms a step
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
import torch.nn.functional as F

WIDTH, HEADS, KV_HEADS, HIDDEN, LAYERS = 2048, 32, 8, 8192, 16
VOCABULARY, CONTEXT, BATCH = 128256, 512, 8
HEAD = WIDTH // HEADS

Step = Callable[[], list[int]]


def weights(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16) * 0.02


class Layer:
    def __init__(self) -> None:
        self.qkv = weights(WIDTH + 2 * KV_HEADS * HEAD, WIDTH)
        self.out = weights(WIDTH, WIDTH)
        self.up = weights(2 * HIDDEN, WIDTH)
        self.down = weights(WIDTH, HIDDEN)
        self.norm = weights(WIDTH) + 1
        self.keys = weights(BATCH, KV_HEADS, CONTEXT, HEAD)
        self.values = weights(BATCH, KV_HEADS, CONTEXT, HEAD)


class Decoder:
    def __init__(self) -> None:
        torch.manual_seed(0)
        self.layers = [Layer() for _ in range(LAYERS)]
        self.embedding = weights(VOCABULARY, WIDTH)
        self.cos, self.sin = weights(HEAD), weights(HEAD)
        self.position = torch.tensor([CONTEXT - 1], device="cuda")

    def rotate(self, x: torch.Tensor) -> torch.Tensor:
        half = HEAD // 2
        return x * self.cos + torch.cat((-x[..., half:], x[..., :half]), -1) * self.sin

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        batch, length = tokens.shape
        x = F.embedding(tokens, self.embedding)
        for layer in self.layers:
            heads = F.linear(F.rms_norm(x, (WIDTH,), layer.norm), layer.qkv)
            heads = heads.view(batch, length, -1, HEAD).transpose(1, 2)
            q, k, v = heads.split((HEADS, KV_HEADS, KV_HEADS), 1)
            q, k = self.rotate(q), self.rotate(k)
            if length == 1:
                k = layer.keys.index_copy_(2, self.position, k)
                v = layer.values.index_copy_(2, self.position, v)
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=length > 1, enable_gqa=True)
            x = x + F.linear(mixed.transpose(1, 2).reshape(batch, length, WIDTH), layer.out)
            gate, up = F.linear(F.rms_norm(x, (WIDTH,), layer.norm), layer.up).chunk(2, -1)
            x = x + F.linear(F.silu(gate) * up, layer.down)
        return F.linear(x[:, -1], self.embedding).argmax(-1)


def regimes() -> dict[str, Step]:
    """Builds and warms the model, and returns one step of each regime."""
    torch.set_grad_enabled(False)
    model = Decoder()
    token = torch.randint(VOCABULARY, (BATCH, 1), device="cuda")
    prompt = torch.randint(VOCABULARY, (4, 2048), device="cuda")
    model.forward(token)
    model.forward(prompt)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = model.forward(token)

    def replay() -> list[int]:
        graph.replay()
        return list(replayed.tolist())

    return {
        "eager": lambda: list(model.forward(token).tolist()),
        "graph": replay,
        "prefill": lambda: list(model.forward(prompt).tolist()),
    }


def take_turns(steps: dict[str, Step], around_turn: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
    # Cores differ in speed from moment to moment, so all who take turns launch from the same one.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("ready", flush=True)
    for line in sys.stdin:
        regime, count = line.split()
        step = steps[regime]
        with around_turn():
            step()  # The GPU has just served another process.
            began = time.perf_counter()
            for _ in range(int(count)):
                step()
            took = time.perf_counter() - began
        print("took", took / int(count) * 1e3, flush=True)


def run_for(step: Step, seconds: float) -> None:
    done, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        step()
        done += 1
    print("steps", done, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "turns":
        take_turns(regimes())
    else:
        run_for(regimes()[sys.argv[1]], float(sys.argv[2]))
