"""Replays a graph and launches kernels, first under torch.profiler and then after it.

usage: rival_profiler.py early|late    whether the profiler starts before or after the first use of CUDA
"""

import sys
import time

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

# gpuprof needs 5 s of launches without records to conclude that another profiler has them.
PROFILED_SECONDS = 7


def count_for(seconds: float) -> None:
    counts = torch.zeros(1024, device="cuda")
    counts.add_(0)  # Loads the kernel before the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counts.add_(1)
    expected, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        graph.replay()
        counts.add_(1)
        expected += 2
        assert counts[0].item() == expected, "wrong result"
        time.sleep(0.02)


if sys.argv[1] == "late":
    count_for(0.5)
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    count_for(PROFILED_SECONDS)
count_for(1)
print(f"done gpu_events={sum(event.device_type == DeviceType.CUDA for event in profiler.events())}", flush=True)
