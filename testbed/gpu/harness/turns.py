"""Drives decoder.py while it takes turns."""

from harness.process import Process

# Well under the 390 or so that the decoder launches, since that number moves with PyTorch's version.
FEWEST_KERNELS_A_STEP = 200


def take_turn(decoder: Process, regime: str, timed_steps: int) -> float:
    """Returns the mean time of a step in milliseconds."""
    decoder.tell(f"{regime} {timed_steps}")
    return float(decoder.hear("took"))


def steps_run(timed_steps: int) -> int:
    """A turn begins with one step that is not timed."""
    return timed_steps + 1
