"""Profiles that people have kept must go on giving the same figures.

stored/version-1 has two runs, one compacted and one in the journal. Never write it again. Its
expected reports may follow a change of layout, but no figure in them may change.

stored/format-N has a session of every kind, from stored/make-sessions, and beside each a transcript
of what the xperf that wrote it reported. Commit 0872255 wrote format-1. The same rules hold there.
"""

import json
import re
import shutil
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import pytest

from harness import ROOT, Xperf

STORED = ROOT / "tests" / "stored"
SESSION = STORED / "version-1"

FORMATS = ["format-1", "format-2"]
# Each kind of session, with the options that record more of the same.
CLOCK = "-e cpu-clock:1000000:u"
KINDS = {
    "flat": CLOCK,
    "stacks": f"-g -t {CLOCK} -e page-faults:1:u",
    "killed": f"-g {CLOCK}",
    "merged": CLOCK,
    "imported": f"-g {CLOCK}",
    "ranks": CLOCK,
    "archive": CLOCK,
}
APPENDABLE = [kind for kind in KINDS if kind not in ("ranks", "archive")]
# The release took the time for which page faults were counted as covered, though their samples do
# not measure time. What is covered is the 266 samples of a millisecond each.
CORRECTED = {("format-1", "stacks"): {"covered_seconds": 0.266}}


@pytest.mark.parametrize("expected, command", [
    ("symbols.txt", "report -lfw --merge=all"),
    ("threads.tsv", "report -l --by thread --format=tsv event:cycles"),
    ("second-half.folded", "export --format=folded --time 0.512:"),
    ("stacks.folded", "export --format=folded"),
])
def test_version_1_gives_its_reports(xperf: Xperf, expected: str, command: str) -> None:
    said = xperf(*command.split(), SESSION)
    assert said.stdout == (STORED / f"version-1.{expected}").read_text(encoding="utf-8")
    assert "partial" not in said.stderr


def test_version_1_keeps_its_description(xperf: Xperf) -> None:
    info = xperf.info(SESSION)
    assert (info["command"], info["finished"]) == ("player song.ogg", True)
    assert (info["samples"], info["lost_samples"]) == (2395, 5)
    assert (info["stacks"]["inferred"], info["stacks"]["truncated"]) == (300, 45)


@pytest.fixture(params=FORMATS)
def kept(request: pytest.FixtureRequest, xperf: Xperf) -> str:
    """The name of a format, whose sessions have been copied to where xperf runs."""
    shutil.copytree(STORED / request.param, xperf.directory, dirs_exist_ok=True)
    return request.param


def operand(kind: str) -> str:
    return "archive:archive" if kind == "archive" else kind


def known_part(found: Any, expected: Any) -> Any:
    """JSON less the members that were added after `expected` was written."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: known_part(found[key], expected[key]) for key in found if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [known_part(*pair) for pair in zip(found, expected)]
    return found


def stack_counts(xperf: Xperf, session: str) -> Counter[tuple[str, str]]:
    """The samples of each event and stack."""
    counts: Counter[tuple[str, str]] = Counter()
    for event in xperf.info(session)["events"]:
        folded = xperf("export", "--format=folded", f"event:{event['name']}", session).stdout
        for line in folded.splitlines():
            stack, samples = line.rsplit(" ", 1)
            counts[event["name"], stack] += int(samples)
    return counts


@pytest.mark.parametrize("kept, kind", [*product(FORMATS, KINDS), ("format-2", "wall")],
                         indirect=["kept"])
def test_every_kind_gives_its_reports(xperf: Xperf, kept: str, kind: str) -> None:
    transcript = (xperf.directory / f"{kind}.txt").read_text(encoding="utf-8")
    _, *parts = re.split(r"^\$ xperf (.*)\n", transcript, flags=re.MULTILINE)
    assert parts
    for command, expected in zip(parts[::2], parts[1::2]):
        said = xperf(*command.split())
        if "--format=json" in command:
            old = {**json.loads(expected), **CORRECTED.get((kept, kind), {})}
            new = json.loads(said.stdout)
            # A later xperf may find more to warn of.
            assert set(old.pop("warnings")) <= set(new["warnings"])
            assert known_part(new, old) == old
        else:
            assert said.stdout == expected, command
        assert "partial" not in said.stderr


@pytest.mark.parametrize("kind", APPENDABLE)
def test_appending_keeps_every_sample(xperf: Xperf, kept: str, split: Path, kind: str) -> None:
    before, old = xperf.info(kind), stack_counts(xperf, kind)
    xperf("record", "--append", "-d", kind, *KINDS[kind].split(), split, 5)
    after, new = xperf.info(kind), stack_counts(xperf, kind)
    assert after["recordings"][:-1] == before["recordings"]
    assert after["runs"] == before["runs"] + 1 and not after["partial"]
    assert not old - new
    assert sum((new - old).values()) == after["samples"] - before["samples"] > 0


@pytest.mark.parametrize("kind", KINDS)
def test_merging_with_a_fresh_session(xperf: Xperf, kept: str, split: Path, kind: str) -> None:
    xperf("record", "-d", "fresh", *KINDS[kind].split(), split, 5)
    total = stack_counts(xperf, operand(kind)) + stack_counts(xperf, "fresh")
    xperf("merge", operand(kind), "fresh", "-o", "both")
    assert stack_counts(xperf, "both") == total
    assert not xperf.info("both")["partial"]


@pytest.mark.parametrize("kind", KINDS)
def test_comparing_with_a_fresh_session(xperf: Xperf, kept: str, split: Path, kind: str) -> None:
    # Functions are matched within an image of the same name.
    program = shutil.copy(split, xperf.directory / ("bare" if kind == "archive" else "split"))
    xperf("record", "-d", "fresh", *KINDS[kind].split(), program, 10)
    titles, *lines = xperf("diff", "--format=tsv", operand(kind), "fresh").stdout.splitlines()
    compared = [dict(zip(titles.split("\t"), line.split("\t"))) for line in lines]
    for column, session in ("old_samples", operand(kind)), ("new_samples", "fresh"):
        rows = xperf.rows("-l", "event:cpu-clock", session)
        for name in "half", "three_tenths", "fifth":
            samples = sum(int(row["samples"]) for row in rows if row["symbol"] == name)
            assert [int(row[column]) for row in compared if row["symbol"] == name] == [samples]
