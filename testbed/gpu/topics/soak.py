"""Minutes of mixed load, under constant polling, leave memory and CPU use flat, but for CUPTI's leak."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from harness.check import Trial, check
from harness.document import Document, Json
from harness.machine import cpu_seconds, gpu_memory, other_threads_cpu_seconds, resident_bytes, thread_cpu_seconds
from harness.process import Command, family
from harness.profiled import Profiled

MINUTES = 8
POLLS_A_SECOND = 10
# Pools, tables and the garbage collector settle in the first two minutes.
EARLY, LATE = slice(120, 240), slice(MINUTES * 60 - 120, MINUTES * 60)
MIB = 2**20
LARGEST_GROWTH = 8 * MIB
# A shared core's speed drifts by this much.
LARGEST_CPU_RISE, LEAST_CORES_THAT_COUNT = 0.25, 0.005
LEAST_CORES_NOTED = 0.0005
WORKLOAD = "the workload"
QUERIES = ("/signals", "/signals?view=summary", "/signals?window=30s")


@dataclass(frozen=True)
class Use:
    at: float
    memory: dict[str, int]
    cpu_seconds: dict[str, float]
    thread_seconds: dict[str, float]
    reported_leak: float


def poll_for_a_second(run: Profiled) -> list[Json]:
    """Returns the answers that came."""
    began, answers = time.monotonic(), []
    for poll in range(POLLS_A_SECOND):
        answers.append(run.fetch(QUERIES[poll % len(QUERIES)]))
        time.sleep(max(began + (poll + 1) / POLLS_A_SECOND - time.monotonic(), 0))
    return [answer for answer in answers if answer]


def reported_leak(answers: list[Json]) -> float:
    whole = [Document(answer) for answer in answers if "metrics" in answer]
    return whole[-1].leaked_bytes() if whole else 0


def levels(uses: list[Use], of: Callable[[Use], float]) -> list[float]:
    return [median(map(of, uses[stretch])) for stretch in (EARLY, LATE)]


def rates(uses: list[Use], of: Callable[[Use], float]) -> list[float]:
    ends = [(uses[stretch][0], uses[stretch][-1]) for stretch in (EARLY, LATE)]
    return [(of(last) - of(first)) / (last.at - first.at) for first, last in ends]


def expect_flat_memory(trial: Trial, uses: list[Use], whose: str) -> None:
    before, after = levels(uses, lambda use: use.memory[whose])
    early_leak, late_leak = levels(uses, lambda use: use.reported_leak if whose == WORKLOAD else 0)
    leak = late_leak - early_leak
    trial.expect(
        before > 0 and after - before - leak <= LARGEST_GROWTH and leak <= max(after - before, 0) + LARGEST_GROWTH,
        f"{whose}: {before / MIB:.1f} MiB, then {after / MIB:.1f} (limit {LARGEST_GROWTH // MIB} more)"
        + (f", NOT FLAT: gpuprof reports that CUPTI leaked {leak / MIB:.1f}" if leak else ""),
    )


def expect_flat_cpu(trial: Trial, uses: list[Use], whose: str) -> None:
    before, after = rates(uses, lambda use: use.cpu_seconds[whose])
    trial.expect(
        after - before <= max(LARGEST_CPU_RISE * before, LEAST_CORES_THAT_COUNT),
        f"{whose}: {before:.1%} of a core, then {after:.1%} (limit {LARGEST_CPU_RISE:.0%} of that more)",
    )


def note_thread(trial: Trial, uses: list[Use], thread: str) -> None:
    before, after = rates(uses, lambda use: use.thread_seconds.get(thread, 0))
    if after >= LEAST_CORES_NOTED:
        trial.note(f"thread {thread}: {before:.2%} of a core, then {after:.2%}")


def soak(trial: Trial, mode: str, with_spell: bool = False) -> None:
    run = trial.profile(trial.stage.script("mixed_load"), "--trace", mode)
    workload = run.figures("ready")["pid"]
    if with_spell:
        command: Command = [trial.stage.gpuprof, "trace", "--for", "2s", "--pid", str(run.pid)]
        trial.start(command, name="trace").finish()
    ours = [pid for pid in family(run.pid) if pid != workload]
    uses: list[Use] = []
    answered = 0
    for second in range(MINUTES * 60):
        answers = poll_for_a_second(run)
        answered += len(answers)
        if second % 20 == 0:  # nvidia-smi is slow.
            gpu_scope, gpu_bytes = gpu_memory(workload)
        memory = {WORKLOAD: resident_bytes([workload]), "gpuprof": resident_bytes(ours), gpu_scope: gpu_bytes}
        cpu = {
            WORKLOAD: cpu_seconds(workload),
            "its threads but the first": other_threads_cpu_seconds(workload),
            "gpuprof": sum(map(cpu_seconds, ours)),
        }
        uses.append(Use(time.monotonic(), memory, cpu, thread_cpu_seconds(workload), reported_leak(answers)))
    report = run.report()

    polls, replays = len(uses) * POLLS_A_SECOND, run.figures("done")["replays"]
    trial.expect(answered == polls, f"{answered} of {polls} polls answered in {uses[-1].at - uses[0].at + 1:.0f} s")
    trial.expect(report.replays() == replays, f"{report.replays()} of {replays} replays counted")
    trial.expect(
        bool(report.series("cuda_dropped_records")) and report.total("cuda_dropped_records") == 0,
        report.describe_records(),
    )
    trial.expect(report.source()["state"] == "ok", report.describe_source())
    for whose in uses[0].memory:
        expect_flat_memory(trial, uses, whose)
    for whose in uses[0].cpu_seconds:
        expect_flat_cpu(trial, uses, whose)
    for thread in uses[-1].thread_seconds:
        note_thread(trial, uses, thread)


@check(seconds=MINUTES * 60 + 90)
def soak_full(trial: Trial) -> None:
    """Eight minutes of mixed load in full mode drop no record, and nothing grows but CUPTI's leak, as reported."""
    soak(trial, "full")


@check(seconds=MINUTES * 60 + 90)
def soak_light(trial: Trial) -> None:
    """The same in light mode."""
    soak(trial, "light")


@check(seconds=MINUTES * 60 + 90)
def soak_after_trace(trial: Trial) -> None:
    """The same in light mode, once `gpuprof trace` has attached CUPTI."""
    soak(trial, "light", with_spell=True)
