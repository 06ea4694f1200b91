"""The decoder in one regime, from a line of input until the input ends.

usage: steady_decoder.py REGIME [CYCLES]    with CYCLES, each step also runs a kernel that spins for so long
"""

import select
import sys
import time

import torch
from decoder import regimes

step = regimes()[sys.argv[1]]
cycles = int(sys.argv[2]) if len(sys.argv) > 2 else 0
print("ready", flush=True)
sys.stdin.readline()
steps, began = 0, time.perf_counter()
while steps == 0 or not select.select([sys.stdin], [], [], 0)[0]:
    if cycles:
        torch.cuda._sleep(cycles)
    step()
    steps += 1
print("took", (time.perf_counter() - began) / steps * 1e3, flush=True)
