"""What the tests of counting and of counters share."""

import json
from typing import Any

from harness import Word, Xperf

SPIN = ["sh", "-c", "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done"]


def count(xperf: Xperf, *words: Word, **options: Any) -> Any:
    xperf("count", "--format=json", "-f", "counts.json", *words, **options)
    return json.loads((xperf.directory / "counts.json").read_text())


def refusal(xperf: Xperf, *words: Word) -> str:
    """The error with which count or record declines to measure a command."""
    return xperf(*words, "true", status=125).stderr


def stored(xperf: Xperf) -> Any:
    """The session's own description of its events and recordings."""
    return json.loads((xperf.directory / "oprofile_data/samples/current/manifest.json").read_text())


def by_name(items: list[Any], field: str) -> dict[str, Any]:
    return {item["name"]: item[field] for item in items}
