"""Device probes are exact, cheap, and read without disturbing the workload."""

from collections import Counter

from harness.check import Trial, check
from harness.document import Document, Json

MODES = ("full", "light", "off")
RATIO_TOLERANCE, COST_LIMIT = 0.05, 0.01
RISES_WHILE_CAPTURING = 3
GRIDS = 6
# With more blocks than this to a multiprocessor they run in waves, and each is far shorter than the kernel.
RESIDENT_BLOCKS = 8


def stats(report: Document, name: str, tag: str, value: str) -> Json:
    found: list[Json] = [metric["stats"] for metric in report.series(name) if metric["tags"].get(tag) == value]
    return found[0] if len(found) == 1 else {}


def expect_phases(trial: Trial, report: Document, mode: str, launch: str, planted: dict[str, int]) -> None:
    frames = {frame["name"]: frame for frame in stats(report, "phase_nanoseconds", "launch", launch).get("frames", [])}
    first, second = (frames.get(name, {"value": 0, "samples": 0}) for name in ("first", "second"))
    launches, blocks = planted["launches"], planted["blocks"]
    records = launches * blocks
    ratio = second["value"] / max(first["value"], 1)
    both = (first["value"] + second["value"]) / records
    trial.expect(
        abs(ratio / 3 - 1) <= RATIO_TOLERANCE and 0.5 * planted[launch] <= both <= 1.02 * planted[launch],
        f"{mode}, {launch}: phases are 1:{ratio:.3f}, {both:.0f} ns together; events give {planted[launch]} a launch",
    )
    numbers = stats(report, "block_numbers", "launch", launch)
    counted = [first["samples"], second["samples"], stats(report, "blocks", "launch", launch).get("total")]
    counted += [numbers.get(key) for key in ("count", "sum", "min", "max")]
    exact = [records, records, records, records, records * (blocks + 1) // 2, 1, blocks]
    trial.expect(counted == exact, f"{mode}, {launch}: counts {counted} of {exact}")
    bins = Counter(dict(zip(numbers.get("bins", []), numbers.get("counts", []), strict=True)))
    for number in range(1, blocks + 1):
        bins[number | (1 << max(number.bit_length() - 5, 0)) - 1] -= launches
    wrong = {bound: excess for bound, excess in bins.items() if excess}
    trial.expect(not wrong, f"{mode}, {launch}: of {len(bins)} buckets these are off: {wrong}")


@check(alone=True)
def probe_phases(trial: Trial) -> None:
    """Phases planted at 1:3 are within 5% and counts exact, direct and in a graph; the reader leaves no trace."""
    for mode in MODES:
        run = trial.profile(trial.stage.program("probed", "phases"), "--trace", mode, name=mode)
        report, planted = run.report(), run.figures("launched")
        trial.expect(report.source("probes")["state"] == "ok", f"{mode}: {report.source('probes')}")
        for launch in ("direct", "graph"):
            expect_phases(trial, report, mode, launch, planted)
        if mode == "off":
            continue
        waits = {kind: usage.calls for kind, usage in report.frames("cuda_sync_nanoseconds").items()}
        copies = {kind: usage.calls for kind, usage in report.frames("cuda_memcpy_nanoseconds").items()}
        blocking = report.series("cuda_blocking_copy_nanoseconds")
        trial.expect(
            waits == {"event": planted["waits"]} and not (copies or report.copied_bytes() or blocking),
            f"{mode}: waits {waits}, copies {copies}, bytes {dict(report.copied_bytes())}, {len(blocking)} blocking",
        )
        probed = {metric["tags"].get("device.uuid") for metric in report.series("blocks")}
        traced = {metric["tags"].get("device.uuid") for metric in report.series("cuda_device_busy_nanoseconds")}
        trial.expect(probed == traced, f"{mode}: probes on {probed}, kernels on {traced}; {report.describe_source()}")


@check()
def probe_captures(trial: Trial) -> None:
    """Global-mode captures never fail while probes are being read."""
    runs = {m: trial.profile(trial.stage.program("probed", "captures"), "--trace", m, name=m) for m in MODES}
    for mode, run in runs.items():
        totals = {0}
        for reading in run.readings(0.1):
            totals.add(reading.total("blocks"))
            if len(totals) > RISES_WHILE_CAPTURING or reading.source("probes")["state"] == "degraded":
                break
        report, counts = run.report(), run.figures("captured")
        trial.expect(
            counts["failed"] == 0 and report.total("blocks") == counts["done"] and len(totals) > RISES_WHILE_CAPTURING,
            f"{mode}: {counts['failed']} captures failed and {counts['done']} ran, open {counts['percent']}% of the "
            f"time; the probe read {sorted(totals)} and at last {report.total('blocks')}; {report.source('probes')}",
        )


@check()
def probe_resets(trial: Trial) -> None:
    """Counts carry over resets of the device. One that gpuprof cannot foresee is survived and reported."""
    cases = [("full", "resets"), ("light", "resets"), ("off", "announced-resets"), ("off", "resets")]
    runs = [
        trial.profile(trial.stage.program("probed", how), "--trace", mode, name=f"{mode}-{how}") for mode, how in cases
    ]
    for run in runs:
        report, planted = run.report(), run.figures("lived")["blocks"]
        source, counted = report.source("probes"), report.total("blocks")
        if run.name == "off-resets":
            holds = 0 < counted <= planted and "gpuprof_device_finish" in report.reason("probes")
        else:
            holds = counted == planted and source["state"] == "ok"
        trial.expect(holds, f"{run.name}: {counted} blocks of {planted}; {source}")


@check(alone=True)
def probe_cost(trial: Trial) -> None:
    """One record for each block slows a 50 us kernel by at most 1%, with up to as many blocks as run at once."""
    run = trial.profile(trial.stage.program("probed", "cost"), "--trace", "off")
    report = run.report()
    for _ in range(GRIDS):
        times = run.figures("cost")
        grid = str(times["blocks"])
        costs = {arm: times[arm] / times["bare"] - 1 for arm in ("again", "inert", "counter", "frame", "histogram")}
        counted = [
            stats(report, "blocks", "grid", grid).get("total"),
            stats(report, "block_numbers", "grid", grid).get("count"),
        ]
        judged = times["each"] <= RESIDENT_BLOCKS
        cheap = max(costs["counter"], costs["frame"], costs["histogram"]) <= COST_LIMIT
        trial.expect(
            (cheap or not judged) and counted == [times["records"]] * 2,
            f"{grid} blocks, {times['rounds']} rounds, {times['bare']} ns (quartiles {times['spread']} apart): "
            + ", ".join(f"{arm} {cost:+.2%}" for arm, cost in costs.items())
            + f"; counted {counted} of {times['records']}"
            + ("" if judged else "; in waves, so the cost is not judged"),
        )
