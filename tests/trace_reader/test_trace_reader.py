"""The Firefox Profiler's own reader loads a trace, and finds its threads and their intervals."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from harness import BUILD, Word, Xperf, compile_program, need, run

READER = BUILD / "trace-reader" / "package" / "dist" / "profiler-cli.js"


def reader(directory: Path, *words: Word) -> str:
    """`load` leaves a process that answers the later commands, with its socket in the directory."""
    return run(need("node"), READER, *words,
               env={**os.environ, "HOME": str(directory), "PROFILER_CLI_NO_SYMBOLICATE": "1",
                    "PROFILER_CLI_SESSION_DIR": str(directory / "reader")}).stdout


def check_thread(directory: Path, thread: Any, events: list[Any]) -> None:
    markers = json.loads(reader(directory, "thread", "markers", "--thread", thread["threadHandle"],
                                "--json"))["byType"]
    written: Counter[str] = Counter()
    for event in events:
        if event["ph"] == "X" and f"{event['pid']}:{event['tid']}" == thread["tid"]:
            written[event["name"]] += event["dur"] / 1000
    read = {kind["markerName"]: kind["count"] * kind["durationStats"]["avg"] for kind in markers}
    assert read and read == pytest.approx(dict(written))


def test_a_trace_loads(tmp_path: Path) -> None:
    xperf = Xperf(tmp_path)
    xperf("record", "--wall", "-t", "sh", "-c", '"$0" 10 2; sleep 0.3',
          compile_program("split.c", tmp_path / 'odd "name"'))
    xperf("export", "-o", "profile.trace.json")
    events = json.loads((tmp_path / "profile.trace.json").read_text())["traceEvents"]
    reported = {row["tid"] for row in xperf.rows("--by=thread")}

    reader(tmp_path, "load", tmp_path / "profile.trace.json")
    try:
        threads = json.loads(reader(tmp_path, "thread", "list", "--json"))["threads"]
        assert {thread["tid"].split(":")[1] for thread in threads} >= reported
        assert {('odd "name"', f"'{tmp_path}/odd \"name\"' 10 2"), ("sleep", "sleep 0.3")} <= {
            (thread["name"], thread["processName"]) for thread in threads}
        assert {"blocked: child", "blocked: sleep"} <= {event["name"] for event in events}
        for thread in threads:
            check_thread(tmp_path, thread, events)
    finally:
        reader(tmp_path, "stop")
