"""What nvidia-smi says of one GPU, under gpuprof's names."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness.machine import nvidia_smi

MEBIBYTE = 2**20
# How far back to look for a reading that gpuprof takes every 1, 5 or 30 s.
FAST, MEDIUM, SLOW = 1.8, 6.5, 32.0


def mebibytes(text: str) -> float:
    return int(text) * MEBIBYTE


@dataclass(frozen=True)
class Field:
    metric: str
    query: str
    age: float
    tolerance: float = 0
    parse: Callable[[str], float] = float


FIELDS = [
    Field("gpu_utilization_percent", "utilization.gpu", FAST, 5),
    Field("gpu_memory_utilization_percent", "utilization.memory", FAST, 5),
    *(
        Field(f"gpu_memory_{part}_bytes", f"memory.{part}", FAST, 2 * MEBIBYTE, mebibytes)
        for part in ("used", "free", "total", "reserved")
    ),
    Field("gpu_power_usage_watts", "power.draw", FAST, 20),
    Field("gpu_temperature_celsius", "temperature.gpu", FAST, 2),
    # Under its power cap a GPU changes its clock, and its reasons, many times a second.
    Field("gpu_clock_sm_megahertz", "clocks.sm", FAST, 120),
    Field("gpu_clocks_throttle_reasons", "clocks_event_reasons.active", MEDIUM, parse=lambda text: int(text, 16)),
    Field("gpu_memory_temperature_celsius", "temperature.memory", MEDIUM, 2),
    Field("gpu_power_management_limit_watts", "enforced.power.limit", MEDIUM),
    Field("gpu_clock_mem_megahertz", "clocks.mem", MEDIUM),
    Field("gpu_fan_speed_percent", "fan.speed", MEDIUM, 2),
    Field("gpu_performance_state", "pstate", MEDIUM, parse=lambda text: int(text.removeprefix("P"))),
    Field("gpu_pcie_link_generation", "pcie.link.gen.current", MEDIUM),
    Field("gpu_pcie_link_width", "pcie.link.width.current", MEDIUM),
    Field("gpu_max_clock_sm_megahertz", "clocks.max.sm", SLOW),
    *(
        Field(f"gpu_ecc_errors_{kind}_{span}", f"ecc.errors.{kind}.{span}.total", SLOW)
        for kind in ("corrected", "uncorrected")
        for span in ("volatile", "aggregate")
    ),
    *(Field(f"gpu_remapped_rows_{kind}", f"remapped_rows.{kind}", SLOW) for kind in ("correctable", "uncorrectable")),
]

# The tags and attributes of the device's resource.
DESCRIPTIONS = {
    "device.name": "name",
    "device.bus_id": "pci.bus_id",
    "driver_version": "driver_version",
    "firmware_version": "vbios_version",
    "compute_capability": "compute_cap",
    "compute_mode": "compute_mode",
    "persistence_mode": "persistence_mode",
    "mig.mode": "mig.mode.current",
    "applications_clock.sm": "clocks.applications.graphics",
    "applications_clock.mem": "clocks.applications.memory",
}


def first_row(queries: list[str]) -> dict[str, str]:
    """Leaves out the queries that this nvidia-smi does not know, any one of which fails the whole call."""
    try:
        return dict(zip(queries, nvidia_smi(f"--query-gpu={','.join(queries)}")[0], strict=True))
    except subprocess.CalledProcessError:
        half = len(queries) // 2
        return first_row(queries[:half]) | first_row(queries[half:]) if half else {}


def is_given(cell: str) -> bool:
    return not cell.startswith(("[", "N/A"))


class Witness:
    """Keeps every sample of the first GPU."""

    def __init__(self) -> None:
        self.first = first_row(["uuid", *DESCRIPTIONS.values(), *(field.query for field in FIELDS)])
        self.uuid = self.first["uuid"]
        self.fields = [field for field in FIELDS if field.query in self.first]
        self._samples: list[tuple[float, dict[str, str]]] = []

    def sample(self) -> None:
        row = first_row([field.query for field in self.fields])
        self._samples.append((time.monotonic(), row))

    def sample_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.sample()
            time.sleep(0.1)

    def recent(self, field: Field) -> list[float]:
        """Returns the values that gpuprof may have last read, and the one before them."""
        since = self._samples[-1][0] - field.age
        count = 1 + sum(at >= since for at, _ in self._samples)
        return [field.parse(row[field.query]) for _, row in self._samples[-count:] if is_given(row[field.query])]
