"""How much longer a command takes under xperf than under the floor.

A machine's speed drifts, so the runs are short, many and paired, and the order alternates."""

import math
import statistics
from pathlib import Path
from typing import Callable

from rig import WORKLOADS, Word, build_workloads, floor, output, row, table, tool

PAIRS_PER_REPEAT = 30
COMMANDS: dict[str, list[Word]] = {
    "split": ["./split", 20],
    "forks.sh": [WORKLOADS / "forks.sh", 150],
    "g++, parsing": ["g++", "-fsyntax-only", "-include", "vector", "-xc++", "/dev/null"],
}


def seconds_under(xperf: Path, recorder: list[Word], command: list[Word]) -> float:
    output(*recorder, tool(xperf, "measure"), "cost", *command)
    return float(Path("cost").read_text().split()[0])


def compare(seconds: Callable[[list[Word]], float], recorders: list[list[Word]],
            repeats: int) -> tuple[str, str]:
    """How much slower the command is under the first than under the second, and the interval."""
    logs = []
    for pair in range(PAIRS_PER_REPEAT * repeats):
        order = -1 if pair % 2 else 1
        first, second = map(seconds, recorders[::order])
        logs.append(order * math.log(first / second))
    mean = statistics.mean(logs)
    margin = 2.05 * statistics.stdev(logs) / math.sqrt(len(logs))  # Student's, from 30 on
    low, middle, high = (f"{100 * math.expm1(mean + side * margin):+.1f}" for side in (-1, 0, 1))
    return middle, f"{low} to {high}"


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    output(xperf, "record", "true")
    table("Workload", "Stacks", "Pairs", "Slower than under the floor, %", "95% interval")
    for name, command in COMMANDS.items():
        for stacks in False, True:
            # With a typed rate, xperf does not also sample the first 30 ms faster.
            ours: list[Word] = [xperf, "record", "-F", floor(xperf, stacks)[1]]
            recorders = [ours + ["-g"] * stacks, floor(xperf, stacks)]
            row(name, "yes" if stacks else "no", PAIRS_PER_REPEAT * repeats,
                *compare(lambda words: seconds_under(xperf, words, command), recorders, repeats))
