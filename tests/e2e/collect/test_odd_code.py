"""Hand-written assembly, and code that is not where its file was mapped."""

import platform
import re
from pathlib import Path

import pytest

from harness import Word, Xperf, await_ready, compile_program, run, start

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 assembly")

CALLER = """void routine(long);
__attribute__((noinline)) int parent(long n) { routine(n); return n < 0; }
int main(int argc, char **argv) { return parent(100000000L * argc) + !argv; }
"""


def share(xperf: Xperf, pattern: str, *words: Word) -> float:
    xperf("record", "-g", "-F", 4000, *words)
    lines = [line.rsplit(" ", 1) for line in xperf("export", "--format=folded").stdout.splitlines()]
    return (sum(int(count) for stack, count in lines if re.search(pattern, stack)) /
            sum(int(count) for _, count in lines))


def assemble(scratch: Path, body: str) -> Path:
    (scratch / "app.c").write_text(CALLER)
    (scratch / "routine.s").write_text(f""".text; .globl routine
routine: {body}
.section .note.GNU-stack, "", @progbits
""")
    return compile_program(scratch / "app.c", scratch / "app", scratch / "routine.s")


@on_x86_64
@pytest.mark.parametrize("body, stack", [
    ("nop; routine.rows: dec %rdi; jnz routine.rows; ret", "routine"),
    (".type routine, @function; nop; again: dec %rdi; jnz again; ret", "routine"),
    ("call helper; ret; helper: dec %rdi; jnz helper; ret", "routine;helper"),
    (".cfi_startproc; push %rbx; push $0; 1: dec %rdi; jnz 1b; pop %rax; pop %rbx; ret;"
     ".cfi_endproc", "routine"),
], ids=["nasm_label", "plain_label", "local_routine", "wrong_tables"])
def test_assembly(xperf: Xperf, scratch: Path, body: str, stack: str) -> None:
    assert share(xperf, f"^app;_start;.*;main;parent;{stack}$", assemble(scratch, body)) > 0.8


@on_x86_64
def test_no_remedy_is_offered_for_the_red_zone(xperf: Xperf, scratch: Path) -> None:
    # The expression is *(rsp - 8) + 8.
    program = assemble(scratch, """.cfi_startproc; mov %rsp, %rax; sub $64, %rsp
        mov %rax, -8(%rsp); .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8; xor %eax, %eax
        1: dec %rdi; jnz 1b; mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc""")
    assert share(xperf, r"^app;\[truncated];routine$", program) > 0.8
    assert re.search("below the stack pointer[^;]*$", xperf("report").stderr, re.M)


@pytest.fixture(scope="module")
def moved_text(programs: Path) -> Path:
    return compile_program("moved_text.c", programs / "moved_text", "-fno-toplevel-reorder")


@on_x86_64
@pytest.mark.parametrize("way", ["over", "writable", "memfd"])
def test_moved_text(xperf: Xperf, moved_text: Path, way: str) -> None:
    assert share(xperf, "_start;.*;main;crunch", moved_text, way) > 0.8


@on_x86_64
def test_other_bytes_at_a_files_addresses_get_no_name(xperf: Xperf, moved_text: Path) -> None:
    assert share(xperf, "crunch", moved_text, "changed") == 0


@on_x86_64
def test_text_that_moved_before_attaching(xperf: Xperf, moved_text: Path) -> None:
    with start(moved_text, "mremap", "wait") as process:
        await_ready(process)
        assert share(xperf, "main;crunch", "-p", process.pid, "--duration", "0.2") > 0.8


@pytest.mark.parametrize("way", ["embedded", "memfd", "deleted"])
def test_library_that_is_no_ordinary_file(xperf: Xperf, scratch: Path, way: str) -> None:
    (scratch / "spin.c").write_text("void spin(void) { for (volatile int i = 0; i < 1e5; i++); }")
    library = compile_program(scratch / "spin.c", scratch / "spin.so", "-shared", "-fPIC")
    address = int(run("nm", library).stdout.split(" T spin")[0].split()[-1], 16)
    if way == "embedded":
        library.write_bytes(bytes(65536) + library.read_bytes() + bytes(100))
    loader = compile_program("odd_loader.c", scratch / "loader", "-ldl")
    assert share(xperf.unprivileged(), "_start;.*;main;spin$", loader, way, library,
                 65536 + address) > 0.8


@on_x86_64
def test_program_run_through_the_dynamic_loader(xperf: Xperf, moved_text: Path) -> None:
    assert share(xperf, "_start;.*;main;crunch", "/lib64/ld-linux-x86-64.so.2", moved_text,
                 "over") > 0.8


def test_names_from_debug_info_alone(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("split.c", scratch / "split", "-g")
    run("objcopy", "--strip-all", "--keep-section=.debug_*", program)
    assert " main" not in run("nm", program).stdout
    assert share(xperf, ";(half|three_tenths|fifth)$", program, 5) > 0.8
