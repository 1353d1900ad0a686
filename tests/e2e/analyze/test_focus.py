"""--focus in each command that has it, and --tree --callers."""

from pathlib import Path

from harness import Xperf


def test_every_reader_keeps_the_same_stacks(xperf: Xperf, split: Path) -> None:
    xperf("record", "-g", split, 15)
    (inner,) = xperf.rows("--inclusive", "-i", "inner")
    for view in map(str.split, ["", "-l", "--tree", "--tree --callers", "--by=thread"]):
        rows = xperf.rows("--focus", "inner", *view)
        assert sum(int(row["weight"]) for row in rows) == int(inner["inclusive_weight"]), view
    folded = xperf("export", "--format=folded", "--focus", "inner").stdout.splitlines()
    assert folded and all(";inner" in line for line in folded)
    listing = xperf("annotate", "--focus", "inner").stdout
    assert "three_tenths, in" in listing and "half, in" not in listing
    assert "has no stacks" in xperf("export", "-o", "a.html", "--focus=inner", status=2).stderr

    tree = [(row["depth"], row["symbol"]) for row in xperf.rows("--tree", "--callers", "-t", 5)]
    start = tree.index(("1", "fifth"))
    assert tree[start + 1:start + 3] == [("2", "inner"), ("3", "outer")]
    assert "needs --tree" in xperf("report", "--callers", status=2).stderr
