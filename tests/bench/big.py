"""Every view of a profile in which nearly each sample has a stack of its own, beside pprof's."""

import os
import statistics
from pathlib import Path

from browsing import await_text, on_terminal, seconds_to_answer
from rig import WORKLOADS, Cost, Word, figure, info, measure, output, read_cost, row, table, tool

DEPTH = 101  # of many_stacks.c
VIEWS = ["export --format=pprof", "report -c", "report --tree", "report --tree --callers",
         "report --inclusive", "export --format=folded", "export --format=html", "view"]


def cost_of(xperf: Path, view: str) -> Cost:
    words: list[Word] = [xperf, *view.split()]
    if view != "view":
        return measure(xperf, *words, "-o", os.devnull)
    with on_terminal(tool(xperf, "measure"), "cost", *words) as terminal:
        await_text(terminal, b"quit")
        os.write(terminal, b"2")
        await_text(terminal, b"callees")
        seconds_to_answer(terminal, "4")
    return read_cost()


def costs(xperf: Path, repeats: int, seconds: str) -> tuple[int, dict[str, tuple[float, float]]]:
    output(xperf, "record", "-g", "-F", 20000, "./many_stacks", seconds)
    trials = [{view: cost_of(xperf, view) for view in VIEWS} for _ in range(repeats)]
    return DEPTH * info(xperf)["samples"], {
        view: (statistics.median(trial[view].cpu_seconds for trial in trials),
               statistics.median(trial[view].megabytes for trial in trials)) for view in VIEWS}


def run(xperf: Path, repeats: int) -> None:
    output("gcc", "-O2", WORKLOADS / "many_stacks.c", "-o", "many_stacks")
    few, small = costs(xperf, repeats, "0.5")
    frames, large = costs(xperf, repeats, "5")
    table(f"{frames / 1e6:.1f} million frames", "Bytes a frame", "CPU time, over pprof's",
          f"Growth of time at {frames / few:.1f} times the frames", "Of memory")
    for view, (seconds, megabytes) in large.items():
        row(f"`{view}`", figure(megabytes * 1e6 / frames), f"{seconds / large[VIEWS[0]][0]:.2f}",
            f"{seconds / small[view][0]:.1f}", f"{megabytes / small[view][1]:.1f}")
