"""From starting to record until the first report is printed, beside perf."""

from pathlib import Path

from rig import (COMMANDS, PERF_RECORD, PERF_REPORT, Word, measure, median, output, ratio, row,
                 table, tool)
from stacks import PERF_STACKS


def costs(xperf: Path, recorder: list[Word], reporter: list[Word],
          command: list[Word]) -> tuple[float, float]:
    """The CPU time of both tools, and the wait beyond the command's own time."""
    recorded = measure(xperf, *recorder, tool(xperf, "measure"), "own", *command)
    reported = measure(xperf, *reporter)
    own_seconds = float(Path("own").read_text().split()[0])
    return (recorded.cpu_seconds + reported.cpu_seconds,
            recorded.seconds - own_seconds + reported.seconds)


def run(xperf: Path, repeats: int) -> None:
    output(xperf, "record", "true")
    table("Workload", "Stacks", "Measure", "xperf, s", "perf, s", "Ratio to perf (range)")
    for workload in "g++", "sqlite3":
        for stacks in False, True:
            ours: list[Word] = [xperf, "report", "--tree" if stacks else "-l"]
            trials = [(costs(xperf, [xperf, "record", *["-g"] * stacks], ours, COMMANDS[workload]),
                       costs(xperf, PERF_STACKS if stacks else PERF_RECORD,
                             [*PERF_REPORT, "--no-inline"], COMMANDS[workload]))
                      for _ in range(repeats)]
            for index, name in enumerate(["CPU", "wait"]):
                mine, other = ([trial[side][index] for trial in trials] for side in (0, 1))
                row(workload, "yes" if stacks else "no", name, median(mine), median(other),
                    ratio(mine, other))
