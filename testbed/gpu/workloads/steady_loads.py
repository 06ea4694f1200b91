"""Keeps the GPU at the load that stdin last named: product, copy, upload or idle.

`ready` gives its pid, and `rate` the bytes a second that the load just ended was fed with.
"""

import os
import select
import sys
import time
from collections.abc import Callable

import torch

SIDE = 8192
# Far more than the L2 cache holds.
COPY_BYTES, UPLOAD_BYTES = 2**31, 2**28
# Enough work between synchronisations that the gaps do not show.
BATCH = 8

left, right, product = (torch.randn(SIDE, SIDE, device="cuda", dtype=torch.bfloat16) for _ in range(3))
source, target = (torch.ones(COPY_BYTES // 4, device="cuda") for _ in range(2))
pinned = torch.ones(UPLOAD_BYTES // 4, pin_memory=True)
LOADS: dict[str, tuple[Callable[[], object], int]] = {
    "product": (lambda: torch.matmul(left, right, out=product), 2 * 2 * SIDE**2),
    "copy": (lambda: target.copy_(source), COPY_BYTES),
    "upload": (lambda: target[: UPLOAD_BYTES // 4].copy_(pinned, non_blocking=True), UPLOAD_BYTES),
    "idle": (lambda: time.sleep(0.005), 0),
}

for warm_up, _ in LOADS.values():
    warm_up()
torch.cuda.synchronize()
print(f"ready pid={os.getpid()}", flush=True)
# Unbuffered, so that select sees every line that has not been read.
with os.fdopen(sys.stdin.fileno(), "rb", buffering=0) as commands:
    for line in commands:
        step, size = LOADS[line.decode().strip()]
        began, steps = time.monotonic(), 0
        while not select.select([commands], [], [], 0)[0]:
            for _ in range(BATCH):
                step()
            torch.cuda.synchronize()
            steps += BATCH
        print(f"rate bytes={round(steps * size / (time.monotonic() - began))}", flush=True)
