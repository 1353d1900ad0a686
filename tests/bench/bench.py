"""Usage: bench.py XPERF [REPEATS [PART...]]

Measures xperf beside perf in interleaved runs, and alone over long ones. Prints Markdown tables of
medians. The parts are flat, stacks and endurance."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
COMMANDS = {
    "g++": ["g++", "-O2", "-c", str(WORKLOADS / "templates.cpp"), "-o", "/dev/null"],
    "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'database.sql'}'"],
    "forks.sh": [str(WORKLOADS / "forks.sh")],
}
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N", "-F", "3989", "-o", "perf.data"]
PERF_REPORT = ["perf", "report", "--stdio", "-q", "-i", "perf.data"]
SESSION = Path("oprofile_data/samples/current")
MB = 1e6


@dataclass
class Cost:
    """Of one process, without its children."""

    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    trace: list[tuple[int, int]] = field(default_factory=list)  # resident bytes, descriptors


def look_at(pid: int, cost: Cost) -> None:
    with suppress(OSError, KeyError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        sizes = {line.split(":")[0]: int(line.split()[1]) * 1024 for line in lines
                 if line.startswith("Vm")}
        cost.peak_bytes = sizes["VmHWM"]
        cost.trace.append((sizes["VmRSS"], len(os.listdir(f"/proc/{pid}/fd"))))


def measure(*words: str) -> Cost:
    cost = Cost()
    start = time.monotonic()
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        # Left unreaped, so that its own CPU clock can still be read.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            look_at(process.pid, cost)
            time.sleep(min((time.monotonic() - start) / 50, 0.02))
        cost.seconds = time.monotonic() - start
        cost.cpu_seconds = time.clock_gettime((~process.pid << 3) | 2)
    if process.returncode:
        sys.exit(f"failed: {' '.join(words)}")
    return cost


def output(*words: str) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def info(xperf: str) -> Any:
    return json.loads(output(xperf, "info", "--format=json"))


def session_bytes() -> int:
    return sum(path.stat().st_size for path in SESSION.iterdir())


def compare(xperf: str, repeats: int, workload: str, stacks: bool) -> None:
    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    totals: Counter[str] = Counter()
    command = COMMANDS[workload]
    for _ in range(repeats):
        ours = measure(xperf, "record", *(["-g"] if stacks else []), *command)
        theirs = measure(*PERF_RECORD, *(["--call-graph", "dwarf"] if stacks else []), *command)
        pairs["recorder's CPU, s"].append((ours.cpu_seconds, theirs.cpu_seconds))
        pairs["recorder's memory, MB"].append((ours.peak_bytes / MB, theirs.peak_bytes / MB))
        pairs["disk, MB"].append((session_bytes() / MB, Path("perf.data").stat().st_size / MB))
        ours = measure(xperf, *(["export", "--format=folded"] if stacks else ["report", "-l"]))
        theirs = measure(*PERF_REPORT, *(["--no-inline", "--no-children", "-g", "folded"]
                                         if stacks else []))
        pairs["folded stacks, s" if stacks else "report by function, s"].append(
            (ours.seconds, theirs.seconds))
        Path("perf.data").unlink()
        found = info(xperf)
        totals.update({"samples": found["samples"], "lost": found["lost_samples"],
                       **found["stacks"]})

    print(f"\n| {workload}{', with stacks' if stacks else ''} | xperf | perf | ratio (range) |")
    print("|---|---|---|---|")
    for name, values in pairs.items():
        ratios = [mine / other for mine, other in values]
        medians = " | ".join(f"{statistics.median(side):.3g}" for side in zip(*values))
        print(f"| {name} | {medians} | {statistics.median(ratios):.2g} "
              f"({min(ratios):.2g} to {max(ratios):.2g}) |")
    print(f"\n{totals['lost']} of {totals['samples']} samples lost." +
          (f" {100 * totals['complete'] / totals['samples']:.2f}% of stacks complete, "
           f"{100 * totals['inferred'] / totals['samples']:.2f}% inferred." if stacks else ""))


def compare_shares(xperf: str, workload: str) -> None:
    """Both watch the same run at the same rate: in short processes, the rate moves the shares."""
    measure(*PERF_RECORD, xperf, "record", *COMMANDS[workload])
    theirs: Counter[str] = Counter()
    for words in map(str.split, output(*PERF_REPORT, "-n", "--sort", "comm,dso").splitlines()):
        if words and words[2] not in (Path(xperf).name, "perf-exec"):
            theirs[words[3].replace("[kernel.kallsyms]", "kallsyms")] += int(words[1])
    ours: Counter[str] = Counter()
    titles, *rows = (line.split("\t")
                     for line in output(xperf, "report", "--format=tsv").splitlines())
    for row in rows:
        ours[row[titles.index("image")]] += int(row[titles.index("samples")])

    def gap(image: str) -> tuple[float, float]:
        pooled = (ours[image] + theirs[image]) / (ours.total() + theirs.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / ours.total() + 1 / theirs.total()))
        difference = abs(ours[image] / ours.total() - theirs[image] / theirs.total())
        return difference, difference / error

    gaps = [gap(image) for image in ours | theirs]
    print(f"Shares by image differ from perf's by at most {100 * max(gaps)[0]:.2f} points, and "
          f"{max(errors for _, errors in gaps):.1f} standard errors; "
          f"{ours['[unknown]']} of {ours.total()} samples lack an image.")


def endure(xperf: str) -> None:
    for name in "split", "scenes":
        output("gcc", "-O2", "-pthread", str(WORKLOADS / f"{name}.c"), "-ldl", "-o", name)
    runs = {
        "100,000 processes": [str(WORKLOADS / "forks.sh"), "100000"],
        "ever new stacks, 60 s": ["-g", "./scenes", "maze", "60000"],
        "split.c with stacks, 60 s": ["-g", "timeout", "--preserve-status", "60", "sh", "-c",
                                      "trap 'exit 0' TERM; ./split 100000 & wait"],
    }
    print("\n| Run | Most memory by quarter, MB | Peak | Descriptors | Disk, KB | Lost |")
    print("|---|---|---|---|---|---|")
    for name, words in runs.items():
        cost = measure(xperf, "record", *words)
        length = len(cost.trace) // 4
        quarters = [cost.trace[i * length:(i + 1) * length] for i in range(4)]
        memory = ", ".join(f"{max(size for size, _ in part) / MB:.0f}" for part in quarters)
        descriptors = ", ".join(f"{statistics.median_low(count for _, count in part)}"
                                for part in quarters)
        print(f"| {name} | {memory} | {cost.peak_bytes / MB:.0f} | {descriptors} | "
              f"{session_bytes() / 1000:,.0f} | {info(xperf)['lost_samples']} |")


def main(xperf: str, repeats: str = "3", *parts: str) -> None:
    xperf = str(Path(xperf).resolve())
    parts = parts or ("flat", "stacks", "endurance")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for workload in COMMANDS if "flat" in parts else ():
            compare(xperf, int(repeats), workload, stacks=False)
            compare_shares(xperf, workload)
        for workload in ("g++", "sqlite3") if "stacks" in parts else ():
            compare(xperf, int(repeats), workload, stacks=True)
        if "endurance" in parts:
            endure(xperf)


if __name__ == "__main__":
    main(*sys.argv[1:])
