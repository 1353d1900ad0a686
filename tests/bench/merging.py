"""How merging and reporting grow with the number of sessions."""

import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

QUERY = ["sqlite3", ":memory:", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
         "WHERE i < 300000) SELECT count(DISTINCT hex(i * i)) FROM n"]
LOOP = ["sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done"]
SIZES = 125, 250, 500, 1000
DISTINCT = 5


def cost(*words: object, **environment: str) -> tuple[float, float]:
    """CPU seconds, and peak megabytes: never fewer than Python's own, from before the exec."""
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, env={**os.environ, **environment}) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        raise SystemExit(f"failed: {words[:3]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def copy_sessions(xperf: Path, directory: Path) -> list[Path]:
    """A few recordings with stacks, copied as often as need be."""
    paths = [directory / str(index) for index in range(max(SIZES))]
    for index, path in enumerate(paths):
        if index < DISTINCT:
            cost(xperf, "record", "-g", "-d", path, *QUERY)
        else:
            shutil.copytree(paths[index % DISTINCT], path)
    return paths


def record_ranks(xperf: Path, directory: Path) -> list[Path]:
    """So short that whatever grows with the number of ranks stands out."""
    for rank in range(max(SIZES)):
        cost(xperf, "record", "-d", directory, "-e", "cpu-clock:200000", *LOOP, PMIX_NAMESPACE="1",
             PMIX_RANK=str(rank))
    return sorted(directory.glob("samples/job-*/rank-*"))


def print_growth(xperf: Path, repeats: int, title: str, paths: list[Path], view: str) -> None:
    print(f"\n| {title} | merge, CPU s | per session | merge, MB | exporting its result, MB "
          f"| report {view} on them, CPU s | per session |")
    print("|---|---|---|---|---|---|---|")
    least: list[float] = []
    for size in SIZES:
        trials = []
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as merged:
                trials.append((*cost(xperf, "merge", *paths[:size], "-o", merged),
                               cost(xperf, "export", merged)[1],
                               cost(xperf, "report", view, *paths[:size])[0]))
        merge, memory, reading, report = (statistics.median(part) for part in zip(*trials))
        least = least or [merge / size, report / size]
        print(f"| {size} | {merge:.2f} | {merge / size / least[0]:.2f} | {memory:.0f} | "
              f"{reading:.0f} | {report:.2f} | {report / size / least[1]:.2f} |")


def run(xperf: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        print_growth(xperf, repeats, "Sessions with stacks", copy_sessions(xperf, Path(name)), "-l")
    with tempfile.TemporaryDirectory() as name:
        print_growth(xperf, repeats, "Short ranks", record_ranks(xperf, Path(name)), "--by=rank")
    print(f"\nTimes per session are ratios to those of {min(SIZES)} sessions: 1 is linear.")
