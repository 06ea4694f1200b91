"""A child process that is talked to in lines, and never waited for beyond a deadline."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

Command = Sequence[str | Path]
T = TypeVar("T")

TAIL_LINES = 15


class RunError(Exception):
    """A process ended, or failed to answer, before it had done what was needed."""


@dataclass(frozen=True)
class Setting:
    """Where, as whom and until when processes run."""

    folder: Path  # Takes logs and reports.
    environment: Mapping[str, str]
    deadline: float  # On the monotonic clock.
    uid: int | None = None
    cwd: Path | None = None

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


def family(pid: int) -> list[int]:
    """Returns a process and all its descendants."""
    children: dict[int, list[int]] = {}
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with contextlib.suppress(OSError, IndexError):  # It has just ended.
                parent = int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])
                children.setdefault(parent, []).append(int(entry.name))
    members = [pid]
    for member in members:
        members.extend(children.get(member, []))
    return members


class Process:
    """Workloads speak in lines of stdout that begin with a word: `done calls=50`."""

    def __init__(self, name: str, command: Command, setting: Setting) -> None:
        self.name = name
        self.setting = setting
        self.stdout: list[str] = []
        self.stderr: list[str] = []
        self._heard: Counter[str] = Counter()
        self._output_came = threading.Event()
        self._log = setting.folder / f"{name}.log"
        self._log.write_text(" ".join(map(str, command)) + "\n")
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=setting.environment,
            cwd=setting.cwd,
            user=setting.uid,
            group=setting.uid,
            extra_groups=None if setting.uid is None else [],
        )
        self.pid = self._child.pid
        self._readers = [
            threading.Thread(target=self._read, args=pair, daemon=True)
            for pair in ((self._child.stdout, self.stdout), (self._child.stderr, self.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def _read(self, stream: IO[bytes], lines: list[str]) -> None:
        with stream, self._log.open("ab", buffering=0) as log:
            for line in stream:
                lines.append(line.decode(errors="replace").rstrip())
                self._output_came.set()
                log.write(line)

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def error(self, problem: str) -> RunError:
        tail = [line[:240] for line in self.stdout[-3:] + self.stderr[-TAIL_LINES:]]
        return RunError("\n  | ".join([f"{self.name} {problem}", *tail]))

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        """Returns the first thing that `look` finds in the output."""
        while True:
            self._output_came.clear()
            status = self._child.poll()
            if status is not None:
                self._drain()
            if (found := look()) is not None:
                return found
            if status is not None:
                raise self.error(f"ended with status {status} before {what}")
            if self.setting.seconds_left() <= 0:
                raise self.error(f"timed out before {what}")
            self._output_came.wait(0.1)

    def _drain(self) -> None:
        for reader in self._readers:
            reader.join(1)  # A descendant may keep the pipe open.

    def hear(self, word: str) -> str:
        """Returns the rest of the next line that begins with `word`."""

        def look() -> str | None:
            lines = [line for line in self.stdout if line.partition(" ")[0] == word]
            return lines[self._heard[word]] if len(lines) > self._heard[word] else None

        line = self.wait_for(f"saying '{word}'", look)
        self._heard[word] += 1
        return line.partition(" ")[2]

    def figures(self, word: str) -> dict[str, int]:
        """Returns the NAME=NUMBER pairs of the next line that begins with `word`."""
        return {name: int(number) for name, number in (pair.split("=") for pair in self.hear(word).split())}

    def tell(self, line: str) -> None:
        assert self._child.stdin
        try:
            os.write(self._child.stdin.fileno(), f"{line}\n".encode())
        except BrokenPipeError:
            self._drain()
            raise self.error(f"ended with status {self._child.poll()} before it was told '{line}'") from None

    def ask_to_end(self) -> None:
        """Closes stdin, which ends the workloads that have no end of their own."""
        assert self._child.stdin
        self._child.stdin.close()

    def terminate(self) -> None:
        self._child.terminate()

    def wait(self) -> int:
        self.ask_to_end()
        try:
            status = self._child.wait(max(self.setting.seconds_left(), 0))
        except subprocess.TimeoutExpired:
            raise self.error("timed out before it ended") from None
        self._drain()
        return status

    def finish(self) -> None:
        if status := self.wait():
            raise self.error(f"ended with status {status}")

    def kill(self) -> None:
        if not self.running:
            return
        for pid in family(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        # A process that is stuck in the driver does not die at once.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
