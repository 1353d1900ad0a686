"""Samples get the right names, however the program was linked, stripped or written."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import Row, Xperf, cannot_run, compile_program, need, need_root, run, shares

ROUNDS = 10
SPIN = "{ for (volatile long i = 0; i < 20000000; i++) ; }"


def record(xperf: Xperf, *command: object) -> list[Row]:
    xperf("record", *map(str, command))
    return xperf.rows("-l")


def symbols_of(rows: list[Row], image: str) -> dict[str, float]:
    return shares([row for row in rows if row["image"] == image], "symbol")


def build(scratch: Path, name: str, text: str, *flags: str, cc: str = "gcc") -> Path:
    (scratch / name).write_text(text)
    return compile_program(scratch / name, scratch / "app", *flags, cc=cc)


def assert_named(rows: list[Row], image: str) -> None:
    """The three loops of split.c hold the image's samples. A short run cannot fix their shares."""
    found = symbols_of(rows, image)
    loops = [found.get(name, 0) for name in ("half", "three_tenths", "fifth")]
    assert min(loops) > 0 and sum(loops) > 95, found


@pytest.mark.parametrize("flags", [
    "-fPIE -pie -Wl,-z,separate-code", "-fPIE -pie -Wl,-z,noseparate-code", "-fno-pie -no-pie",
    "-static", "-fPIE -static-pie", "-fuse-ld=gold", "-fuse-ld=lld", "-rdynamic -s", "-m32",
])
def test_every_layout_is_named(xperf: Xperf, scratch: Path, flags: str) -> None:
    if flags.startswith("-fuse-ld="):
        need("ld." + flags.split("=")[1])
    if flags == "-m32" and platform.machine() != "x86_64":
        pytest.skip("gcc -m32 is for x86-64")
    program = compile_program("split.c", scratch / "app", *flags.split())
    assert_named(record(xperf, program, ROUNDS), "app")


@pytest.mark.parametrize("steps", [
    "objcopy --add-gnu-debuglink=names app",
    "mkdir .debug && mv names .debug/app.debug",
    "objcopy -S -K half -K three_tenths -K fifth names && xz names && "
    "objcopy --add-section .gnu_debugdata=names.xz app",
], ids=["debuglink", "build-id", "MiniDebugInfo"])
def test_stripped_names_are_found(xperf: Xperf, scratch: Path, split: Path, steps: str) -> None:
    need("xz")
    shutil.copy(split, scratch / "app")
    run("sh", "-ec", f"objcopy --only-keep-debug app names; strip app; {steps}", cwd=scratch)
    assert_named(record(xperf, "./app", ROUNDS), "app")


def test_nameless_code_is_split_into_functions(xperf: Xperf, scratch: Path, split: Path) -> None:
    run("strip", split, "-o", scratch / "app")
    address = {line.split()[0]: line.split()[2]
               for line in run("nm", "-P", "--defined-only", split).stdout.splitlines()}
    found = symbols_of(record(xperf, "./app", ROUNDS), "app")
    loops = [found.get(f"app+{int(address[name], 16):#x}", 0)
             for name in ("half", "three_tenths", "fifth")]
    assert min(loops) > 0 and sum(loops) > 95, found


def test_a_stub_is_named(xperf: Xperf, scratch: Path) -> None:
    """On some CPUs a timer never lands in a stub's one jump, so this one is made to fault."""
    program = build(scratch, "app.c", """
        #include <sys/mman.h>
        #include <time.h>
        extern char _init[];
        __attribute__((aligned(65536))) int main(void) {
            for (int i = 0; i < 100; i++) {
                madvise((void *)((long)_init & -4096L), 4096, MADV_DONTNEED);
                time(NULL);
            }
        }""")
    xperf("record", "-e", "page-faults:1", program)
    found = symbols_of(xperf.rows("-l"), "app")
    assert found["time@plt"] > 80 and found.get("_init", 0) < 2


def test_the_vdso_is_named(xperf: Xperf, scratch: Path) -> None:
    program = build(scratch, "app.c", """
        #include <time.h>
        int main(void) { for (int i = 0; i < 80000000; i++) time(NULL); }""")
    rows = record(xperf, program)
    assert "_init" not in symbols_of(rows, "app")
    if platform.machine() == "x86_64":  # elsewhere, time() is not in the vdso
        assert symbols_of(rows, "[vdso]").get("time", 0) > 90


def test_the_kernel_is_named(xperf: Xperf) -> None:
    rows = record(xperf, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    found = symbols_of(rows, "kallsyms")
    if not found:
        cannot_run("this user may not see the kernel's functions")
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    assert sum(share for name, share in found.items() if name in known) > 95, found
    assert any(re.search("random|chacha|extract", name) for name in found), found


def test_cpp_and_rust_names_are_demangled(xperf: Xperf, scratch: Path) -> None:
    program = build(scratch, "app.cpp", f"""
        namespace mesh {{ template <class T> void refine(T) {SPIN} }}
        void legacy() __asm__("_ZN4grid6smooth17h0123456789abcdefE");
        void modern() __asm__("_RNvCs1234_4grid7coarsen");
        void legacy() {SPIN}
        void modern() {SPIN}
        int main() {{ mesh::refine(1); legacy(); modern(); }}""", "-O0", cc="g++")
    found = symbols_of(record(xperf, program), "app")
    assert {"void mesh::refine<int>(int)", "grid::smooth", "grid::coarsen"} <= set(found)
    raw = symbols_of(xperf.rows("-l", "--demangle=none"), "app")
    assert "_ZN4mesh6refineIiEEvT_" in raw


def test_names_outlive_the_binary(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("split.c", scratch / "app")
    rows = record(xperf, program, ROUNDS)
    assert_named(rows, "app")
    compile_program("split.c", program, "-O0", "-Dhalf=other")
    assert xperf.rows("-l") == rows
    program.unlink()
    assert xperf.rows("-l") == rows


@pytest.mark.parametrize("before, after", [("", "cp /bin/true app"),
                                           ("rm app; sleep 0.1; cp kept app", "rm app")])
def test_a_program_that_runs_again_keeps_its_names(xperf: Xperf, split: Path, scratch: Path,
                                                   before: str, after: str) -> None:
    """Its first run is too short for a sample, and the second finds the recorder at rest."""
    for name in "app", "kept":
        shutil.copy(split, scratch / name)
    script = "\n".join(["./app 0", before, "sleep 2.1", f"./app {ROUNDS}", "sleep 0.3", after])
    assert_named(record(xperf, "sh", "-c", script), "app")


def test_a_time_namespace_does_not_make_a_new_file_seem_rewritten(xperf: Xperf,
                                                                  scratch: Path) -> None:
    ahead = ("unshare", "--time", "--monotonic", "100000", "--fork")
    need_root("make namespaces")
    if run(*ahead, "true", status=None).returncode != 0:
        cannot_run("time namespaces are not allowed here")
    program = compile_program("split.c", scratch / "app", "-Wl,--build-id=none")
    run(*ahead, xperf.program, "record", program, ROUNDS, cwd=scratch)
    assert_named(xperf.rows("-l"), "app")


def test_files_of_one_name_are_pointed_out(xperf: Xperf, split: Path, scratch: Path) -> None:
    copy = shutil.copy(split, scratch)
    xperf("record", "sh", "-c", f"{split} 2; {copy} 2")
    assert f"more than one file is called {split.name}" in xperf("report").stderr
    assert "more than one file" not in xperf("report", "-f").stderr


def test_no_output_replaces_a_program(xperf: Xperf, split: Path, scratch: Path) -> None:
    copy = Path(shutil.copy(split, scratch))
    xperf("record", copy, 2)
    for command in "export", "report":
        assert "will not write over" in xperf(command, "-o", copy, status=1).stderr
    assert copy.read_bytes() == split.read_bytes()
