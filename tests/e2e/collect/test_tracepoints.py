"""Tracepoints as events. Where this user has no tracefs, the live tests expect that refusal."""

import json
import os
from pathlib import Path
from typing import Any

import pytest

from harness import Xperf, compile_program

WRITE = "syscalls:sys_enter_write"
SWITCH = "sched:sched_switch"
TRACEFS = "sys/kernel/tracing"
MADE_UP = {WRITE: 701, "syscalls:sys_enter_writev": 702, SWITCH: 301, "9p:9p_client_req": 55,
           "cs:u": 77}


@pytest.fixture(scope="module")
def writers(programs: Path) -> Path:
    return compile_program("two_writers.c", programs / "two_writers")


def posing(xperf: Xperf, script: str = "", root: str = TRACEFS) -> Xperf:
    """On a machine that has the tracepoints of MADE_UP."""
    machine = xperf.directory / "machine"
    for name, number in MADE_UP.items():
        directory = machine / root / "events" / name.replace(":", "/")
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "id").write_text(f"{number}\n")
        (directory.parent / "enable").write_text("0\n")
    return xperf.scripted(f"machine={machine} {script}")


def encode(xperf: Xperf, spec: str) -> Any:
    return json.loads(xperf("help", "--format=json", "--encode", spec).stdout)


def is_refused(xperf: Xperf) -> bool:
    """Whether real tracepoints are out of reach, in which case xperf has to say so."""
    if os.access(f"/{TRACEFS}/events/{WRITE.replace(':', '/')}/id", os.R_OK):
        return False
    result = xperf("count", "-e", WRITE, "true", status=None)
    assert result.returncode and "tracepoint" in result.stderr
    return True


def callers(xperf: Xperf, *words: str) -> dict[str, int]:
    found = {"often": 0, "seldom": 0}
    for line in xperf("export", "--format=folded", *words).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        found[stack.split(";main;")[1].split(";")[0]] += int(weight)
    return found


def test_writes_are_counted(xperf: Xperf, writers: Path) -> None:
    if is_refused(xperf):
        return
    lines = xperf("count", "-b", "-e", f"{WRITE},{SWITCH},page-faults", writers).stdout
    counts = {line.split(",")[0]: int(line.split(",")[1]) for line in lines.split()}
    assert counts[WRITE] == 40 and counts[SWITCH] >= 1 and counts["page-faults"] >= 1


def test_every_write_has_its_caller(xperf: Xperf, writers: Path) -> None:
    if is_refused(xperf):
        return
    xperf("record", "-g", "-F", "50", "-e", f"cpu-clock,{WRITE}", writers)
    assert callers(xperf, f"event:{WRITE}") == {"often": 30, "seldom": 10}


def test_a_count_thins_the_samples(xperf: Xperf, writers: Path) -> None:
    if is_refused(xperf):
        return
    # Each CPU counts towards a sample by itself.
    xperf("record", "-e", f"{WRITE}:5", "taskset", "-c", str(min(os.sched_getaffinity(0))), writers)
    rows = xperf.rows()
    assert [sum(int(row[key]) for row in rows) for key in ("samples", "weight")] == [8, 40]


def test_without_the_kernel_there_is_no_silent_zero(xperf: Xperf, writers: Path) -> None:
    if is_refused(xperf):
        return
    for command in "count", "record":
        result = xperf(command, "-e", f"{SWITCH}:u", writers, status=None)
        assert result.returncode and "user mode would show none" in result.stderr
    result = xperf.scripted("paranoid=2")("count", "-b", "-e", WRITE, writers, status=None)
    assert "paranoid=1" in result.stderr if result.returncode else f"{WRITE},40," in result.stdout


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("command", ["count", "record"])
def test_the_level_that_tracepoints_need(xperf: Xperf, command: str, level: int) -> None:
    result = posing(xperf, f"paranoid={level}")(command, "-e", SWITCH, "true", status=None)
    assert result.returncode and f"paranoid is {level}" in result.stderr
    assert "paranoid=1" in result.stderr


@pytest.mark.parametrize("spec, expected", [
    (WRITE, {"name": WRITE, "type": 2, "config": hex(701), "sample_period": 1}),
    ("SCHED:Sched_Switch:100", {"name": SWITCH, "config": hex(301), "sample_period": 100}),
    (f"{SWITCH}/period=7/", {"sample_period": 7}),
    (f"{SWITCH}:freq=99", {"sample_freq": 99}),
    ("9p:9p_client_req", {"config": hex(55)}),
    ("cs:u", {"name": "context-switches", "type": 1, "exclude_kernel": 1}),
])
def test_spellings(xperf: Xperf, spec: str, expected: dict[str, Any]) -> None:
    event = encode(posing(xperf), spec)
    assert {key: event[key] for key in expected} == expected


def test_an_old_kernel_has_them_in_debugfs(xperf: Xperf) -> None:
    assert encode(posing(xperf, root="sys/kernel/debug/tracing"), SWITCH)["config"] == hex(301)


@pytest.mark.parametrize("spec, complaint", [
    ("sched:sched_swich", f"did you mean {SWITCH}?"),
    ("syscall:sys_enter_write", f"did you mean {WRITE}?"),
    ("sched_switch", f"did you mean {SWITCH}?"),
    ("sched:*", "--tracepoints sched:"),
    ("sched:enable", "no tracepoint 'sched:enable'"),
    ("xfs:xfs_log_force", "once it is loaded"),
    (f"{SWITCH}:0", "the count cannot be '0'"),
    (f"{SWITCH}:10k", "plain digits"),
    (f"{SWITCH}:miss", "no unit mask or modifier 'miss'"),
    (f"{SWITCH}/event=1/", "does not take"),
    ("page-fault:u", "did you mean page-faults"),
])
def test_refusals_say_why(xperf: Xperf, spec: str, complaint: str) -> None:
    assert complaint in posing(xperf)("help", "--encode", spec, status=1).stderr


@pytest.mark.parametrize("filesystems, remedy", [
    ("nodev\ttracefs\n", "mount -t tracefs"), ("nodev\tsysfs\n", "CONFIG_EVENT_TRACING"),
])
def test_tracefs_is_missing(xperf: Xperf, filesystems: str, remedy: str) -> None:
    (xperf.directory / "proc").mkdir()
    (xperf.directory / "proc/filesystems").write_text(filesystems)
    bare = xperf.scripted(f"machine={xperf.directory}")
    for words in ["--encode", SWITCH], ["--tracepoints"], ["sched:*"]:
        assert remedy in bare("help", *words, status=1).stderr
    assert "tracefs" not in bare("help", "--encode", "page-fault:x", status=1).stderr


@pytest.mark.parametrize("closed", ["", "events/sched", "events/sched/sched_switch/id"])
def test_tracefs_is_not_readable(xperf: Xperf, closed: str) -> None:
    user = posing(xperf).unprivileged()
    path = xperf.directory / "machine" / TRACEFS / closed
    path.chmod(0)
    complaint = user("help", "--encode", SWITCH, status=1).stderr
    path.chmod(0o700)
    assert "this user may not read" in complaint and "remount" in complaint


def test_help_lists_them_only_when_asked(xperf: Xperf) -> None:
    machine = posing(xperf, "paranoid=2")

    def listed(*words: str) -> dict[str, Any]:
        events = json.loads(machine("help", "--format=json", *words).stdout)["events"]
        return {it["name"]: it for it in events if it["source"] == "tracepoint"}

    assert not listed() and not listed("switch")
    assert "--tracepoints" in machine("help").stdout
    assert set(listed("--tracepoints")) == set(MADE_UP)
    assert set(listed("--tracepoints", "writev")) == {"syscalls:sys_enter_writev"}
    assert set(listed("sched:*")) == set(listed(f"{SWITCH}:100")) == {SWITCH}
    assert "no tracepoint matches" in machine("help", "--tracepoints", "zzz", status=1).stderr
    assert "paranoid=1" in listed(SWITCH)[SWITCH]["reason"]
    assert f"{SWITCH} [unavailable]\n" in machine("help", "sched:").stdout
