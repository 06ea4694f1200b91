"""2,000 small graphs, one for each layer and batch size, with eager attention between them, as in vLLM.

Each step has another batch size, and every 50 steps have each size once.
"""

import itertools
import random
from functools import partial

import torch
import torch.nn.functional as F
from building import Work, captured, without_cudnn
from decoder import Step, weights

WIDTH, HEADS, HIDDEN, LAYERS, CONTEXT = 1024, 8, 2048, 40, 64
SIZES = [1, 2, 4, *range(8, 384, 8)]


class Batch:
    """The first rows of buffers that all sizes share."""

    def __init__(self, size: int, buffers: torch.Tensor, context: torch.Tensor) -> None:
        self.first, self.x, self.query, self.attended = buffers[:, :size]
        self.context = context[:size]
        self.query_heads, self.attended_heads = (rows.view(size, HEADS, 1, -1) for rows in (self.query, self.attended))

    def attend(self) -> None:
        heads = F.scaled_dot_product_attention(self.query_heads, self.context, self.context)
        torch.mul(heads, 0.5, out=self.attended_heads)


class Layer:
    def __init__(self) -> None:
        self.out, self.query = weights(WIDTH, WIDTH), weights(WIDTH, WIDTH)
        self.up, self.down = weights(HIDDEN, WIDTH), weights(WIDTH, HIDDEN)
        self.norm = weights(WIDTH) + 1

    def between_attentions(self, batch: Batch) -> None:
        batch.x.add_(F.linear(batch.attended, self.out))
        batch.x.add_(F.linear(F.silu(F.linear(F.rms_norm(batch.x, (WIDTH,), self.norm), self.up)), self.down))
        torch.mm(F.rms_norm(batch.x, (WIDTH,), self.norm), self.query.T, out=batch.query)


def forward(batch: Batch, replays: list[Work]) -> list[int]:
    batch.x.copy_(batch.first)
    with without_cudnn():
        for replay in replays:
            replay()
            batch.attend()
    return list(batch.x.argmax(-1).tolist())


def build() -> Step:
    layers = [Layer() for _ in range(LAYERS)]
    buffers, context = weights(4, max(SIZES), WIDTH), weights(max(SIZES), HEADS, CONTEXT, WIDTH // HEADS)
    batches = [Batch(size, buffers, context) for size in reversed(SIZES)]  # The largest first, whose memory serves all.
    replays = iter(captured([partial(layer.between_attentions, batch) for batch in batches for layer in layers]))
    steps = [partial(forward, batch, list(itertools.islice(replays, LAYERS))) for batch in batches]
    random.Random(0).shuffle(steps)
    cycle = itertools.cycle(steps)
    return lambda: next(cycle)()
