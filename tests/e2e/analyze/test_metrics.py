"""Metrics in reports: from real counters, live from software events, and on a hybrid CPU."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pytest

from harness import Word, Xperf, cannot_run, compile_program
from machines import machine

FAULT_RATE = "rate={page-faults}/{cpu-clock}*1e6"


def report(xperf: Xperf, *words: Word) -> Any:
    return json.loads(xperf("report", "--format=json", *words).stdout)


def import_public(xperf: Xperf, name: str) -> None:
    path = Path(os.environ.get("XPERF_TEST_DATA", "/none"), "recordings", f"perf.data.{name}")
    if not path.exists():
        cannot_run("XPERF_TEST_DATA has no perf recordings")
    xperf("import", path)


@pytest.mark.parametrize("name, instructions, cycles", [
    ("armv7-3.4", 213_634_920, 331_921_741),
    ("i686-3.4", 85_205_501, 264_438_523),
    ("lost_samples-4.4", 1_600_240, 1_940_291),
])
def test_ipc_is_that_of_perfs_sums(xperf: Xperf, name: str, instructions: int, cycles: int) -> None:
    import_public(xperf, name)
    result = report(xperf, "--metric", "ipc")
    [ipc] = result["metrics"]
    assert ipc["value"] == pytest.approx(instructions / cycles, abs=1e-6)
    assert ipc["together"] != any("not on the counters together" in w for w in result["warnings"])
    if name.startswith("armv7"):
        by_image = {row["image"]: row["ipc"] for row in
                    report(xperf, "--metric", "ipc", "-m", "lib")["rows"]}
        assert by_image["no-vmlinux"] == pytest.approx(164_599_314 / 258_725_536, abs=1e-6)
        assert None in by_image.values() and not ipc["together"]


def test_formulas_on_software_events(xperf: Xperf, split: Path) -> None:
    """`third` has two faults and next to no time, which would make it the worst of all."""
    costs = compile_program("three_costs.c", xperf.directory / "costs", "-g")
    xperf("record", "-e", "page-faults:1,minor-faults:1,cpu-clock:200000", "sh", "-c",
          f"{costs} 600 300 2; {split} 10")
    result = report(xperf, "-l", "--metric", FAULT_RATE)
    weights = {event["event"]: event["weight"] for event in result["events"]}
    assert result["metrics"][0]["value"] == pytest.approx(
        weights["page-faults"] / weights["cpu-clock"] * 1e6, rel=1e-5)
    rates = {row["symbol"]: row["rate"] for row in result["rows"]}
    assert result["metrics"][0]["together"]
    assert rates["half"] < 1 and rates["third"] is None

    exact = "--metric", "n=3*{page-faults}-{minor-faults}"
    for view in map(str.split, ["-l", "-d -g", "-l --by=thread", "--by=thread", ""]):
        assert {row["n"] for row in xperf.rows(*view, *exact, "-i", "first")} >= {"1200.00"}, view
    assert re.search(r" 1200 .* first\n", xperf("report", "-l", *exact).stdout)
    assert re.search(r" 600 +\d+ \| TOUCHER\(second", xperf("annotate", "second", *exact).stdout)

    for words, status, said in [
        (["--metric", "ipc"], 1, "instructions was not recorded"),
        (["--metric", "odd={page-faults}/"], 1, "odd"),
        (["--metric", "samples={page-faults}", "--format=tsv"], 1, "already has a field"),
        (["--metric", FAULT_RATE, "event:cpu-clock"], 1, "not among the chosen events"),
        (["--metric", FAULT_RATE, "-X"], 2, "no place for --metric"),
    ]:
        assert said in xperf("report", *words, status=status).stderr


def test_a_hybrid_cpu_is_ranked_by_the_sum(xperf: Xperf, scenes: Path) -> None:
    if not {0, 1} <= os.sched_getaffinity(0):
        cannot_run("the scripted hybrid machine needs CPUs 0 and 1")
    script = f"taskset -c 0 {scenes} spin 150; taskset -c 1 {scenes} children 1 60"
    machine(xperf, "hybrid")("record", "-e", "cycles:250000", "sh", "-c", script)
    total, *parts, name = xperf("report", "-l", "-n").stdout.splitlines()[0].split()[::2]
    assert int(total) == int(parts[0]) + int(parts[1]) and name == "hot"
    rows = xperf.rows("-l")
    assert (rows[0]["symbol"], rows[0]["all_cores_samples"]) == ("hot", total)
    assert sum(int(row["samples"]) for row in rows) == xperf.info()["samples"]
    assert "no lanes" not in xperf("export", "-o", "profile.html").stderr

    machine(xperf, "hybrid")("record", "--metric", "topdown", "sh", "-c", script)
    result = report(xperf, "-l")
    assert {"retiring.cpu_core", "retiring.cpu_atom"} <= set(result["rows"][0])
    assert all(metric["together"] for metric in result["metrics"])
    assert not any("multiplexed" in warning for warning in result["warnings"])
