"""Makes the driver calls of an inference engine's steps, and prints how many it made of each phase and batch size.

Each argument is COUNTxPROMPTS+DECODES, for so many steps with so many sequences of each kind, or one of these:
  gc      collects garbage for 200 ms
  stall   makes one kernel of the next step take 200 ms
  pause   waits 300 ms for requests
  stdin   waits for a line

The style says whose calls they are:
  vllm    decodes in a graph for each padded size, and reads back token ids
  llama   decodes eagerly, waits often, cuts prompts into parts, and reads back logits
  trtllm  marks its steps with NVTX, and has no kernel that shows a size
  plain   is no engine: it launches, and waits
"""

import argparse
import contextlib
import functools
import gc
import json
import sys
import time
from collections import Counter

import standin

PROMPT_TOKENS, LAYERS, LOGITS_BYTES = 1024, 16, 4 * 32000
TOKEN_KERNELS: dict[str, list[str]] = {
    "vllm": ["reshape_and_cache_flash_kernel"],
    "llama": ["rms_norm_f32", "k_set_rows"],
    "trtllm": ["applyBiasRopeUpdateKVCacheV2"],
    "plain": [],
}


class Slow:
    """Makes a collection last."""

    def __init__(self) -> None:
        self.cycle = self

    def __del__(self) -> None:
        end = time.perf_counter() + 0.2
        while time.perf_counter() < end:
            pass


def collect() -> None:
    Slow()
    gc.collect()


def forward(style: str, tokens: int, prompts: bool) -> None:
    for _ in range(LAYERS):
        for name in TOKEN_KERNELS[style]:
            standin.kernel(name, 5e-6, blocks=tokens)
        standin.kernel(
            "flash_fwd_prefill" if prompts else "flash_fwd_decode", 5e-4 if prompts else 25e-6, blocks=tokens
        )
        standin.kernel("gemm", 2e-3 if prompts else 1e-4, blocks=1056 if prompts else 16)


@functools.cache
def graph_of(style: str, size: int) -> standin.Graph:
    with standin.capture() as graph:
        forward(style, size, prompts=False)
    return graph


def step(style: str, number: int, prompts: int, decodes: int, stall: bool) -> None:
    tokens = prompts * PROMPT_TOKENS + decodes
    mark = f"[Executor] _forward_step {number}: {prompts} ctx reqs, {decodes} gen reqs"
    standin.copy(8 * tokens, 2e-6)
    with standin.nvtx_range(mark) if style == "trtllm" else contextlib.nullcontext():
        if style == "llama":
            for start in range(0, tokens, 512):
                standin.sync()
                forward(style, min(512, tokens - start), prompts > 0)
        elif prompts > 0 or style == "plain":
            forward(style, tokens, prompts > 0)
        else:
            graph_of(style, 1 << (decodes - 1).bit_length()).replay()
        if stall:
            standin.kernel("moe_dispatch", 0.2)
    standin.kernel("argmax", 5e-6)
    if style != "plain":
        standin.copy((prompts + decodes) * (LOGITS_BYTES if style == "llama" else 8), 2e-6, to_host=True)
    standin.sync()
    if style == "llama":
        time.sleep(3e-4)  # It samples on the host.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("style", choices=TOKEN_KERNELS)
    parser.add_argument("script", nargs="+")
    options = parser.parse_args()
    made: Counter[str] = Counter()
    stall = False
    for word in options.script:
        if word == "gc":
            collect()
        elif word == "pause":
            time.sleep(0.3)
        elif word == "stdin":
            sys.stdin.readline()
        elif word == "stall":
            stall = True
        else:
            count, prompts, decodes = map(int, word.replace("x", "+").split("+"))
            for _ in range(count):
                step(options.style, made.total(), prompts, decodes, stall)
                made["mixed" if prompts and decodes else "prefill" if prompts else f"decode {decodes}"] += 1
                stall = False
    print(json.dumps(made))


main()
