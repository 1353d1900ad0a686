"""The Firefox Profiler's own reader loads a trace, and finds its threads and their intervals."""

import json
import os
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

import pytest

from harness import BUILD, Word, Xperf, compile_program, need, run, start, wait_until

READER = BUILD / "trace-reader" / "package" / "dist" / "profiler-cli.js"
SESSION = "test"


def environment(directory: Path) -> dict[str, str]:
    return {**os.environ, "HOME": str(directory), "PROFILER_CLI_NO_SYMBOLICATE": "1",
            "PROFILER_CLI_SESSION_DIR": str(directory / "reader")}


def reader(directory: Path, *words: Word) -> str:
    return run(need("node"), READER, *words, "--session", SESSION,
               env=environment(directory)).stdout


@contextmanager
def loaded(directory: Path, trace: Path) -> Iterator[None]:
    """Runs the daemon that answers the reader's commands. The reader's own `load` would give it
    only half a second to start, and then leave it running."""
    def has_answered() -> bool:
        assert daemon.poll() is None, daemon.communicate()
        answer = run(need("node"), READER, "thread", "list", "--session", SESSION, status=None,
                     env=environment(directory))
        return answer.returncode == 0 or "load failed" in answer.stderr

    with start(need("node"), READER, "--daemon", trace, "--session", SESSION,
               env=environment(directory)) as daemon:
        wait_until(has_answered)
        yield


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

    with loaded(tmp_path, tmp_path / "profile.trace.json"):
        threads = json.loads(reader(tmp_path, "thread", "list", "--json"))["threads"]
        assert {thread["tid"].split(":")[1] for thread in threads} >= reported
        assert {('odd "name"', f"'{tmp_path}/odd \"name\"' 10 2"), ("sleep", "sleep 0.3")} <= {
            (thread["name"], thread["processName"]) for thread in threads}
        assert {"blocked: child", "blocked: sleep"} <= {event["name"] for event in events}
        for thread in threads:
            check_thread(tmp_path, thread, events)
