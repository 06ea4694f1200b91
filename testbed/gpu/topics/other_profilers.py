"""Beside another profiler the workload survives, and gpuprof says what is going on."""

import re
import shutil
from pathlib import Path

from harness.check import SkipError, Trial, check
from harness.document import Document, sum_usage
from harness.process import Command, RunError

NAMES_A_PROFILER = re.compile(r"other profiler|torch\.profiler|kineto|nsight|nsys|CUDA_INJECTION64_PATH", re.I)
# Nsight Compute brings a copy too.
NSYS_FOLDER, NSYS_PATTERN = Path("/opt/nvidia"), "nsight-*/**/target-linux-*/nsys"


def names_conflict(report: Document) -> bool:
    return bool(NAMES_A_PROFILER.search(report.reason()))


def run_beside_torch_profiler(trial: Trial, when: str) -> None:
    run = trial.profile(trial.stage.script("rival_profiler", when))
    report = run.report()
    trial.note(
        f"the workload survived; torch.profiler saw {run.figures('done')['gpu_events']} GPU events "
        f"and gpuprof {sum_usage(report.kernels()).calls} kernel calls"
    )
    trial.expect(names_conflict(report), report.describe_source())


@check()
def torch_profiler_early(trial: Trial) -> None:
    """torch.profiler, started before the first use of CUDA, is survived and named."""
    run_beside_torch_profiler(trial, "early")


@check()
def torch_profiler_late(trial: Trial) -> None:
    """torch.profiler, started after CUDA is in use, is survived and named."""
    run_beside_torch_profiler(trial, "late")


def working_nsys(trial: Trial, workload: Command) -> Command:
    """Returns the words that put a command under Nsight Systems, once that has run the workload by itself."""
    nsys = shutil.which("nsys") or max(NSYS_FOLDER.glob(NSYS_PATTERN), default=None)
    if not nsys:
        raise SkipError("nsys is not installed")
    prefix: Command = [nsys, "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"]
    control = trial.start([*prefix, *workload], name="nsys-alone")
    try:
        control.hear("done")
        control.wait()
    except RunError as error:
        raise SkipError(f"nsys does not work here even without gpuprof: {error}") from None
    return prefix


def run_beside_nsys(trial: Trial, nsys_outside: bool) -> None:
    workload = trial.stage.program("patterns", "brief")
    nsys = working_nsys(trial, workload)
    run = trial.profile(workload, under=nsys) if nsys_outside else trial.profile([*nsys, *workload])
    planted = run.figures("done")["calls"]
    status = run.wait()  # Not judged: it is that of nsys, which also fails when it cannot convert its own trace.
    report = run.saved_report()
    seen = sum_usage(report.kernels(), "spin").calls
    trial.note(f"the workload survived; exit status {status}")
    trial.expect(
        seen == planted or names_conflict(report), f"gpuprof saw {seen} of {planted} calls; {report.describe_source()}"
    )


@check()
def nsys_outside(trial: Trial) -> None:
    """Under `nsys profile gpuprof run` the workload survives, and any loss is explained."""
    run_beside_nsys(trial, nsys_outside=True)


@check()
def nsys_inside(trial: Trial) -> None:
    """Under `gpuprof run nsys profile` the workload survives, and any loss is explained."""
    run_beside_nsys(trial, nsys_outside=False)
