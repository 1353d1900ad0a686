"""Every spelling of cycles ends in a profile, on every core PMU that libpfm4 has."""

import functools
import json
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from event_specs import EVENT_LIMIT
from harness import ROOT, Xperf, compile_program, run

NAMES = [
    "cycles", "cpu-cycles", "CPU_CYCLES", "cpu_clk_unhalted", "CPU_CLK_UNHALTED", "PAPI_TOT_CYC",
    "unhalted_core_cycles", "cycles_not_in_halt", "ls_not_halted_cyc", "PM_CYC",
    "global_power_events", "GLOBAL_POWER_EVENTS:RUNNING", "PERF_COUNT_HW_CPU_CYCLES",
    "cpu_clk_unhalted.thread", "cpu_clk_unhalted.thread_p", "Cpu_Clk_Unhalted:THREAD_P",
    "cpu_clk_unhalted.core", "cpu_clk_unhalted.core_p", "cpu_clk_unhalted:core_p",
    "cpu_clk_thread_unhalted.thread_p", "{pmu}::cycles", "{pmu}::CPU_CLK_UNHALTED",
    "{pmu}::cpu_clk_unhalted:thread_p", "{pmu}::cpu_clk_unhalted.core", "{pmu}::cycles_not_in_halt",
    "{pmu}::UNHALTED_CORE_CYCLES", "{pmu}::CPU_CLK_UNHALTED:THREAD_P:k=1:u=1:e=0:i=0:c=0:t=0",
    "perf::cycles", "perf::PERF_COUNT_HW_CPU_CYCLES", "cpu::cpu_clk_unhalted", "cpu/cycles/",
    "cpu/cpu_cycles/", "cpu/cpu_clk_unhalted.thread_p/u",
]
WITH_COUNTS = [
    "cpu_clk_unhalted:100000", "CPU_CLK_UNHALTED:200000:0:1:1", "cpu_clk_unhalted:300000:0x00:0:1",
    "cpu_clk_unhalted:400000:thread_p:1:1", "cpu_clk_unhalted.thread:500000",
    "GLOBAL_POWER_EVENTS:600000:0x1:1:1", "{pmu}::cpu_clk_unhalted:700000::0:1",
]
WITH_MASKS = ["cpu_clk_unhalted:0", "CPU_CLK_UNHALTED:0x00:0:1", "cpu_clk_unhalted:thread_p:1:1"]

GENERIC, RAW = 0, 4
# The codes for core cycles, by how libpfm4's name for the PMU starts. The rest have Intel's 0x3c.
CODES = {
    "amd64": {0x76}, "knc": {0x2a}, "p6": {0x79}, "ppro": {0x79}, "pii": {0x79}, "pm": {0x79},
    "netburst": {0x3000020f0003d000}, "arm": {0x11, 0xff}, "qcom": {0x11, 0xff},
}


@functools.cache
def core_pmus() -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        lister = compile_program(ROOT / "tests/events/libpfm_cores.c", Path(directory) / "cores",
                                 "-lpfm")
        names = run(lister).stdout.split()
    assert names
    return names


def posing_as(xperf: Xperf, pmu: str, counters: str) -> Xperf:
    """The empty machine keeps this one's own CPU from choosing one of xperf's tables."""
    machine = xperf.directory / ".machine"
    (machine / "proc").mkdir(parents=True, exist_ok=True)
    (machine / "proc/cpuinfo").write_text("processor\t: 0\n")
    (machine / "sys/bus/event_source/devices/cpu").mkdir(parents=True, exist_ok=True)
    (machine / "sys/bus/event_source/devices/cpu/type").write_text(f"{RAW}\n")
    posing = xperf.scripted(f"machine={machine} pmu={counters}")
    posing.env["LIBPFM_FORCE_PMU"] = pmu
    return posing


def listed(spellings: list[str], pmu: str) -> str:
    return ",".join(spellings).format(pmu=pmu)


def kept_apart(pmu: str) -> Iterator[list[str]]:
    """Equal events are dropped from a list, so each spelling gets a period of its own."""
    specs = [f"{name.format(pmu=pmu)}:period={10**6 + index}" for index, name in enumerate(NAMES)]
    specs += [spec.format(pmu=pmu) for spec in WITH_COUNTS]
    for start in range(0, len(specs), EVENT_LIMIT):
        yield specs[start:start + EVENT_LIMIT]


def test_each_spelling_is_encoded_as_cycles_and_may_become_the_timer(xperf: Xperf) -> None:
    for pmu in core_pmus():
        posing = posing_as(xperf, pmu, "none")
        codes = next((CODES[maker] for maker in CODES if pmu.startswith(maker)), {0x3c})
        for specs in kept_apart(pmu):
            answer = posing("help", "--format=json", "--encode", ",".join(specs)).stdout
            events = json.loads(answer)["events"]
            assert len(events) == len(specs)
            for spec, event in zip(specs, events):
                encoding = event["type"], int(event["config"], 16)
                assert encoding in [(GENERIC, 0), *((RAW, code) for code in codes)], (pmu, spec)
            result = posing("count", "-e", ",".join(specs), "true")
            assert "cpu-clock" in result.stdout + result.stderr


@pytest.mark.parametrize("counters", ["none", "works"])
def test_the_main_commands_work(xperf: Xperf, split: Path, counters: str) -> None:
    for pmu in core_pmus():
        posing = posing_as(xperf, pmu, counters)
        events = listed(NAMES + WITH_COUNTS[:1], pmu)
        for words, reporter in (["record", "-e", events], "report"), (["operf"], "opreport"):
            posing(*words, split, 1)
            report = posing(reporter, "-l", "event:cpu_clk_unhalted").stdout
            assert " half\n" in report, pmu
            assert ("cpu-clock" in report) == (counters == "none"), (pmu, report)
        counts = posing("ocount", "-b", "-e", listed(NAMES + WITH_MASKS, pmu), "true").stdout
        rows = [line.split(",") for line in counts.split()]
        assert rows and all(int(row[-2]) for row in rows), (pmu, counts)
        assert {"cpu-clock" in row[0] for row in rows} == {counters == "none"}, (pmu, counts)


def test_other_clocks_are_not_cycles(xperf: Xperf) -> None:
    others = ["ref-cycles", "bus-cycles", "stalled-cycles-frontend", "unhalted_reference_cycles",
              "cpu_clk_unhalted.ref_tsc", "cpu_clk_unhalted:ref_xclk", "cpu_clk_unhalted:0x1",
              "cpu_clk_unhalted:0x300", "cpu_clk_unhalted:768", "cpu_clk_unhalted:0x10000",
              "cpu_clk_unhalted:thread_p:c=1:i", "cpu_clk_unhalted.thread_any",
              "cpu_clk_thread_unhalted:ref_xclk", "arm_dsu_0::cycles", "arm_dsu_0/cycles/"]
    for pmu in core_pmus()[0], core_pmus()[-2]:
        for spec in others:
            refusal = posing_as(xperf, pmu, "none")("count", "-e", spec, "true", status=125)
            assert "instead of" not in refusal.stderr


def test_the_threads_clock_is_cycles_only_with_the_right_mask(xperf: Xperf) -> None:
    skylake = xperf.scripted(f"machine={ROOT / 'tests/scripted/machines/skylake'} pmu=none")
    for spec in "cpu_clk_thread_unhalted.thread_p", "skl::cpu_clk_thread_unhalted":
        assert "cpu-clock nanoseconds instead" in skylake("count", "-e", spec, "true").stderr
    skylake("count", "-e", "cpu_clk_thread_unhalted", "true", status=125)


def test_counting_says_that_it_ignores_a_sampling_count(xperf: Xperf) -> None:
    default = xperf("ophelp", "-d").stdout.strip()
    assert f"the count in '{default}' is ignored" in xperf("ocount", "-e", default, "true").stderr
