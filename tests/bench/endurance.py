"""Memory and descriptors over long recordings, one run each."""

import os
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from rig import MB, WORKLOADS, Word, build_workloads, figure, info, row, session_megabytes, table

RUNS: dict[str, list[Word]] = {
    "100,000 processes": [WORKLOADS / "forks.sh", 100000],
    "60 s of ever new stacks": ["-g", "./scenes", "maze", 60000],
    "60 s of split.c with stacks": ["-g", "timeout", "--preserve-status", 60, "sh", "-c",
                                    "trap 'exit 0' TERM; ./split 100000 & wait"],
}


def watch(*words: Word) -> list[tuple[int, int]]:
    """Resident bytes and descriptors, fifty times a second."""
    trace = []
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError):
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                trace.append((pages * os.sysconf("SC_PAGESIZE"),
                              len(os.listdir(f"/proc/{process.pid}/fd"))))
            time.sleep(0.02)
    return trace


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    table("Run", "Most memory in each quarter, MB", "Descriptors", "Disk, KB", "Lost")
    for name, words in RUNS.items():
        trace = watch(xperf, "record", *words)
        quarters = [trace[i * len(trace) // 4:(i + 1) * len(trace) // 4] for i in range(4)]
        row(name, ", ".join(f"{max(size for size, _ in part) / MB:.0f}" for part in quarters),
            ", ".join(f"{statistics.median_low(count for _, count in part)}" for part in quarters),
            figure(1000 * session_megabytes()), info(xperf)["lost_samples"])
