"""Ratios of mean time, with bootstrap intervals. A median would hide the few replays that auto samples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.arms import BASELINE
from benchmark.contest import Round

RESAMPLES = 4000
TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def relative_time(rounds: Sequence[Round], arm: str, minus: str | None = None) -> Estimate | None:
    """Returns an arm's mean time, less that of `minus`, over the baseline's. None if either missed a round."""
    if not all(arm in each and (minus is None or minus in each) for each in rounds):
        return None
    # Whole rounds are resampled, since the turns of a round share the machine's state.
    pairs = [(each[arm] - (each[minus] if minus else 0), each[BASELINE]) for each in rounds]

    def ratio(sample: Sequence[tuple[float, float]]) -> float:
        return sum(time for time, _ in sample) / sum(baseline for _, baseline in sample)

    chance = random.Random(0)
    ratios = sorted(ratio(chance.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES))
    outside = int(RESAMPLES * TAIL)
    return Estimate(ratio(pairs), ratios[outside], ratios[-1 - outside])
