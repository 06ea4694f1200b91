"""Reads the Chrome trace that torch.profiler exports."""

import ctypes
import json
from collections import Counter
from pathlib import Path

from harness.document import Json, Usage

COPY_KINDS = {"HtoD": "host_to_device", "DtoH": "device_to_host", "DtoD": "device_to_device", "HtoH": "host_to_host"}


def demangle(symbol: str) -> str:
    """Uses the demangler that torch.profiler uses, so that the names agree."""
    if not symbol.startswith("_Z"):
        return symbol
    runtime = ctypes.CDLL("libstdc++.so.6")
    cxa_demangle = runtime["__cxa_demangle"]
    cxa_demangle.restype = ctypes.c_void_p
    text = cxa_demangle(symbol.encode(), None, None, None)
    if not text:
        return symbol
    name = ctypes.string_at(text).decode()
    runtime.free(ctypes.c_void_p(text))
    return name


def by_demangled_name(kernels: dict[str, Usage]) -> dict[str, Usage]:
    merged: dict[str, Usage] = {}
    for symbol, usage in kernels.items():
        merged.setdefault(demangle(symbol), Usage()).add(usage.calls, usage.nanoseconds)
    return merged


def read_gpu_events(path: Path) -> list[Json]:
    """Returns the kernels and copies, each with its Unix time added as `start_ns`."""
    trace = json.loads(path.read_text(errors="replace"), strict=False)
    return [
        {**event, "start_ns": trace["baseTimeNanoseconds"] + round(event["ts"] * 1e3)}
        for event in trace["traceEvents"]
        if event.get("cat") in ("kernel", "gpu_memcpy")
    ]


def kernels_of(events: list[Json]) -> dict[str, Usage]:
    """Returns them by demangled name."""
    kernels: dict[str, Usage] = {}
    for event in events:
        if event["cat"] == "kernel":
            kernels.setdefault(event["name"], Usage()).add(1, event["dur"] * 1e3)
    # The profiler leaves very long symbols mangled.
    return by_demangled_name(kernels)


def copied_bytes_of(events: list[Json]) -> Counter[str]:
    copied: Counter[str] = Counter()
    for event in events:
        if event["cat"] == "gpu_memcpy":
            direction = event["name"].split()[1]  # As in "Memcpy DtoH (Device -> Pageable)".
            copied[COPY_KINDS.get(direction, direction)] += event["args"]["bytes"]
    return copied
