"""Big machines: generated streams replayed through the pipeline on one core, by replay.c."""

import statistics
import tempfile
from pathlib import Path

from rig import HERTZ, figure, output, row, table, tool


def replay(xperf: Path, repeats: int, mode: str, cpus: int, samples: int) -> tuple[float, float]:
    """Samples a second, and their mean depth."""
    trials = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=".") as session:
            counted, frames, seconds = map(float, output(tool(xperf, "replay"), mode, cpus, samples,
                                                         session).split())
        trials.append((counted / seconds, frames / counted))
    return statistics.median(trials)


def run(xperf: Path, repeats: int) -> None:
    table("CPUs", "Strict order, ns a record", "As in a recording")
    for cpus in 1, 4, 16, 64, 256, 1024:
        row(cpus, *(figure(1e9 / replay(xperf, repeats, mode, cpus, 3_000_000)[0])
                    for mode in ("strict", "order")))
    table("256 CPUs", "Mean depth", "Samples a second", f"CPUs at {HERTZ} Hz that saturate it")
    for mode, samples in ("flat", 10_000_000), ("stacks", 500_000):
        rate, depth = replay(xperf, repeats, mode, 256, samples)
        row(mode, f"{depth:.1f}", figure(round(rate, -3)), figure(rate // HERTZ))
