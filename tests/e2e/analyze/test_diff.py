"""`xperf diff` on real recordings. Page faults are counted, not timed, so they cannot flake."""

import json
import shutil
from pathlib import Path

import pytest

from harness import Row, Word, Xperf, compile_program

FAULTS = ("-e", "page-faults:1:0:0:1")


@pytest.fixture(scope="module")
def recorded(programs: Path) -> Xperf:
    """In "current" the program is rebuilt under another name, and second() does 30% more."""
    xperf = Xperf(programs / "compared")
    xperf.directory.mkdir()
    for name, level, second in ("old", "-O1", 1000), ("new", "-O2", 1300):
        program = compile_program("three_costs.c", xperf.directory / name, level)
        xperf("record", *FAULTS, "--buffer-size=1M", "--repeat", 3, program, 600, second, 400)
        program.unlink()
    return xperf


def rows(xperf: Xperf, *words: Word) -> dict[str, Row]:
    titles, *lines = xperf("diff", "--format=tsv", *words).stdout.splitlines()
    table = [dict(zip(titles.split("\t"), line.split("\t"))) for line in lines]
    return {row["symbol"]: row for row in table}


def test_only_the_changed_function_is_slower(recorded: Xperf) -> None:
    table = rows(recorded)
    assert [(name, row["verdict"]) for name, row in table.items()
            if row["verdict"] in ("slower", "faster")] == [("second", "slower")]
    assert table["first"]["verdict"] == "same" and table["second"]["image"] == "new"
    assert [float(table["second"][title]) for title in ("old", "new", "change")] == pytest.approx(
        [1000, 1300, 30], abs=2)
    assert rows(recorded, "current", "previous")["second"]["verdict"] == "faster"
    assert rows(recorded, "--min-effect=40")["second"]["verdict"] == "same"
    assert recorded("diff").stdout.startswith("Total:     slower, +1")


def test_a_regression_exits_with_3(recorded: Xperf) -> None:
    result = recorded("diff", "--fail-above", "20%", "--format=json", status=3)
    assert "regression: second is" in result.stderr
    diff = json.loads(result.stdout)
    assert diff["regression"] and diff["old"] == {"session": "previous", "runs": 3}
    recorded("diff", "--fail-above", 40)
    recorded("diff", "--fail-above", 0, "current", "previous")
    recorded("diff", "--fail-above", 0, "current", "current")


def test_sessions_go_by_name_or_directory(recorded: Xperf, xperf: Xperf, scratch: Path) -> None:
    data = recorded.directory / "oprofile_data"
    shutil.copytree(data / "samples/previous", scratch / "kept")
    expected = rows(recorded)
    assert rows(recorded, "previous") == expected
    assert rows(xperf, "-d", data, "session:previous", "session:current") == expected
    assert rows(xperf, "kept", data) == expected
    assert rows(xperf, "kept", "current", "-d", data) == expected
    assert {row["image"] for row in rows(recorded, "lib-image:old,new").values()} == {"new"}


def test_what_cannot_be_compared_is_explained(recorded: Xperf, xperf: Xperf, split: Path) -> None:
    assert "there is no profile" in xperf("diff", status=1).stderr
    xperf("record", "-e", "cpu-clock", split, 2)
    assert "record once more" in xperf("diff", status=1).stderr
    assert "only sampling error is known" in xperf("diff", "current").stderr
    refusal = xperf("diff", recorded.directory / "oprofile_data", status=1).stderr
    assert "the old one has page-faults, and the new one cpu-clock" in refusal
    assert "'cycles' was not recorded" in recorded("diff", "-e", "cycles", status=1).stderr
    assert "'c' is a third" in xperf("diff", "a", "b", "c", status=2).stderr
    for bad in "-1", "nan", "much", "":
        assert "--fail-above cannot be" in xperf("diff", f"--fail-above={bad}", status=2).stderr


def test_missing_work_does_not_pass_the_check(recorded: Xperf, xperf: Xperf, scratch: Path) -> None:
    whole = recorded.directory / "oprofile_data"
    shutil.copytree(whole, scratch / "damaged")
    next((scratch / "damaged/samples/current").glob("new.*")).unlink()
    assert xperf("diff", whole, "damaged").stdout.startswith("Partial profile")
    assert "is partial" in xperf("diff", "--fail-above=5", whole, "damaged", status=1).stderr

    xperf("record", *FAULTS, "-d", "failed", "--repeat", 3, "false", status=1)
    assert xperf.info("failed")["failed_runs"] == 3
    assert "the command fails" in xperf("diff", "--fail-above=1000", whole, "failed",
                                        status=1).stderr
    xperf("diff", "--fail-above=5", "failed", "failed")


def test_cost_that_has_moved_passes_with_a_note(xperf: Xperf, scratch: Path) -> None:
    program = compile_program("three_costs.c", scratch / "app")
    for costs in (600, 1000, 400), (1000, 600, 400):
        xperf("record", *FAULTS, "--buffer-size=1M", "--repeat", 3, program, *costs)
    assert "faster by as much" in xperf("diff", "--fail-above=10").stderr
    assert "faster by as much" not in xperf("diff").stderr
