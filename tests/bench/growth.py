"""Time and memory at ten times the input. A ratio of 10 is linear."""

import statistics
from pathlib import Path
from typing import Callable

from rig import WORKLOADS, Word, build_workloads, measure, output, row, session_megabytes, table


def with_debug_info(scale: int) -> list[Word]:
    """A program of 500 x `scale` functions, each with an inlined one, that samples them all."""
    names = [f"f{index}" for index in range(500 * scale)]
    lines = ["static volatile long sink;"]
    for name in names:
        lines += [f"static inline __attribute__((always_inline)) void in_{name}(void)",
                  "{ for (int i = 0; i < 200000; i++) sink += i; }",
                  f"void {name}(void) {{ in_{name}(); }}"]
    lines.append(f"int main(void) {{ {' '.join(f'{name}();' for name in names)} }}")
    Path("wide.c").write_text("\n".join(lines))
    output("gcc", "-g", "wide.c", "-o", "wide")
    return ["./wide"]


INPUTS: dict[str, tuple[Callable[[int], list[Word]], list[Word]]] = {
    "duration": (lambda scale: ["-g", "./split", 60 * scale], ["report", "--tree"]),
    "processes": (lambda scale: [WORKLOADS / "forks.sh", 600 * scale], ["report", "-l"]),
    "distinct stacks": (lambda scale: ["-g", "./scenes", "maze", 600 * scale], ["export"]),
    "debug info": (with_debug_info, ["report", "-l", "-g", "--inline"]),
}


def costs(xperf: Path, repeats: int, recording: list[Word], report: list[Word]) -> list[float]:
    trials = []
    for _ in range(repeats):
        recorded = measure(xperf, xperf, "record", *recording)
        reported = measure(xperf, xperf, *report)
        trials.append((recorded.cpu_seconds, recorded.megabytes, session_megabytes(),
                       reported.cpu_seconds, reported.megabytes))
    return [statistics.median(values) for values in zip(*trials)]


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    output(xperf, "record", "true")
    table("Ten times the", "Recorder's CPU", "Its memory", "Disk", "Report's CPU", "Its memory")
    for name, (recording, report) in INPUTS.items():
        small, large = (costs(xperf, repeats, recording(scale), report) for scale in (1, 10))
        row(name, *(f"{after / before:.1f}" for before, after in zip(small, large)))
