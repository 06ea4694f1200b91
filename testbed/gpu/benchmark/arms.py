"""The ways of running the decoder that are compared, and the proof that each traced what it claims to."""

import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.document import sum_usage
from harness.process import Command, Process, RunError, Setting
from harness.profiled import Profiled
from harness.startup import TESTBED
from harness.turns import FEWEST_KERNELS_A_STEP

BASELINE, CONTROL, AUTO, LIGHT = "unwrapped", "unwrapped-again", "auto", "light"
BARE_TRACERS = ("bare", "bare-sync")
DECODER: Command = [sys.executable, TESTBED / "decoder.py", "turns"]

Steps = Counter[str]  # By regime.


@dataclass(frozen=True)
class Proof:
    holds: bool
    figures: str


@dataclass(frozen=True)
class Rig:
    gpuprof: Path
    cores: str
    setting: Setting

    def pinned(self, command: Command) -> Command:
        return ["taskset", "--cpu-list", self.cores, *command]


def saw_everything(steps: Steps, kernels: int, whole_replays: int | None) -> bool:
    """`whole_replays` is None for a tracer that sees the kernels inside graphs one by one."""
    if whole_replays is None:
        return kernels >= steps.total() * FEWEST_KERNELS_A_STEP
    # Building the model launches kernels too, so even a run of graphs alone has one step's worth.
    eager_steps = steps.total() - steps["graph"] + 1
    return kernels >= eager_steps * FEWEST_KERNELS_A_STEP and whole_replays == steps["graph"]


class Arm:
    """The decoder behind a command prefix, about which nothing is known."""

    def __init__(self, name: str, title: str, prefix: Command = ()) -> None:
        self.name = name
        self.title = title
        self.prefix = prefix

    def start(self, rig: Rig) -> Process:
        return Process(self.name, rig.pinned([*self.prefix, *DECODER]), rig.setting)

    def prove(self, process: Process, steps: Steps) -> Proof | None:
        """Called once the process has ended."""
        return None


class BareTracerArm(Arm):
    def __init__(self, name: str, title: str, with_sync: bool) -> None:
        super().__init__(name, title)
        self.with_sync = with_sync

    def start(self, rig: Rig) -> Process:
        library = rig.setting.folder / "bare_tracer.so"
        if not library.exists():
            script = '. "$0" && build_tracer "$1" "$2"'
            source = TESTBED / "benchmark" / "bare_tracer.cc"
            build: Command = ["bash", "-c", script, TESTBED / "toolkit.sh", source, library]
            built = subprocess.run(build, capture_output=True, text=True)
            if built.returncode:
                raise RunError(f"{source.name} does not build:\n{built.stderr}")
        self.prefix = ["env", f"CUDA_INJECTION64_PATH={library}", *(["BARE_TRACER_SYNC=1"] if self.with_sync else [])]
        return super().start(rig)

    def prove(self, process: Process, steps: Steps) -> Proof:
        records = process.figures("records")
        holds = saw_everything(steps, records["kernels"], records["replays"])
        figures = ", ".join(f"{count} {kind}" for kind, count in records.items())
        return Proof(holds and (records["syncs"] > 0) == self.with_sync, figures)


class GpuprofArm(Arm):
    def __init__(self, mode: str, *flags: str) -> None:
        super().__init__(mode, f"gpuprof `{' '.join(flags)}`")
        self.flags = flags

    def start(self, rig: Rig) -> Process:
        return Profiled(self.name, rig.pinned([rig.gpuprof, "run", *self.flags]), DECODER, rig.setting)

    def prove(self, process: Process, steps: Steps) -> Proof:
        assert isinstance(process, Profiled)
        report = process.saved_report()
        kernels, mode = sum_usage(report.exact_kernels()).calls, report.graph_trace_mode()
        replays, sampled = report.replays(), report.sampled_replays()
        if self.name == "off":
            holds = kernels == 0 and report.total("cuda_records") == 0
        else:
            holds = mode == (AUTO if self.name == LIGHT else self.name)
            holds &= saw_everything(steps, kernels, None if mode == "node" else replays)
            holds &= (sampled > 0) == (mode == AUTO and steps["graph"] > 0)
        return Proof(holds, f"mode {mode}, {kernels} kernels, {replays} replays, {sampled} sampled")


class TorchProfilerArm(Arm):
    def start(self, rig: Rig) -> Process:
        decoder: Command = [sys.executable, TESTBED / "workloads" / "torch_profiled_decoder.py"]
        return Process(self.name, rig.pinned(decoder), rig.setting)

    def prove(self, process: Process, steps: Steps) -> Proof:
        records = process.figures("records")["gpu"]
        return Proof(saw_everything(steps, records, None), f"{records} GPU records")


def built_in_arms() -> list[Arm]:
    return [
        Arm(BASELINE, "Unwrapped"),
        Arm(CONTROL, "Unwrapped again (the noise)"),
        BareTracerArm(BARE_TRACERS[0], "Bare CUPTI tracer", with_sync=False),
        BareTracerArm(BARE_TRACERS[1], "Bare CUPTI tracer with synchronisation records", with_sync=True),
        GpuprofArm("off", "--trace", "off"),
        GpuprofArm(LIGHT, "--trace", LIGHT),
        *(GpuprofArm(mode, "--cuda-graph-trace", mode) for mode in ("graph", AUTO, "node")),
        TorchProfilerArm("torch-profiler", "torch.profiler, CPU and CUDA"),
    ]
