"""One process of a program for each arm. They take short turns in shuffled order, and so share the machine's drift."""

import contextlib
import random
import sys
from collections.abc import Iterator, Sequence

from benchmark.arms import Arm, Proof, Rig
from harness.machine import family_cpu_seconds
from harness.players import ANSWER_SECONDS, START_SECONDS, Player
from harness.process import RunError
from harness.regimes import Regime

WARM_UP_SECONDS = 120  # For one turn, on a GPU that all share.
MOST_IDLE_CORES = 0.5

Round = dict[str, float]  # Milliseconds a step, by arm.


class Team:
    """An arm that fails or falls silent is dropped, and the others go on."""

    def __init__(self, regimes: Sequence[Regime], arms: Sequence[Arm]) -> None:
        self.regimes = regimes
        self.program = regimes[0].program
        self.arms = [arm for arm in arms if arm.suits(self.program)]
        self.rounds: dict[Regime, list[Round]] = {}
        self.proofs: dict[str, Proof] = {}  # An arm that has failed has one that does not hold.
        self.players: dict[str, Player] = {}
        self._cpu_seconds: dict[str, float] = {}

    def gibibytes(self) -> float:
        return len(self.arms) * (self.program.gibibytes + sum(regime.gibibytes for regime in self.regimes))

    @contextlib.contextmanager
    def _dropping_on_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except (RunError, OSError, ValueError, KeyError) as error:
            print(f"Dropping {name} of {self.program.name}: {error}", file=sys.stderr, flush=True)
            self.proofs[name] = Proof(False, str(error).partition("\n")[0])
            if player := self.players.pop(name, None):
                player.process.kill()

    def start(self, rig: Rig) -> None:
        # In a fixed order, one arm would always get the memory that is handed out first.
        for arm in random.sample(self.arms, len(self.arms)):
            with self._dropping_on_failure(arm.name):
                self.players[arm.name] = arm.start(self.regimes, rig)

    def warm_up(self, name: str) -> None:
        """Takes an arm past compilation, and past the samples with which gpuprof meets new kernels and graphs."""
        with self._dropping_on_failure(name):
            player = self.players[name].within(START_SECONDS)
            player.await_ready()
            for regime in self.regimes:
                player.within(WARM_UP_SECONDS).take_turn(regime, regime.long_turn)

    def play(self, regime: Regime, steps: int) -> Round:
        took = {}
        for name in random.sample(list(self.players), len(self.players)):
            with self._dropping_on_failure(name):
                took[name] = self.players[name].within(ANSWER_SECONDS).take_turn(regime, steps)
        return took

    def begin_rest(self) -> None:
        self._cpu_seconds = {name: family_cpu_seconds(player.process.pid) for name, player in self.players.items()}

    def end_rest(self, seconds: float) -> None:
        """An arm that spins between its turns slows the others, and so looks cheaper than it is."""
        for name, before in self._cpu_seconds.items():
            cores = (family_cpu_seconds(self.players[name].process.pid) - before) / seconds
            if cores > MOST_IDLE_CORES:
                self.proofs[name] = Proof(False, f"it used {cores:.1f} cores while it was idle")

    def ask_to_end(self) -> None:
        for name in list(self.players):
            with self._dropping_on_failure(name):
                self.players[name].ask_to_end()

    def finish(self) -> None:
        for arm in [arm for arm in self.arms if arm.name in self.players]:
            with self._dropping_on_failure(arm.name):
                player = self.players[arm.name].within(ANSWER_SECONDS)
                player.finish()
                if proof := arm.prove(player):
                    self.proofs.setdefault(arm.name, proof)

    def kill(self) -> None:
        for player in list(self.players.values()):
            player.process.kill()
