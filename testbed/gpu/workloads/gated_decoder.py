"""The decoder taking turns, but clear of the GPU until its first line of input.

usage: gated_decoder.py [TRACE]    with TRACE, torch.profiler records all of it there
"""

import sys
import time

from decoder import regimes, take_turns
from torch.profiler import ProfilerActivity, profile

sys.stdin.readline()
if len(sys.argv) == 1:
    take_turns(regimes())
else:
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        take_turns(regimes())
        time.sleep(0.1)  # The profiler drops records that seem, by the GPU's clock, to end after it stopped.
    profiler.export_chrome_trace(sys.argv[1])
