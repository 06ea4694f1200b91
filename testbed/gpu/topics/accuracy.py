"""Calls, times and bytes agree with an independent account."""

import json
import math
import time
from collections.abc import Iterable

from harness.check import Trial, check
from harness.comparison import expect_mode, expect_same_calls, label, own_kernels
from harness.document import Document, Json, Usage, sum_usage
from harness.process import Process, RunError
from harness.profiled import FULL, MODE_FLAGS, QUIET_SECONDS, Profiled, await_tracing, before_next_work_ns
from harness.torch_trace import by_demangled_name, copied_bytes_of, kernels_of, read_gpu_events
from harness.turns import steps_run, take_turn

ROUNDS = 6
TIMED_STEPS = {"eager": 10, "graph": 10, "prefill": 3}
MAJOR_SHARE, TIME_TOLERANCE = 0.01, 0.03
SECONDS = 120
# Less than half the quiet between two regimes, and far more than torch.profiler's clock is off by.
CLOCK_SLACK_NS = 10**9


def our_kernels(documents: Iterable[Document]) -> dict[str, Usage]:
    kernels: dict[str, Usage] = {}
    for document in documents:
        for name, usage in own_kernels(document.kernels()).items():
            kernels.setdefault(name, Usage()).add(usage.calls, usage.nanoseconds)
    return by_demangled_name(kernels)


def time_errors(ours: dict[str, Usage], theirs: dict[str, Usage]) -> dict[str, float]:
    total = sum_usage(theirs).nanoseconds
    return {
        name: ours.get(name, Usage()).nanoseconds / usage.nanoseconds - 1
        for name, usage in theirs.items()
        if usage.nanoseconds > MAJOR_SHARE * total
    }


def expect_same_times(trial: Trial, ours: dict[str, Usage], theirs: dict[str, Usage]) -> None:
    errors = time_errors(ours, theirs)
    worst = max((abs(error) for error in errors.values()), default=math.inf)
    trial.expect(
        worst <= TIME_TOLERANCE,
        f"time is off by at most {worst:.2%} (limit {TIME_TOLERANCE:.0%}) "
        f"in the {len(errors)} kernels with over {MAJOR_SHARE:.0%} of {sum_usage(theirs).nanoseconds / 1e6:.0f} ms",
    )
    for name, error in errors.items():
        if abs(error) > TIME_TOLERANCE:
            trial.note(f"{error:+.2%} of {theirs[name].nanoseconds / theirs[name].calls / 1e3:.1f} us: {label(name)}")


def expect_same_work(trial: Trial, document: Document, events: list[Json]) -> None:
    expect_same_calls(trial, our_kernels([document]), own_kernels(kernels_of(events)), "torch.profiler")
    ours, theirs = document.copied_bytes(), copied_bytes_of(events)
    trial.expect(bool(ours) and ours == theirs, f"bytes {dict(ours)} of {dict(theirs)}")


def expect_same_regime(trial: Trial, regime: str, window: Document, events: list[Json]) -> None:
    expect_same_work(trial, window, events)
    ours, theirs = our_kernels([window]), own_kernels(kernels_of(events))
    total = sum_usage(theirs).nanoseconds
    error = sum_usage(ours).nanoseconds / total - 1
    worst = max(time_errors(ours, theirs).values(), key=abs)
    trial.expect(
        abs(error) <= TIME_TOLERANCE,
        f"kernel time is {error:+.2%} of {total / 1e6:.0f} ms (limit {TIME_TOLERANCE:.0%}); one kernel {worst:+.2%}",
    )
    # An estimate could come within the limit too.
    estimated = [each["name"] for each in window.summary("kernels") if each["estimated"] and each["nanoseconds"]]
    copies = {each["kind"]: (each["nanoseconds"], each["nanoseconds_margin"]) for each in window.summary("copies")}
    trial.expect(
        not estimated and all(nanoseconds and margin == 0 for nanoseconds, margin in copies.values()),
        f"{len(estimated)} kernels are estimated {[name[:30] for name in estimated[:3]]}; "
        f"the copies' times and margins are {copies}",
    )
    replays = ROUNDS * steps_run(TIMED_STEPS[regime]) if regime == "graph" else 0
    if replays or window.replays():
        took = sum(graph["nanoseconds"] or 0 for graph in window.summary("graphs"))
        trial.expect(
            window.replays() == replays and (took > 0 or window.trace_mode() != "full"),
            f"{window.replays()} of {replays} replays, in {took / 1e6:.0f} ms",
        )


def work_in_turns(trial: Trial, runs: list[Profiled], reference: Process, regime: str) -> tuple[list[Document], range]:
    """Returns each run's window, and the work's times. Rotating turns give all the same clock rates and temperature."""
    start_ns, decoders = before_next_work_ns(), [*runs, reference]
    for _ in range(ROUNDS):
        for decoder in decoders:
            take_turn(decoder, regime, TIMED_STEPS[regime])
        decoders.append(decoders.pop(0))
    span = range(start_ns - CLOCK_SLACK_NS, time.time_ns() + CLOCK_SLACK_NS)
    time.sleep(QUIET_SECONDS)
    windows = [run.since(start_ns) for run in runs]
    for run, window in zip(runs, windows, strict=True):
        (trial.setting.folder / f"window-{regime}-{run.name}.json").write_text(json.dumps(window.body))
    return windows, span


@check(SECONDS, alone=True)
def matches_torch_profiler(trial: Trial) -> None:
    """Full mode and `gpuprof trace` have torch.profiler's calls, bytes and times, in eager and graph work."""
    saved = trial.setting.folder / "torch.trace"
    full = trial.profile(trial.stage.script("gated_decoder"), *FULL, name="full")
    traced = trial.profile(trial.stage.script("gated_decoder"), name="traced")
    reference = trial.start(trial.stage.script("gated_decoder", saved), name="torch-profiler")
    runs, decoders = [full, traced], [full, traced, reference]
    for decoder in decoders:
        decoder.tell("go")
    for decoder in decoders:
        decoder.hear("ready")
        for regime in TIMED_STEPS:
            take_turn(decoder, regime, 1)
    trace = trial.trace(traced, SECONDS)
    await_tracing(trace)
    time.sleep(QUIET_SECONDS)
    windows, spans = {}, {}
    for regime in TIMED_STEPS:
        windows[regime], spans[regime] = work_in_turns(trial, runs, reference, regime)
    trace.terminate()
    full.ask_to_end()
    reference.finish()

    events = read_gpu_events(saved)
    bursts = [[event for event in events if event["start_ns"] in span] for span in spans.values()]
    if not all(bursts):
        raise RunError(f"torch.profiler's trace has {[len(burst) for burst in bursts]} events in {list(spans)}")
    theirs = own_kernels(kernels_of([event for burst in bursts for event in burst]))
    for place, run in enumerate(runs):
        for regime, burst in zip(windows, bursts, strict=True):
            trial.note(f"--- {run.name}, {regime}")
            expect_same_regime(trial, regime, windows[regime][place], burst)
        trial.note(f"--- {run.name}, all regimes")
        expect_same_times(trial, our_kernels(each[place] for each in windows.values()), theirs)
    trial.note("--- full, from its start")
    report = full.report()
    expect_mode(trial, report, "full")
    expect_same_work(trial, report, events)
    trace.finish()
    traced.finish()


@check()
def copy_bytes(trial: Trial) -> None:
    """In both modes bytes copied are exact in each direction, for pageable and pinned memory."""
    for mode, flags in MODE_FLAGS.items():
        run = trial.profile(trial.stage.program("patterns", "copies"), *flags, name=mode)
        reported, planted = dict(run.report().copied_bytes()), run.figures("copied")
        trial.expect(reported == planted, f"{mode}: bytes {reported} of {planted}")
