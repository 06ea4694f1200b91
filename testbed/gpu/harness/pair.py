"""One program run twice, in light mode and with every graph node traced, and the windows in which both do like work."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.check import Trial
from harness.document import Document
from harness.machine import on_cores
from harness.players import ANSWER_SECONDS, START_SECONDS, Player, start_player
from harness.process import Command, Process
from harness.profiled import Profiled
from harness.regimes import Regime

FLAGS = {"light": ("--trace", "light"), "node": ("--trace", "full", "--cuda-graph-trace", "node")}
SHARED_SECONDS = 2
TURN_SECONDS = 50  # An engine may compile kernels in its first.
# Node mode measures every call, so it needs only this much time for each second of light mode's.
NODE_SHARE = 0.12
# Work is published within 1.7 s, and a window begins at a reading of up to 1 s before its start.
QUIET_SECONDS = 2.8


@dataclass(frozen=True)
class Window:
    document: Document
    steps: int


@dataclass(frozen=True)
class Measurement:
    regime: Regime
    start_ns: int
    steps_before: Mapping[str, int]  # By mode.


def timed_turn(player: Player, regime: Regime) -> float:
    began = time.monotonic()
    player.within(TURN_SECONDS).take_turn(regime, regime.long_turn)
    return time.monotonic() - began


class Pair:
    def __init__(self, trial: Trial, regimes: Sequence[Regime]) -> None:
        self.name = regimes[0].program.name
        self.to_measure = list(regimes)
        self.unread: Measurement | None = None
        self._trial = trial
        self._quiet_at = 0.0
        self._players = {mode: self._start(mode) for mode in FLAGS}

    def _start(self, mode: str) -> Player:
        # Two workloads that launched from one core would take turns on it, and not share the GPU.
        cores = sorted(os.sched_getaffinity(0))
        under = on_cores(cores[:-1] if mode == "node" and len(cores) > 1 else cores)

        def launch(command: Command, environment: Mapping[str, str]) -> Process:
            name = f"{self.name}-{mode}"
            return self._trial.profile(command, *FLAGS[mode], name=name, under=under, environment=environment)

        return start_player(self.to_measure, launch, self._trial.stage.script)

    def seconds_until_quiet(self) -> float:
        return max(self._quiet_at - time.monotonic(), 0)

    def warm_up(self) -> None:
        """Both work at once, so that light mode's first samples of each regime are of a GPU that is shared."""

        def work(player: Player, regime: Regime) -> None:
            end = time.monotonic() + SHARED_SECONDS
            while time.monotonic() < end:
                timed_turn(player, regime)

        players = list(self._players.values())
        for player in players:
            player.within(START_SECONDS).await_ready()
        with ThreadPoolExecutor() as pool:
            for regime in self.to_measure:
                # A first turn may compile kernels for seconds, with the GPU idle.
                list(pool.map(timed_turn, players, [regime] * len(players)))
                list(pool.map(work, players, [regime] * len(players)))
        self._quiet_at = time.monotonic() + QUIET_SECONDS

    def measure(self, regime: Regime, seconds: float) -> None:
        """Node mode's turns lie among light mode's, so that both have the same clock rates and temperature."""
        time.sleep(self.seconds_until_quiet())
        before = {mode: player.steps[regime] for mode, player in self._players.items()}
        self.unread = Measurement(regime, time.time_ns(), before)
        light = node = 0.0
        while light < seconds:
            light += timed_turn(self._players["light"], regime)
            if node == 0 or node < NODE_SHARE * light:
                node += timed_turn(self._players["node"], regime)
        self._quiet_at = time.monotonic() + QUIET_SECONDS

    def read(self) -> tuple[Regime, Window, Window]:
        """Returns light mode's window of the last measurement and node mode's, and saves both."""
        assert self.unread
        measurement, self.unread = self.unread, None
        regime, windows = measurement.regime, {}
        time.sleep(self.seconds_until_quiet())
        for mode, player in self._players.items():
            run = player.within(ANSWER_SECONDS).process
            assert isinstance(run, Profiled)
            steps = player.steps[regime] - measurement.steps_before[mode]
            windows[mode] = Window(run.since(measurement.start_ns), steps)
            saved = self._trial.setting.folder / f"window-{regime.name}-{mode}.json"
            saved.write_text(json.dumps(windows[mode].document.body | {"testbed_steps": steps}))
        return regime, windows["light"], windows["node"]

    def ask_to_end(self) -> None:
        for player in self._players.values():
            player.ask_to_end()

    def finish(self) -> None:
        for player in self._players.values():
            player.within(ANSWER_SECONDS).finish()

    def kill(self) -> None:
        for player in self._players.values():
            player.process.kill()
