"""What --wall gets right and what it costs, as an ordinary user."""

import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

from rig import WORKLOADS, Word, figure, info, measure, median, output, row, table

AS_USER: list[Word] = (["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
                       if os.geteuid() == 0 else [])
BUILDS = ["-O2", "-O0", "-fno-omit-frame-pointer"]


def build(flag: str) -> str:
    output("gcc", "-O2", flag, "-pthread", WORKLOADS / "waiting.c", "-o", "waiting")
    return "./waiting"


def judge(xperf: Path, *command: Word) -> tuple[float, float, float]:
    """The worst function's error in points, that of the total in percent, and the share that is
    estimated or has no stack."""
    said = output(*AS_USER, xperf, "record", "--wall", "-t", *command)
    truth = {name: float(ms) * 1e6 for name, ms in map(str.split, said.splitlines())}
    rows = json.loads(output(xperf, "report", "--by=thread", "--format=json"))["rows"]
    first = min(int(each["tid"]) for each in rows)
    lines = output(xperf, "export", "--format=folded", f"tid:{first}").splitlines()
    stacks = [(stack.split(";"), int(ns)) for stack, ns in (line.rsplit(" ", 1) for line in lines)]
    total = sum(ns for _, ns in stacks)
    worst = max(abs(sum(ns for stack, ns in stacks if name in stack) / total
                    - ns_true / sum(truth.values())) for name, ns_true in truth.items())
    doubtful = sum(ns for stack, ns in stacks if {"[inferred]", "[truncated]"} & set(stack))
    return (100 * worst, abs(100 - total / info(xperf)["elapsed_seconds"] / 1e7),
            100 * doubtful / total)


def show_accuracy(xperf: Path, repeats: int) -> None:
    table("Waits", "Build", "Worst function, points", "States against elapsed, %", "Not exact, %")
    cases: list[tuple[str, str, list[Word]]] = [
        ("10 to 30 ms", flag, ["split", 10, 100000]) for flag in BUILDS]
    cases.append(("100 to 300 µs", "-O2", ["split", 2000, 1000]))
    for name, flag, words in cases:
        runs = [judge(xperf, build(flag), *words) for _ in range(repeats)]
        row(name, flag, *(f"{max(column):.2f}" for column in zip(*runs)))


def show_idle_cost(xperf: Path, measurer: Path, repeats: int) -> None:
    table("200 threads that wake every", "Recorder, % of a core", "Attaching, ms of CPU")
    for period_ms in 3600000, 1000, 100:
        words = ["./waiting", "idle", "200", str(period_ms)]
        with subprocess.Popen([*map(str, AS_USER), *words], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as target:
            assert target.stdout and target.stdout.readline()
            recorder: list[Word] = [*AS_USER, xperf, "record", "--wall", "-p", target.pid,
                                    "--duration"]
            pairs = [[measure(measurer, *recorder, time).cpu_seconds for time in ("1ms", "10s")]
                     for _ in range(repeats)]
        row(f"{period_ms} ms", median(10 * (long - brief) for brief, long in pairs),
            median(1000 * brief for brief, _ in pairs))


def show_switch_cost(xperf: Path, repeats: int) -> None:
    table("Ping-pong on one CPU", "Alone, µs a switch", "More with --wall")
    for name, trips in ("before it gives up the switches", 2000), ("after", 200000):
        recorders: list[list[Word]] = [[], [xperf, "record", "--wall"]]
        command: list[Word] = ["taskset", "-c", 0, "./waiting", "pingpong", trips]
        pairs = [[float(output(*AS_USER, *recorder, *command).split()[1]) * 1000 / (2 * trips)
                  for recorder in recorders] for _ in range(3 * repeats)]
        row(name, median(alone for alone, _ in pairs),
            figure(statistics.median(recorded - alone for alone, recorded in pairs)))


def run(xperf: Path, repeats: int) -> None:
    os.chmod(".", 0o777)
    reachable = Path(shutil.copy(xperf, "xperf")).resolve()
    show_accuracy(reachable, repeats)
    show_idle_cost(reachable, xperf, repeats)
    show_switch_cost(reachable, repeats)
