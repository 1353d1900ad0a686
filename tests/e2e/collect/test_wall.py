"""record --wall, against programs that time themselves."""

import os
import re
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (Word, Xperf, await_ready, compile_program, finish, milliseconds, need_root,
                     run, start, wait_until)

Stacks = dict[tuple[str, ...], float]


@pytest.fixture(scope="module")
def waiting(programs: Path) -> Path:
    return compile_program("waiting.c", programs / "waiting")


def stacks_of(xperf: Xperf, *words: Word) -> Stacks:
    """Milliseconds by stack."""
    lines = xperf("export", "--format=folded", *words).stdout.splitlines()
    return {tuple(stack.split(";")): int(ns) / 1e6
            for stack, ns in (line.rsplit(" ", 1) for line in lines)}


def time_in(stacks: Stacks, *frames: str) -> float:
    return sum(ms for stack, ms in stacks.items() if set(frames) <= set(stack))


def printed(output: str) -> dict[str, float]:
    total: Counter[str] = Counter()
    for name, ms in map(str.split, output.splitlines()):
        total.update({name: float(ms)})
    return dict(total)


def assert_as_printed(stacks: Stacks, truth: dict[str, float], points: float) -> None:
    """Time may be left without a stack on a busy machine, but must not go to the wrong one."""
    whole = sum(truth.values())
    unknown = time_in(stacks, "waiting", "[no stack]")
    assert unknown < whole / 2, stacks
    for name, ms in truth.items():
        slack = whole * points / 100
        assert ms - unknown - slack <= time_in(stacks, name) <= ms + slack, (truth, stacks)


def is_asleep(pid: int, threads: int) -> bool:
    states = [path.read_text().rsplit(")")[-1].split()[0]
              for path in Path(f"/proc/{pid}/task").glob("*/stat")]
    return states == ["S"] * threads


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-fno-omit-frame-pointer", "-m32"])
def test_elapsed_time_goes_to_the_functions_that_took_it(xperf: Xperf, flags: str) -> None:
    program = compile_program("waiting.c", xperf.directory / "waiting", flags)
    truth = printed(xperf.unprivileged()("record", "--wall", program, "split", 3, 200000).stdout)
    stacks = stacks_of(xperf)
    assert_as_printed(stacks, truth, points=2)
    for function, kind in ("sleeps", "sleep"), ("locks", "lock"), ("reads", "pipe"):
        assert time_in(stacks, "_start", "main", function, f"[blocked: {kind}]") > 0, stacks
    assert not time_in(stacks, "works", "[blocked: sleep]")


@pytest.mark.parametrize("script", ["", "linux=3.14", "linux=2.6.32 no-schedstat"])
def test_callers_that_look_alike_are_told_apart(xperf: Xperf, waiting: Path, script: str) -> None:
    # Without switches, a wait's ends are known only to a tick, and ticks are rare when looks cost.
    microseconds = 2000000 if script else 300000
    done = xperf.scripted(script)("record", "--wall", waiting, "twins", 4, microseconds)
    assert ("does not report switches" in done.stderr) == bool(script)
    assert_as_printed(stacks_of(xperf), printed(done.stdout), points=5 if script else 2)


def test_states_add_up_to_the_elapsed_time(xperf: Xperf, waiting: Path) -> None:
    truth = printed(xperf("record", "--wall", "--repeat", 2, "-e", "page-faults", waiting, "twins",
                          150, 3000).stdout)
    total = sum(stacks_of(xperf, "event:wall-clock").values())
    assert sum(truth.values()) <= total
    assert total == pytest.approx(1000 * xperf.info()["elapsed_seconds"], rel=0.01)


def test_short_waits_are_marked_as_estimates(xperf: Xperf, waiting: Path) -> None:
    done = xperf("record", "--wall", waiting, "twins", 500, 1500)
    stacks = stacks_of(xperf)
    assert time_in(stacks, "[inferred]") + time_in(stacks, "[no stack]") > sum(stacks.values()) / 4
    assert re.search("estimates|before xperf could look", done.stderr)
    assert time_in(stacks, "often") > time_in(stacks, "seldom") > 0


def record_kinds(xperf: Xperf, waiting: Path) -> dict[tuple[str, str], float]:
    """Attaches to threads that are asleep already, and gives milliseconds by state and object."""
    with start(waiting, "kinds", cwd=xperf.directory, **xperf.options) as target:
        await_ready(target)
        wait_until(lambda: is_asleep(target.pid, 8))
        xperf("record", "--wall", "--duration", "200ms", "-p", target.pid)
        finish(target)
    return {(row["state"], re.sub(r"\d{4,}", "N", row["waits_on"])): int(row["weight"]) / 1e6
            for row in xperf.rows("--by=state")}


def test_a_poll_that_was_stopped_before_the_recording(xperf: Xperf, waiting: Path) -> None:
    """It goes on as restart_syscall."""
    with start(waiting, "kinds", cwd=xperf.directory) as target:
        await_ready(target)
        wait_until(lambda: is_asleep(target.pid, 8))
        target.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, target.pid, os.WSTOPPED)
        target.send_signal(signal.SIGCONT)
        wait_until(lambda: is_asleep(target.pid, 8))
        xperf("record", "--wall", "--duration", "100ms", "-p", target.pid)
        finish(target)
    assert [row["waits_on"][:5] for row in xperf.rows("--by=state", "--state=poll")] == ["pipe:"]


def test_what_each_thread_waits_on(xperf: Xperf, waiting: Path) -> None:
    found = record_kinds(xperf.unprivileged(), waiting)
    assert set(found) == {
        ("blocked: sleep", ""), ("blocked: lock", "contended"), ("blocked: pipe", "pipe:[N]"),
        ("blocked: poll", "pipe:[N]"), ("blocked: socket", "tcp 127.0.0.1:N"),
        ("blocked: lock", re.sub(r"\d{4,}", "N", str(xperf.directory.resolve() / "locked"))),
        ("blocked: child", "")}
    assert 195 < found["blocked: sleep", ""] <= 1000 * xperf.info()["elapsed_seconds"] + 1
    assert found["blocked: child", ""] == pytest.approx(found["blocked: sleep", ""], abs=0.01)
    assert xperf.info()["stacks"]["complete"] == xperf.info()["samples"]


def test_a_sync_is_a_wait_for_the_disk(xperf: Xperf) -> None:
    xperf("record", "--wall", "-F", 10000, "dd", "if=/dev/zero", "of=slow", "bs=1M", "count=40",
          "oflag=dsync")
    waits = {(row["state"], Path(row["waits_on"]).name) for row in xperf.rows("--by=state")}
    assert {state for state, name in waits if name == "slow"} <= {"blocked: disk"}
    in_memory = "tmpfs" in run("stat", "-f", "-c", "%T", xperf.directory).stdout
    assert ("blocked: disk", "slow") in waits or in_memory


def test_without_leave_to_look_the_kinds_remain(xperf: Xperf, waiting: Path) -> None:
    states = {state for state, _ in record_kinds(xperf.scripted("no-peeking"), waiting)}
    assert {"blocked: sleep", "blocked: lock", "blocked: pipe", "blocked: child"} <= states
    assert all("[no stack]" in stack for stack in stacks_of(xperf))
    assert "not allowed to look at" in xperf("report").stderr


def test_the_thread_that_ended_a_wait(xperf: Xperf, waiting: Path) -> None:
    xperf("record", "--wall", waiting, "split", 3, 100000)
    wakers = {(row["state"], row["woken_by"].split(" ")[0]) for row in xperf.rows("--by=state")
              if row["woken_by"]}
    may_trace = os.geteuid() == 0 and os.access("/sys/kernel/tracing/events/sched", os.R_OK)
    assert (("blocked: lock", "partner") in wakers) == may_trace
    assert "blocked: sleep" not in dict(wakers)


def test_too_many_switches_are_not_followed(xperf: Xperf, waiting: Path) -> None:
    done = xperf("record", "--wall", "taskset", "-c", min(os.sched_getaffinity(0)), waiting,
                 "pingpong", 50000)
    ms = printed(done.stdout)["pingpong"]
    if 100000 / ms > 75:
        assert "it followed no switches" in done.stderr
    total = sum(stacks_of(xperf).values())
    assert 0.97 * 2 * ms < total < 2 * 1010 * xperf.info()["elapsed_seconds"]


def test_a_pause_counts_for_nothing_and_rotation_loses_nothing(xperf: Xperf) -> None:
    began = time.monotonic()
    xperf("record", "--wall", "--delay", "300ms", "--rotate", "200ms", "sleep", 0.9)
    elapsed_ms = 1000 * (time.monotonic() - began)
    sessions = list((xperf.directory / "oprofile_data/samples").glob("[!.]*/manifest.json"))
    rows = [xperf("export", "--format=folded", f"session:{path.parent.name}", status=None).stdout
            for path in sessions]
    total = sum(int(line.split()[-1]) for text in rows for line in text.splitlines()) / 1e6
    assert len(sessions) > 2 and 300 < total < elapsed_ms - 290


def test_a_target_by_name_with_its_descendants(xperf: Xperf, waiting: Path) -> None:
    name = f"w{os.getpid()} with a long name"
    with start(shutil.copy(waiting, xperf.directory / name), "kinds",
               cwd=xperf.directory) as target:
        await_ready(target)
        wait_until(lambda: is_asleep(target.pid, 8))
        # The child of a fork has the same name.
        pid = str(target.pid)
        for words, processes in ([pid], 1), ([pid, "--descendants"], 2), ([name], 2):
            said = xperf("record", "--wall", "--duration", "20ms", "-p", *words).stderr
            assert ("record with --descendants" in said) == (processes == 1)
            assert len({row["pid"] for row in xperf.rows("--by=process")}) == processes
        said = xperf("record", "-p", name[:-1], status=125).stderr
        assert "nor the name of a process" in said


def test_another_users_process_is_not_taken_by_name(xperf: Xperf, waiting: Path) -> None:
    need_root("run a process as another user")
    name = f"r{os.getpid()}"
    with start(shutil.copy(waiting, xperf.directory / name), "idle", 0, 1) as target:
        await_ready(target)
        said = xperf.unprivileged()("record", "-p", name, status=125).stderr
        assert "only other users' processes" in said


@pytest.mark.parametrize("words, cause", [("--wall -s", "not the whole machine"),
                                          ("--descendants true", "needs -p")])
def test_what_cannot_go_together(xperf: Xperf, words: str, cause: str) -> None:
    assert cause in xperf("record", *words.split(), status=125).stderr


def test_ptrace_serves_too(xperf: Xperf, waiting: Path) -> None:
    user = xperf.scripted("errno=EPERM")
    done = user("record", "--wall", "sh", "-c", f"sleep 0.8; exec {waiting} split 3 500000")
    assert "sampling with ptrace" in done.stderr and xperf.info()["sampler"] == "ptrace"
    stacks = stacks_of(xperf)
    assert_as_printed(stacks, printed(done.stdout), points=5)
    assert time_in(stacks, "sleep", "[blocked: sleep]") > 400
    assert time_in(stacks, "[blocked: child]") > 400
    assert ("blocked: lock", "contended") in record_kinds(user, waiting)


def test_a_stop_is_no_part_of_the_call_that_it_interrupts(xperf: Xperf) -> None:
    def saved_states() -> set[tuple[str, str]]:
        xperf("ctl", "flush", status=None)
        lines = xperf("report", "--by=state", "--format=tsv", status=None).stdout.splitlines()[1:]
        return {(line.split("\t")[6], line.split("\t")[7]) for line in lines}

    with start("sleep", 600) as target, xperf.start("record", "--wall", "-p", target.pid):
        wait_until(lambda: ("blocked: sleep", "") in saved_states())
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: ("blocked: other", "stopped") in saved_states())
        target.send_signal(signal.SIGCONT)
        wait_until(lambda: is_asleep(target.pid, 1))
        saved_states()
        before = time_in(stacks_of(xperf), "[blocked: sleep]")
        wait_until(lambda: saved_states() and
                   time_in(stacks_of(xperf), "[blocked: sleep]") > before + 20)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_a_wait_keeps_the_name_that_its_thread_had(xperf: Xperf, waiting: Path,
                                                   sampler: str) -> None:
    xperf("record", "--wall", "--sampler", sampler, waiting, "renames")
    assert milliseconds(xperf.rows("--by=thread"), thread="first") > 120


def test_no_program_gets_the_command_line_of_the_next(xperf: Xperf, waiting: Path) -> None:
    xperf("record", "-e", "cpu-clock", "-F", 10000, waiting, "execs", 10)
    for row in xperf.rows("--by=process"):
        assert "execs" not in row["command"] or float(row["percent"]) < 25, row
