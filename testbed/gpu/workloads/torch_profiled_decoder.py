"""The decoder taking turns under torch.profiler. Ends by printing how many GPU records that saw."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from decoder import regimes, take_turns
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

records_by_turn: list[int] = []


# One session a turn: a long one fills the profiler's buffers, and it then stops collecting.
@contextmanager
def profiling() -> Iterator[None]:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as session:
        yield
    events = session.profiler.kineto_results.events()
    records_by_turn.append(sum(event.device_type() == DeviceType.CUDA for event in events))


os.environ["TEARDOWN_CUPTI"] = "0"  # Detaching CUPTI between sessions can crash a process that has graphs.
take_turns(regimes(), profiling)
print(f"records gpu={sum(records_by_turn)}", flush=True)
