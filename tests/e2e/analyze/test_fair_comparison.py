"""A comparison shows what changed in the program, and not in what is known of it."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import Xperf, compile_program, run

SOURCE = """
    static volatile long sink;
    const char version[] = { '0' + VERSION, 0 };
    static inline void parse(void) { for (long i = 0; i < 30000000; i++) sink += i; }
    static inline void emit(void) { for (long i = 0; i < 30000000; i++) sink ^= i; }
    int main(void) { parse(); emit(); }"""


def record_build(xperf: Xperf, version: int, *flags: str) -> Path:
    source = xperf.directory / "app.c"
    source.write_text(SOURCE)
    program = compile_program(source, xperf.directory / "app", f"-DVERSION={version}", *flags)
    xperf("record", program)
    return program


def compared(xperf: Xperf, *words: str) -> tuple[set[str], str]:
    """The program's rows, each of which is on both sides, and the warnings."""
    answer = json.loads(xperf("diff", "--format=json", *words).stdout)
    rows = [row for row in answer["rows"]
            if row["image"] == "app" and row["old_samples"] + row["new_samples"] > 10]
    assert all(row["old_samples"] and row["new_samples"] for row in rows), rows
    return {row["symbol"] for row in rows}, "\n".join(answer["warnings"])


def test_inlining_is_compared_only_if_both_builds_are_at_hand(xperf: Xperf, scratch: Path) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    (scratch / "kept").mkdir()
    shutil.copy(record_build(xperf, 1, "-g"), scratch / "kept")
    record_build(xperf, 2, "-g")
    names, warnings = compared(xperf, "--inline")
    assert names == {"main"} and "inlined functions of app are not compared" in warnings
    # The names of some of the kernel's functions contain the word.
    assert not re.search(r"\bparse\b", xperf("report", "-l", "--inline", "{", "session:previous",
                                             "}", "{", "}").stdout)
    assert "are not compared" in xperf("export", "--inline", "--baseline", "previous",
                                       "-o", "page.html").stderr

    names, warnings = compared(xperf, "--inline", "-p", "kept")
    assert names == {"parse", "emit"} and "of app are not compared" not in warnings


@pytest.mark.parametrize("flag, name, warning", [
    ("-g0", "main", "its build lacks debug info"),
    ("-s", "[unnamed in app]", "app is compared as a whole, since the new session lacks names"),
])
def test_the_coarser_side_sets_the_detail(xperf: Xperf, scratch: Path, flag: str, name: str,
                                          warning: str) -> None:
    run("mv", record_build(xperf, 1, "-g"), scratch / "moved")
    (scratch / "kept").mkdir()
    shutil.copy(scratch / "moved", scratch / "kept" / "app")
    record_build(xperf, 2, flag)
    names, warnings = compared(xperf, "--inline", "-p", "kept")
    assert names == {name} and warning in warnings


def test_waiting_shows_as_elapsed_time(xperf: Xperf, split: Path) -> None:
    xperf("record", "--repeat", 3, "sh", "-c", f"{split} 2")
    xperf("record", "sh", "-c", f"{split} 2; sleep 1.5")
    elapsed = json.loads(xperf("diff", "--format=json").stdout)["elapsed"]
    assert elapsed["changed"] and elapsed["new_seconds"] > 1.5
    assert elapsed["old_seconds"] == pytest.approx(xperf.info("previous")["elapsed_seconds"] / 3,
                                                   abs=0.001)
    result = xperf("diff")
    assert "\nElapsed:   longer, +" in result.stdout and "samples do not explain" in result.stderr
    assert "elapsed time: shorter" in xperf("diff", "--format=tsv", "current", "previous").stderr
    assert "Elapsed:   +0.0%" in xperf("diff", "current", "current").stdout
