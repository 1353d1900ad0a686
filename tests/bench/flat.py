"""Recording without stacks, and the report by function, beside perf and the floor."""

import math
import shutil
from collections import Counter
from pathlib import Path

from rig import (COMMANDS, MB, PERF_RECORD, PERF_REPORT, Word, build_workloads, floor, info,
                 measure, median, output, ratio, row, session_megabytes, table)

MISSING = "lost_samples", "withheld_samples"


def recorders(xperf: Path) -> list[list[Word]]:
    return [[xperf, "record"], PERF_RECORD, floor(xperf, stacks=False)]


def compare_short_run(xperf: Path, repeats: int) -> None:
    table("record true", "xperf, s", "perf, s", "floor, s", "Ratio to perf (range)")
    times: list[list[float]] = []
    for _ in range(5 * repeats):
        shutil.rmtree("cache", ignore_errors=True)
        times.append([measure(xperf, *words, "true").seconds
                      for words in recorders(xperf)[:1] + recorders(xperf)])
    cold, warm, perf, least = zip(*times)
    for name, ours in ("cold", cold), ("warm", warm):
        row(name, median(ours), median(perf), median(least), ratio(ours, perf))


def compare(xperf: Path, repeats: int, workload: str) -> None:
    trials = []
    missing: Counter[str] = Counter()
    for _ in range(repeats):
        ours, theirs, least = (measure(xperf, *words, *COMMANDS[workload])
                               for words in recorders(xperf))
        our_report = measure(xperf, xperf, "report", "-l")
        their_report = measure(xperf, *PERF_REPORT)
        trials.append({
            "own CPU, s": (ours.cpu_seconds, theirs.cpu_seconds, least.cpu_seconds),
            "memory, MB": (ours.megabytes, theirs.megabytes, least.megabytes),
            "disk, MB": (session_megabytes(), Path("perf.data").stat().st_size / MB, 0),
            "`report -l`, s": (our_report.seconds, their_report.seconds, 0),
            "`report -l`, MB": (our_report.megabytes, their_report.megabytes, 0),
        })
        missing.update({key: info(xperf)[key] for key in MISSING})
    for name in trials[0]:
        mine, other, floors = zip(*(trial[name] for trial in trials))
        row(workload, name, median(mine), median(other), median(floors) if any(floors) else "",
            ratio(mine, other))
    row(workload, "samples lost; withheld", "; ".join(str(missing[key]) for key in MISSING), "", "",
        "")


def compare_shares(xperf: Path, workload: str) -> None:
    """Both watch the same run at the same rate: in short processes, the rate moves the shares."""
    measure(xperf, *PERF_RECORD, xperf, "record", *COMMANDS[workload])
    theirs: Counter[str] = Counter()
    for words in map(str.split, output(*PERF_REPORT, "-n", "--sort", "comm,dso").splitlines()):
        if words and words[2] not in (xperf.name, "perf-exec"):
            theirs[words[3].replace("[kernel.kallsyms]", "kallsyms")] += int(words[1])
    ours: Counter[str] = Counter()
    titles, *rows = (line.split("\t")
                     for line in output(xperf, "report", "--format=tsv").splitlines())
    for cells in rows:
        ours[cells[titles.index("image")]] += int(cells[titles.index("samples")])

    def gap(image: str) -> tuple[float, float]:
        pooled = (ours[image] + theirs[image]) / (ours.total() + theirs.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / ours.total() + 1 / theirs.total()))
        difference = abs(ours[image] / ours.total() - theirs[image] / theirs.total())
        return difference, difference / error if error else 0

    gaps = [gap(image) for image in ours | theirs]
    row(workload, f"{100 * max(gaps)[0]:.2f}", f"{max(errors for _, errors in gaps):.1f}",
        f"{ours['[unknown]']} of {ours.total()}")


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    compare_short_run(xperf, repeats)
    table("Workload", "Measure", "xperf", "perf", "Floor", "Ratio to perf (range)")
    for workload in COMMANDS:
        compare(xperf, repeats, workload)
    table("Workload", "Largest gap to perf's share of an image, points", "In standard errors",
          "Samples with no image")
    for workload in "sqlite3", "g++", "forks.sh":
        compare_shares(xperf, workload)
