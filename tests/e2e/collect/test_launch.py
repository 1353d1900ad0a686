"""The command runs under `count` and `record` just as it would alone."""

import os
import pty
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

import pytest

from harness import Word, Xperf, run

Words = list[Word]


@pytest.fixture(params=["count", "record"])
def verb(request: Any) -> Words:
    """The words that run a command and leave standard output to it."""
    return ["count", "-f", os.devnull] if request.param == "count" else ["record"]


def test_arguments_and_environment_arrive_unchanged(xperf: Xperf, verb: Words) -> None:
    words = ["-e", "", "a b", "--help", "!#:+", "\udcff", "--"]
    assert xperf(*verb, "printf", "%s|", *words).stdout == "|".join(words) + "|"
    assert xperf(*verb, "env", "-0").stdout == run("env", "-0", env=xperf.env).stdout


def unusual_inheritance() -> None:
    for number in signal.SIGCHLD, signal.SIGINT, signal.SIGUSR2:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))
    hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, hard))


@pytest.mark.parametrize("prepare", [None, unusual_inheritance])
def test_signal_state_and_limits_arrive_unchanged(xperf: Xperf, verb: Words, prepare: Any) -> None:
    def state(text: str) -> list[Any]:
        # Signals from 32 up include the C library's own, which starting a thread takes over.
        return [int(line.split()[1], 16) % 2**31 if line.startswith("Sig") else line
                for line in text.splitlines()
                if line.startswith(("SigBlk", "SigIgn", "Max open", "Max locked"))]

    show = ["cat", "/proc/self/status", "/proc/self/limits"]
    alone = state(run(*show, preexec_fn=prepare).stdout)
    assert len(alone) == 4
    assert state(xperf(*verb, "--repeat", 2, *show, preexec_fn=prepare).stdout) == alone * 2


def test_exit_status_survives_an_ignored_sigchld(xperf: Xperf, verb: Words) -> None:
    xperf(*verb, "false", status=1, preexec_fn=unusual_inheritance)


@pytest.mark.parametrize("closing", ["", "<&-", ">&-", "<&- >&- 2>&-"])
def test_descriptors_arrive_unchanged(xperf: Xperf, verb: Words, closing: str) -> None:
    script = 'for n in $(seq 0 63); do [ -e /proc/$$/fd/$n ] && open="$open $n"; done; echo $open >'

    def descriptors(name: str, *words: Word) -> str:
        run("sh", "-c", f'exec "$@" 7</dev/null {closing}', "sh", *words,
            "sh", "-c", script + name, cwd=xperf.directory)
        return (xperf.directory / name).read_text()

    assert descriptors("under", xperf.program, *verb) == descriptors("alone")


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -KILL $$", 137)])
def test_the_commands_status_is_passed_on(xperf: Xperf, verb: Words, script: str,
                                          status: int) -> None:
    xperf(*verb, "sh", "-c", script, status=status)


@pytest.mark.parametrize("name, contents, mode, status, said", [
    ("missing", b"", 0o755, 127, "no such command in PATH"),
    ("app", b"", 0o755, 127, "did you mean ./app?"),
    ("10000", b"", 0o755, 127, "-e cycles:10000"),
    ("ls -l", b"", 0o755, 127, "separate words"),
    ("./app", b"", 0o644, 126, "chmod +x ./app"),
    ("/", b"", 0o755, 126, "is a directory"),
    ("./app", b"#!/no/python\n", 0o755, 127, "interpreter, /no/python, does not exist"),
    ("./app", b"#!/bin/sh\r\n", 0o755, 127, "carriage returns"),
    ("./app", b"\x7fELF\0\0\0\0", 0o755, 126, "not a program for this machine"),
    ("./app", b"echo no first line >&2; exit 9", 0o755, 9, "no first line"),
])
def test_a_command_is_found_as_by_a_shell(xperf: Xperf, verb: Words, name: str, contents: bytes,
                                          mode: int, status: int, said: str) -> None:
    (xperf.directory / "app").write_bytes(contents)
    (xperf.directory / "app").chmod(mode)
    xperf.env["PATH"] = "/usr/bin:/bin"
    assert said in xperf(*verb, name, status=status).stderr


def test_a_refused_event_leaves_the_command_unrun(xperf: Xperf, verb: Words) -> None:
    # run() also waits for every holder of the output pipes, so a child left behind would show.
    xperf.scripted("pmu=none")(*verb, "-e", "instructions", "touch", "ran", status=125)
    assert not (xperf.directory / "ran").exists()


def test_a_file_is_rewound_to_where_it_was(xperf: Xperf, verb: Words, scratch: Path) -> None:
    (scratch / "input").write_text("skipped,kept,")
    with open(scratch / "input", "rb", buffering=0) as file:
        file.seek(len("skipped,"))
        assert xperf(*verb, "--repeat", 3, "cat", stdin=file).stdout == "kept," * 3


def test_every_run_reads_the_whole_pipe(xperf: Xperf, verb: Words) -> None:
    text = "".join(f"{number}\n" for number in range(100_000))
    alone = run("cksum", input=text).stdout
    assert xperf(*verb, "--repeat", 3, "cksum", input=text).stdout == alone * 3


def test_a_socket_is_replayed_too(xperf: Xperf, verb: Words) -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"hello,")
        ours.shutdown(socket.SHUT_WR)
        assert xperf(*verb, "--repeat", 2, "cat", stdin=theirs).stdout == "hello," * 2


@pytest.fixture
def open_pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    yield ends
    for end in ends:
        os.close(end)


def test_a_pipe_that_stays_open_is_not_waited_for(xperf: Xperf, verb: Words,
                                                  open_pipe: tuple[int, int]) -> None:
    reader, writer = open_pipe
    xperf(*verb, "--repeat", 2, "true", stdin=reader)
    os.write(writer, b"one\n")
    assert xperf(*verb, "--repeat", 3, "head", "-1", stdin=reader).stdout == "one\n" * 3


def test_input_that_no_run_reads_stays_in_the_pipe(xperf: Xperf, verb: Words,
                                                   open_pipe: tuple[int, int]) -> None:
    reader, writer = open_pipe
    os.write(writer, b"for later,")
    xperf(*verb, "--repeat", 2, "true", stdin=reader)
    os.write(writer, b"end")
    assert os.read(reader, 100) == b"for later,end"


def test_an_endless_pipe_is_read_only_as_needed(xperf: Xperf, verb: Words) -> None:
    result = run("sh", "-c", 'yes | "$@"', "sh", xperf.program, *verb, "--repeat", 2, "head", "-2",
                 cwd=xperf.directory)
    assert result.stdout == "y\n" * 4


# Names the sender of a SIGINT, and exits with 42 unless a second one follows.
TALLY = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
print("sender", signal.sigwaitinfo([signal.SIGINT]).si_pid, flush=True)
raise SystemExit(43 if signal.sigtimedwait([signal.SIGINT], 0.1) else 42)
"""


def test_a_signal_sent_to_xperf_reaches_the_command(xperf: Xperf, verb: Words) -> None:
    words = [str(word) for word in (xperf.program, *verb, sys.executable, "-c", TALLY)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=xperf.directory) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == f"sender {process.pid}\n"
        assert process.wait(60) == 42


def test_ctrl_c_reaches_the_command_once(xperf: Xperf, verb: Words) -> None:
    terminal, tty = pty.openpty()
    words = ["setsid", "--ctty", "--wait", xperf.program, *verb, sys.executable, "-c", TALLY]
    with subprocess.Popen([str(word) for word in words], stdin=tty, stdout=subprocess.PIPE,
                          text=True, cwd=xperf.directory) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        os.write(terminal, b"\x03")
        assert process.stdout.readline() == "sender 0\n"
        assert process.wait(60) == 42
    os.close(terminal)
    os.close(tty)
