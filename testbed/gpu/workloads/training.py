"""A training step of a small transformer in mixed precision: forward, backward and AdamW."""

import torch
import torch.nn.functional as F
from building import without_cudnn
from decoder import Step
from torch import nn

WIDTH, HEADS, LAYERS, VOCABULARY, BATCH, LENGTH = 768, 12, 6, 8192, 8, 256


def build() -> Step:
    with torch.device("cuda"):
        layers = [
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, activation="gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        ]
        model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *layers, nn.Linear(WIDTH, VOCABULARY))
    # Weights that barely move draw the same power in a process that has taken many steps as in one that has taken few.
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6)
    tokens, targets = torch.randint(VOCABULARY, (2, BATCH, LENGTH), device="cuda")

    def step() -> list[int]:
        with torch.enable_grad(), without_cudnn():
            with torch.autocast("cuda", torch.bfloat16):
                loss = F.cross_entropy(model(tokens).flatten(0, 1), targets.flatten())
            loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        return [int(loss.item())]  # This raises if the loss is not finite.

    step()  # The backward pass has a thread of its own, which must exist before the first is pinned to one core.
    return step
