"""Call stacks of live programs whose true stacks are known."""

import os
import random
import re
from pathlib import Path

import pytest

from harness import WORKLOADS, Word, Xperf, compile_program, need, run

Stacks = list[tuple[str, int]]


def record(xperf: Xperf, *words: Word) -> Stacks:
    """User frames only, without the application."""
    xperf("record", "-g", "-F", 4000, *words)
    lines = [line.rsplit(" ", 1) for line in xperf("export", "--format=folded").stdout.splitlines()]
    return [(";".join(name for name in stack.split(";")[1:] if not name.endswith("_[k]")), int(n))
            for stack, n in lines]


def weight(stacks: Stacks, pattern: str) -> int:
    return sum(count for stack, count in stacks if re.search(pattern, stack))


@pytest.mark.parametrize("flags", ["-m64", "-m32", "-static"])
def test_split_in_two_threads(xperf: Xperf, scratch: Path, flags: str) -> None:
    stacks = record(xperf, compile_program("split.c", scratch / "split", flags), 30, 2)
    total = weight(stacks, "(half|three_tenths|fifth)$")
    assert weight(stacks, r"^\[truncated.*(half|three_tenths|fifth)$") == 0
    assert weight(stacks, "^_start;.*;main;outer;inner;three_tenths$") > total / 10
    for tail, share in ("half", 50), ("inner;three_tenths", 30), ("inner;fifth", 20):
        assert abs(100 * weight(stacks, f";outer;{tail}$") / total - share) < 4


@pytest.mark.parametrize("flags", ["-m64", "-m32", "-fuse-ld=lld"])
def test_hard_shapes(xperf: Xperf, scratch: Path, flags: str) -> None:
    program = compile_program("shapes.c", scratch / "shapes", flags)
    for shape, leaf, callers in [("signal", "spin$", "interrupted;.*;handler;"),
                                 ("fork", "spin$", "forked;"),
                                 ("realigned", "spin$", "realigned;"),
                                 ("library", r"(strlen[^;]*|libc.so.6\+\w+)$", "call_library;")]:
        stacks = record(xperf, program, shape)
        stacks = [row for row in stacks if "_dl_" not in row[0] and "ld-linux" not in row[0]]
        assert weight(stacks, f"^_start;.*;main;{callers}[^;]*{leaf}") >= \
            0.98 * weight(stacks, leaf) > 0, stacks


def test_under_a_32_bit_personality(xperf: Xperf, split: Path) -> None:
    posing = [need("setarch"), "linux32"]
    said = run(*posing, xperf.program, "record", "-g", "sh", "-c", f"uname -m; {split} 5",
               cwd=xperf.directory)
    assert said.stdout.startswith(run(*posing, "uname", "-m").stdout)
    assert rooted_share(xperf) > 0.9


def test_vdso(xperf: Xperf, scratch: Path) -> None:
    stacks = record(xperf, compile_program("shapes.c", scratch / "shapes"), "clock")
    assert weight(stacks, "^_start;.*;main;read_clock;[^;]+;") > 0.5 * weight(stacks, "")


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_stacks_beyond_the_copy_are_whole_or_marked(xperf: Xperf, scratch: Path,
                                                    flags: str) -> None:
    program = compile_program("shapes.c", scratch / "shapes", flags)
    for shape, callers in [("wide", "(wide;){100}"), ("deep", "(deep;){2000}"),
                           ("alternate", "interrupted;.*;handler;")]:
        stacks = record(xperf, program, shape)
        whole = weight(stacks, f"^[^[].*;main;{callers}spin$")
        assert whole + weight(stacks, r"^\[truncated\].*spin$") == weight(stacks, "spin$") > 0
        if shape == "wide" and flags == "-fno-omit-frame-pointer":
            assert whole == weight(stacks, "spin$")


def test_frame_pointers_alone(xperf: Xperf, scratch: Path) -> None:
    stacks = record(xperf, "--unwind=fp", compile_program("split.c", scratch / "split", "-O0"), 5)
    assert weight(stacks, "main;outer;inner;fifth$") > 0.95 * weight(stacks, "fifth$")
    assert weight(stacks, "fifth;fifth") == 0


def rooted_share(xperf: Xperf) -> float:
    counts = xperf.info()["stacks"]
    return float(counts["complete"] / sum(counts.values()))


def test_sqlite_reaches_the_root(xperf: Xperf) -> None:
    xperf("record", "-g", "-F", 4000, need("sqlite3"), ":memory:",
          input=(WORKLOADS / "database.sql").read_text())
    assert rooted_share(xperf) >= 0.99


def test_the_compiler_reaches_the_root(in_memory: Path) -> None:
    """The rest of its stacks are deeper than any copy. On one CPU it cannot run ahead of the
    recorder, so the result does not depend on how fast this build of xperf is."""
    xperf = Xperf(in_memory)
    one_cpu = {max(os.sched_getaffinity(0))}
    xperf("record", "-g", "-F", 4000, need("g++"), "-O2", "-c", WORKLOADS / "templates.cpp",
          preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert rooted_share(xperf) >= 0.98, xperf("info").stdout


def call_tree(seed: int, size: int) -> tuple[str, dict[str, str]]:
    """A program in which each function has one caller, and each one's stack from main."""
    chance = random.Random(seed)
    parents = [-1] + [chance.randrange(max(0, i - 6), i) for i in range(1, size)]
    frames = ["volatile char a[8];", "volatile char a[900];",
              "volatile char *a = __builtin_alloca(n % 64 + 8);",
              "volatile char a[64] __attribute__((aligned(64)));"]
    text = "volatile long sink;\n"
    for i in reversed(range(size)):
        calls = "".join(f"n += f{child}(sink);" for child in range(size) if parents[child] == i)
        text += (f"__attribute__((noinline)) unsigned long f{i}(unsigned long n) {{"
                 f"if (n == 77) return sink; {chance.choice(frames)} a[n % 8] = 1;"
                 f"{calls} return sink + n + a[1]; }}\n")
    text += "int main(void) { for (int i = 0; i < 300000; i++) f0(sink); return 0; }\n"
    paths = {"f0": "main;f0"}
    for i in range(1, size):
        paths[f"f{i}"] = f"{paths[f'f{parents[i]}']};f{i}"
    return text, paths


@pytest.mark.parametrize("seed, command", enumerate([
    "gcc -O0 -fuse-ld=bfd", "gcc -O2 -fuse-ld=lld", "gcc -Os -fuse-ld=gold", "gcc -O2 -m32",
    "clang -O0 -fuse-ld=gold", "clang -O2 -fuse-ld=bfd", "clang -Os -fuse-ld=lld",
    "gcc -O2 -g -fno-asynchronous-unwind-tables", "gcc -O2 -fno-asynchronous-unwind-tables"]))
def test_generated_trees_have_no_wrong_frame(xperf: Xperf, scratch: Path, seed: int,
                                             command: str) -> None:
    text, paths = call_tree(seed, 40)
    (scratch / "tree.c").write_text(text)
    cc, *flags = command.split()
    stacks = record(xperf, compile_program(scratch / "tree.c", scratch / "tree", *flags, cc=cc))
    stacks = [row for row in stacks if row[0].split(";")[-1] in paths]
    for stack, _ in stacks:
        if not stack.startswith("[truncated]"):
            assert re.fullmatch(f"_start(;[^;]+){{1,2}};{paths[stack.split(';')[-1]]}", stack)
    assert weight(stacks, "^_start") >= 0.99 * weight(stacks, "") > 0


def test_every_view_names_a_damaged_stack_table(xperf: Xperf, split: Path, scratch: Path) -> None:
    xperf("record", "-g", split, 5)
    table, = scratch.glob("oprofile_data/samples/current/*.stacks")
    table.write_bytes(table.read_bytes()[:-9] + bytes(9))
    assert xperf.info()["partial"]
    for view in "-l", "--tree":
        said = xperf("report", view).stderr
        assert f"{table.name} is damaged" in said and "--stack-size" not in said


def test_a_goroutine_is_a_whole_stack(xperf: Xperf, scratch: Path) -> None:
    (scratch / "app.go").write_text("""package main
var sink int
//go:noinline
func hot() { for i := 0; i < 100000000; i++ { sink += i*sink + 1 } }
func main() { done := make(chan int); go func() { hot(); done <- 1 }(); <-done }
""")
    run(need("go"), "build", "-ldflags=-s", "app.go", cwd=scratch,
        env={**os.environ, "HOME": str(scratch), "GOCACHE": str(scratch / "cache")})
    stacks = record(xperf, scratch / "app")
    whole = weight(stacks, r"^runtime.goexit[.\w]*;main.main.func1;main.hot$")
    assert whole >= 0.98 * weight(stacks, "main.hot$") > 0
