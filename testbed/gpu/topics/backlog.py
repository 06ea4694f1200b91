"""A record that CUPTI has yet to finish keeps the later ones back, which must neither mislead nor grow without end."""

import time

from harness.check import Trial, check
from harness.document import Document, sum_usage
from harness.machine import cpu_seconds, gpu_memory, resident_bytes
from harness.profiled import Profiled

MIB = 2**20
LARGEST_GROWTH, MOST_CORES = 4 * MIB, 0.02
REPLAY_SECONDS, LONG_KERNEL_SECONDS, STOPPED_SECONDS = 20, 8, 15


def start(trial: Trial, seconds_beside: int) -> tuple[Profiled, int]:
    run = trial.profile(trial.stage.program("short_replays", str(seconds_beside)))
    return run, run.figures("ready")["pid"]


def await_reason(trial: Trial, run: Profiled, reason: str) -> None:
    began = time.monotonic()
    run.read_until(f"the reason {reason!r}", lambda now: reason in (now.source()["reason"] or ""), 0.25)
    trial.note(f"{reason!r} after {time.monotonic() - began:.1f} s")


def expect_everything(trial: Trial, run: Profiled) -> Document:
    report, done = run.report(), run.figures("done")
    launches = sum_usage(report.exact_kernels(), "eager_increment").calls
    trial.expect(launches == done["launches"], f"{launches} of {done['launches']} launches counted")
    trial.expect(report.replays() == done["replays"], f"{report.replays()} of {done['replays']} replays counted")
    flawed = sum(report.total(f"cuda_{flaw}_records") for flaw in ("invalid", "dropped", "late"))
    trial.expect(flawed == 0, report.describe_records())
    return report


@check(seconds=60, alone=True)
def short_replays(trial: Trial) -> None:
    """No flush loses one of thousands of short replays, as it can with CUPTI 12."""
    run, _ = start(trial, 0)
    time.sleep(REPLAY_SECONDS)
    expect_everything(trial, run)


@check(seconds=60)
def long_kernel_beside(trial: Trial) -> None:
    """Records that wait behind a long kernel are reported as missing, and then all arrive."""
    run, _ = start(trial, LONG_KERNEL_SECONDS)
    await_reason(trial, run, "work that has not ended")
    time.sleep(LONG_KERNEL_SECONDS)
    seconds = sum_usage(expect_everything(trial, run).exact_kernels(), "stay").nanoseconds / 1e9
    trial.expect(abs(seconds - LONG_KERNEL_SECONDS) < 0.5, f"the kernel of {LONG_KERNEL_SECONDS} s took {seconds:.2f}")


def use(run: Profiled, workload: int) -> tuple[float, int, float]:
    """Returns host memory less CUPTI's known leak, GPU memory, and the CPU time of all threads but the first."""
    leaks = next(run.readings(0)).series("cuda_tracer_leaked_bytes")
    memory = resident_bytes([workload]) - sum(leak["stats"]["value"] for leak in leaks)
    return memory, gpu_memory(workload)[1], cpu_seconds(workload) - cpu_seconds(workload, thread=workload)


@check(seconds=120)
def persistent_kernel(trial: Trial) -> None:
    """Behind a kernel that never ends, tracing stops, the records arrive, and the workload grows no further."""
    run, workload = start(trial, 120)
    await_reason(trial, run, "tracing has stopped")
    time.sleep(2)
    before = use(run, workload)
    time.sleep(STOPPED_SECONDS)
    memory, on_gpu, cpu = (late - early for early, late in zip(before, use(run, workload), strict=True))
    trial.expect(
        max(memory, on_gpu) <= LARGEST_GROWTH,
        f"then {memory / MIB:+.1f} MiB on the host and {on_gpu / MIB:+.0f} on the GPU in {STOPPED_SECONDS} s",
    )
    trial.expect(cpu / STOPPED_SECONDS <= MOST_CORES, f"its other threads use {cpu / STOPPED_SECONDS:.1%} of a core")
    report, done = run.report(), run.figures("done")
    launches = sum_usage(report.exact_kernels(), "eager_increment").calls
    trial.expect(0 < launches < done["launches"], f"{launches} of {done['launches']} launches counted")
    trial.expect(report.total("cuda_device_unobserved_nanoseconds") >= STOPPED_SECONDS * 1e9, "the rest is unobserved")
    trial.note(report.describe_records())
