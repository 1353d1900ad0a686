"""A file with no build id lends its names only to code that came from it."""

import re
from pathlib import Path

import pytest

from harness import Xperf, compile_program, shares

NO_ID = "-Wl,--build-id=none"
LOOP = "volatile long s; __attribute__((noinline)) void f{0}(long n) {{ while (n--) s++; }}\n"
MAIN = "int main(int argc, char **argv) {{ f{0}(argc > 1 ? 1500000 : 0); }}\n"


def build_pair(scratch: Path, text: str, suffix: str, *flags: str) -> None:
    """Two files of one size and layout, that differ in a function's name."""
    for name in "ab":
        (scratch / f"{name}.c").write_text(text.format(name))
        compile_program(scratch / f"{name}.c", scratch / f"{name}{suffix}", "-g", NO_ID, *flags)


def names_in(xperf: Xperf, image: str, *words: str) -> dict[str, float]:
    return shares([row for row in xperf.rows("-l", *words) if row["image"] == image], "symbol")


@pytest.mark.parametrize("how", ["unlink", "rename", "overwrite", "preserve"])
def test_a_library_never_gets_its_successors_names(xperf: Xperf, scratch: Path, how: str) -> None:
    build_pair(scratch, LOOP, ".so", "-shared", "-fPIC")
    program = compile_program("plugin_reload.c", scratch / "host", "-ldl")
    xperf("record", *(["-g"] if how == "overwrite" else []), program, how, 40)
    assert "fa" in names_in(xperf, "plugin.so")

    (scratch / "plugin.so").write_bytes((scratch / "b.so").read_bytes())
    assert "fb" not in names_in(xperf, "plugin.so", "--inline")
    assert not re.search(r"\bfb\b", xperf("annotate", "plugin.so", status=None).stdout)


@pytest.mark.parametrize("linux, how", [("3.14", "overwrite"), ("2.6.32", "rename")])
def test_nor_on_kernels_that_say_less(xperf: Xperf, scratch: Path, linux: str, how: str) -> None:
    """Neither names an inode or shares our clock, and the second gives a mapping no time."""
    build_pair(scratch, LOOP, ".so", "-shared", "-fPIC")
    program = compile_program("plugin_reload.c", scratch / "host", "-ldl")
    xperf.scripted(f"linux={linux}")("record", program, how, 40)
    found = names_in(xperf, "plugin.so")
    assert found and "fb" not in found


@pytest.mark.parametrize("install", ["cp", "cp -p", "cp --remove-destination"])
def test_a_program_never_gets_its_successors_names(xperf: Xperf, scratch: Path,
                                                   install: str) -> None:
    build_pair(scratch, LOOP + MAIN, "")
    xperf("record", "sh", "-c", f"""touch -d yesterday a; touch -r a b
        for i in $(seq 25); do {install} a app; ./app work; {install} b app; ./app; done""")
    found = names_in(xperf, "app")
    assert found and found.get("fb", 0) < 0.5, found  # fb() does return at once


@pytest.mark.parametrize("meanwhile", ["", "mv app other", "chmod 700 app", "rm app"])
def test_a_program_built_a_moment_ago_keeps_its_names(xperf: Xperf, scratch: Path,
                                                      meanwhile: str) -> None:
    compile_program("split.c", scratch / "built", NO_ID)
    xperf("record", "sh", "-c", f"cp built app; ./app 30 & sleep 0.15; {meanwhile}\nwait")
    found = names_in(xperf, "app")
    assert sum(found.get(name, 0) for name in ("half", "three_tenths", "fifth")) > 85, found
