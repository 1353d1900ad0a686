"""No stack holds a call that the program cannot make, whatever its label."""

import os
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import Word, Xperf, compile_program, need, run

LIBRARY = "*"  # any code that is not the program's
CALLS = {
    "main": "huge large direct pointers jumps resumes sorts catches *",
    "huge": "busy idle", "busy": "with_huge_buffer", "idle": "with_huge_buffer",
    "with_huge_buffer": "work nap *", "large": "with_buffer", "with_buffer": "work *",
    "work": "", "nap": "*",
    "direct": "via_b leaf_c", "via_b": "leaf_b via_a", "via_a": "leaf_a",
    "pointers": "pointer_a pointer_b", "pointer_a": "leaf_a", "pointer_b": "leaf_b",
    "leaf_a": "", "leaf_b": "", "leaf_c": "",
    "jumps": "jump_once", "jump_once": "via_jumper _setjmp", "via_jumper": "jumper", "jumper": "*",
    "resumes": "resume", "resume": "*", "coroutine": "yield", "yield": "*",
    "sorts": "sorter", "sorter": "*", "compare": "leaf_c",
    "catches": "passes_again __cxa_begin_catch __cxa_end_catch", "passes_again": "rethrows",
    "rethrows": "passes_too *", "passes_too": "cleans_up", "cleans_up": "passes *",
    "passes": "thrower", "thrower": "*",
}
CALLED_BY_LIBRARIES = {"main", "compare", "coroutine"}
# What is harmless anywhere: a stub, lazy binding, i386's way to read its program counter, and the
# functions to which the C and C++ libraries' entry points jump.
PLUMBING = re.compile(r".*@plt|_dl_.*|ld-linux.*|__x86.get_pc_thunk.*|_*sigsetjmp|__sigjmp_save|"
                      r"free|_int_free|libstdc\+\+.*|_Unwind_DeleteException|"
                      r"__gxx_exception_cleanup.*|__cxa_free_exception")
GAP = "[unknown]"

Stacks = Counter[tuple[str, ...]]


def stacks_of(xperf: Xperf) -> Stacks:
    """The user frames of each stack, with its marker but without the application."""
    stacks: Stacks = Counter()
    for line in xperf("export", "--format=folded").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [re.sub(r"\.cold$", "", name) for name in stack.split(";")[1:]]
        stacks[tuple(name for name in names if not name.endswith("_[k]"))] += int(count)
    return stacks


def can_call(caller: str, callee: str) -> bool:
    if caller in (GAP, "[truncated]", "[inferred]") or callee == GAP:
        return True
    if caller not in CALLS:
        return callee not in CALLS or callee in CALLED_BY_LIBRARIES
    callees = CALLS[caller].split()
    return callee in callees or callee not in CALLS and (
        LIBRARY in callees or bool(PLUMBING.fullmatch(callee)))


def is_possible(stack: tuple[str, ...]) -> bool:
    return all(map(can_call, stack, stack[1:])) and not {"idle", "work"} <= set(stack)


def assert_true(stacks: Stacks) -> None:
    false = Counter({stack: count for stack, count in stacks.items() if not is_possible(stack)})
    assert sum(false.values()) < 0.001 * sum(stacks.values()), false.most_common(5)


def share(stacks: Stacks, *names: str) -> float:
    """Of the stacks that hold all of these. What starting and ending a process costs depends on
    the machine's load, so the loader's stacks are left out, and those with no user frame."""
    own = Counter({stack: n for stack, n in stacks.items() if stack and "_dl_start" not in stack})
    assert own.total() > 0.9 * stacks.total()
    return sum(n for stack, n in own.items() if set(names) <= set(stack)) / own.total()


def record(xperf: Xperf, *words: Word) -> tuple[Stacks, str]:
    said = xperf("record", "-g", "-F", 8000, *words).stderr
    return stacks_of(xperf), said


@pytest.fixture(scope="module")
def known_calls(programs: Path) -> Path:
    return compile_program("known_calls.c", programs / "known_calls")


@pytest.fixture(scope="module")
def with_frame_pointers(programs: Path) -> Path:
    return compile_program("known_calls.c", programs / "known_calls_fp", "-fno-omit-frame-pointer",
                           "-momit-leaf-frame-pointer")


def test_the_check_can_fail() -> None:
    assert is_possible(("_start", "main", "direct", "via_b", "via_a", "leaf_a"))
    for stack in ["main;direct;leaf_a", "[inferred];main;huge;idle;with_huge_buffer;work",
                  "[truncated];catches;_Unwind_Resume", "main;jumps;jump_once;longjmp",
                  "main;sorts;sorter;qsort;leaf_c"]:
        assert not is_possible(tuple(stack.split(";")))


@pytest.mark.parametrize("scene, whole", [("huge", 0), ("direct", 0.99), ("pointers", 0.99),
                                          ("jumps", 0.5), ("resumes", 0.3), ("sorts", 0.99)])
def test_unwound_stacks(xperf: Xperf, known_calls: Path, scene: str, whole: float) -> None:
    stacks, _ = record(xperf, known_calls, scene)
    assert_true(stacks)
    assert share(stacks, "_start", "main") >= whole


@pytest.mark.parametrize("flags", ["-m64", "-O0", "-static", "-fno-plt"])
def test_exceptions(xperf: Xperf, scratch: Path, flags: str) -> None:
    stacks, _ = record(xperf, compile_program("exceptions.cpp", scratch / "app", flags, cc="g++"))
    assert_true(stacks)
    # While libgcc overwrites its own return address, nothing shows its caller. That takes up
    # to 13% of the time, depending on the CPU.
    switching = Counter({stack: n for stack, n in stacks.items() if stack[:2] in (
        ("[truncated]", "_Unwind_RaiseException"), ("[truncated]", "_Unwind_Resume"))})
    assert switching.total() < 0.2 * stacks.total()
    assert share(stacks - switching, "_start", "main", "catches") > 0.97


@pytest.mark.parametrize("scene", ["direct", "pointers", "sorts"])
def test_code_without_tables(xperf: Xperf, scratch: Path, scene: str) -> None:
    program = compile_program("known_calls.c", scratch / "app", "-fno-asynchronous-unwind-tables",
                              "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
    stacks, _ = record(xperf, program, scene)
    assert_true(stacks)
    assert share(stacks, "_start", "main") > 0.9


@pytest.mark.parametrize("scene", ["direct", "pointers"])
def test_frame_pointers_show_where_they_skip_a_caller(xperf: Xperf, with_frame_pointers: Path,
                                                      scene: str) -> None:
    stacks, said = record(xperf, "--unwind=fp", with_frame_pointers, scene)
    assert_true(stacks)
    assert share(stacks, "main") > 0.95
    assert share(stacks, "[inferred]") == share(stacks, "[inferred]", GAP) > 0.05
    assert "shown under [inferred]" in said and "leave out --unwind=fp" in said
    for view in "--tree", "--inclusive", "-c":
        shown = xperf("report", view)
        assert "[inferred]" in shown.stdout and "not proved" in shown.stderr
    stacks, said = record(xperf, with_frame_pointers, scene)
    assert share(stacks, "[inferred]") < 0.01 and "inferred" not in said


@pytest.mark.parametrize("script", ["skid", "skid=address"])
@pytest.mark.parametrize("scene, unwind", [("direct", "dwarf"), ("pointers", "dwarf"),
                                           ("direct", "fp")])
def test_precise_events(xperf: Xperf, with_frame_pointers: Path, script: str, scene: str,
                        unwind: str) -> None:
    xperf = xperf.scripted(f"pmu=works precise=2 {script}")
    stacks, said = record(xperf, f"--unwind={unwind}", "-e", "cycles:pp", with_frame_pointers,
                          scene)
    assert_true(stacks)
    # Both occur. How often depends on which instructions this CPU lets an interrupt follow.
    assert share(stacks, "[truncated]") > 0.05 and share(stacks, "[inferred]", "main") > 0.002
    assert "record the event without :p" in said
    stacks, said = record(xperf, "-e", "cycles", with_frame_pointers, scene)
    assert share(stacks, "_start", "main") > 0.99 and "stacks" not in said


def give_neighbours_addresses(path: Path, is_marked: bool) -> None:
    """Does to perf.data what PEBS does: each sample keeps its stack, but has an older address, both
    in its own field and among its registers."""
    data = bytearray(path.read_bytes())
    at, size = struct.unpack_from("QQ", data, 40)
    end, previous = at + size, None
    while at < end:
        kind, misc, size = struct.unpack_from("IHH", data, at)
        if kind == 9 and misc & 7 == 2:
            own = bytes(data[at + 8:at + 16])
            data[at:at + 300] = data[at:at + 300].replace(own, previous or own)
            struct.pack_into("H", data, at + 4, misc | is_marked << 14)
            previous = own
        at += size
    path.write_bytes(data)


@pytest.mark.parametrize("scene, is_marked", [("direct", True), ("pointers", True),
                                              ("direct", False)])
def test_imported_precise_events(xperf: Xperf, known_calls: Path, scratch: Path, scene: str,
                                 is_marked: bool) -> None:
    run(need("perf"), "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", 8000,
        "--call-graph", "dwarf,2048", known_calls, scene, cwd=scratch)
    xperf("import", "perf.data")
    assert share(stacks_of(xperf), "_start", "main") > 0.99
    give_neighbours_addresses(scratch / "perf.data", is_marked)
    xperf("import", "perf.data")
    stacks = stacks_of(xperf)
    assert_true(stacks)
    assert share(stacks, "main") > 0.02
    assert "'perf record -e cycles'" in xperf("report").stderr


def test_the_copy_grows_once_stacks_overflow_it(xperf: Xperf, known_calls: Path) -> None:
    record(xperf, "sh", "-c", f"{known_calls} large; {known_calls} large")
    info = xperf.info()
    assert info["stacks"]["inferred"] == 0 and info["stacks"]["complete"] > 0.5 * info["samples"]
    assert 0.9 < info["covered_seconds"] * 1e9 / info["events"][0]["counted"] < 1.02
    assert 0.9 < info["events"][0]["counted"] / 1e9 / info["cpu_seconds"] < 1.5


def test_following_the_advice_on_a_small_copy(xperf: Xperf, known_calls: Path) -> None:
    _, said = record(xperf, "--stack-size", "32K", known_calls, "large")
    assert "(in known_calls); record with --stack-size 63K" in said.replace("most often ", "")
    stacks, said = record(xperf, "--stack-size", "63K", known_calls, "large")
    assert share(stacks, "main", "work") > 0.9 and "cut short" not in said


def test_following_the_advice_on_a_huge_frame(xperf: Xperf, known_calls: Path,
                                              with_frame_pointers: Path) -> None:
    _, said = record(xperf, known_calls, "huge")
    assert "known_calls); build that with -fno-omit-frame-pointer" in said
    assert "--stack-size" not in said
    stacks, said = record(xperf, with_frame_pointers, "huge")
    assert_true(stacks)
    assert share(stacks, "main", "busy", "work") > 0.8 and "-fno-omit" not in said


def test_following_the_advice_on_missing_tables(xperf: Xperf, scratch: Path) -> None:
    """A function that never returns does not show its frame."""
    (scratch / "app.c").write_text("""#include <stdlib.h>
volatile long sink;
__attribute__((noinline)) void work(void) { while (sink < 100000000) sink++; }
int main(void) { work(); exit(0); }""")
    for flag, is_cut in ("-fno-", True), ("-f", False):
        _, said = record(xperf, compile_program(scratch / "app.c", scratch / "app",
                                                f"{flag}asynchronous-unwind-tables"))
        assert ("app); build that with -fasynchronous-unwind-tables" in said) == is_cut
        assert ("cut short" in said) == is_cut


def test_no_remedy_is_offered_for_a_coroutine(xperf: Xperf, known_calls: Path) -> None:
    _, said = record(xperf, known_calls, "resumes")
    assert re.search(r"cut short.*as on a coroutine's own stack[^;]*$", said, re.M), said


def test_nor_for_a_signal_handlers_own_stack(xperf: Xperf, known_calls: Path) -> None:
    _, said = record(xperf, known_calls, "handles")
    assert re.search(r"cut short.*a signal handler that has a stack of its own[^;]*$", said, re.M)


@pytest.mark.parametrize("flags", ["-m64", "-static"])
def test_frame_pointers_during_exceptions(xperf: Xperf, scratch: Path, flags: str) -> None:
    program = compile_program("exceptions.cpp", scratch / "app", "-fno-omit-frame-pointer",
                              flags, cc="g++")
    assert_true(record(xperf, "--unwind=fp", program)[0])


@pytest.mark.parametrize("unwind", ["dwarf", "fp"])
def test_deep_go_stacks_need_no_remedy(xperf: Xperf, scratch: Path, unwind: str) -> None:
    (scratch / "app.go").write_text("""package main
var sink int
//go:noinline
func deep(n int) int {
    var pad [200]int
    for pad[n] = n; n == 0 && sink < 300000000; sink++ {}
    if n > 0 { deep(n - 1) }
    return pad[sink%200]
}
func main() { deep(80) }
""")
    run(need("go"), "build", "app.go", cwd=scratch,
        env={**os.environ, "HOME": str(scratch), "GOCACHE": str(scratch / "cache")})
    stacks, said = record(xperf, f"--unwind={unwind}", scratch / "app")
    assert share(stacks, "runtime.main", "main.deep") > 0.9 and "-fno-omit" not in said
    assert "cut short" not in said
