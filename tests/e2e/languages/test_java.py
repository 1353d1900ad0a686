"""Java's methods, read from a HotSpot VM that was given no flags for it."""

import os
import platform
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Callable

import pytest

from harness import (WORKLOADS, Word, Xperf, await_ready, cannot_run, need, need_runtime, run,
                     shares, start)

Stacks = Counter[tuple[str, ...]]
BOTH_VERSIONS = pytest.mark.parametrize("version", ["system", "21"])
SCENE = ("Scenes.main", "Scenes$$Lambda.applyAsInt")


def java(version: str = "system") -> Word:
    return need("java") if version == "system" else need_runtime(f"openjdk-{version}", "java")


@pytest.fixture(scope="module")
def classes(programs: Path) -> Path:
    if platform.machine() != "x86_64":
        cannot_run("a JVM's tables are read only on x86-64")
    sources = [WORKLOADS / f"{name}.java" for name in ("Shares", "Scenes", "Churn")]
    run(need("javac"), "--release", "17", "-d", programs / "classes", *sources)
    return programs / "classes"


@pytest.fixture
def user(xperf: Xperf) -> Xperf:
    return xperf.unprivileged()


def stacks_of(xperf: Xperf) -> Stacks:
    stacks: Stacks = Counter()
    for line in xperf("export", "--format=folded").stdout.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(weight)
    return stacks


def weight(stacks: Stacks, holds: Callable[[tuple[str, ...]], bool]) -> int:
    return sum(count for stack, count in stacks.items() if holds(stack))


def through(stacks: Stacks, *chain: str) -> int:
    """The weight of the whole stacks that have these frames in a row."""
    return weight(stacks, lambda stack: is_whole(stack) and
                  ";".join(("", *chain, "")) in ";".join((*stack, "")))


def is_whole(stack: tuple[str, ...]) -> bool:
    return not {"[truncated]", "[inferred]", "[jit]", "[unknown]"} & set(stack)


def in_java(stacks: Stacks) -> int:
    return weight(stacks, lambda stack: "call_stub" in stack or "[jit]" in stack or
                  any(frame.startswith("Scenes") for frame in stack))


def record_scene(xperf: Xperf, classes: Path, scene: str, *flags: str, version: str = "system",
                 how: tuple[str, ...] = ("-g",)) -> Stacks:
    xperf("record", *how, java(version), *flags, "-cp", classes, "Scenes", scene, 0.7)
    return stacks_of(xperf)


@pytest.mark.parametrize("version, how", [("system", ["-g"]), ("21", [])])
def test_shares(user: Xperf, classes: Path, version: str, how: list[str]) -> None:
    user("record", *how, java(version), "-cp", classes, "Shares", 400)
    rows = user.rows("-l")
    found = shares([row for row in rows if row["symbol"].startswith("Shares.")], "symbol")
    for share in 50, 30, 20:
        assert found[f"Shares.share_{share}"] == pytest.approx(share, abs=2), found
    assert shares(rows, "symbol")["Shares.share_50"] > 35
    if how:
        stacks = stacks_of(user)
        chain = "call_stub", "Shares.main", "Shares.repeat", "Shares.round", "Shares.share_50"
        assert through(stacks, *chain) > 0.99 * weight(stacks, lambda stack: chain[-1] in stack)


def test_javac_has_whole_named_stacks(user: Xperf, classes: Path) -> None:
    sources = [shutil.copy(source, user.directory) for source in WORKLOADS.glob("*.java")]
    user("record", "-g", need("javac"), "-d", "out", *sources)
    stacks = stacks_of(user)
    assert weight(stacks, is_whole) > 0.95 * sum(stacks.values())
    assert through(stacks, "com.sun.tools.javac.Main.main", "com.sun.tools.javac.Main.compile") > \
        0.7 * in_java(stacks)


@BOTH_VERSIONS
def test_prologues_and_adapters_invent_no_call(user: Xperf, classes: Path, version: str) -> None:
    stacks = record_scene(user, classes, "calls", "-XX:CompileCommand=dontinline,Scenes::*",
                          "-XX:CompileCommand=exclude,Scenes::third", version=version)
    chain = [f"Scenes.{name}" for name in ("calls", "first", "second", "third", "fourth")]
    for depth, method in enumerate(chain):
        seen = weight(stacks, lambda stack: method in stack and is_whole(stack))
        assert through(stacks, *SCENE, *chain[:depth + 1]) == seen > 0
    assert weight(stacks, is_whole) > 0.95 * sum(stacks.values())


@BOTH_VERSIONS
def test_inlined_methods(user: Xperf, classes: Path, version: str) -> None:
    stacks = record_scene(user, classes, "inlined", version=version)
    assert through(stacks, *SCENE, "Scenes.inlined", "Scenes.spin") > 0.6 * in_java(stacks)


def test_time_is_not_charged_to_the_next_inlined_method(user: Xperf, classes: Path) -> None:
    stacks = record_scene(user, classes, "framed", "-XX:CompileCommand=dontinline,Scenes::apart")
    assert through(stacks, "Scenes.innocent") < 0.15 * through(stacks, *SCENE)


def test_ptrace_through_a_native_method(user: Xperf, classes: Path) -> None:
    stacks = record_scene(user, classes, "native", how=("-g", "--sampler=ptrace"))
    native = "Java_java_util_zip_Deflater_deflateBytesBytes"
    assert through(stacks, "java.util.zip.Deflater.deflateBytesBytes", native) > \
        0.9 * weight(stacks, lambda stack: native in stack)


def test_waits_of_a_vm_that_is_already_running(xperf: Xperf, classes: Path) -> None:
    with start(java(), "-cp", classes, "Scenes", "nap", 100) as vm:
        await_ready(vm)
        xperf("record", "--wall", "-p", vm.pid, "--duration", 0.5)
    assert through(stacks_of(xperf), *SCENE, "Scenes.nap", "java.lang.Thread.sleep") > 0.25e9


def is_possible_in_churn(stack: tuple[str, ...]) -> bool:
    """An unnamed frame of the interpreter stands for one method, and a [jit] for any number."""
    order = ["main", "via", "applyAsInt", "outer", "middle", "leaf"]
    frames = [frame for frame in stack if frame.startswith("Churn") or frame == "Interpreter"]
    shifts = {order.index(frame.split(".")[1].split("_")[0]) - index
              for index, frame in enumerate(frames) if frame != "Interpreter"}
    letters = set(re.findall("_([A-Z])", " ".join(frames)))
    return len(letters) == 1 and (len(shifts) == 1 or "[jit]" in stack)


@pytest.mark.parametrize("version, what", [("system", "classes"), ("21", "classes"),
                                           ("system", "code")])
def test_reused_addresses_give_no_impossible_stacks(user: Xperf, classes: Path, version: str,
                                                    what: str) -> None:
    user("record", "-g", java(version), "-Xbatch", "-XX:ReservedCodeCacheSize=3m", "-Xmx32m",
         "-cp", classes, "Churn", what, 1.5)
    stacks = Counter({stack: count for stack, count in stacks_of(user).items()
                      if re.search("Churn[^;]*_[A-Z]", ";".join(stack)) and
                      "Churn.load" not in stack})
    impossible = {stack: count for stack, count in stacks.items()
                  if not is_possible_in_churn(stack)}
    assert sum(impossible.values()) < 0.001 * sum(stacks.values()), impossible


@pytest.fixture(scope="module")
def unknown_java(programs: Path) -> Path:
    """A JDK of links, but for the files that find it and a VM whose tables lack a field."""
    def place(source: str, target: str) -> None:
        if Path(source).name in ("java", "libjli.so", "libjvm.so"):
            Path(target).write_bytes(Path(source).read_bytes().replace(b"_orig_pc_offset\0",
                                                                       b"_orig_pc_offzet\0"))
            Path(target).chmod(0o755)
        else:
            os.symlink(source, target)

    home = Path(need("java")).resolve().parents[1]
    for part in "bin", "conf", "lib":
        shutil.copytree(home / part, programs / "jdk" / part, copy_function=place,
                        ignore=shutil.ignore_patterns("src.zip"))
    return programs / "jdk/bin/java"


@pytest.mark.parametrize("flag", ["-XX:-DisableAttachMechanism", "-XX:+DisableAttachMechanism",
                                  "-Xrs"])
def test_unknown_tables_fall_back_on_the_perf_map(user: Xperf, classes: Path, unknown_java: Path,
                                                  flag: str) -> None:
    """SIGQUIT would make the second VM print its threads, and would end the third."""
    result = user("record", "sh", "-c", 'echo $$; exec "$@"', "sh", unknown_java, flag,
                  "-cp", classes, "Scenes", "inlined", 1.2)
    pid, *output = result.stdout.split()
    assert "cannot read the tables of Java" in result.stderr
    assert output == ["ready"]
    for name in f"perf-{pid}.map", f".attach_pid{pid}", f".java_pid{pid}":
        assert not Path("/tmp", name).exists()
    is_named = any("Scenes." in row["symbol"] for row in user.rows("-l"))
    assert is_named == (flag != "-XX:+DisableAttachMechanism")


def test_a_map_that_the_user_asked_for_stays(user: Xperf, classes: Path,
                                             unknown_java: Path) -> None:
    result = user("record", "sh", "-c", 'echo $$; exec "$@"', "sh", unknown_java,
                  "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                  "-cp", classes, "Scenes", "inlined", 0.8)
    written = Path(f"/tmp/perf-{result.stdout.split()[0]}.map")
    assert "Scenes." in written.read_text()
    written.unlink()
