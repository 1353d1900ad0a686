"""What reading Python's frames costs and gets right, as an ordinary user, beside py-spy and Austin.

It uses /usr/bin/python3, and looks for the other two in PATH and in $XPERF_RUNTIMES/peers/bin."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Optional

from rig import WORKLOADS, Word, median, output, row, table
from waits import AS_USER

PYTHON = "/usr/bin/python3"
HERTZ = 491
OPERATORS = {"PyNumber_Remainder": "50", "PyNumber_FloorDivide": "30", "PyNumber_Rshift": "20"}

# It times itself, so that no tool is charged for starting or for writing its result.
TIMED = """import sys, time, python_scenes
began = time.monotonic()
{}
open("seconds", "w").write(str(time.monotonic() - began))"""
WORK = {
    "shares, 20 calls a unit": "python_scenes.shares(60000, 20)",
    "the same in threads that move": "python_scenes.wander(15000, 20)",
    "ast.unparse": "import ast, typing; tree = ast.parse(open(typing.__file__).read())\n"
                   "for _ in range(60): ast.unparse(tree)",
}

Stacks = list[tuple[str, int]]


def parse(text: str) -> Stacks:
    return [(stack, int(weight)) for stack, weight in re.findall(r"^([^#].*) (\d+)$", text, re.M)]


def peer(name: str) -> Optional[str]:
    return shutil.which(name) or shutil.which(
        name, path=f"{os.environ.get('XPERF_RUNTIMES', '')}/peers/bin")


def recorders(xperf: Path) -> dict[str, list[Word]]:
    found: dict[str, list[Word]] = {"xperf": [xperf, "record", "-g"]}
    spy, austin = peer("py-spy"), peer("austin")
    if spy:
        words: list[Word] = [spy, "record", "-r", HERTZ, "-f", "raw", "-o", "stacks"]
        found["py-spy"] = [*words, "--"]
        found["py-spy --nonblocking"] = [*words, "--nonblocking", "--"]
    if austin:
        found["Austin"] = [austin, "-i", 10**6 // HERTZ, "-o", "stacks"]
    return found


def seconds(recorder: list[Word], work: str) -> float:
    """The others may fail as their target exits, so the status is not looked at."""
    Path("seconds").unlink(missing_ok=True)
    Path("timed.py").write_text(TIMED.format(work))
    subprocess.run(list(map(str, [*AS_USER, *recorder, PYTHON, "timed.py"])), capture_output=True)
    return float(Path("seconds").read_text())


def is_impossible(stack: str) -> bool:
    numbers = re.findall(r"(?:work|leaf)_(\d0)", stack)
    if numbers:
        numbers += [number for name, number in OPERATORS.items() if name in stack]
    return len(set(numbers)) > 1


def percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.2f}" if whole else ""


def show_cost(xperf: Path, repeats: int) -> None:
    table("Work", "Profiler", "Slowdown, %", "Impossible stacks, %", "Unread, %")
    for title, work in WORK.items():
        for name, recorder in recorders(xperf).items():
            alone, recorded = [], []
            found: Stacks = []
            for _ in range(repeats):
                alone.append(seconds([], work))
                recorded.append(seconds(recorder, work))
                found += parse(output(xperf, "export", "--format=folded") if name == "xperf"
                               else Path("stacks").read_text(errors="replace"))
            judged = [(stack, weight) for stack, weight in found if "work_" in stack]
            unread = sum(weight for stack, weight in found if "[unread Python]" in stack)
            row(title, name,
                median(100 * (slow / fast - 1) for slow, fast in zip(recorded, alone)),
                percent(sum(weight for stack, weight in judged if is_impossible(stack)),
                        sum(weight for _, weight in judged)),
                percent(unread, sum(weight for _, weight in found)) if name == "xperf" else "")


def show_bias(xperf: Path, user: list[Word], scene: str, rounds: int) -> None:
    table(f"Function in {scene}", "Its own figure, %", "Among the samples that were read, %")
    said = output(*user, xperf, "record", "-g", f"--session-dir={scene}", PYTHON,
                  "python_scenes.py", scene, rounds)
    truth = {name: float(spent) for name, spent in map(str.split, said.splitlines())}
    found = parse(output(xperf, "export", f"--session-dir={scene}", "--format=folded"))
    seen = {name: sum(weight for stack, weight in found if re.search(rf"[;.]{name}\b", stack))
            for name in truth}
    for name in truth:
        row(name, f"{100 * truth[name] / sum(truth.values()):.2f}",
            percent(seen[name], sum(seen.values())))
    unread = sum(weight for stack, weight in found if "[unread Python]" in stack)
    row("unread, of all", "", percent(unread, unread + sum(seen.values())))


def run(xperf: Path, repeats: int) -> None:
    os.chmod(".", 0o777)
    shutil.copy(WORKLOADS / "python_scenes.py", ".")
    reachable = Path(shutil.copy(xperf, "xperf")).resolve()
    show_cost(reachable, repeats)
    show_bias(reachable, AS_USER, "crowd", 10)
    # Only root's samples cover the time in system calls.
    if os.geteuid() == 0:
        show_bias(reachable, [], "uneven", 1500)
