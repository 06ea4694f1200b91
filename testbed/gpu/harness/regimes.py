"""The kinds of work in which accuracy and overhead are measured, and the programs that do them."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.engines import LLAMA_SERVER, VLLM, Engine
from harness.turns import FEWEST_KERNELS_A_STEP, Script

Program = Script | Engine

# The decoder is apart from the smaller models, so that many more processes of those fit on a GPU.
DECODER = Script("decoder", "turn_taker", gibibytes=4.5)
MODELS = Script("models", "turn_taker", gibibytes=0.8)
RANKS = Script("ranks", "two_ranks", gibibytes=2)


@dataclass(frozen=True)
class Regime:
    name: str
    title: str
    program: Program
    # The timed steps of a turn of some tenths of a second. Where steps differ, such a turn covers whole cycles of them.
    long_turn: int = 1
    fewest_kernels: int = FEWEST_KERNELS_A_STEP
    replays: int | None = 0  # In a step, or None if that is not known.
    gibibytes: float = 0  # Of GPU memory, beyond the program's own.
    concurrency: int = 1  # An engine's step is this many requests at once.


REGIMES = {
    regime.name: regime
    for regime in (
        # vLLM is first, since it takes longest to start.
        Regime("vllm-1", "vLLM, concurrency 1", VLLM, replays=None),
        Regime("vllm-8", "vLLM, concurrency 8", VLLM, replays=None, concurrency=8),
        Regime("llama-1", "llama.cpp, concurrency 1", LLAMA_SERVER, replays=None),
        Regime("llama-8", "llama.cpp, concurrency 8", LLAMA_SERVER, replays=None, concurrency=8),
        Regime("eager", "Eager decode", DECODER, long_turn=15),
        Regime("graph", "Graph decode", DECODER, long_turn=99, replays=1),
        Regime("prefill", "Prefill", DECODER, long_turn=3),
        Regime("generate", "transformers' `generate`", MODELS, long_turn=7, fewest_kernels=1000, gibibytes=0.5),
        Regime("training", "Training step", MODELS, long_turn=11, gibibytes=1.7),
        Regime("two-streams", "Two-stream graph", MODELS, long_turn=299, fewest_kernels=80, replays=1, gibibytes=0.8),
        Regime("small-graphs", "Small graphs", MODELS, long_turn=149, replays=40, gibibytes=1),
        Regime("two-ranks", "Two NCCL ranks", RANKS, long_turn=15, fewest_kernels=16, replays=2),
    )
}


def by_program(regimes: Iterable[Regime]) -> dict[Program, list[Regime]]:
    groups: dict[Program, list[Regime]] = {}
    for regime in regimes:
        groups.setdefault(regime.program, []).append(regime)
    return groups
