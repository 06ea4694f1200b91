"""Calls, times and bytes agree with an independent account."""

from harness.check import Trial, check
from harness.comparison import expect_same_calls, label
from harness.document import Usage, sum_usage
from harness.torch_trace import by_demangled_name, read_torch_trace
from harness.turns import take_turn

ROUNDS = 6
TIMED_STEPS = {"prefill": 3, "eager": 10}
MAJOR_SHARE, TIME_TOLERANCE = 0.01, 0.03


def expect_same_times(trial: Trial, ours: dict[str, Usage], theirs: dict[str, Usage]) -> None:
    total = sum_usage(theirs).nanoseconds
    errors = {
        name: ours.get(name, Usage()).nanoseconds / usage.nanoseconds - 1
        for name, usage in theirs.items()
        if usage.nanoseconds > MAJOR_SHARE * total
    }
    worst = max((abs(error) for error in errors.values()), default=float("inf"))
    trial.expect(
        worst <= TIME_TOLERANCE,
        f"time is off by at most {worst:.2%} (limit {TIME_TOLERANCE:.0%}) "
        f"in the {len(errors)} kernels with over {MAJOR_SHARE:.0%} of {total / 1e6:.0f} ms",
    )
    for name, error in errors.items():
        if abs(error) > TIME_TOLERANCE:
            trial.note(f"{error:+.2%} of {theirs[name].nanoseconds / theirs[name].calls / 1e3:.1f} us: {label(name)}")


@check(alone=True)
def matches_torch_profiler(trial: Trial) -> None:
    """Calls, kernel times and copied bytes match torch.profiler's in a separate process."""
    trace = trial.setting.folder / "torch.trace"
    profiled = trial.profile(trial.stage.script("gated_decoder"))
    reference = trial.start(trial.stage.script("gated_decoder", trace), name="torch-profiler")
    decoders = [profiled, reference]
    for decoder in decoders:
        decoder.tell("go")
        decoder.hear("ready")
    # Turns, in alternating order, give both the same clock rates and temperature.
    for _ in range(ROUNDS):
        for regime, steps in TIMED_STEPS.items():
            for decoder in decoders:
                take_turn(decoder, regime, steps)
        decoders.reverse()
    reference.ask_to_end()
    report = profiled.report()
    reference.finish()

    their_kernels, their_bytes = read_torch_trace(trace)
    our_kernels, our_bytes = by_demangled_name(report.exact_kernels()), report.copied_bytes()
    expect_same_calls(trial, our_kernels, their_kernels, "torch.profiler")
    expect_same_times(trial, our_kernels, their_kernels)
    trial.expect(bool(our_bytes) and our_bytes == their_bytes, f"bytes {dict(our_bytes)} of {dict(their_bytes)}")


@check()
def copy_bytes(trial: Trial) -> None:
    """Bytes copied are exact in each direction, for pageable and pinned memory."""
    run = trial.profile(trial.stage.program("patterns", "copies"))
    reported, planted = dict(run.report().copied_bytes()), run.figures("copied")
    trial.expect(reported == planted, f"bytes {reported} of {planted}")
