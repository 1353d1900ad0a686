"""Attaching to running processes, controlling a recorder, and surviving faults."""

import json
import os
import pty
import resource
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

import pytest

from harness import (Process, Xperf, await_ready, cue, finish, milliseconds, need_root, run,
                     shares, start, wait_until)

CLOCK = ("-e", "cpu-clock")


@pytest.fixture
def service(scenes: Path) -> Iterator[Process]:
    """Spins for 100 ms on each cue. A recorder attached to it ends when it does."""
    with start(scenes, "cued", 100) as process:
        await_ready(process)
        yield process


def work(service: Process) -> None:
    cue(service)
    await_ready(service)


def status(xperf: Xperf, *words: str) -> Any:
    return json.loads(xperf("ctl", "status", "--format=json", *words).stdout)


def await_recorder(xperf: Xperf) -> None:
    wait_until(lambda: xperf("ctl", "status", status=None).returncode == 0)


def hot_ms(xperf: Xperf, *words: str) -> float:
    return milliseconds(xperf.rows("-l", *words), symbol="hot")


def test_500_threads_with_two_events_and_few_descriptors(xperf: Xperf, scenes: Path) -> None:
    def lower_limit() -> None:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))

    with start(scenes, "server", 500, 8) as server:
        await_ready(server)
        xperf("record", "-e", "cpu-clock:100000,page-faults:100", "--daemon", "-p", server.pid,
              preexec_fn=lower_limit)
        cue(server)
        server.wait(120)
    xperf.await_finished()
    rows = xperf.rows("-l", "event:cpu-clock")
    assert milliseconds(rows) == pytest.approx(500 * 8 + 200, rel=0.05)
    assert milliseconds(rows, symbol="in_new_thread") == pytest.approx(100, rel=0.15)
    assert milliseconds(rows, symbol="in_child") == pytest.approx(100, rel=0.15)
    assert set(shares(rows, "application")) == {"scenes"}


def test_deeper_stack_copies_give_way_to_the_limit_on_descriptors(xperf: Xperf,
                                                                  scenes: Path) -> None:
    threads = 400 // (os.cpu_count() or 1)
    with start(scenes, "server", threads, 1) as server:
        await_ready(server)
        xperf("record", "-g", "--duration", "100ms", "-p", server.pid,
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))


def test_a_process_named_twice_counts_once(xperf: Xperf, scenes: Path, service: Process) -> None:
    with start(scenes, "cued", 50) as other:
        await_ready(other)
        xperf("record", *CLOCK, "--daemon", "-p", f"{service.pid},{other.pid}", "-p", service.pid)
        work(service)
        work(other)
        xperf("ctl", "stop")
    assert hot_ms(xperf) == pytest.approx(150, rel=0.15)


def test_an_exec_by_a_second_thread(xperf: Xperf, scenes: Path) -> None:
    one_cpu = {max(os.sched_getaffinity(0))}
    with start(scenes, "thread-exec", scenes, "spin", 100,
               preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) as target:
        await_ready(target)
        xperf("record", *CLOCK, "--daemon", "-p", target.pid)
        finish(target)
    xperf.await_finished()
    assert hot_ms(xperf) == pytest.approx(100, rel=0.15)


def test_a_deleted_program_whose_first_thread_has_ended(xperf: Xperf, scenes: Path,
                                                        scratch: Path) -> None:
    with start(shutil.copy(scenes, scratch / "app"), "leaderless", 100) as target:
        await_ready(target)
        wait_until(lambda: not Path(f"/proc/{target.pid}/maps").read_text())
        (scratch / "app").unlink()
        xperf("record", *CLOCK, "--daemon", "-p", target.pid)
        work(target)
        xperf("ctl", "stop")
    assert hot_ms(xperf, "image:*/app") == pytest.approx(100, rel=0.15)


def test_touching_a_running_program_loses_nothing(xperf: Xperf, scenes: Path,
                                                  scratch: Path) -> None:
    with start(shutil.copy(scenes, scratch / "app"), "cued", 100) as target:
        await_ready(target)
        xperf("record", *CLOCK, "-g", "--daemon", "-p", target.pid)
        os.utime(scratch / "app", (1, 1))
        work(target)
        xperf("ctl", "stop")
    (scratch / "app").unlink()
    assert hot_ms(xperf) == pytest.approx(100, rel=0.15)
    assert xperf.info()["stacks"]["truncated"] < 5


def test_a_daemon_needs_no_standard_descriptors(xperf: Xperf, service: Process) -> None:
    xperf("record", *CLOCK, "--daemon", "-p", service.pid, preexec_fn=lambda: os.closerange(0, 3))
    work(service)
    os.kill(status(xperf)["pid"], signal.SIGTERM)
    xperf.await_finished()
    assert xperf.info()["finished"] and hot_ms(xperf) == pytest.approx(100, rel=0.15)


def test_pause_resume_flush_and_stop(xperf: Xperf, service: Process) -> None:
    where = ("--session-dir", "/".join(["a long path"] * 20))
    xperf("record", *CLOCK, *where, "--daemon", "-p", service.pid)
    work(service)
    xperf("ctl", "flush", *where)
    assert hot_ms(xperf, *where) == pytest.approx(100, rel=0.15)
    assert "unfinished" in xperf("report", *where).stderr
    xperf("ctl", "pause", *where)
    assert status(xperf, *where)["state"] == "paused"
    work(service)
    xperf("ctl", "resume", *where)
    work(service)
    xperf("ctl", "stop", *where)
    assert xperf.info(*where)["finished"]
    assert hot_ms(xperf, *where) == pytest.approx(200, rel=0.15)
    assert "no recorder is running" in xperf("ctl", "status", *where, status=1).stderr
    work(service)


def test_ctl_stops_the_recording_of_a_command_but_not_the_command(xperf: Xperf,
                                                                  scenes: Path) -> None:
    with xperf.start("record", *CLOCK, scenes, "cued", 100) as recorder:
        await_ready(recorder)
        work(recorder)
        xperf("ctl", "stop")
        work(recorder)
        finish(recorder)
    assert hot_ms(xperf) == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_session(xperf: Xperf, service: Process, number: int) -> None:
    with xperf.start("record", *CLOCK, "-p", service.pid) as recorder:
        await_recorder(xperf)
        work(service)
        recorder.send_signal(number)
        finish(recorder)
    assert xperf.info()["finished"] and hot_ms(xperf) == pytest.approx(100, rel=0.15)
    work(service)


def test_delay_and_duration(xperf: Xperf, scenes: Path, service: Process) -> None:
    xperf("record", *CLOCK, "--delay", "1h", scenes, "spin", 50)
    assert xperf.info()["samples"] == 0
    with xperf.start("record", *CLOCK, "--delay", 0.1, scenes, "cued", 100) as recorder:
        await_ready(recorder)
        wait_until(lambda: status(xperf)["state"] == "recording")
        work(recorder)
        finish(recorder)
    assert hot_ms(xperf) == pytest.approx(100, rel=0.15)
    xperf("record", "--duration", "100ms", "-p", service.pid)
    assert xperf.info()["finished"]
    work(service)


def test_a_daemon_that_cannot_start_says_why(xperf: Xperf, service: Process) -> None:
    refused = xperf.scripted("paranoid=3 no-ptrace")("record", "--daemon", "-p", service.pid,
                                                     status=125)
    assert "perf_event_paranoid" in refused.stderr
    xperf("record", "--daemon", "-p", service.pid)
    second = xperf("record", "--daemon", "-p", service.pid, status=125)
    assert "another xperf is recording" in second.stderr
    xperf("ctl", "stop")


def test_only_the_owner_controls_a_recorder(xperf: Xperf, service: Process, scratch: Path) -> None:
    need_root("act as two users")
    xperf("record", "--daemon", "-p", service.pid)
    samples = scratch / "oprofile_data" / "samples"
    for path in samples, samples / ".control":
        xperf.unprivileged()("ctl", "stop", status=1)
        path.chmod(0o777)
    xperf.unprivileged()("ctl", "stop", status=1)
    assert status(xperf)["state"] == "recording"
    xperf("ctl", "stop")


def test_rotated_sessions_add_up(xperf: Xperf, scenes: Path, scratch: Path) -> None:
    def rotated() -> list[Path]:
        return list(scratch.glob("oprofile_data/samples/rotated-*"))

    said = xperf("record", *CLOCK, "--rotate", "100ms", scenes, "spin", 500).stderr
    assert len(rotated()) >= 2 and "session:rotated-*,current" in said and "--repeat" not in said
    assert {xperf.info(path)["tasks"] for path in rotated()} == {1}
    assert hot_ms(xperf, "session:rotated-*,current") == pytest.approx(500, rel=0.1)
    assert "unfinished" not in xperf("report", "session:rotated-*,current").stderr
    together = xperf.info("session:rotated-*,current")
    assert together["cpu_seconds"] == pytest.approx(0.5, rel=0.2)
    old = rotated()
    xperf("record", *CLOCK, "--rotate", "100ms", "--keep", 2, "sleep", 0.7)
    assert len(rotated()) == 2 and not set(old) & set(rotated())


def test_a_terminal_gets_one_status_line(xperf: Xperf, service: Process) -> None:
    child, terminal = pty.fork()
    if child == 0:
        os.chdir(xperf.directory)
        os.execve(xperf.program, ["xperf", "record", "-p", str(service.pid)], {"TERM": "xterm"})
    screen = b""
    while screen.count(b"Ctrl-C stops") < 2:
        screen += os.read(terminal, 4096)
    assert b"\n" not in screen.partition(b"Ctrl-C stops")[2]
    os.write(terminal, b"\x03")
    with suppress(OSError):
        while os.read(terminal, 4096):
            pass
    os.close(terminal)
    assert os.waitpid(child, 0)[1] == 0 and xperf.info()["finished"]


def test_descriptors_level_off(xperf: Xperf, scenes: Path) -> None:
    with start("sh", "-c", f"while echo ready; read x; do {scenes} children 300 0; done") as shell:
        await_ready(shell)
        xperf("record", *CLOCK, "--daemon", "-p", shell.pid)
        descriptors = Path(f"/proc/{status(xperf)['pid']}/fd")
        counts = []
        for _ in range(4):
            work(shell)
            xperf("ctl", "flush")
            counts.append(len(list(descriptors.iterdir())))
        xperf("ctl", "stop")
    assert max(counts[1:]) <= counts[0] + 2


def test_a_slow_disk_does_not_hold_up_the_recorder(xperf: Xperf, scenes: Path,
                                                   scratch: Path) -> None:
    log, gate = scratch / "calls", scratch / "gate"
    log.touch()
    with xperf.scripted(f"call-log={log} sync-gate={gate}").start(
            "record", *CLOCK, scenes, "cued", 100) as recorder:
        await_ready(recorder)
        wait_until(lambda: "sync" in log.read_text())
        work(recorder)
        wait_until(lambda: xperf.info()["samples"] > 200)
        gate.touch()
        finish(recorder)
    assert xperf.info()["finished"]


def test_ever_new_stacks_go_into_new_segments(xperf: Xperf, scenes: Path, in_memory: Path) -> None:
    xperf = Xperf(in_memory)
    xperf("record", *CLOCK, "-g", "--memory-cap", "8M", scenes, "maze", 4000)
    assert len(list(in_memory.glob("oprofile_data/samples/current/*.stacks"))) > 1
    info = xperf.info()
    assert info["samples"] + info["lost_samples"] == pytest.approx(16000, rel=0.15)
    assert info["named_samples"] > 0.99 * info["samples"]


def record_with_fault(xperf: Xperf, scenes: Path, fault: str) -> tuple[int, int, str]:
    """Appends 20 ms of work to the session, flushes, and adds 20 ms more. Returns the recorder's
    status, how many flushes it confirmed, and its stderr."""
    with xperf.scripted(fault).start("record", "-e", "cpu-clock:u", "-g", "--append", scenes,
                                     "cued", 20) as recorder:
        assert recorder.stdout
        flushed = 0
        if recorder.stdout.readline():
            work(recorder)
            flushed += xperf("ctl", "flush", status=None).returncode == 0
            # Whatever became of the recorder, the program is still there to answer.
            work(recorder)
        errors = recorder.communicate(timeout=60)[1]
    return recorder.returncode, flushed, errors


@pytest.mark.parametrize("fault", ["kill-at", "fail-at"])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_fault_at_any_write_sync_or_rename(xperf: Xperf, scenes: Path, scratch: Path, fault: str,
                                             earlier: bool) -> None:
    if earlier:
        xperf("record", "-d", "earlier", "-e", "cpu-clock:u", scenes, "children", 1, 20)
    kept = xperf.info("--session-dir", "earlier")["samples"] if earlier else 0
    for call in range(1, 100):
        run("sh", "-c", "rm -rf oprofile_data; test ! -d earlier || cp -a earlier oprofile_data",
            cwd=scratch)
        code, flushed, errors = record_with_fault(xperf, scenes, f"{fault}={call}")
        if code == 0:
            break
        assert code == (-signal.SIGKILL if fault == "kill-at" else 125), errors
        assert fault == "kill-at" or "No space left on device" in errors
        if not (earlier or flushed):
            continue
        report = xperf("report", "-l")
        info = xperf.info()
        assert all(line.endswith(" is cut short")
                   for line in report.stderr.splitlines() if "partial" in line)
        assert "damaged" not in report.stderr
        assert ("unfinished" in report.stderr) != info["finished"]
        assert not earlier or "in_child" in report.stdout
        assert not flushed or (" hot" in report.stdout and info["samples"] >= kept + 60)
        assert not flushed or not info["finished"] or info["samples"] >= kept + 120
    # The loop ended because there were no more calls to spoil, and there were many.
    assert code == 0 and call > 10


def test_a_failed_rotation_keeps_the_last_session(xperf: Xperf, scenes: Path,
                                                  scratch: Path) -> None:
    for call in range(1, 6):
        xperf("record", "true")
        xperf("record", *CLOCK, scenes, "spin", 20)
        xperf.scripted(f"kill-at={call}")("record", "true", status=-signal.SIGKILL)
        assert hot_ms(xperf, "session:*") > 10
    xperf("record", "true")
    left = {path.name for path in (scratch / "oprofile_data" / "samples").iterdir()}
    assert left == {".lock", "current", "previous"}
