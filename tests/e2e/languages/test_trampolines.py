"""CPython's trampolines, which give each Python function a native frame."""

import platform
from pathlib import Path

import pytest

from harness import Xperf, cannot_run, need_runtime

SCRIPT = """import os
def leaf():
    x = 0
    for i in range(1500000): x = (x * 31 + i) & 0xffff
def middle(): leaf()
def top(): middle()
print(os.getpid())
top()
"""


@pytest.mark.parametrize("version, option", [("3.12", "perf"), ("3.13", "perf"),
                                             ("3.13", "perf_jit")])
def test_stacks_pass_through_them(xperf: Xperf, version: str, option: str) -> None:
    if platform.machine() != "x86_64":
        cannot_run("trampolines are known by their code only on x86-64")
    python = need_runtime(f"python-{version}", "python3")
    pid = int(xperf("record", "-g", "--frames=native", python, "-S", "-X", option, "-c",
                    SCRIPT).stdout)
    Path(f"/tmp/perf-{pid}.map" if option == "perf" else f"/tmp/jit-{pid}.dump").unlink()
    counts = [line.rsplit(" ", 1) for line in xperf("export", "--format=folded").stdout.splitlines()
              if "py::leaf" in line]
    whole = [int(count) for stack, count in counts
             if "[inferred]" not in stack and "[truncated]" not in stack
             and -1 < stack.find("py::top") < stack.find("py::middle") < stack.find("py::leaf")]
    assert sum(whole) > 0.97 * sum(int(count) for _, count in counts) > 0
