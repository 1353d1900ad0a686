"""Reading where the time went: by state, by process, and in the barriers of OpenMP."""

import json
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


def test_every_view_of_elapsed_time_adds_up(xperf: Xperf, scratch: Path) -> None:
    xperf("record", "--wall", compile_program("naps.c", scratch / "naps", "-g"), "lock")
    info = xperf.info()
    total = info["events"][0]["weight"]
    assert not [warning for warning in info["warnings"] if "not covered" in warning]
    assert info["off_cpu_seconds"] > 0.05
    for view in "--threshold=0", "-l", "-d", "-c", "--tree", "--inclusive":
        for rows in xperf.rows(view), xperf.rows(view, "--by=state"):
            assert sum(int(row["weight"]) for row in rows) == total
    for words in ["--by=process"], ["-l"]:
        parts = [xperf.rows(*words, f"--state={sign}sleep") for sign in ("", "-")]
        assert sum(int(row["weight"]) for part in parts for row in part) == total

    waits = xperf.rows("--by=state", "-l")
    assert milliseconds(waits, state="blocked: sleep", symbol="rest") > 0
    assert milliseconds(waits, state="blocked: lock", symbol="enter", waits_on="gate") > 0
    assert "--by=state" in xperf("report", "-l").stderr
    assert "[blocked" not in xperf("export", "--state=-blocked").stdout
    assert "compute" in xperf("annotate").stdout
    assert "no code to annotate" in xperf("annotate", "--state=sleep", status=1).stderr


def test_a_new_sleep_fails_a_comparison(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("naps.c", scratch / "naps")
    xperf("record", "--wall", program)
    xperf("record", "--wall", program)
    xperf("diff", "--fail-above", 50)
    xperf("record", "--wall", program, "sleep")
    result = xperf("diff", "--fail-above", 50, "--format=json", status=3)
    assert "regression: compute is" in result.stderr
    assert json.loads(result.stdout)["event"] == "wall-clock"
    xperf("diff", "--fail-above", 50, "--state=running")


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
