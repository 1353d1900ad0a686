"""Go programs without their symbols: names, lines, and stacks that hold no impossible call."""

import os
import platform
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, WORKLOADS, Word, Xperf, need, need_runtime, run

SOURCES = WORKLOADS / "go"
STRIPPED = "-ldflags=-s -w"
# The only callers that these have.
CALLERS = {
    "leafA": "viaA", "leafB": "viaB", "viaA": "repeat", "viaB": "repeat",
    "repeat": "callsA callsB", "callsA": "sideA back", "callsB": "sideB back",
    "clockA": "sideA", "clockB": "sideB", "allocA": "sideA", "allocB": "sideB",
    "growA": "sideA", "grow": "grow growA back", "signalB": "sideB", "cgoA": "sideA",
    "cgoB": "sideB", "thereA": "sideA", "thereB": "sideB", "sideA": "main.func1",
    "sideB": "main.func2",
}
MARKERS = ("[truncated]", "[inferred]", "[unknown]")

Stacks = Counter[tuple[str, ...]]

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="written for x86-64")


def build(go: Word, output: Path, *words: str, **env: str) -> Path:
    words = (*(word for word in words if word.startswith("-")), "known_calls.go",
             *(word for word in words if not word.startswith("-")))
    run(go, "build", "-o", output, *words, cwd=SOURCES, timeout=280,
        env={**os.environ, "HOME": str(output.parent), "GOCACHE": str(BUILD / "go-cache"),
             "CC": "gcc", "CGO_ENABLED": "1", **env})
    return output


@pytest.fixture(scope="module", params=["system", "current"])
def go(request: pytest.FixtureRequest) -> Word:
    return need("go") if request.param == "system" else need_runtime("go-1.26", "go")


def record(xperf: Xperf, *words: Word) -> Stacks:
    xperf("record", "-g", *([] if "--wall" in words else ["-F", "4000"]), *words)
    stacks: Stacks = Counter()
    for line in xperf("export", "--format=folded").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(re.sub(r"^main\.|\.abi0$", "", name) for name in stack.split(";")[1:]
                     if not name.endswith("_[k]"))] += int(count)
    return stacks


def is_possible(stack: tuple[str, ...]) -> bool:
    sides = {match[1].upper() for name in stack
             if (match := re.fullmatch(r"(?:[a-z]+(?=[AB])|spin_)([ABab])", name))}
    return len(sides) < 2 and all(
        callee not in CALLERS or caller in MARKERS or caller in CALLERS[callee].split()
        for caller, callee in zip(stack, stack[1:]))


def assert_true(stacks: Stacks) -> None:
    assert [stack for stack in stacks if not is_possible(stack)] == []


def share(stacks: Stacks, among: str, pattern: str) -> float:
    """Of the stacks that match `among`."""
    chosen = {line: n for stack, n in stacks.items() if re.search(among, line := ";".join(stack))}
    return sum(n for stack, n in chosen.items() if re.search(pattern, stack)) / sum(chosen.values())


def test_the_check_can_fail() -> None:
    assert is_possible(("main.func1", "sideA", "callsA", "repeat", "viaA", "leafA"))
    for stack in "callsA;repeat;leafA", "sideA;cgoA;runtime.cgocall;spin_b", "runtime.goexit;sideA":
        assert not is_possible(tuple(stack.split(";")))


def test_stacks_across_the_runtime(xperf: Xperf, go: Word, scratch: Path) -> None:
    stacks = record(xperf, build(go, scratch / "app", STRIPPED), "calls", "clock", "alloc", "grow",
                    "signal")
    assert_true(stacks)
    assert share(stacks, "(via|leaf)[AB]$", "^runtime.goexit;main.func") == 1
    assert share(stacks, "time.now|nanotime1", "^runtime.goexit;.*;clock[AB];") > 0.8
    assert share(stacks, "systemstack;.*mheap..alloc", "^runtime.goexit;.*;alloc[AB];") > 0.5
    assert share(stacks, "runtime.copystack", "^runtime.morestack;|shrinkstack") == 1
    assert share(stacks, "runtime.sigtrampgo", "signalB;.*runtime.sigtramp;") > 0.5
    assert share(stacks, "", r"^\[truncated") < 0.05


def test_frame_pointers_alone(xperf: Xperf, go: Word, scratch: Path) -> None:
    stacks = record(xperf, "--unwind=fp", build(go, scratch / "app", STRIPPED), "calls", "alloc",
                    "shallow")
    assert_true(stacks)
    assert share(stacks, "(via|leaf)[AB]$", "runtime.goexit;main.func") > 0.99


def test_blocked_goroutine(xperf: Xperf, go: Word, scratch: Path) -> None:
    stacks = record(xperf, "--wall", build(go, scratch / "app", STRIPPED), *["block"] * 3)
    assert share(stacks, "syscall.Nanosleep", "^runtime.goexit;main.func1;sideA;blockA;") == 1


def test_cgo(xperf: Xperf, go: Word, scratch: Path) -> None:
    program = build(go, scratch / "app", "calls_c.go")
    stacks = record(xperf, program, "cgo")
    assert_true(stacks)
    assert share(stacks, "spin_[ab]$", "^runtime.goexit;.*;cgo[AB];.*;runtime.cgocall;"
                                       "runtime.asmcgocall;") > 0.99
    assert share(record(xperf, program, "spoil"), "spoil_a$", r"^\[truncated];runtime.asmc") > 0.99
    assert "CGO_CFLAGS" in xperf("report").stderr


def test_callbacks_that_move_the_stack(xperf: Xperf, go: Word, scratch: Path) -> None:
    stacks = record(xperf, build(go, scratch / "app", STRIPPED, "called_back.go"), "back", "back")
    assert_true(stacks)
    assert share(stacks, "repeat", r"there[AB];.*;\[unknown];runtime.cgocallback;") > 0.99
    assert share(stacks, "runtime.asmcgocall;", r"^\[(inferred|truncated)|^runtime.(mstart|rt0)"
                                                "|systemstack") == 1


def test_32_bits(xperf: Xperf, scratch: Path) -> None:
    stacks = record(xperf, build(need("go"), scratch / "app", STRIPPED, GOARCH="386",
                                 CGO_ENABLED="0"), "calls", "alloc", "clock")
    assert_true(stacks)
    assert share(stacks, "(via|leaf)[AB]$", "^runtime.goexit;main.func") == 1


@pytest.mark.parametrize("has_sections", [True, False])
def test_lines_and_inlined_calls(xperf: Xperf, go: Word, scratch: Path, has_sections: bool) -> None:
    # The system's Go is old enough for an external linker to leave its table no section.
    mode = "-buildmode=pie" if go == need("go") else "-buildmode=exe"
    program = build(go, scratch / "app", STRIPPED, mode, "calls_c.go")
    if not has_sections:
        image = bytearray(program.read_bytes())
        struct.pack_into("Q", image, 40, 0)
        struct.pack_into("HH", image, 60, 0, 0)
        program.write_bytes(image)
    xperf("record", "-g", program, "inlines")
    folded = xperf("export", "--format=folded", "--inline").stdout.replace("_[i]", "")
    assert re.search(r"main.sideA;main.inlinesA;main.inner\b[^;]*;main.innermost", folded)
    lines = (SOURCES / "known_calls.go").read_text().splitlines()
    number, = (i + 1 for i, line in enumerate(lines) if line.endswith("INNERMOST"))
    assert f"known_calls.go:{number}" in xperf("report", "-d", "-g").stdout
