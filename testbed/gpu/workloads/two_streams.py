"""One graph in which each layer forks, as it does where a shared expert runs beside the routed ones."""

import torch
import torch.nn.functional as F
from building import captured, without_cudnn
from decoder import Step, weights

WIDTH, HEADS, LAYERS, BATCH, CONTEXT = 2048, 16, 8, 32, 256
ROUTED, SHARED = 4096, 1024


def expert(x: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
    gate, value = F.linear(x, up).chunk(2, -1)
    return F.linear(F.silu(gate) * value, down)


def build() -> Step:
    def expert_weights(hidden: int) -> tuple[torch.Tensor, torch.Tensor]:
        return weights(2 * hidden, WIDTH), weights(WIDTH, hidden)

    layers = [(weights(WIDTH, WIDTH), expert_weights(ROUTED), expert_weights(SHARED)) for _ in range(LAYERS)]
    first, norm, context = weights(BATCH, WIDTH), weights(WIDTH) + 1, weights(BATCH, HEADS, CONTEXT, WIDTH // HEADS)
    tokens = torch.zeros(BATCH, dtype=torch.long, device="cuda")
    side = torch.cuda.Stream()

    def forward() -> None:
        main, x = torch.cuda.current_stream(), first
        for query, routed, shared in layers:
            heads = F.linear(F.rms_norm(x, (WIDTH,), norm), query).view(BATCH, HEADS, 1, -1)
            x = x + F.scaled_dot_product_attention(heads, context, context).reshape(BATCH, WIDTH)
            normed = F.rms_norm(x, (WIDTH,), norm)
            side.wait_stream(main)
            with torch.cuda.stream(side):
                beside = expert(normed, *shared)
            x = x + expert(normed, *routed)
            main.wait_stream(side)
            x = x + beside
        torch.argmax(x, -1, out=tokens)

    with without_cudnn():
        [replay] = captured([forward])

    def step() -> list[int]:
        replay()
        return list(tokens.tolist())

    return step
