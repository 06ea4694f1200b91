"""In full mode an unfinished record keeps the later ones back, which must neither mislead nor grow without end."""

import time

from harness.check import Trial, check
from harness.comparison import expect_replays
from harness.document import Document, sum_usage
from harness.machine import gpu_memory, other_threads_cpu_seconds, resident_bytes
from harness.profiled import FULL, Profiled

MIB = 2**20
LARGEST_GROWTH, MOST_CORES = 4 * MIB, 0.02
LONG_KERNEL_SECONDS, AFTER_SECONDS = 8, 15
MOST_FALSE_IDLE = 2e9
GAVE_UP, GOES_ON = "recording has ended", "cannot be stopped safely"


def start(trial: Trial, seconds_beside: int, rest_ms: int = 0) -> tuple[Profiled, int]:
    run = trial.profile(trial.stage.program("short_replays", str(seconds_beside), str(rest_ms)), *FULL)
    return run, run.figures("ready")["pid"]


def await_reason(trial: Trial, run: Profiled, words: str) -> None:
    began = time.monotonic()
    reasons = {""}

    def is_given(now: Document) -> bool:
        if (reason := now.reason()) not in reasons:
            reasons.add(reason)
            trial.note(f"after {time.monotonic() - began:.1f} s: {reason}")
        return words in reason

    run.read_until(f"the reason {words!r}", is_given, 0.25)


def expect_everything(trial: Trial, run: Profiled) -> Document:
    report, done = run.report(), run.figures("done")
    launches = sum_usage(report.eager_kernels(), "eager_increment").calls
    trial.expect(launches == done["launches"], f"{launches} of {done['launches']} launches counted")
    expect_replays(trial, report, done["replays"])
    flawed = sum(report.total(f"cuda_{flaw}_records") for flaw in ("invalid", "dropped", "late"))
    trial.expect(flawed == 0, report.describe_records())
    return report


@check(seconds=60)
def long_kernel_beside(trial: Trial) -> None:
    """Records that wait behind a long kernel are reported as missing, and then all arrive."""
    # At full speed they would reach the limit at which recording ends.
    run, _ = start(trial, LONG_KERNEL_SECONDS, rest_ms=10)
    await_reason(trial, run, "work that has not ended")
    time.sleep(LONG_KERNEL_SECONDS)
    report = expect_everything(trial, run)
    seconds = sum_usage(report.eager_kernels(), "stay").nanoseconds / 1e9
    trial.expect(abs(seconds - LONG_KERNEL_SECONDS) < 0.5, f"the kernel of {LONG_KERNEL_SECONDS} s took {seconds:.2f}")


def use(run: Profiled, workload: int) -> tuple[float, int, float]:
    """Returns host memory less CUPTI's known leak, GPU memory, and the CPU time of all threads but the first."""
    leaked = next(run.readings(0)).leaked_bytes()
    return resident_bytes([workload]) - leaked, gpu_memory(workload)[1], other_threads_cpu_seconds(workload)


def expect_no_growth(trial: Trial, run: Profiled, workload: int) -> None:
    time.sleep(2)
    before = use(run, workload)
    time.sleep(AFTER_SECONDS)
    memory, on_gpu, cpu = (late - early for early, late in zip(before, use(run, workload), strict=True))
    trial.expect(
        max(memory, on_gpu) <= LARGEST_GROWTH,
        f"then {memory / MIB:+.1f} MiB on the host and {on_gpu / MIB:+.0f} on the GPU in {AFTER_SECONDS} s",
    )
    trial.expect(cpu / AFTER_SECONDS <= MOST_CORES, f"its other threads use {cpu / AFTER_SECONDS:.1%} of a core")


def has_cupti_12(document: Document) -> bool:
    versions = (resource["attributes"].get("tracer.version", "") for resource in document.body["resources"])
    return any(version.startswith("12.") for version in versions)


@check(seconds=100, alone=True)
def persistent_kernel(trial: Trial) -> None:
    """Behind a kernel that never ends, recording ends and the workload runs on. CUPTI 13 stops growing."""
    run, workload = start(trial, 120)
    await_reason(trial, run, GAVE_UP)
    then = next(run.readings(0))
    trial.expect((GOES_ON in then.reason()) == has_cupti_12(then), then.describe_source())
    if GOES_ON not in then.reason():
        expect_no_growth(trial, run, workload)
    report, done = run.report(), run.figures("done")
    launches = sum_usage(report.eager_kernels(), "eager_increment").calls
    trial.expect(0 < launches < done["launches"], f"{launches} of {done['launches']} launches counted")
    trial.expect(report.total("cuda_device_unobserved_nanoseconds") > 0, "the rest is unobserved")
    gaps = sum(series["stats"]["sum"] for series in report.series("cuda_device_idle_gap_nanoseconds"))
    false_idle = report.total("cuda_device_observed_nanoseconds") - report.total("cuda_device_busy_nanoseconds") - gaps
    trial.expect(false_idle < MOST_FALSE_IDLE, f"{false_idle / 1e9:.1f} s after the last record pass for idle")
