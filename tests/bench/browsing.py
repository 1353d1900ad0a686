"""How soon `view` opens and answers a key, and what `top` costs, on a terminal of 80 by 24."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from rig import COMMANDS, Word, build_workloads, median, output, read_cost, row, table, tool

QUIET_SECONDS = 0.3
KEYS = {"move": "j", "sort": "s", "tree": "2", "bottom-up": "3", "flame graph": "4", "zoom": "\n",
        "functions": "1", "calls": "c", "follow a call": "k\n", "focus": "f", "search": "1/a"}


@contextmanager
def on_terminal(*words: Word) -> Iterator[int]:
    """Gives the terminal's other end, and then quits the program."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with subprocess.Popen(list(map(str, words)), stdin=theirs, stdout=theirs, stderr=theirs,
                          env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}):
        yield ours
        os.write(ours, b"\nq")
        while select.select([ours], [], [], QUIET_SECONDS)[0]:
            os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


def await_text(terminal: int, text: bytes) -> None:
    seen = b""
    while text not in seen:
        seen = seen[-len(text):] + os.read(terminal, 1 << 16)


def seconds_to_answer(terminal: int, keys: str) -> float:
    """From the last key until the screen has stopped changing."""
    start = end = time.monotonic()
    for key in keys:
        start = time.monotonic()
        os.write(terminal, key.encode())
        while select.select([terminal], [], [], QUIET_SECONDS)[0]:
            os.read(terminal, 1 << 16)
            end = time.monotonic()
    return max(end - start, 0)


def show_view(xperf: Path, repeats: int) -> None:
    output(xperf, "record", "-g", *COMMANDS["g++"])
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(repeats):
        start = time.monotonic()
        with on_terminal(xperf, "view") as terminal:
            await_text(terminal, b"quit")
            times["open"].append(time.monotonic() - start)
            # In a pause, the other panes are prepared. This key comes before any.
            times["calls, at once"].append(seconds_to_answer(terminal, "c"))
            seconds_to_answer(terminal, "1")
            for name, keys in KEYS.items():
                times[name].append(seconds_to_answer(terminal, keys))
    table("`view` of g++", "ms")
    for name, seconds in times.items():
        row(name, median(1000 * each for each in seconds))


def show_top(xperf: Path, repeats: int) -> None:
    table("`top` of", "% of a core", "MB")
    commands: dict[str, list[Word]] = {"split": ["./split", 600], "g++": COMMANDS["g++"]}
    for name, command in commands.items():
        for flags in ["--flat"], ["-g"]:
            costs = []
            for _ in range(repeats):
                with on_terminal(tool(xperf, "measure"), "cost", xperf, "top", *flags,
                                 *command) as terminal:
                    await_text(terminal, b"ended")
                costs.append(read_cost())
            row(f"{name}, {flags[0]}", median(100 * it.cpu_seconds / it.seconds for it in costs),
                median(it.megabytes for it in costs))


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    show_view(xperf, repeats)
    show_top(xperf, repeats)
