"""Each common way of launching kernels shows them, with no change to the program."""

from harness.check import Trial, check
from harness.document import Document, Usage, sum_usage
from harness.turns import FEWEST_KERNELS_A_STEP

CALLS = 37


def expect_kernel(trial: Trial, name: str, usage: Usage, calls: int) -> None:
    trial.expect(
        usage.calls == calls and usage.nanoseconds > 0,
        f"{name}: {usage.calls} of {calls} calls, {usage.nanoseconds / 1e3:.0f} us",
    )


def run_decoder(trial: Trial, regime: str, profile: str) -> tuple[Document, int]:
    run = trial.profile(trial.stage.script("decoder", regime, "1"))
    steps = int(run.hear("steps"))
    report = run.report()
    kernels = report.frames(profile)
    timed_calls = sum(usage.calls for usage in kernels.values() if usage.nanoseconds > 0)
    trial.expect(
        timed_calls >= steps * FEWEST_KERNELS_A_STEP,
        f"{profile}: {timed_calls} timed calls of {len(kernels)} kernels in {steps} steps",
    )
    shares = {name: report.category_shares().get(name, 0) for name in ("matmul", "attention", "normalization")}
    trial.expect(all(shares.values()), ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
    return report, steps


@check()
def pytorch_eager(trial: Trial) -> None:
    """Eager PyTorch shows its kernels by category."""
    run_decoder(trial, "eager", "cuda_kernels_nanoseconds")


@check()
def pytorch_graph(trial: Trial) -> None:
    """PyTorch shows its graph's replays and the kernels inside."""
    report, steps = run_decoder(trial, "graph", "cuda_graph_kernels_nanoseconds")
    trial.expect(report.replays() == steps, f"{report.replays()} of {steps} replays")


def expect_add_one(trial: Trial, script: str) -> None:
    report = trial.profile(trial.stage.script(script, str(CALLS))).report()
    expect_kernel(trial, "add_one", sum_usage(report.kernels(), "add_one"), CALLS)


@check()
def triton(trial: Trial) -> None:
    """A Triton kernel shows with its calls."""
    expect_add_one(trial, "triton_kernel")


@check()
def cupy(trial: Trial) -> None:
    """A CuPy kernel shows with its calls."""
    expect_add_one(trial, "cupy_kernel")


@check()
def jax(trial: Trial) -> None:
    """A JAX kernel shows with its calls."""
    # JAX would otherwise take most of the GPU's memory from the checks beside it.
    sharing = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    kernels = trial.profile(trial.stage.script("jax_kernel", str(CALLS)), environment=sharing).report().kernels()
    # XLA chooses the kernel's name.
    name, usage = max(kernels.items(), key=lambda kernel: kernel[1].calls, default=("no kernel", Usage()))
    expect_kernel(trial, name, usage, CALLS)


@check()
def nvcc(trial: Trial) -> None:
    """A plain nvcc program, which brings no CUPTI of its own, shows its kernel."""
    run = trial.profile(trial.stage.program("patterns", "brief"))
    expect_kernel(trial, "spin", sum_usage(run.report().kernels(), "spin"), run.figures("done")["calls"])
