"""Recording with stacks, and folding them, beside perf with and without -z, and the floor."""

from collections import Counter
from pathlib import Path

from rig import (COMMANDS, MB, PERF_RECORD, PERF_REPORT, Word, floor, info, measure, median,
                 output, ratio, row, session_megabytes, table)

PERF_STACKS: list[Word] = [*PERF_RECORD, "--call-graph", "dwarf"]


def trial(xperf: Path, workload: str) -> dict[str, tuple[float, float, float]]:
    recorders: list[list[Word]] = [[xperf, "record", "-g"], PERF_STACKS,
                                   [*PERF_STACKS, "-z", "-o", "packed.data"],
                                   floor(xperf, stacks=True)]
    ours, theirs, packed, least = (measure(xperf, *words, *COMMANDS[workload])
                                   for words in recorders)
    our_fold = measure(xperf, xperf, "export", "--format=folded")
    their_fold = measure(xperf, *PERF_REPORT, "--no-inline", "--no-children", "-g", "folded")
    sizes = {path.name: path.stat().st_size / MB for path in Path().glob("*.data")}
    output("rm", *sizes)
    return {
        "own CPU, s": (ours.cpu_seconds, theirs.cpu_seconds, least.cpu_seconds),
        "own CPU, s; perf -z": (ours.cpu_seconds, packed.cpu_seconds, least.cpu_seconds),
        "memory, MB": (ours.megabytes, theirs.megabytes, least.megabytes),
        "disk, MB": (session_megabytes(), sizes["perf.data"], 0),
        "disk, MB; perf -z": (session_megabytes(), sizes["packed.data"], 0),
        "folded stacks, s": (our_fold.seconds, their_fold.seconds, 0),
        "folded stacks, MB": (our_fold.megabytes, their_fold.megabytes, 0),
    }


def run(xperf: Path, repeats: int) -> None:
    output(xperf, "record", "true")
    table("Workload", "Measure", "xperf", "perf", "Floor", "Ratio to perf (range)")
    for workload in "g++", "sqlite3":
        trials = []
        totals: Counter[str] = Counter()
        for _ in range(repeats):
            trials.append(trial(xperf, workload))
            found = info(xperf)
            totals.update({"all": found["samples"], "lost": found["lost_samples"],
                           **found["stacks"]})
        for name in trials[0]:
            mine, other, floors = zip(*(each[name] for each in trials))
            row(workload, name, median(mine), median(other), median(floors) if any(floors) else "",
                ratio(mine, other))
        row(workload, "samples lost", totals["lost"], "", "", "")
        row(workload, "stacks complete; inferred, %",
            "; ".join(f"{100 * totals[kind] / totals['all']:.2f}"
                      for kind in ("complete", "inferred")), "", "", "")
