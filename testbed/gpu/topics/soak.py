"""Minutes of vLLM under load, and under constant polling, leave memory and CPU use flat.

An unwrapped server takes turns with it, to show what vLLM itself and the GPU's other users change.
"""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.check import SkipError, Trial, check
from harness.comparison import expect_mode
from harness.completions import OUTPUT_TOKENS, PROMPT_TOKENS, make_request
from harness.document import sum_usage
from harness.engines import VLLM
from harness.machine import (
    cpu_seconds,
    listed_gpu_memory,
    other_threads_cpu_seconds,
    resident_bytes,
    thread_cpu_seconds,
)
from harness.players import START_SECONDS, EnginePlayer
from harness.process import Process, RunError, family
from harness.profiled import Profiled
from harness.regimes import REGIMES

LOAD_SECONDS = 480
POLLS_A_SECOND = 10
GPU_READING_SECONDS, PROGRESS_SECONDS = 20, 60  # nvidia-smi is slow.
FEWEST_READINGS = 12
MIB = 2**20
LARGEST_GROWTH = 8 * MIB
# A shared core's speed drifts by this much.
LARGEST_CPU_RISE, LEAST_CORES_THAT_COUNT = 0.25, 0.005
LEAST_CORES_NOTED = 0.0005
QUERIES = ("/signals", "/signals?view=summary", "/signals?window=30s")
REGIME = REGIMES["vllm-8"]
# No prompt comes twice, and with this cache vLLM keeps finished requests until Python's rare full collections.
NO_PREFIX_CACHE = "--no-enable-prefix-caching"
ENGINE_TITLE = "VLLM::Engine"


@dataclass(frozen=True)
class Use:
    at: float
    requests: int
    memory: dict[str, int]
    cpu_seconds: dict[str, float]
    thread_seconds: dict[str, float]


def find_engine(process: Process) -> tuple[int, int]:
    """Returns the ids of vLLM's engine process and of its parent, the API server."""
    for pid in family(process.pid):
        with contextlib.suppress(OSError):  # It has just ended.
            title, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
            if ENGINE_TITLE in title:
                return pid, int(rest.split()[1])
    raise process.error(f"has no process named {ENGINE_TITLE}")


class Server:
    """The readings of one vLLM, and of gpuprof if that is around it."""

    def __init__(self, player: EnginePlayer) -> None:
        self.player = player
        self.uses: list[Use] = []
        self.leaked_bytes = 0  # What gpuprof says that CUPTI has leaked.
        self._engine, api_server = find_engine(player.process)
        self._groups = {"the engine": [self._engine], "the API server": [api_server]}
        if ours := set(family(player.process.pid)) - set(family(api_server)):
            self._groups["gpuprof"] = sorted(ours)
        self._gpu_bytes: int | None = None

    def read(self) -> None:
        if len(self.uses) % GPU_READING_SECONDS == 0:
            self._gpu_bytes = listed_gpu_memory(self._engine)
        memory = {whose: resident_bytes(pids) for whose, pids in self._groups.items()}
        memory["the engine"] -= self.leaked_bytes
        if self._gpu_bytes is not None:
            memory["the engine, on the GPU"] = self._gpu_bytes
        try:
            cpu = {whose: sum(map(cpu_seconds, pids)) for whose, pids in self._groups.items()}
            cpu["the engine's threads but the first"] = other_threads_cpu_seconds(self._engine)
            threads = thread_cpu_seconds(self._engine)
        except OSError as error:
            raise self.player.process.error(f"has lost a process: {error}") from None
        self.uses.append(Use(time.monotonic(), self.player.steps[REGIME] * REGIME.concurrency, memory, cpu, threads))

    def _stretches(self) -> list[list[Use]]:
        """Returns the second quarter and the last. Pools, tables and the garbage collector settle in the first."""
        quarter = len(self.uses) // 4
        return [self.uses[quarter : 2 * quarter], self.uses[-quarter:]]

    def levels(self, of: Callable[[Use], float]) -> list[float]:
        return [median(map(of, uses)) for uses in self._stretches()]

    def rates(self, of: Callable[[Use], float]) -> list[float]:
        return [(of(uses[-1]) - of(uses[0])) / (uses[-1].at - uses[0].at) for uses in self._stretches()]

    def progress(self) -> str:
        first, last = self.uses[-PROGRESS_SECONDS], self.uses[-1]
        figures = (
            f"{whose} {last.memory[whose] / MIB:.1f} MiB and "
            f"{(last.cpu_seconds[whose] - first.cpu_seconds[whose]) / (last.at - first.at):.1%} of a core"
            for whose in self._groups
        )
        return f"{self.player.process.name} after {last.at - self.uses[0].at:.0f} s: {', '.join(figures)}"


class Load(threading.Thread):
    """Gives the servers turns, with no pause."""

    def __init__(self, players: Sequence[EnginePlayer]) -> None:
        super().__init__(daemon=True)
        self._players = players
        self.stopping = threading.Event()
        self.failure = RunError("the load has stopped")

    def run(self) -> None:
        try:
            while not self.stopping.is_set():
                for player in self._players:
                    player.take_turn(REGIME, 1)
        except RunError as error:
            self.failure = error


def poll_for_a_second(run: Profiled) -> int:
    """Returns how many polls had no answer."""
    began = time.monotonic()
    for poll in range(POLLS_A_SECOND):
        if not run.fetch(QUERIES[poll % len(QUERIES)]):
            return POLLS_A_SECOND - poll
        time.sleep(max(began + (poll + 1) / POLLS_A_SECOND - time.monotonic(), 0))
    return 0


def expect_flat_memory(trial: Trial, ours: Server, control: Server, whose: str) -> None:
    (before, after), (bare_before, bare_after) = (
        server.levels(lambda use: use.memory.get(whose, 0)) for server in (ours, control)
    )
    trial.expect(
        before > 0 and after - before <= max(bare_after - bare_before, 0) + LARGEST_GROWTH,
        f"{whose}: {before / MIB:.1f} MiB, then {after / MIB:.1f} (limit {LARGEST_GROWTH // MIB} more)"
        + (f"; unwrapped {bare_before / MIB:.1f}, then {bare_after / MIB:.1f}" if bare_before else ""),
    )


def expect_flat_cpu(trial: Trial, ours: Server, control: Server, whose: str) -> None:
    (before, after), (bare_before, bare_after) = (
        server.rates(lambda use: use.cpu_seconds.get(whose, 0)) for server in (ours, control)
    )
    trial.expect(
        after - before <= max(bare_after - bare_before, 0) + max(LARGEST_CPU_RISE * before, LEAST_CORES_THAT_COUNT),
        f"{whose}: {before:.1%} of a core, then {after:.1%} (limit {LARGEST_CPU_RISE:.0%} of that more)"
        + (f"; unwrapped {bare_before:.1%}, then {bare_after:.1%}" if bare_before else ""),
    )


def note_thread(trial: Trial, ours: Server, thread: str) -> None:
    before, after = ours.rates(lambda use: use.thread_seconds.get(thread, 0))
    if after >= LEAST_CORES_NOTED:
        trial.note(f"the engine's thread {thread}: {before:.2%} of a core, then {after:.2%}")


def expect_flat(trial: Trial, ours: Server, control: Server) -> None:
    if len(control.uses) < FEWEST_READINGS:
        trial.expect(False, f"{len(control.uses)} readings are too few")
        return
    before, after = ours.rates(lambda use: use.requests)
    trial.expect(min(before, after) > 0, f"{before:.1f} requests a second, then {after:.1f}")
    for whose in ours.uses[0].memory:
        expect_flat_memory(trial, ours, control, whose)
    for whose in ours.uses[0].cpu_seconds:
        expect_flat_cpu(trial, ours, control, whose)
    for thread in ours.uses[-1].thread_seconds:
        note_thread(trial, ours, thread)


def expect_work_seen(trial: Trial, run: Profiled, steps: int) -> None:
    document = next(run.readings(0))
    run.report_path.write_text(json.dumps(document.body))  # The servers are killed, which saves their slow exits.
    expect_mode(trial, document, "light")
    calls = sum_usage(document.kernels()).calls
    trial.expect(calls >= steps * OUTPUT_TOKENS, f"{calls} kernel calls and {document.replays()} replays")
    trial.expect(
        bool(document.series("cuda_dropped_records")) and document.total("cuda_dropped_records") == 0,
        document.describe_records(),
    )


def start_servers(trial: Trial, name: str) -> list[Server]:
    """Returns the one under gpuprof, and the unwrapped one."""
    if absence := VLLM.absence():
        raise SkipError(absence)
    began = time.monotonic()
    players = [
        EnginePlayer(VLLM, lambda words, more: trial.profile([*words, NO_PREFIX_CACHE], name=name, environment=more)),
        EnginePlayer(VLLM, lambda words, more: trial.start([*words, NO_PREFIX_CACHE], environment=more)),
    ]
    for player in players:
        player.await_ready()
        # Otherwise PyTorch takes more GPU memory whenever chance first puts all prompts in one step.
        player.complete([make_request(prompt_tokens=4 * PROMPT_TOKENS, tokens=1) for _ in range(REGIME.concurrency)])
    trial.note(f"the servers started in {time.monotonic() - began:.0f} s")
    return [Server(player) for player in players]


def soak(trial: Trial, name: str, after_trace: bool) -> None:
    ours, control = servers = start_servers(trial, name)
    run = ours.player.process
    assert isinstance(run, Profiled)
    load, began, unanswered = Load([server.player for server in servers]), time.monotonic(), 0
    load.start()
    try:
        if after_trace:
            trial.trace(run, 2).finish()
        while time.monotonic() - began < LOAD_SECONDS and not trial.nearly_out_of_time():
            unanswered += poll_for_a_second(run)
            if not load.is_alive():
                raise load.failure
            if after_trace:
                ours.leaked_bytes = int(next(run.readings(0)).leaked_bytes())
            for server in servers:
                server.read()
            if len(ours.uses) % PROGRESS_SECONDS == 0:  # What is printed now outlives even SIGKILL.
                print(f"{ours.progress()}; {control.progress()}", flush=True)
    finally:
        load.stopping.set()
        seconds = time.monotonic() - began
        trial.expect(seconds >= LOAD_SECONDS, f"{seconds:.0f} of {LOAD_SECONDS} s under load")
        trial.expect(unanswered == 0, f"{unanswered} polls had no answer")
        expect_flat(trial, ours, control)
        if after_trace:
            trial.note(f"the engine's memory leaves out {ours.leaked_bytes / MIB:.1f} MiB that CUPTI has leaked")
    expect_work_seen(trial, run, ours.player.steps[REGIME])


@check(LOAD_SECONDS + START_SECONDS)
def soak_vllm(trial: Trial) -> None:
    """Eight minutes of vLLM under load with no flag leave memory and CPU flat, in the workload and in gpuprof."""
    soak(trial, "default", after_trace=False)


@check(LOAD_SECONDS + START_SECONDS)
def soak_after_trace(trial: Trial) -> None:
    """The same once `gpuprof trace` has attached CUPTI, apart from the leak of CUPTI's that gpuprof reports."""
    soak(trial, "after-trace", after_trace=True)
