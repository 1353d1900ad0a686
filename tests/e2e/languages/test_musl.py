"""musl has no unwind tables, and calls main() and threads from functions that never return."""

import re
from pathlib import Path

import pytest

from harness import Xperf, compile_program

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
    assert info["stacks"]["complete"] > 0.9 * info["samples"] and not info["stacks"]["inferred"]
    if "-s" not in flags.split():
        stacks = re.findall(r"^app;(.*);parent;child \d+$",
                            xperf("export", "--format=folded").stdout, re.M)
        assert sorted(stack.count(";") + 1 for stack in stacks) == [2, 3]
        assert any(re.fullmatch("_start;[^;]+;main", stack) for stack in stacks)
