"""Profiles in which nearly every sample has a stack of its own."""

from pathlib import Path

import pytest

from harness import Xperf, compile_program


@pytest.fixture(scope="module")
def session(programs: Path) -> Path:
    Xperf(programs)("record", "-g", "-d", "many", "-e", "cpu-clock:100000",
                    compile_program("many_stacks.c", programs / "many_stacks", "-O0"), 1)
    return programs / "many"


def test_the_views_agree_with_the_stacks(xperf: Xperf, session: Path) -> None:
    lines = xperf("export", "--format=folded", session).stdout.splitlines()
    stacks = [(frames.split(";"), int(count))
              for frames, count in (line.rsplit(" ", 1) for line in lines)]
    assert len(stacks) > 1000
    rows = xperf.rows("-c", "-i", "f123", session)
    callers = {row["caller"]: int(row["inclusive_samples"]) for row in rows}
    assert len(callers) > 100
    for caller in list(callers)[:20]:
        assert callers[caller] == sum(
            count for frames, count in stacks if (caller, "f123") in zip(frames, frames[1:]))
    (whole,) = xperf.rows("--inclusive", "-i", "f123", session)
    assert int(whole["inclusive_samples"]) == sum(
        count for frames, count in stacks if "f123" in frames)


def test_running_out_of_memory_names_an_option_that_needs_less(xperf: Xperf, session: Path) -> None:
    """A tree with no threshold has a row for each frame."""
    def limited(*words: str, status: int = 0) -> str:
        if "sanitized" in str(xperf.program):
            limit = {"ASAN_OPTIONS": "allocator_may_return_null=1:soft_rss_limit_mb=160:"
                                     f"log_path={xperf.directory}/sanitizer"}
            return xperf(*words, session, env={**xperf.env, **limit}, status=status).stderr
        return Xperf(xperf.directory, Path("sh"))("-c", 'ulimit -d 60000; exec "$@"', "-",
                                                  xperf.program, *words, session,
                                                  status=status).stderr

    said = limited("report", "--tree", "--format=tsv", status=125)
    assert "out of memory" in said and "-t 1" in said
    limited("report", "--tree", "--format=tsv", "-t", "1")
