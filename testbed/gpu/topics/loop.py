"""Findings name the bottleneck, and `gpuprof diff` tells what a change did."""

import json
import time

from harness.check import Trial, check
from harness.document import Json
from harness.process import Command
from harness.profiled import Profiled

HOST_BOUND, GPU_BOUND = "host_bound", "gpu_bound"
# Seconds of warm-up and of window. A window begins at the last reading before its start, and readings are a second
# apart. Gaps, which matter in decode, are counted two seconds after their kernels.
DECODE_SECONDS, PREFILL_SECONDS = (3.3, 2.9), (1.5, 1.9)
# About 0.1 ms and 5 ms, in a prefill step of about 40 ms.
SPIN_KERNEL, SHORT_SPIN, LONG_SPIN = "spin_kernel", "200000", "10000000"
REGRESSION_STATUS = 3
# The slowed run also heats the GPU, so that the two equal ones meet the same clocks.
RUNS = {
    "eager": ["eager"],
    "graph": ["graph"],
    "slowed": ["prefill", LONG_SPIN],
    "prefill": ["prefill", SHORT_SPIN],
    "again": ["prefill", SHORT_SPIN],
}


def measure(trial: Trial, run: Profiled) -> Json:
    """Gives a run the GPU, saves a window without its warm-up as NAME.json, and ends the run."""
    name = run.name.removesuffix("-report")
    warm_up, seconds = PREFILL_SECONDS if "prefill" in RUNS[name] else DECODE_SECONDS
    run.tell("go")
    time.sleep(warm_up)
    path = f"/signals?start={time.time_ns()}"

    def long_enough() -> Json | None:
        body = run.fetch(f"{path}&view=summary")
        return body if body and body["window"]["end_ns"] - body["window"]["start_ns"] >= seconds * 1e9 else None

    summary = run.wait_for("its window was long enough", long_enough)
    whole = run.wait_for("serving its window", lambda: run.fetch(f"{path}&top=all"))
    run.ask_to_end()
    (trial.setting.folder / f"{name}-summary.json").write_text(json.dumps(summary))
    (trial.setting.folder / f"{name}.json").write_text(json.dumps(whole))
    busy = [device["busy_ratio"] for device in whole["summary"]["devices"]]
    trial.note(f"{name}: {float(run.hear('took')):.2f} ms a step by its own clock, GPU busy {busy}")
    return whole


def findings(document: Json) -> dict[str, Json]:
    return {finding["id"]: finding for finding in document["findings"]}


def diff(trial: Trial, a: str, b: str) -> tuple[int, Json]:
    """Returns the status of `diff --fail-above 5` and its JSON. The table is left in diff-A-B.log."""
    command: Command = [trial.stage.gpuprof, "diff", f"{a}.json", f"{b}.json"]
    table = trial.start(command, name=f"diff-{a}-{b}")
    gate = trial.start([*command, "--json", "--fail-above", "5"], name=f"gate-{a}-{b}")
    table.finish()
    status = gate.wait()
    if status not in (0, REGRESSION_STATUS):
        raise gate.error(f"ended with status {status}")
    comparison: Json = json.loads("\n".join(gate.stdout))
    return status, comparison


def judge_decode(trial: Trial, eager: Json) -> None:
    found = findings(eager)
    trial.expect(HOST_BOUND in found and GPU_BOUND not in found, f"eager decode has the findings {list(found)}")
    _, comparison = diff(trial, "eager", "graph")
    elapsed = next(total for total in comparison["totals"] if total["name"] == "elapsed_time")
    trial.expect(elapsed["verdict"] == "better", f"eager to graphs: {comparison['headline']}")


def judge_prefill(trial: Trial, prefill: Json) -> None:
    found = findings(prefill)
    by_matmul = GPU_BOUND in found and found[GPU_BOUND]["evidence"]["category"] == "matmul"
    trial.expect(by_matmul and HOST_BOUND not in found, f"prefill: {[each['message'] for each in found.values()]}")


def judge_diffs(trial: Trial, whole_runs: bool) -> None:
    suffix = "-report" if whole_runs else ""
    status, comparison = diff(trial, f"prefill{suffix}", f"slowed{suffix}")
    first = comparison["kernels"][0]
    # A whole run includes a start on a shared GPU, which can make the margin of its total wider than the change.
    trial.expect(
        SPIN_KERNEL in first["name"] and not first["within_margin"] and (status == REGRESSION_STATUS or whole_runs),
        f"slowed{suffix}: {first['short_name']} is first, status {status}. {comparison['headline']}",
    )
    status, comparison = diff(trial, f"prefill{suffix}", f"again{suffix}")
    changes = {total["name"]: total["change_percent"] for total in comparison["totals"]}
    trial.expect(status == 0, f"again{suffix}: status {status}, changes in percent {changes}")


@check(seconds=45, alone=True)
def optimisation_loop(trial: Trial) -> None:
    """Eager decode is host-bound and prefill matmul-bound; diff puts a slowed kernel first and passes equal runs."""
    # All load at once, and then have the GPU in turn.
    runs = {
        name: trial.profile(trial.stage.script("steady_decoder", *arguments), name=f"{name}-report")
        for name, arguments in RUNS.items()
    }
    for run in runs.values():
        run.hear("ready")
    windows = {name: measure(trial, run) for name, run in runs.items()}
    judge_decode(trial, windows["eager"])
    judge_prefill(trial, windows["prefill"])
    judge_diffs(trial, whole_runs=False)
    for run in runs.values():
        run.finish()
    judge_diffs(trial, whole_runs=True)
