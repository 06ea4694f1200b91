"""Copies of gpuprof and the workloads, in a place where a user without privileges can run them."""

import importlib.util
import os
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

from harness.process import Command, RunError, Setting
from harness.startup import TESTBED, others_can_read, workload_environment

NOBODY = 65534
BUILD_SECONDS = 90
CACHE_VARIABLES = ("XDG_CACHE_HOME", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


def torch_has_bytecode() -> bool:
    spec = importlib.util.find_spec("torch")
    return bool(spec and spec.cached and Path(spec.cached).exists())


class Stage:
    def __init__(self, root: Path, gpuprof: Path, cupti: Path | None) -> None:
        self.root = root
        self.uid = NOBODY if os.geteuid() == 0 else None
        self.gpuprof = self._copy(gpuprof, root / "gpuprof")
        self._build_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._workloads = root / "workloads"
        self._workloads.mkdir()
        for source in [TESTBED / "decoder.py", *(TESTBED / "workloads").glob("*.py")]:
            self._copy(source, self._workloads / source.name)
        self.environment = workload_environment(self._workloads) | self._private_folders()
        if cupti:
            readable = self.uid is None or others_can_read(cupti)
            self.environment["GPUPROF_CUPTI_PATH"] = str(cupti if readable else self._copy(cupti, root / cupti.name))

    @staticmethod
    def _copy(source: Path, target: Path) -> Path:
        shutil.copyfile(source, target)
        target.chmod(0o755)
        return target

    def _writable(self, name: str) -> Path:
        folder = self.root / name
        folder.mkdir(parents=True)
        if self.uid is not None:
            os.chown(folder, self.uid, self.uid)
        return folder

    def _private_folders(self) -> dict[str, str]:
        variables = ["HOME", "TMPDIR", *CACHE_VARIABLES]
        if "XDG_RUNTIME_DIR" in os.environ:
            variables.append("XDG_RUNTIME_DIR")
        # With neither bytecode nor the right to write it, every workload would compile PyTorch anew.
        if not torch_has_bytecode():
            variables.append("PYTHONPYCACHEPREFIX")
        folders = {variable: str(self._writable(variable.lower())) for variable in variables}
        return folders | {"PYTHONDONTWRITEBYTECODE": ""}

    def setting(self, check: str, seconds: float) -> Setting:
        folder = self._writable(f"checks/{check}")
        return Setting(folder, self.environment, time.monotonic() + seconds, self.uid, cwd=folder)

    def script(self, name: str, *arguments: str | Path) -> Command:
        """Returns the command that runs workloads/NAME.py, or decoder.py."""
        return [sys.executable, self._workloads / f"{name}.py", *arguments]

    def program(self, name: str, *arguments: str) -> Command:
        """Returns the command that runs workloads/NAME.cu, which is built on first use."""
        binary = self._workloads / name
        with self._build_locks[name]:
            if not binary.exists():
                source = TESTBED / "workloads" / f"{name}.cu"
                build: Command = ["nvcc", "-std=c++17", "-O2", "-arch=native", source, "-o", binary, "-lpthread"]
                built = subprocess.run(build, capture_output=True, text=True, timeout=BUILD_SECONDS)
                if built.returncode:
                    raise RunError(f"{source.name} does not build:\n{built.stderr}")
        return [binary, *arguments]
