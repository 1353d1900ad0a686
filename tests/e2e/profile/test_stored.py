"""Profiles that people have kept must go on giving the same figures.

stored/version-1 has two runs, one compacted and one in the journal. Never write it again. Its
expected reports may follow a change of layout, but no figure in them may change.
"""

import pytest

from harness import ROOT, Xperf

STORED = ROOT / "tests" / "stored"
SESSION = STORED / "version-1"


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
