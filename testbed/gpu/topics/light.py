"""Light mode counts what full mode counts, and harms no workload."""

from harness.check import Trial, check
from harness.comparison import expect_replays, expect_same_calls, own_kernels
from harness.document import Document, sum_usage
from harness.process import Command
from harness.profiled import Profiled
from topics.other_profilers import working_nsys

LIGHT = ("--trace", "light")
CALLS = "37"
REPLAYS = 5_000


def expect_as_full(trial: Trial, workload: Command) -> list[Profiled]:
    """The workloads that print no digest check their own results."""
    runs = []
    for mode in ("light", "full"):
        # Neither run may find the other's compiled code, nor JAX take the GPU's memory.
        own = {"TORCHINDUCTOR_CACHE_DIR": str(trial.setting.folder / mode), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        runs.append(trial.profile(workload, "--trace", mode, name=mode, environment=own))
    light, full = (run.report() for run in runs)
    expect_same_calls(trial, own_kernels(light), own_kernels(full), "full mode")
    trial.expect(
        (light.copied_bytes(), light.replays()) == (full.copied_bytes(), full.replays()),
        f"{light.replays()} of {full.replays()} replays, bytes {dict(light.copied_bytes())} "
        f"of {dict(full.copied_bytes())}",
    )
    trial.expect(light.source()["state"] == "ok", light.describe_source())
    return runs


def expect_same_outputs(trial: Trial, how: str) -> None:
    light, full = (run.hear("digest") for run in expect_as_full(trial, trial.stage.script("fingerprint", how)))
    trial.expect(light == full, f"the outputs' digest is {light[:12]}, and {full[:12]} in full mode")


@check()
def light_pytorch(trial: Trial) -> None:
    """Eager PyTorch has full mode's calls, bytes and outputs."""
    expect_same_outputs(trial, "eager")


@check()
def light_compiled(trial: Trial) -> None:
    """torch.compile with graphs has full mode's calls, bytes and outputs."""
    expect_same_outputs(trial, "compiled")


@check()
def light_frameworks(trial: Trial) -> None:
    """Triton, JAX and CuPy have full mode's calls and bytes."""
    for script in ("triton_kernel", "jax_kernel", "cupy_kernel"):
        trial.note(script)
        expect_as_full(trial, trial.stage.script(script, CALLS))


@check()
def light_nvcc(trial: Trial) -> None:
    """A plain nvcc program has full mode's calls and bytes."""
    run = trial.profile(trial.stage.program("patterns", "copies"), *LIGHT, name="copies")
    copied, planted = dict(run.report().copied_bytes()), run.figures("copied")
    trial.expect(copied == planted, f"bytes {copied} of {planted}")
    expect_as_full(trial, trial.stage.program("patterns", "brief"))


def churn_and_trace(trial: Trial, *arguments: str) -> tuple[Document, list[int]]:
    """Returns the report, and the exit status of two `gpuprof trace` commands."""
    run = trial.profile(trial.stage.program("graph_churn", *arguments), *LIGHT, "--cuda-graph-sample-percent", "50")
    run.read_until("some replays", lambda now: now.replays() >= REPLAYS, 0.5)
    command: Command = [trial.stage.gpuprof, "trace", "--for", "3s", "--pid", str(run.pid)]
    statuses = [trial.start(command, name=f"trace-{turn}").wait() for turn in range(2)]
    report = run.report()
    expect_replays(trial, report, run.figures("done")["replays"])
    return report, statuses


@check(seconds=60)
def light_churn(trial: Trial) -> None:
    """Four threads that build, update, replay and destroy graphs come to no harm, also across `gpuprof trace`."""
    report, statuses = churn_and_trace(trial, "unconditional")
    measured = sum_usage(report.exact_kernels()).nanoseconds
    trial.expect(
        statuses == [0, 0] and measured > 0, f"{measured / 1e6:.0f} ms of kernels traced; {report.describe_records()}"
    )


@check(seconds=60)
def light_churn_conditional(trial: Trial) -> None:
    """The same with conditional nodes, for which `gpuprof trace` is refused."""
    _, statuses = churn_and_trace(trial)
    trial.expect(statuses == [1, 1], f"gpuprof trace ended with {statuses}")


@check()
def light_beside_torch_profiler(trial: Trial) -> None:
    """torch.profiler and light mode both see the kernels."""
    run = trial.profile(trial.stage.script("rival_profiler", "late"), *LIGHT)
    report = run.report()
    theirs, ours = run.figures("done")["gpu_events"], sum_usage(report.kernels()).calls
    trial.expect(theirs > 0 and ours > 0, f"torch.profiler saw {theirs} GPU events, and gpuprof {ours} kernel calls")
    trial.expect(report.source()["state"] == "ok", report.describe_source())


@check()
def light_beside_nsys(trial: Trial) -> None:
    """Inside and outside Nsight Systems, light mode counts every call."""
    workload = trial.stage.program("patterns", "brief")
    nsys = working_nsys(trial, workload)
    for name, under, command in (("inside", nsys, workload), ("outside", (), [*nsys, *workload])):
        run = trial.profile(command, *LIGHT, under=under, name=name)
        planted = run.figures("done")["calls"]
        run.wait()
        seen = sum_usage(run.saved_report().kernels(), "spin").calls
        trial.expect(seen == planted, f"{name}: {seen} of {planted} calls")
