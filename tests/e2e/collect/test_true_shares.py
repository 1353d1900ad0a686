"""Shares that sampling is apt to get wrong, and time that it does not see."""

import re
from pathlib import Path

import pytest

from harness import (Word, Xperf, await_ready, compile_program, cue, finish, shares, start,
                     wait_until)
from machines import machine


@pytest.fixture(scope="module")
def uneven(programs: Path) -> Path:
    return compile_program("uneven.c", programs / "uneven")


def first_share(xperf: Xperf) -> float:
    found = shares(xperf.rows("-l"), "symbol")
    return 100 * found.get("first", 0) / (found.get("first", 0) + found["second"])


def line_with(words: str, said: str) -> str:
    line, = [line for line in said.splitlines() if words in line]
    return line


def seconds_of(cause: str, said: str) -> float:
    """From the line on time that is not covered."""
    found = re.search(rf"([\d.]+) (m?)s {cause}", line_with("not covered by samples", said))
    return float(found[1]) / (1000 if found[2] else 1) if found else 0


@pytest.mark.parametrize("rate, cycle_us", [(1000, 1000), (2000, 500), (997, 1003)])
def test_no_rate_keeps_step_with_periodic_work(xperf: Xperf, uneven: Path, rate: int,
                                               cycle_us: int) -> None:
    xperf("record", "-e", "cpu-clock", "-F", rate, uneven, "periodic", cycle_us)
    assert abs(first_share(xperf) - 50) < 6
    assert 0.94 * rate < 1e9 / xperf.info()["events"][0]["period"] <= rate


def test_a_typed_period_is_kept_with_a_note(xperf: Xperf, uneven: Path) -> None:
    said = xperf("record", "-e", "cpu-clock:1000000", "true").stderr
    assert xperf.info()["events"][0]["period"] == 1000000
    assert ":u does not" in xperf("record", "-e", "cpu-clock:1000000:u", "true").stderr
    remedy = re.search(r"repeats every 1 ms, .*; -e (\S+) does not", said)
    assert remedy, said
    assert "keeps step" not in xperf("record", "-e", remedy[1], uneven, "periodic", 1000).stderr
    assert abs(first_share(xperf) - 50) < 6


@pytest.mark.parametrize("scene", ["threads", "forks"])
def test_following_the_advice_on_short_tasks(xperf: Xperf, uneven: Path, scene: str) -> None:
    said = xperf("record", "-e", "cpu-clock", "-F", 1000, uneven, scene, 500).stderr
    assert seconds_of("in tasks too short to sample", said) > 0.04
    warning = line_with("shares may be skewed: 501 processes and threads", said)
    assert warning.split(": ", 1)[1] in xperf("report", status=None).stderr
    remedy = warning.split("record with ")[1].split()
    xperf("record", "-e", "cpu-clock", *remedy, uneven, scene, 500)
    assert abs(first_share(xperf) - 50) < 5


def test_idle_threads_are_not_short_tasks(xperf: Xperf, uneven: Path) -> None:
    assert "skewed" not in xperf("record", "-F", 1000, uneven, "pool", 40).stderr


def test_the_default_rate_rises_for_short_tasks_and_is_announced(xperf: Xperf, uneven: Path,
                                                                 split: Path) -> None:
    xperf = xperf.scripted("pmu=none")
    cases: list[tuple[list[Word], int]] = [([uneven, "threads", 1000], 20011), (["true"], 20011),
                                           ([split, 5], 3989)]
    for command, rate in cases:
        said = xperf("record", *command).stderr
        info = xperf.info()
        if command[0] == uneven and info["events"][0]["exclude_kernel"]:
            rate = round(1e9 / info["events"][0]["period"])  # it then depends on the machine's load
        assert round(1e9 / info["events"][0]["period"]) == rate
        assert re.findall(r"timer at (\d+) Hz", said + str(info["notes"])) == [str(rate)] * 2


def test_waiting_is_accounted_for(xperf: Xperf, scenes: Path) -> None:
    said = xperf("record", "sh", "-c", f"sleep 0.5; {scenes} spin 100").stderr
    info = xperf.info()
    assert seconds_of("off the CPU", said) >= 0.49
    assert info["off_cpu_seconds"] == pytest.approx(info["elapsed_seconds"] - info["cpu_seconds"],
                                                    abs=0.02)
    assert line_with("not covered", said).split(": ", 1)[1] in xperf("report", "-l").stderr


def test_threads_that_run_together_do_not_hide_a_sleep(xperf: Xperf, uneven: Path) -> None:
    xperf("record", uneven, "together")
    info = xperf.info()
    assert 0.27 < info["off_cpu_seconds"] < info["elapsed_seconds"] - 0.18


def test_threads_that_take_turns_do_not_invent_one(xperf: Xperf, uneven: Path) -> None:
    xperf("record", uneven, "turns")
    info = xperf.info()
    assert info["off_cpu_seconds"] <= max(info["elapsed_seconds"] - 0.9 * info["cpu_seconds"], 0)


def test_a_delay_is_not_waiting(xperf: Xperf, scenes: Path) -> None:
    xperf("record", "--delay", "400ms", "sh", "-c", f"sleep 0.5; {scenes} spin 100")
    info = xperf.info()
    assert info["off_cpu_seconds"] < info["elapsed_seconds"] - 0.39 - 0.08


@pytest.mark.parametrize("script", ["pmu=none paranoid=2", "pmu=works paranoid=2"])
def test_the_unsampled_kernel_is_accounted_for(xperf: Xperf, uneven: Path, script: str) -> None:
    said = xperf.scripted(script)("record", uneven, "kernel").stderr
    assert 0.2 < seconds_of("in the kernel, which was not sampled", said) < 0.4
    assert "perf_event_paranoid=1" in line_with("not covered", said)
    assert 0.2 < xperf.info()["unsampled_cpu_seconds"] < 0.4


def test_a_child_that_nobody_waits_for_is_not_asleep(xperf: Xperf, uneven: Path) -> None:
    said = xperf("record", "-e", "cpu-clock:u", uneven, "unwaited").stderr
    assert seconds_of("in the kernel, which was not sampled", said) > 0.15


def test_missing_interrupts_are_not_a_short_run(xperf: Xperf, scenes: Path) -> None:
    said = xperf.scripted("pmu=works delivered=30")("record", "-e", "instructions:100000", scenes,
                                                    "spin", 200).stderr
    got, due = map(int, re.findall(r"only (\d+) of the (\d+) samples that the count", said)[0])
    assert 20 < due / got < 45 and "too short" not in said


def test_a_hybrid_target_ran_for_the_sum_of_its_core_types(xperf: Xperf, scenes: Path) -> None:
    xperf = machine(xperf, "hybrid")
    with start(scenes, "server", 8, 50) as server:
        await_ready(server)
        with xperf.start("record", "-p", server.pid) as recorder:
            wait_until(lambda: xperf("ctl", "status", status=None).returncode == 0)
            cue(server)
            finish(recorder)
    assert xperf.info()["cpu_seconds"] > 0.55


@pytest.mark.parametrize("command", ["record", "count"])
def test_following_the_advice_on_children(xperf: Xperf, scenes: Path, command: str) -> None:
    brief = ["--duration", "300ms"] if command == "record" else ["-i", "100:1"]
    with start("sh", "-c", f"({scenes} spin 60000 & echo ready; wait) & wait") as parent:
        await_ready(parent)
        note = line_with("left out: 'sh' (", xperf(command, *brief, "-p", parent.pid).stderr)
        pids = note.split("give -p ")[1]
        assert len(pids.split(",")) == 3
        assert "left out:" not in xperf(command, *brief, "-p", pids).stderr
    assert command == "count" or "hot" in shares(xperf.rows("-l"), "symbol")
