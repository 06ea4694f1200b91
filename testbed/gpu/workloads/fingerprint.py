"""Runs a small transformer layer, and prints a digest of its outputs. usage: fingerprint.py eager|compiled"""

import hashlib
import sys
from collections.abc import Callable

import torch
from torch import nn
from torch._inductor import config

WIDTH, HEADS, STEPS = 256, 4, 50

torch.manual_seed(0)
torch.set_grad_enabled(False)
layer = nn.TransformerEncoderLayer(WIDTH, HEADS, dropout=0, batch_first=True, device="cuda", dtype=torch.bfloat16)
model: Callable[[torch.Tensor], torch.Tensor] = layer
if sys.argv[1] == "compiled":
    # Tuning launches kernels as often as their speed allows, which differs from run to run.
    config.triton.autotune_pointwise = False
    config.coordinate_descent_tuning = config.shape_padding = False
    config.compile_threads = 1
    model = torch.compile(layer, mode="reduce-overhead")

digest = hashlib.sha256()
for _ in range(STEPS):
    torch.compiler.cudagraph_mark_step_begin()
    output = model(torch.randn(2, 16, WIDTH, device="cuda", dtype=torch.bfloat16))
    digest.update(output.float().cpu().numpy().tobytes())
print("digest", digest.hexdigest(), flush=True)
