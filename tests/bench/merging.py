"""How merging and reporting grow with the number of sessions."""

import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

COMMAND = ["sqlite3", ":memory:", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
           "WHERE i < 300000) SELECT count(DISTINCT hex(i * i)) FROM n"]
SIZES = 125, 250, 500, 1000
DISTINCT = 5


def cost(*words: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        raise SystemExit(f"failed: {words[:3]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def make_sessions(xperf: Path, directory: Path) -> list[Path]:
    """A few real recordings with stacks, copied as often as need be."""
    paths = [directory / str(index) for index in range(max(SIZES))]
    for index, path in enumerate(paths):
        if index < DISTINCT:
            cost(xperf, "record", "-g", "-d", path, *COMMAND)
        else:
            shutil.copytree(paths[index % DISTINCT], path)
    return paths


def run(xperf: Path, repeats: int) -> None:
    print("\n| Sessions | merge, CPU s | per session | merge, MB | reading its result, MB "
          "| report -l on them, CPU s | per session |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        paths = make_sessions(xperf, Path(name))
        merged = Path(name) / "merged"
        least: list[float] = []
        for size in SIZES:
            trials = []
            for _ in range(repeats):
                trials.append((*cost(xperf, "merge", *paths[:size], "-o", merged),
                               cost(xperf, "export", merged)[1],
                               cost(xperf, "report", "-l", *paths[:size])[0]))
                shutil.rmtree(merged)
            merge, memory, reading, report = map(statistics.median, zip(*trials))
            least = least or [merge / size, report / size]
            print(f"| {size} | {merge:.2f} | {merge / size / least[0]:.2f} | {memory:.0f} | "
                  f"{reading:.0f} | {report:.2f} | {report / size / least[1]:.2f} |")
    print(f"\nTimes per session are ratios to those of {min(SIZES)} sessions: 1 is linear.")
