"""Why the GPU idles, which code launches each kernel, and which rank hangs."""

import ast
import json
import re
import time
from pathlib import Path

from harness.check import SkipError, Trial, check
from harness.document import Document, Json
from harness.engines import VLLM
from harness.planting import launch_with_scheduler
from harness.players import START_SECONDS, EnginePlayer, Player
from harness.profiled import QUIET_SECONDS, Profiled
from harness.regimes import REGIMES, Regime
from harness.turns import take_turn

LOAD_SECONDS, LEADING = 15, 5
FRAME = re.compile(r"(\S+) \((.+):(\d+)\)")


def loaded_window(trial: Trial, player: Player, regime: Regime, name: str) -> Document:
    start_ns = time.time_ns()
    while time.time_ns() < start_ns + LOAD_SECONDS * 10**9:
        player.within(60).take_turn(regime, regime.long_turn)
    end_ns = time.time_ns()
    time.sleep(QUIET_SECONDS)
    assert isinstance(player.process, Profiled)
    window = player.process.between(start_ns, end_ns)
    (trial.setting.folder / f"window-{name}.json").write_text(json.dumps(window.body))
    return window


def lies_in_its_function(frame: str, packages: Path) -> bool | None:
    """Holds a frame against the source. None if its file is not among the packages."""
    if not (found := FRAME.fullmatch(frame)) or not (source := packages / found[2]).is_file():
        return None
    name, line = found[1], int(found[3])
    functions = (
        node
        for node in ast.walk(ast.parse(source.read_text()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    return name.startswith("<") or any(
        each.name == name
        and min(node.lineno for node in [each, *each.decorator_list]) <= line <= (each.end_lineno or 0)
        for each in functions
    )


def describe_idle(trial: Trial, window: Document) -> Json:
    idle = window.idle() or {"share": 0, "samples": 0, "causes": [], "stacks": []}
    causes = ", ".join(f"{cause['name']} {cause['share']:.1%}" for cause in idle["causes"])
    torn = f"{window.total('cuda_torn_stacks')} of {window.total('cuda_stacks')} stacks torn"
    trial.note(f"idle {idle['share']:.1%}, from {idle['samples']} samples, with {torn}: {causes}")
    for stack in idle["stacks"][:LEADING]:
        trial.note(f"  {stack['share']:.1%} {stack['cause']}: {' < '.join(stack['frames'][:3])}")
    return idle


@check(seconds=START_SECONDS + 120, alone=True)
def vllm_idle(trial: Trial) -> None:
    """Under load, 90% of vLLM's idle time has a cause, its stacks match the source, and a planted pause comes first."""
    if absence := VLLM.absence():
        raise SkipError(absence)

    player, regime = EnginePlayer(VLLM, launch_with_scheduler(trial)), REGIMES["vllm-8"]
    player.within(START_SECONDS).await_ready()
    player.within(60).take_turn(regime, 2)

    idle = describe_idle(trial, loaded_window(trial, player, regime, "plain"))
    known = sum(cause["share"] for cause in idle["causes"] if cause["name"] != "unknown")
    trial.expect(known >= 0.9, f"{known:.1%} of the idle time has a cause")
    packages = Path((trial.setting.folder / "site-packages.txt").read_text())
    leading = [stack["frames"] for stack in idle["stacks"][:LEADING]]
    verdicts = {frame: lies_in_its_function(frame, packages) for frames in leading for frame in frames}
    wrong = [frame for frame, right in verdicts.items() if right is False]
    trial.expect(
        bool(leading) and not wrong and all(any("(vllm/" in frame for frame in frames) for frames in leading),
        f"each leading stack passes through vLLM, and {list(verdicts.values()).count(True)} frames match its source; "
        f"these do not: {wrong}",
    )

    (trial.setting.folder / "pause").touch()
    window = loaded_window(trial, player, regime, "paused")
    first: Json = next(iter(describe_idle(trial, window)["stacks"]), {"cause": None, "frames": []})
    planted = first["cause"] == "blocked" and "".join(first["frames"][:1]).startswith("schedule (pausing_scheduler.py:")
    trial.expect(planted, f"with the pause, the first stack is {first['cause']} in {first['frames'][:1]}")
    trial.note((window.finding("host_bound") or {"message": "there is no host_bound"})["message"])
    player.ask_to_end()
    player.within(60).finish()


@check(seconds=150, alone=True)
def generate_call_sites(trial: Trial) -> None:
    """The top kernels of transformers' `generate` point into the model's file."""
    run = trial.profile(trial.stage.script("turn_taker", "generate"))
    run.hear("ready")
    take_turn(run, "generate", 40)
    report = run.report()
    kernels = report.summary("kernels")[:LEADING]
    trial.expect(len(kernels) == LEADING, f"{len(kernels)} kernels; {report.describe_source()}")
    for kernel in kernels:
        frames = kernel["call_sites"][0]["frames"] if "call_sites" in kernel else []
        # Attention and the cache have files of their own, which the model calls.
        holds = any("modeling_llama.py" in frame for frame in frames[:3]) and "(torch/" not in frames[0]
        trial.expect(holds, f"{kernel['short_name'][:50]}: {' < '.join(frames[:3])}")


@check(seconds=150, alone=True)
def hung_rank(trial: Trial) -> None:
    """Of two NCCL ranks, the one that stops is named within 20 s, with its stack."""
    stop = trial.setting.folder / "stop"
    run = trial.profile(trial.stage.script("two_ranks", "two-ranks"), environment={"TESTBED_STOP_FILE": str(stop)})
    run.hear("ready")
    take_turn(run, "two-ranks", 30)
    stop.touch()
    stopped_at = time.monotonic()
    run.tell("two-ranks 1")
    finding = None
    for reading in run.readings(0.5):
        if (finding := reading.finding("stalled")) or time.monotonic() > stopped_at + 40:
            break
    took = time.monotonic() - stopped_at
    trial.expect(
        finding is not None and took <= 20, f"after {took:.1f} s: {finding['message'] if finding else 'no finding'}"
    )
    suspect = (finding and finding["evidence"].get("suspect")) or {"rank": None, "frames": []}
    holds = suspect["rank"] == 1 and "".join(suspect["frames"][:1]).startswith("stop_here (two_ranks.py:")
    trial.expect(holds, f"the suspect is {suspect}")
