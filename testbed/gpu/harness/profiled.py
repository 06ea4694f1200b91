"""A process under `gpuprof run`."""

import http.client
import json
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.document import Document, Json
from harness.process import Command, Process, Setting

ANNOUNCEMENT = re.compile(r"signals at (http://127\.0\.0\.1:\d+)/signals")
WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))

FULL = ("--trace", "full")
MODE_FLAGS: dict[str, tuple[str, ...]] = {"light": (), "full": FULL}  # Light mode is the default.
# Work is published within 1.7 s, and a window begins at a reading of up to 1 s before its start.
QUIET_SECONDS = 2.8


def before_next_work_ns() -> int:
    """A start for a window that follows a quiet time. It is early, since it moves to the nearest bucket."""
    return time.time_ns() - 10**8


class Profiled(Process):
    def __init__(self, name: str, runner: Command, command: Command, setting: Setting) -> None:
        """`runner` is `gpuprof run` with its flags, and whatever goes before it."""
        self.report_path: Path = setting.folder / f"{name}.json"
        self.report_path.unlink(missing_ok=True)  # A check may use a name again.
        super().__init__(name, [*runner, "--listen-port", "0", "--report", self.report_path, "--", *command], setting)

    def _address(self) -> str:
        def look() -> str | None:
            return next((found[1] for line in self.stderr if (found := ANNOUNCEMENT.search(line))), None)

        return self.wait_for("announcing its address", look)

    def fetch(self, path: str) -> Json | None:
        """Returns None while the collector is starting or stopping."""
        try:
            with WITHOUT_PROXY.open(self._address() + path, timeout=5) as response:
                body: Json = json.load(response)
                return body
        except urllib.error.HTTPError as refusal:
            if refusal.code != http.HTTPStatus.SERVICE_UNAVAILABLE:
                raise self.error(f"answered {path} with {refusal.code}") from None
        except (OSError, http.client.HTTPException):
            pass
        return None

    def since(self, start_ns: int) -> Document:
        return Document(self.wait_for("serving a window", lambda: self.fetch(f"/signals?top=all&start={start_ns}")))

    def between(self, start_ns: int, end_ns: int) -> Document:
        path = f"/signals?top=all&start={start_ns}&end={end_ns}"
        return Document(self.wait_for("serving a window", lambda: self.fetch(path)))

    def readings(self, interval: float) -> Iterator[Document]:
        """Yields /signals again and again until the process ends."""
        while self.running:
            if self.setting.seconds_left() <= 0:
                raise self.error("timed out while /signals was being read")
            if body := self.fetch("/signals?top=all"):
                yield Document(body)
            time.sleep(interval)

    def read_until(self, what: str, reached: Callable[[Document], bool], interval: float) -> None:
        if not any(reached(reading) for reading in self.readings(interval)):
            raise self.error(f"ended with status {self.wait()} before {what}")

    def saved_report(self) -> Document:
        if not self.report_path.exists():
            raise self.error("wrote no report")
        return Document(json.loads(self.report_path.read_text()))

    def report(self) -> Document:
        """Waits for a clean exit."""
        self.finish()
        return self.saved_report()


def await_tracing(trace: Process) -> None:
    """Returns once `gpuprof trace` has attached CUPTI."""
    trace.wait_for("tracing", lambda: any(line.startswith("gpuprof: tracing ") for line in trace.stderr) or None)
