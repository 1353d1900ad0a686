"""--no-command-lines keeps a secret in an argument out of everything that is passed on."""

import base64
import gzip
import re
from pathlib import Path

from harness import Word, Xperf

SECRET = "hunter2-swordfish"


def unpacked(path: Path) -> bytes:
    """The file's bytes, and all that is compressed in it."""
    data = path.read_bytes()
    packed = [base64.b64decode(text) for text in re.findall(rb'"text/plain">([^<]*)<', data)]
    packed += [data] if data.startswith(b"\x1f\x8b") else []
    return data + b"".join(map(gzip.decompress, packed))


def exports_with_secret(xperf: Xperf, *words: Word) -> list[str]:
    names = ["p.html", "p.pb.gz", "p.trace.json", "p.folded"]
    for name in names:
        xperf("export", "-o", name, *words)
    return [name for name in names if SECRET.encode() in unpacked(xperf.directory / name)]


def test_command_lines_can_be_left_out(xperf: Xperf, split: Path) -> None:
    for _ in range(2):
        xperf("record", "-g", "sh", "-c", f"{split} 2; true", SECRET)
    assert exports_with_secret(xperf) == ["p.html", "p.pb.gz", "p.trace.json"]
    assert exports_with_secret(xperf, "--no-command-lines") == []

    xperf("export", "-o", "change.html", "--baseline=previous", "--no-command-lines")
    assert SECRET.encode() not in unpacked(xperf.directory / "change.html")

    xperf("merge", "oprofile_data", "-o", "kept")
    xperf("merge", "oprofile_data", "-o", "clean", "--no-command-lines")
    assert exports_with_secret(xperf, "kept") == ["p.html", "p.pb.gz", "p.trace.json"]
    assert exports_with_secret(xperf, "clean") == []
    assert xperf.rows("-l", "clean") == xperf.rows("-l", "kept")
