"""xperf import and a report, beside perf's report, on DWARF recordings of sqlite3 at two sizes."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "workloads" / "database.sql"
MB = 1e6


def measure(directory: str, *words: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak bytes, with those of its children."""
    start = time.monotonic()
    # Started from here, it would inherit Python's peak.
    subprocess.run(["time", "-o", "cost", "-f", "%U %S %M", *words], cwd=directory, check=True,
                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = time.monotonic() - start
    user, system, peak_kib = map(float, Path(directory, "cost").read_text().split())
    return seconds, user + system, peak_kib * 1024


def output(directory: str, *words: str) -> str:
    return subprocess.run(words, cwd=directory, check=True, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True).stdout


def agreement(directory: str, xperf: Path) -> str:
    """How many of the functions that both name have the same count."""
    theirs = {name: count for count, name in re.findall(r"(\d+) +\[\.\] (sqlite3\w+) *$", output(
        directory, "perf", "report", "--stdio", "-q", "-F", "sample,sym", "--no-children", "-g",
        "none", "--no-inline"), re.MULTILINE)}
    titles, *lines = output(directory, str(xperf), "report", "-l", "--format=tsv").splitlines()
    rows = [dict(zip(titles.split("\t"), line.split("\t"))) for line in lines]
    ours = {row["symbol"]: row["samples"] for row in rows}
    return f"{sum(ours.get(name) == count for name, count in theirs.items())} of {len(theirs)}"


def compare(directory: str, xperf: Path, repeats: int) -> str:
    ours, theirs = [], []
    for _ in range(repeats):
        importing = measure(directory, str(xperf), "import")
        reporting = measure(directory, str(xperf), "report", "--tree")
        ours.append((importing[0] + reporting[0], importing[1] + reporting[1], importing[2]))
        theirs.append(measure(directory, "perf", "report", "--stdio", "--no-inline"))
    our, their = ([statistics.median(column) for column in zip(*runs)] for runs in (ours, theirs))
    return (f"| {os.path.getsize(Path(directory, 'perf.data')) / MB:.0f} MB "
            f"| {our[0] / their[0]:.2f} | {our[1] / their[1]:.2f} | {our[2] / MB:.0f} MB "
            f"| {their[2] / MB:.0f} MB | {agreement(directory, xperf)} |")


def run(xperf: Path, repeats: int) -> None:
    print("| perf.data | import and report / perf report, time | the same, CPU "
          "| import's peak | perf's peak | sqlite's functions with equal counts |")
    print("|---|---|---|---|---|---|")
    for rows in 100000, 600000:
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "run.sql").write_text(SCRIPT.read_text().replace("1200000", str(rows)))
            output(directory, "perf", "record", "-q", "--no-bpf-event", "-N", "-o", "perf.data",
                   "--call-graph", "dwarf,32768", "sqlite3", ":memory:", ".read run.sql")
            print(compare(directory, xperf.resolve(), repeats), flush=True)
