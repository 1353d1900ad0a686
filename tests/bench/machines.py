"""Big machines: generated streams replayed through the pipeline on one core, by replay.c."""

import statistics
import tempfile
from pathlib import Path

from rig import HERTZ, figure, output, row, table, tool


def replay(xperf: Path, repeats: int, mode: str, cpus: int, samples: int) -> list[float]:
    """The mean depth, and the samples a second that are copied and that are folded."""
    trials = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=".") as session:
            words = output(tool(xperf, "replay"), mode, cpus, samples, session).split()
        counted, frames, copying, folding = map(float, words)
        trials.append((frames / counted, counted / copying, counted / folding))
    return [statistics.median(values) for values in zip(*trials)]


def run(xperf: Path, repeats: int) -> None:
    table("CPUs", "Strict order, ns a record", "As in a recording")
    for cpus in 1, 4, 16, 64, 256, 1024:
        row(cpus, *(figure(1e9 / replay(xperf, repeats, mode, cpus, 3_000_000)[2])
                    for mode in ("strict", "order")))
    table("256 CPUs", "Mean depth", "Copied a second", "Folded a second",
          f"CPUs at {HERTZ} Hz that saturate it")
    for mode, samples in ("flat", 10_000_000), ("stacks", 500_000):
        depth, *rates = replay(xperf, repeats, mode, 256, samples)
        row(mode, f"{depth:.1f}", *(figure(round(rate, -3)) for rate in rates),
            figure(min(rates) // HERTZ))
