"""Runs teams in heats: as many as fit in memory start together, and are measured only when all are warm.

Equal processes can differ in speed for their whole lives, which only many teams average out.
"""

import itertools
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmark.arms import Rig
from benchmark.team import Team
from harness.machine import free_gpu_gibibytes, free_host_gibibytes, on_cores
from harness.process import Setting
from harness.regimes import REGIMES, Regime
from harness.startup import TESTBED, workload_environment

TEAM_CORES, OWN_CORES = 4, 2
SPARE_GPU_GIBIBYTES, HOST_GIBIBYTES_A_PROCESS = 4, 3
FEWEST_ROUNDS, FEWEST_ROUNDS_A_TEAM = 5, 2
REST_SECONDS = 1


@dataclass(frozen=True)
class Pace:
    steps_a_turn: int
    weight: int  # Noisier regimes get more of the time.


# A shared core's speed changes within milliseconds, and the shortest turns cancel most of that.
PACES = {
    "vllm-1": Pace(1, weight=8),
    "vllm-8": Pace(1, weight=8),
    "llama-1": Pace(1, weight=6),
    "llama-8": Pace(1, weight=10),
    "eager": Pace(1, weight=6),
    "graph": Pace(40, weight=3),
    "prefill": Pace(2, weight=4),
    "generate": Pace(1, weight=8),
    "training": Pace(1, weight=5),
    "two-streams": Pace(60, weight=2),
    "small-graphs": Pace(10, weight=4),
}


def in_heats(teams: Sequence[Team]) -> list[list[Team]]:
    """Puts each team in the first heat that has room for it."""
    gpu, processes = free_gpu_gibibytes() - SPARE_GPU_GIBIBYTES, free_host_gibibytes() / HOST_GIBIBYTES_A_PROCESS

    def fits(heat: list[Team]) -> bool:
        return sum(team.gibibytes() for team in heat) <= gpu and sum(len(team.arms) for team in heat) <= processes

    heats: list[list[Team]] = []
    for team in teams:
        heat = next((heat for heat in heats if fits([*heat, team])), None)
        if heat is None:
            heats.append([team])
        else:
            heat.append(team)
    return heats


def rigs(folder: Path, cores: Sequence[int]) -> Iterator[Rig]:
    turning = itertools.cycle(cores)
    for number in itertools.count():
        (folder / str(number)).mkdir()
        own = folder / str(number)
        setting = Setting(own, workload_environment(TESTBED), deadline=math.inf, cwd=own)
        yield Rig(on_cores(set(itertools.islice(turning, TEAM_CORES))), setting)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Contest:
    def __init__(self, teams: Sequence[Team], seconds: float, on_measured: Callable[[Regime], None]) -> None:
        self._teams = teams
        self._on_measured = on_measured
        regimes = {regime for team in teams for regime in team.regimes}
        self._seconds_a_weight = seconds / sum(PACES[regime.name].weight for regime in regimes)

    def run(self, folder: Path) -> None:
        # This process is the engines' client. It takes the first cores, which tend to serve interrupts too.
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) >= OWN_CORES + TEAM_CORES:
            os.sched_setaffinity(0, cores[:OWN_CORES])
            del cores[:OWN_CORES]
        supply, heats = rigs(folder, cores[::-1]), in_heats(self._teams)
        for number, heat in enumerate(heats, 1):
            progress(f"Heat {number} of {len(heats)}: {sum(len(team.arms) for team in heat)} processes")
            # On an interruption the processes must end first, or the pool would wait for them to be warm.
            with ThreadPoolExecutor(sum(len(team.arms) for team in heat)) as pool:
                try:
                    self._start(heat, supply, pool)
                    for regime in REGIMES.values():
                        self._measure(regime, [team for team in heat if regime in team.regimes])
                    self._finish(heat)
                finally:
                    for team in heat:
                        team.kill()

    @staticmethod
    def _start(heat: Sequence[Team], supply: Iterator[Rig], pool: ThreadPoolExecutor) -> None:
        began = time.monotonic()
        for team in heat:
            team.start(next(supply))
        for warming in [pool.submit(team.warm_up, name) for team in heat for name in list(team.players)]:
            warming.result()
        progress(f"Warm after {time.monotonic() - began:.0f} s, with {free_gpu_gibibytes():.0f} GiB of the GPU free")

    def _measure(self, regime: Regime, teams: Sequence[Team]) -> None:
        if not teams:
            return
        pace, in_all = PACES[regime.name], sum(regime in team.regimes for team in self._teams)
        end = time.monotonic() + self._seconds_a_weight * pace.weight * len(teams) / in_all
        fewest = FEWEST_ROUNDS if in_all == 1 else FEWEST_ROUNDS_A_TEAM
        for team in teams:
            team.play(regime, pace.steps_a_turn)  # Not counted, since the last turn was on a shared GPU.
            team.rounds[regime] = []
        while any(team.players for team in teams) and (time.monotonic() < end or len(teams[0].rounds[regime]) < fewest):
            for team in teams:
                team.rounds[regime].append(team.play(regime, pace.steps_a_turn))
        self._on_measured(regime)

    @staticmethod
    def _finish(heat: Sequence[Team]) -> None:
        began = time.monotonic()
        for team in heat:
            team.begin_rest()
        time.sleep(REST_SECONDS)
        for team in heat:
            team.end_rest(time.monotonic() - began)
        for team in heat:
            team.ask_to_end()
        for team in heat:
            team.finish()
