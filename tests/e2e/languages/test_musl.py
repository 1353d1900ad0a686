"""musl has no unwind tables, and calls main() and threads from functions that never return."""

import platform
import re
from pathlib import Path

import pytest

from harness import Xperf, cannot_run, compile_program, need, run

PROGRAM = """#include <pthread.h>
static volatile long sink;
__attribute__((noinline)) void child(void) { for (int i = 0; i < 20000000; i++) sink++; }
__attribute__((noinline)) void *parent(void *unused) { child(); return unused; }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, parent, 0);
    pthread_join(thread, 0);
    return parent(0) != 0 || !sink;
}
"""


@pytest.mark.parametrize("flags", ["-static", "-static -s", "-pie", "-s"])
def test_stacks_are_whole(xperf: Xperf, scratch: Path, flags: str) -> None:
    (scratch / "app.c").write_text(PROGRAM)
    program = compile_program(scratch / "app.c", scratch / "app", *flags.split(), cc="musl-gcc")
    xperf("record", "-g", "-F", 4000, program)
    info = xperf.info()
    assert info["stacks"]["complete"] > 0.9 * info["samples"]
    folded = xperf("export", "--format=folded").stdout
    # The stages of the dynamic loader, which run before the program, never return either.
    assert all("__dls" in stack for stack in folded.splitlines() if "[inferred]" in stack)
    if "-s" not in flags.split():
        stacks = re.findall(r"^app;(.*);parent;child \d+$", folded, re.M)
        assert sorted(stack.count(";") + 1 for stack in stacks) == [2, 3]
        assert any(re.fullmatch("_start;[^;]+;main", stack) for stack in stacks)


# As musl's i386 code has it: a thread's function is called from one that never returns, which
# follows another such. Arguments are pushed, so part of the first looks like a prologue too.
# The five bytes that end with `call *%eax` also read as a direct call.
I386 = """
    .globl _start
_start: sub $12, %esp
    push $parent
    mov $start, %ebp
    mov %ebp, %eax
    xor %ebp, %ebp
    call *%eax
    mov %eax, %ebx
    xor %eax, %eax
    inc %eax
    int $0x80
    .fill 300, 1, 0xf4
thunk: mov (%esp), %esi
    ret
other: sub $12, %esp
    push %eax
    call exit
start: push %edi
    push %esi
    call thunk
    push %ebx
    sub $12, %esp
    push %eax
    call *32(%esp)
    call exit
exit: xor %ebx, %ebx
    mov $1, %eax
    int $0x80
    hlt
parent: mov $200000000, %ecx
1:  dec %ecx
    jnz 1b
    ret
"""


def test_i386_functions_that_never_return(xperf: Xperf, scratch: Path) -> None:
    if platform.machine() != "x86_64":
        cannot_run("it is i386 code")
    labels = re.findall(r"^([a-z_]+):", I386, re.M)
    (scratch / "app.s").write_text(I386 + "".join(f".type {name}, @function\n" for name in labels))
    run(need("gcc"), "-m32", "-nostdlib", "-static", "app.s", "-o", "app", cwd=scratch)
    xperf("record", "-g", "./app")
    assert "app;_start;start;parent " in xperf("export", "--format=folded").stdout
