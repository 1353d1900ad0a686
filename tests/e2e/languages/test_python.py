"""Python's own frames. How many are read depends on the machine's load; none may be wrong."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import (WORKLOADS, Word, Xperf, await_ready, cannot_run, compile_program, cue, finish,
                     need, need_runtime, run, start, wait_until)

SCENES = WORKLOADS / "python_scenes.py"
VERSIONS = ["3.11", "3.12", "3.13", "3.14"]
UNREAD = "[unread Python]"
OPERATORS = {"PyNumber_Remainder": "leaf_50", "PyNumber_FloorDivide": "leaf_30",
             "PyNumber_Rshift": "leaf_20"}

Stack = list[str]


def python(version: str = "3.11") -> Path:
    """Debian's is stripped, and at a fixed address; the others are neither."""
    if version == "3.11" and Path("/usr/bin/python3.11").exists():
        return Path("/usr/bin/python3.11")
    return need_runtime(f"python-{version}", "python3")


def headers(version: str) -> Path:
    path = python(version).parent.parent / "include" / f"python{version}"
    if not (path / "internal").exists():
        cannot_run(f"the headers of Python {version} are not installed")
    return path


def stacks(xperf: Xperf, *words: Word) -> list[tuple[Stack, int]]:
    """Without the files that tell functions of one name apart."""
    lines = xperf("export", "--format=folded", *words).stdout.splitlines()
    return [([re.sub(r" \(.*\)$", "", name) for name in stack.split(";")], int(weight))
            for stack, weight in (line.rsplit(" ", 1) for line in lines)]


def weight_of(found: list[tuple[Stack, int]], *names: str) -> int:
    """Of the stacks in which these follow each other."""
    calls = f";{';'.join(names)};"
    return sum(weight for stack, weight in found if calls in f";{';'.join(stack)};")


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
@pytest.mark.parametrize("version", VERSIONS)
def test_offsets_are_those_of_the_headers(scratch: Path, version: str, compiler: str) -> None:
    # Debian's pyconfig.h includes one for the target. Those of 64-bit Linux have the same sizes.
    (scratch / "aarch64-linux-gnu").symlink_to(f"/usr/include/{platform.machine()}-linux-gnu")
    here = Path(__file__).parent
    code = run(need(compiler), "-O2", "-S", "-o-", "-I", headers(version), "-idirafter", scratch,
               "-I", here.parents[2] / "include", here / "python_layout.c").stdout
    assert set(re.findall(r"wrong_\w+", code)) == {"wrong_on_purpose"}


@pytest.mark.parametrize("version, sampler",
                         [*((version, "perf") for version in VERSIONS), ("3.13", "ptrace")])
def test_every_kind_of_call(xperf: Xperf, version: str, sampler: str) -> None:
    xperf("record", "-g", f"--sampler={sampler}", "sh", "-c",
          f"exec {python(version)} {SCENES} tour")
    found = stacks(xperf, "--frames=language")
    for calls in (["<module>", "tour", "Parser.parse"], ["tour", "größe_计算_𠀀"],
                  ["tour", "generate"], ["Handle._run", "outer", "inner"], ["tour", "key"],
                  ["tour", *["recurse"] * 501], ["tour", "in_child"], ["Thread.run", "in_thread"],
                  ["through_c"] * 10, ["abyss"] * 100):
        assert weight_of(found, *calls, "spin"), calls
    for stack, _ in found:
        if "spin" in stack and {"abyss", "through_c"} & set(stack):
            assert "[truncated]" in stack or stack.count("through_c") == 301, stack
    for name, other in ("a", "b"), ("b", "a"):
        assert weight_of(found, f"maker_{name}", "make_and_call", f"made_{name}")
        assert not weight_of(found, f"maker_{name}", "make_and_call", f"made_{other}")

    # C that calls back into Python stands between the two.
    mixed = next(stack for stack, _ in stacks(xperf) if stack[-2:] == ["key", "spin"])
    assert mixed.index("key") > mixed.index("tour") + 1
    assert "_PyEval_EvalFrameDefault" not in mixed

    source = xperf("annotate", "--frames=language", "spin").stdout
    assert re.search(r"^ *\d+ +\d+\.\d+.* for _ in range\(2000\):$", source, re.M), source


@pytest.mark.parametrize("scene, rounds", [("overrun", 60000), ("wander", 10000)])
def test_no_stack_is_of_two_moments(xperf: Xperf, scratch: Path, scene: str, rounds: int) -> None:
    user = xperf.unprivileged()
    user("record", "-g", "-F", 2003, python(), shutil.copy(SCENES, scratch), scene, rounds, 10)
    found = stacks(user)
    checked = 0
    for stack, _ in found:
        ours = [name for name in stack if re.fullmatch(r"(work|leaf)_\d0", name)]
        assert len({name[-2:] for name in ours}) <= 1, stack
        for operator in set(OPERATORS) & set(stack) if {"shares", "overrun"} & set(stack) else ():
            assert ours[-1:] == [OPERATORS[operator]], stack
            checked += 1
    assert checked


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_a_wait_has_its_frames(xperf: Xperf, sampler: str) -> None:
    xperf("record", "--wall", f"--sampler={sampler}", python("3.14"), SCENES, "nap")
    assert weight_of(stacks(xperf, "--frames=language"), "<module>", "nap") > 0.2e9


def test_attaching_to_one_that_waits_and_then_works(xperf: Xperf) -> None:
    with start(python("3.12"), SCENES, "idle") as target:
        await_ready(target)
        with xperf.start("record", "--wall", "-p", target.pid) as recorder:
            wait_until(lambda: xperf("ctl", "flush", status=None).returncode == 0)
            cue(target)
            finish(recorder)
    assert weight_of(stacks(xperf, "--frames=language"), "idle", "spin")
    assert weight_of(stacks(xperf, "--frames=language", "--state=pipe"), "<module>", "idle")


def test_an_interpreter_that_is_loaded_late(xperf: Xperf, scratch: Path) -> None:
    home = python("3.14").parent.parent
    (scratch / "host.c").write_text("""#include <dlfcn.h>
        int main(int argc, char **argv) {
            void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
            return ((int (*)(int, char **))dlsym(library, "Py_BytesMain"))(argc - 1, argv + 1);
        }""")
    host = compile_program(scratch / "host.c", scratch / "host", "-ldl")
    xperf("record", "-g", "env", f"PYTHONHOME={home}", host, home / "lib" / "libpython3.14.so",
          SCENES, "shares", 100, 2000)
    assert weight_of(stacks(xperf), "shares", "work_50", "leaf_50")


def test_time_in_native_code_points_to_the_language_view(xperf: Xperf) -> None:
    xperf("record", "-g", "--sampler=ptrace", python(), "-c", """import time
while time.process_time() < 1.5:
    for _ in range(30000): pass
    sum(range(100000))""")
    for command in ("report", "-l"), ("annotate",):
        assert "--frames=language charges them" in xperf(*command, status=None).stderr
        assert "charges them" not in xperf(*command, "--frames=language", status=None).stderr


def test_an_unknown_version_gets_a_note_and_no_frames(xperf: Xperf) -> None:
    said = xperf("record", "-g", python("3.10"), SCENES, "shares", 20, 2000).stderr
    assert said.count("is older than 3.11, so its stacks have only native frames") == 1
    assert "[python]" not in {row["image"] for row in xperf.rows("-l")}


def test_native_frames_alone_on_request(xperf: Xperf) -> None:
    xperf("record", "-g", "--frames=native", python(), SCENES, "shares", 20, 2000)
    found = stacks(xperf)
    assert weight_of(found, "_PyEval_EvalFrameDefault")
    assert not weight_of(found, "shares") and not weight_of(found, UNREAD)


def test_a_flat_profile_hints_at_stacks(xperf: Xperf) -> None:
    said = xperf("record", python(), SCENES, "shares", 100, 2000).stderr
    assert "to see the program's own functions, record with -g" in said


def test_a_crowded_cpu_takes_no_samples_from_python(xperf: Xperf) -> None:
    """Unread samples count for either side, so this holds under any load."""
    xperf = xperf.unprivileged()  # root's readers disturb the scheduler less
    xperf("record", "-g", python(), shutil.copy(SCENES, xperf.directory), "crowd", 10)
    found = stacks(xperf, "--frames=language")
    crowded, alone, unread = (sum(weight for stack, weight in found if any(
        name.endswith(end) for name in stack)) for end in ("crowded", "alone", UNREAD))
    assert crowded + unread > 0.8 * alone > 0 and alone + unread > 0.8 * crowded
