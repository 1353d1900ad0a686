"""Reading where the time went: by process, and in the barriers of OpenMP."""

import platform
from pathlib import Path

import pytest

from harness import Xperf, cannot_run, compile_program, milliseconds, shares

OPENMP_SPIN = "[spin-wait: OpenMP]"


@pytest.fixture(scope="module")
def barriers(programs: Path) -> Path:
    if platform.machine() != "x86_64":
        cannot_run("the workload uses x86's pause instruction")
    return compile_program("openmp/barriers.c", programs / "barriers", "-fopenmp")


def test_processes_add_up_to_the_report(xperf: Xperf) -> None:
    loop = "i=0; while [ $i -lt $0 ]; do i=$((i+1)); done"
    script = f"sh -c '{loop}' 150000; sh -c '{loop}' 30000; true"
    xperf("record", "-e", "cpu-clock", "sh", "-c", script)
    rows = xperf.rows("--by=process")
    assert rows[0]["command"].endswith(" 150000") and rows[0]["pid"] != rows[1]["pid"]
    assert milliseconds(rows) == pytest.approx(milliseconds(xperf.rows()))
    assert xperf.rows("--by=process", f"tgid:{rows[0]['pid']}")[0]["weight"] == rows[0]["weight"]
    assert "record with -t" in xperf("report", "--by=process", "-l", status=1).stderr
    assert "record with --wall" in xperf("report", "--state=lock", status=1).stderr
    assert "choose from running" in xperf("report", "--state=idle", status=2).stderr

    xperf("record", "-t", "-e", "cpu-clock", "sh", "-c", script)
    functions = xperf.rows("--by=process", "-l")
    assert functions[0]["command"].endswith(" 150000") and functions[0]["symbol"]
    assert milliseconds(functions) == pytest.approx(milliseconds(xperf.rows("--by=process")))


@pytest.mark.parametrize("options", [["-t"], ["-t", "-g"]])
def test_a_spin_in_libgomp_is_named(xperf: Xperf, barriers: Path, options: list[str]) -> None:
    # With more threads than CPUs, libgomp would hardly spin unless it is told to.
    xperf("record", "-e", "cpu-clock:u", *options, barriers, "waiting",
          env={**xperf.env, "OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"})
    rows = xperf.rows("-l")
    spinning = milliseconds(rows, symbol=OPENMP_SPIN)
    assert spinning > 9 * milliseconds([row for row in rows if "libgomp" in row["image"]])
    assert milliseconds(xperf.rows(), image="[spinning]") == spinning
    assert milliseconds(rows) == pytest.approx(xperf.info()["events"][0]["weight"] / 1e6)
    [work] = xperf.rows("--by=thread", "--spread", "-i", "work")
    assert work["least"] == "0" and work["greatest_tid"] == work["tid"]


@pytest.mark.parametrize("scene, column, busy", [
    ("tasks", "symbol", "work"), ("dispatch", "image", "libgomp"),
    ("own", "symbol", "own_barrier_wait"),
])
def test_work_is_not_taken_for_a_spin(xperf: Xperf, barriers: Path, scene: str, column: str,
                                      busy: str) -> None:
    xperf("record", "-g", "-e", "cpu-clock:u", barriers, scene,
          env={**xperf.env, "OMP_WAIT_POLICY": "passive"})
    rows = xperf.rows("-l")
    assert shares(rows, "symbol").get(OPENMP_SPIN, 0) < 1
    assert sum(share for name, share in shares(rows, column).items() if busy in name) > 40
