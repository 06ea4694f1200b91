"""Drives a workload that takes turns, as decoder.py does."""

from dataclasses import dataclass

from harness.process import Process

# Well under the 390 or so that the decoder launches, since that number moves with PyTorch's version.
FEWEST_KERNELS_A_STEP = 200


@dataclass(frozen=True)
class Script:
    """A workload that takes turns in the regimes that its arguments name."""

    name: str
    workload: str
    gibibytes: float  # Of GPU memory.

    def absence(self) -> None:
        """Unlike an engine, it is always there."""


def take_turn(decoder: Process, regime: str, timed_steps: int) -> float:
    """Returns the mean time of a step in milliseconds."""
    decoder.tell(f"{regime} {timed_steps}")
    return float(decoder.hear("took"))


def steps_run(timed_steps: int) -> int:
    """A turn begins with one step that is not timed."""
    return timed_steps + 1
