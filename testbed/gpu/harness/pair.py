"""One program run twice, with no flag and in full mode, and the windows in which both do like work."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.check import Trial
from harness.document import Document
from harness.engines import Engine
from harness.machine import on_cores
from harness.players import ANSWER_SECONDS, START_SECONDS, EnginePlayer, Player, start_player
from harness.process import Command, Process
from harness.profiled import MODE_FLAGS, QUIET_SECONDS, Profiled, before_next_work_ns
from harness.regimes import Regime

SHARED_SECONDS = 2
TURN_SECONDS = 50  # An engine may compile kernels in its first.
# Full mode measures every call, so it needs only this much time for each second of light mode's.
FULL_SHARE = 0.12
SAME_REQUESTS = 4


@dataclass(frozen=True)
class Window:
    document: Document
    steps: int


@dataclass(frozen=True)
class Answers:
    document: Document
    texts: list[str]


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
        self.is_engine = isinstance(regimes[0].program, Engine)
        self.to_measure = list(regimes)
        self.unread: Measurement | None = None
        self._trial = trial
        self._quiet_at = 0.0
        self._players = {mode: self._start(mode) for mode in MODE_FLAGS}

    def _start(self, mode: str) -> Player:
        # Two workloads that launched from one core would take turns on it, and not share the GPU.
        cores = sorted(os.sched_getaffinity(0))
        under = on_cores(cores[:-1] if mode == "full" and len(cores) > 1 else cores)

        def launch(command: Command, environment: Mapping[str, str]) -> Process:
            name = f"{self.name}-{mode}"
            return self._trial.profile(command, *MODE_FLAGS[mode], name=name, under=under, environment=environment)

        return start_player(self.to_measure, launch, self._trial.stage.script)

    def seconds_until_quiet(self) -> float:
        return max(self._quiet_at - time.monotonic(), 0)

    def _window(self, mode: str, name: str, start_ns: int, steps: int) -> Document:
        """Also saves it."""
        run = self._players[mode].within(ANSWER_SECONDS).process
        assert isinstance(run, Profiled)
        document = run.since(start_ns)
        saved = self._trial.setting.folder / f"window-{name}-{mode}.json"
        saved.write_text(json.dumps(document.body | {"testbed_steps": steps}))
        return document

    def answer_alike(self) -> tuple[Answers, Answers]:
        """Gives both engines the same requests. It must be their first work, so that their caches are alike."""

        def ask(player: Player, seeds: range) -> list[str]:
            assert isinstance(player, EnginePlayer)
            player.within(START_SECONDS).await_ready()
            return [player.within(TURN_SECONDS).answer(seed) for seed in seeds]

        def ask_both(seeds: range) -> list[list[str]]:
            with ThreadPoolExecutor() as pool:
                texts = list(pool.map(lambda player: ask(player, seeds), self._players.values()))
            time.sleep(QUIET_SECONDS)
            return texts

        # The start and the first request tune kernels, with a number of calls that differs from run to run.
        ask_both(range(1))
        start_ns = before_next_work_ns()
        light, full = (
            Answers(self._window(mode, f"{self.name}-same", start_ns, SAME_REQUESTS), texts)
            for mode, texts in zip(self._players, ask_both(range(1, 1 + SAME_REQUESTS)), strict=True)
        )
        return light, full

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
        """Full mode's turns lie among light mode's, so that both have the same clock rates and temperature."""
        time.sleep(self.seconds_until_quiet())
        before = {mode: player.steps[regime] for mode, player in self._players.items()}
        self.unread = Measurement(regime, before_next_work_ns(), before)
        light = full = 0.0
        while light < seconds:
            light += timed_turn(self._players["light"], regime)
            if full == 0 or full < FULL_SHARE * light:
                full += timed_turn(self._players["full"], regime)
        self._quiet_at = time.monotonic() + QUIET_SECONDS

    def read(self) -> tuple[Regime, Window, Window]:
        """Returns light mode's window of the last measurement and full mode's, and saves both."""
        assert self.unread
        measurement, self.unread = self.unread, None
        regime, windows = measurement.regime, {}
        time.sleep(self.seconds_until_quiet())
        for mode, player in self._players.items():
            steps = player.steps[regime] - measurement.steps_before[mode]
            windows[mode] = Window(self._window(mode, regime.name, measurement.start_ns, steps), steps)
        return regime, windows["light"], windows["full"]

    def ask_to_end(self) -> None:
        for player in self._players.values():
            player.ask_to_end()

    def finish(self) -> None:
        for player in self._players.values():
            player.within(ANSWER_SECONDS).finish()

    def kill(self) -> None:
        for player in self._players.values():
            player.process.kill()
