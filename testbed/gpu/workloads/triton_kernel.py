"""Launches one Triton kernel. usage: triton_kernel.py CALLS"""

import sys

import torch
import triton
import triton.language as tl

BLOCKS, BLOCK_SIZE = 64, 1024


@triton.jit
def add_one(values: tl.tensor, block_size: tl.constexpr) -> None:
    places = values + tl.program_id(0) * block_size + tl.arange(0, block_size)
    tl.store(places, tl.load(places) + 1)


calls = int(sys.argv[1])
counts = torch.zeros(BLOCKS * BLOCK_SIZE, device="cuda")
for _ in range(calls):
    add_one[(BLOCKS,)](counts, block_size=BLOCK_SIZE)
assert counts.cpu().eq(calls).all(), "wrong result"
