"""Runs a model under torch.compile's reduce-overhead mode until stdin closes, and compares it with eager results."""

import select
import sys

import torch
from torch import nn

WIDTH, INPUTS, TOLERANCE = 256, 64, 1e-3

torch.manual_seed(0)
torch.set_grad_enabled(False)
model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)).cuda().eval()
inputs = [torch.randn(8, WIDTH, device="cuda") for _ in range(INPUTS)]
expected = [model(batch) for batch in inputs]
compiled = torch.compile(model, mode="reduce-overhead")

steps = replays = 0
replay = torch.cuda.CUDAGraph.replay


# How many steps run eagerly before the first replay is PyTorch's choice, so the replays themselves are counted.
def counted_replay(graph: torch.cuda.CUDAGraph) -> None:
    global replays
    replays += 1
    replay(graph)


torch.cuda.CUDAGraph.replay = counted_replay
while not select.select([sys.stdin], [], [], 0)[0]:
    errors = []
    for batch, result in zip(inputs, expected, strict=True):
        torch.compiler.cudagraph_mark_step_begin()
        errors.append(compiled(batch) - result)
    assert torch.stack(errors).abs().max().item() < TOLERANCE, "wrong result"
    steps += INPUTS
print(f"done steps={steps} replays={replays}", flush=True)
