"""Samples lost while every core is busy."""

import os
import shlex
from pathlib import Path

from rig import COMMANDS, Word, build_workloads, info, output, row, table


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    cores = len(os.sched_getaffinity(0))
    table("On every core", "Options", "Samples", "Lost", "Withheld by the kernel")
    for name, command in COMMANDS.items():
        script = f"{shlex.join(map(str, command))} >/dev/null & " * cores + "wait"
        choices: list[list[Word]] = [["-F", 20000], ["-g"]]
        for options in choices:
            found = []
            for _ in range(1 if name == "g++" else repeats):
                output(xperf, "record", *options, "sh", "-c", script)
                found.append(info(xperf))
            row(name, f"`{' '.join(map(str, options))}`",
                *(f"{sum(each[key] for each in found):,}"
                  for key in ("samples", "lost_samples", "withheld_samples")))
