"""The recorder's threads under ThreadSanitizer, whose reports make the harness fail."""

import ctypes
import json
import signal
from pathlib import Path

import pytest

from harness import (BUILD, WORKLOADS, Xperf, await_ready, compile_program, cue, finish, need,
                     start, wait_until)

CLOCK = ("-e", "cpu-clock")
ADDR_NO_RANDOMIZE = 0x40000


@pytest.fixture(scope="session")
def scenes(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program("scenes.c", tmp_path_factory.mktemp("programs") / "scenes", "-ldl")


@pytest.fixture
def xperf(tmp_path: Path) -> Xperf:
    """Older releases of the sanitizer cannot start under a newer kernel's random addresses."""
    personality = ctypes.CDLL(None).personality
    return Xperf(tmp_path, BUILD / "threads" / "xperf",
                 preexec_fn=lambda: personality(ADDR_NO_RANDOMIZE))


def test_stacks_across_a_checkpoint(xperf: Xperf, scenes: Path) -> None:
    xperf("record", *CLOCK, "-g", scenes, "maze", 1100)
    assert xperf.info()["stacks"]["complete"] > 0


def test_many_threads_of_a_running_process(xperf: Xperf, scenes: Path) -> None:
    with start(scenes, "server", 100, 2) as server:
        await_ready(server)
        with xperf.start("record", *CLOCK, "-t", "-p", server.pid) as recorder:
            wait_until(lambda: xperf("ctl", "status", status=None).returncode == 0)
            cue(server)
            finish(recorder)
    assert xperf.info()["samples"] > 0


def test_every_request_while_samples_arrive(xperf: Xperf, scenes: Path) -> None:
    with start(scenes, "spin", 300000) as busy:
        with xperf.start("record", *CLOCK, "-g", "--rotate", "1s", "-p", busy.pid) as recorder:
            wait_until(lambda: xperf("ctl", "status", status=None).returncode == 0)
            for request in "flush", "pause", "status", "resume", "flush":
                xperf("ctl", request)
            wait_until(lambda: any(xperf.directory.glob("oprofile_data/samples/rotated-*")))
            xperf("ctl", "stop")
            finish(recorder)
    assert xperf.info("session:*")["samples"] > 0


def test_overflowing_rings(xperf: Xperf, scenes: Path) -> None:
    with xperf.start("record", "-e", "cpu-clock:250000", "--buffer-size", "4K", scenes, "cued",
                     150) as recorder:
        await_ready(recorder)
        recorder.send_signal(signal.SIGSTOP)
        cue(recorder)
        await_ready(recorder)
        recorder.send_signal(signal.SIGCONT)
        cue(recorder)
        finish(recorder)
    assert xperf.info()["lost_samples"] > 0


def test_sampling_with_ptrace(xperf: Xperf, scenes: Path) -> None:
    xperf("record", "--sampler=ptrace", "-g", "--repeat", 2, scenes, "maze", 1100)
    assert xperf.info()["stacks"]["complete"] > 0


def test_input_that_is_replayed_to_each_run(xperf: Xperf) -> None:
    text = "line\n" * 50000
    assert xperf("record", *CLOCK, "--repeat", 3, "wc", "-l", input=text).stdout == "50000\n" * 3


def test_compactions_beside_the_folding(xperf: Xperf, scenes: Path) -> None:
    xperf("record", *CLOCK, "-g", "--memory-cap", "4M", scenes, "maze", 3000)
    manifest = xperf.directory / "oprofile_data/samples/current/manifest.json"
    assert json.loads(manifest.read_text())["generation"] > 1 and not xperf.info()["partial"]


def test_a_sync_beside_the_checkpoints(xperf: Xperf) -> None:
    """The sync cannot end before the gate exists, so a write after its start shows that it runs
    on a thread of its own."""
    log, gate = xperf.directory / "calls", xperf.directory / "gate"
    log.touch()
    held = Xperf(xperf.directory, BUILD / "threads" / "xperf-scripted",
                 {"XPERF_SCRIPT": f"call-log={log} sync-gate={gate}"}, **xperf.options)
    with held.start("record", *CLOCK, "cat") as recorder:
        wait_until(lambda: "sync\nwrite\n" in log.read_text())
        gate.touch()
        # The thread goes on to the session's directory and its parent.
        wait_until(lambda: log.read_text().count("sync") >= 3)
        finish(recorder)
    assert xperf.info()["finished"]


@pytest.mark.parametrize("flags", [("-g",), ("--wall",), ("--wall", "--sampler=ptrace")])
def test_reading_python_frames(xperf: Xperf, flags: tuple[str, ...]) -> None:
    xperf("record", *flags, "--repeat", 2, need("/usr/bin/python3"), WORKLOADS / "python_scenes.py",
          "wander", 3000, 10)
    assert "leaf_50" in xperf("export", "--format=folded").stdout
