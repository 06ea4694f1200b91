"""Sampling inside graphs gives the same answer as tracing every node, and harms no workload."""

import time

from harness.check import Trial, check
from harness.comparison import expect_replays, expect_same_calls, expect_same_shares, own_kernels
from harness.document import Document
from harness.process import Command
from harness.turns import steps_run, take_turn

DECODE_SECONDS, STEPS_A_TURN, SHARE_TOLERANCE = 10, 200, 0.02
SWITCHES = 10_000


@check(seconds=120, alone=True)
def auto_matches_node(trial: Trial) -> None:
    """After 10 s of graph decode, auto has node's category shares within 2 points, and its calls exactly."""
    decoder = trial.stage.script("gated_decoder")
    runs = {mode: trial.profile(decoder, "--cuda-graph-trace", mode, name=mode) for mode in ("auto", "node")}
    for run in runs.values():
        run.tell("go")
        run.hear("ready")
    turns, end = 0, time.monotonic() + DECODE_SECONDS
    while time.monotonic() < end:
        take_turn(runs["auto"], "graph", STEPS_A_TURN)
        turns += 1
    runs["auto"].ask_to_end()
    for _ in range(turns):
        take_turn(runs["node"], "graph", STEPS_A_TURN)
    auto, node = runs["auto"].report(), runs["node"].report()

    modes = auto.graph_trace_mode(), node.graph_trace_mode()
    trial.expect(modes == ("auto", "node"), f"modes in force: {' and '.join(modes)}")
    expect_replays(trial, auto, turns * steps_run(STEPS_A_TURN))
    expect_same_shares(trial, auto.category_shares(), node.category_shares(), SHARE_TOLERANCE)
    expect_same_calls(trial, own_kernels(auto), own_kernels(node), "node")


def switches(document: Document) -> int:
    """Each sampled replay switches to tracing nodes, and back."""
    return 2 * document.sampled_replays()


def survive_switches(trial: Trial, workload: Command) -> dict[str, int]:
    """The workload verifies its own results, and fails on a wrong one."""
    # With one thread, torch.compile starts no pool of workers to compete with the checks beside it.
    environment = {"GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT": "50", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    run = trial.profile(workload, "--cuda-graph-trace", "auto", environment=environment)
    run.read_until(f"{SWITCHES} switches", lambda now: switches(now) >= SWITCHES or trial.nearly_out_of_time(), 0.5)
    report = run.report()
    trial.expect(switches(report) >= SWITCHES, f"{switches(report)} switches with no crash, hang or wrong result")
    trial.note(report.describe_records())
    done = run.figures("done")
    expect_replays(trial, report, done["replays"])
    return done


@check(seconds=120)
def switches_under_churn(trial: Trial) -> None:
    """10,000 mode switches harm none of four threads that build, update, replay and destroy graphs."""
    workload = trial.stage.program("graph_churn")
    trial.start(workload).finish()  # One round without gpuprof, so that a fault of the workload's shows as such.
    done = survive_switches(trial, workload)
    trial.note("graphs: " + ", ".join(f"{done[kind]} {kind}" for kind in ("plain", "child", "branched", "conditional")))


@check(seconds=120)
def switches_under_compile(trial: Trial) -> None:
    """10,000 mode switches do not harm torch.compile's reduce-overhead mode."""
    done = survive_switches(trial, trial.stage.script("compiled_model"))
    trial.note(f"{done['steps']} steps")
