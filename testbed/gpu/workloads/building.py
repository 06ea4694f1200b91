"""What the workloads that take turns are built from."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

Work = Callable[[], object]


def without_cudnn() -> AbstractContextManager[None]:
    """cuDNN compiles attention anew for each shape, which would take longer than the work."""
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    context: AbstractContextManager[None] = sdpa_kernel(backends)
    return context


def captured(works: Sequence[Work]) -> list[Work]:
    """Runs each piece of work once, and returns what replays it. Its results must go to tensors that exist already."""
    # torch.cuda.graph would empty the allocator's cache for each graph, which is too slow for thousands.
    pool, replays = torch.cuda.graph_pool_handle(), []
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for work in works:
            work()
        torch.cuda.synchronize()
        time.sleep(0.3)  # NCCL's watchdog must be done with this stream's events before the stream captures.
        for work in works:
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            work()
            graph.capture_end()
            replays.append(graph.replay)
    torch.cuda.synchronize()
    return replays
