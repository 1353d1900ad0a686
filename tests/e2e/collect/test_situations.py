"""Machines on which profilers fail their users. Each ends in a profile, or in the true cause and
its remedy. The machines are scripted: tests/scripted/script.h says how far they resemble real ones.
"""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import pytest

from harness import Xperf, assert_split, compile_program
from machines import machine


def assert_true_profile(xperf: Xperf) -> None:
    """Within split's own code, to four standard errors of a thousand samples."""
    assert_split([row for row in xperf.rows("-l") if row["image"] == "split"], points=6)


def counts(xperf: Xperf, *words: Any) -> list[Any]:
    return list(json.loads(xperf("count", "--format=json", *words).stdout)["events"])


def sampled_events(xperf: Xperf) -> list[str]:
    return [event["name"] for event in xperf.info()["events"] if event["samples"]]


def test_a_pentium_iii_without_an_apic_samples_on_the_timer(xperf: Xperf, split: Path) -> None:
    pentium = machine(xperf, "pentium3")
    assert "CPU_CLK_UNHALTED" in pentium("help").stdout

    said = pentium("record", "-e", "CPU_CLK_UNHALTED:100000", split, 30).stderr
    [line] = [line for line in said.splitlines() if "instead of CPU_CLK_UNHALTED" in line]
    assert re.search("timer at 8000 Hz.*cannot interrupt.*'lapic'.*'xperf count' still works", line)
    assert sampled_events(pentium) == ["cpu-clock"]
    assert_true_profile(pentium)

    assert "'lapic'" in pentium("record", "-e", "INST_RETIRED:100000", split, status=125).stderr
    [cycles] = counts(pentium, "-e", "CPU_CLK_UNHALTED", split, 1)
    assert cycles["name"] == "CPU_CLK_UNHALTED" and cycles["count"]


def test_an_old_kernel_with_no_pmu_is_not_said_to_lack_one_event(xperf: Xperf) -> None:
    bare = machine(xperf, "pentium3", "pmu=none")
    said = bare("record", "-e", "INST_RETIRED:100000", "true", status=125).stderr
    assert "no usable hardware counters" in said and "'lapic'" in said


@pytest.mark.parametrize("script, blamed", [
    ("no-perf-events", "CONFIG_PERF_EVENTS"),
    ("no-perf-events seccomp", "CONFIG_PERF_EVENTS"),
    ("errno=ENOSYS seccomp paranoid=3", "seccomp profile"),
    ("errno=EPERM seccomp paranoid=2", "seccomp profile"),
    ("errno=ENOSYS paranoid=3", "qemu-user"),
    ("paranoid=3 seccomp", "perf_event_paranoid=2"),
])
def test_a_missing_system_call_is_told_from_a_forbidden_one(xperf: Xperf, script: str,
                                                            blamed: str) -> None:
    suspects = ["CONFIG_PERF_EVENTS", "seccomp profile", "qemu-user", "perf_event_paranoid=2"]
    refused = xperf.scripted(script)
    for said in (refused("record", "true").stderr,
                 refused("record", "--strict", "true", status=125).stderr,
                 refused("count", "true", status=125).stderr, refused("doctor").stdout):
        assert [suspect for suspect in suspects if suspect in said] == [blamed]


def test_a_k8_takes_presets_and_named_masks_while_a_counter_is_held(xperf: Xperf,
                                                                    split: Path) -> None:
    k8 = machine(xperf, "k8")
    assert re.search("L2_DCM.*L2_CACHE_MISS:DATA", k8("help", "--presets").stdout)

    three = "PAPI_TOT_CYC:250000,L2_DCM:20000,L2_CACHE_MISS:20000:INSTRUCTIONS"
    assert "take turns" not in k8("record", "-e", three, split, 5).stderr
    assert sampled_events(k8) == ["CPU_CLK_UNHALTED", "L2_CACHE_MISS", "L2_CACHE_MISS"]
    assert {row["event"] for row in k8.rows("event:PAPI_L2_DCM")} == {"L2_CACHE_MISS:DATA"}

    said = k8("record", "-e", three, "-e", "TOT_INS:20000", split, 5).stderr
    assert re.search("only 3 of these 4 events.*NMI watchdog.*nmi_watchdog=0", said)
    assert len(sampled_events(k8)) == 4
    assert {event["percent_counted"]
            for event in counts(k8, "-e", "TOT_CYC,TOT_INS,L2_DCM,L2_ICM", split, 1)} == {75}

    said = machine(xperf, "k8", "hardware-errno=EBUSY")("record", "-e", "L2_DCM", split,
                                                        status=125).stderr
    assert "held by something else" in said and "nmi_watchdog=0" in said


def test_a_skylake_user_with_no_samples_is_told_what_count_to_use(xperf: Xperf) -> None:
    skylake = machine(xperf, "skylake", "rarity=200")
    hello = ["echo", "hello world"]
    said = skylake("record", "-e", "br_inst_retired:1000000", *hello).stderr
    assert skylake.info()["samples"] == 0
    report = skylake("report", status=None)
    for text in said, report.stdout + report.stderr:
        assert re.search(r"no samples of br_inst_retired.*counted \d+ events.*period", text)

    advice = re.search(r"record with (.*-e br_inst_retired:\d+.*)", said)
    assert advice, said
    skylake("record", *shlex.split(advice[1]), *hello)
    assert skylake.info()["samples"] > 0


def test_a_skylake_records_four_masks_of_one_event_apart(xperf: Xperf, split: Path) -> None:
    skylake = machine(xperf, "skylake", "rarity=2")
    masks = ["demand_data_rd_miss", "rfo_miss", "code_rd_miss", "all_demand_miss"]
    events = ",".join(f"l2_rqsts:200003:{mask}" for mask in masks)
    assert "take turns" not in skylake("record", "-e", events, split, 5).stderr
    assert sampled_events(skylake) == ["l2_rqsts"] * 4
    titles = {row["event"] for row in skylake.rows()}
    assert all(any(mask in title for title in titles) for mask in masks) and len(titles) == 4


def test_an_imx6_with_a_dead_counter_profiles_a_short_benchmark(xperf: Xperf, split: Path) -> None:
    board = machine(xperf, "imx6")
    said = board("record", "-e", "CPU_CYCLES:250000", "--repeat", 30, split, 1).stderr
    assert re.search("instead of CPU_CYCLES: the hardware counter is dead.*i.MX6", said)
    assert sampled_events(board) == ["cpu-clock"]
    assert_true_profile(board)

    board("record", split, 1)
    assert board.info()["samples"] >= 50


def test_an_imx6_that_cannot_exclude_the_kernel_drops_its_samples(xperf: Xperf) -> None:
    board = machine(xperf, "imx6", "pmu=works")
    said = board("record", "-e", "CPU_CYCLES:100000:0:0:1",
                 "dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=200000").stderr
    assert "taken and dropped" in said
    assert sampled_events(board) == ["CPU_CYCLES"]
    assert not {row["image"] for row in board.rows()} & {"kallsyms", "no-vmlinux", "vmlinux"}


@pytest.fixture(scope="session")
def generations(programs: Path) -> list[Path]:
    """Both load at the same address, so a mapping that outlived the exec would show."""
    return [compile_program("generations.c", programs / name, "-no-pie", level)
            for name, level in (("elder", "-O2"), ("younger", "-O1"))]


@pytest.mark.parametrize("events", ["cpu-clock", "cpu-clock,page-faults:1"])
@pytest.mark.parametrize("release", ["2.6.32", "3.14"])
def test_an_old_kernel_attributes_forks_execs_and_threads(xperf: Xperf, generations: list[Path],
                                                          release: str, events: str) -> None:
    old = xperf.scripted(f"linux={release}")
    old("record", "-e", events, *generations)
    rows = [row for row in old.rows("-l") if row["event"].startswith("cpu-clock")]
    total = sum(int(row["samples"]) for row in rows)
    assert {(row["application"], row["image"], row["symbol"])
            for row in rows if int(row["samples"]) > total / 12} == {
        ("elder", "elder", "in_parent"), ("elder", "elder", "in_thread"),
        ("elder", "elder", "in_child"), ("elder", "elder", "after_rename"),
        ("younger", "younger", "after_exec")}
    assert {row["application"] for row in rows} == {"elder", "younger"}
    assert len(sampled_events(old)) == len(events.split(","))
    assert counts(old, "-e", "page-faults", "true")[0]["count"]
