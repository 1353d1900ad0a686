"""Runs the built xperf as a user would, in a scratch directory."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, NoReturn, Optional, Sequence, Union

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("XPERF_BUILD", "build")
WORKLOADS = ROOT / "tests" / "workloads"
NOBODY = 65534

Word = Union[str, float, Path]
Row = dict[str, str]
Result = subprocess.CompletedProcess[str]
Process = subprocess.Popen[str]


def cannot_run(reason: str) -> NoReturn:
    """Skips the test. CI provides everything, so there a skip is a failure."""
    if os.environ.get("XPERF_NO_SKIP"):
        pytest.fail(f"this test may not be skipped: {reason}")
    pytest.skip(reason)
    raise AssertionError


def need(program: str) -> str:
    return shutil.which(program) or cannot_run(f"{program} is not installed")


def need_runtime(name: str, program: str) -> Path:
    """A program of a runtime from scripts/fetch-runtimes, such as python3 of python-3.13."""
    path = Path(os.environ.get("XPERF_RUNTIMES", BUILD / "runtimes")) / name / "bin" / program
    if not path.exists():
        cannot_run(f"{name} is not installed; run 'make runtimes'")
    return path


def need_root(purpose: str) -> None:
    if os.geteuid() != 0:
        cannot_run(f"only root can {purpose}")


def run(*words: Word, status: Optional[int] = 0, **options: Any) -> Result:
    """Runs a program and checks its exit status, unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", 120)
    result = subprocess.run([str(word) for word in words], capture_output=True,
                            encoding="utf-8", errors="surrogateescape", **options)
    assert "Sanitizer" not in result.stderr and "runtime error:" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, f"{words}\n{result.stderr}"
    return result


@contextmanager
def start(*words: Word, **options: Any) -> Iterator[Process]:
    """Runs a program in the background, on pipes; it and its children end with the block."""
    pipes: dict[str, Any] = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen([str(word) for word in words], encoding="utf-8", start_new_session=True,
                          **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def await_ready(process: Process) -> None:
    assert process.stdout and process.stdout.readline() == "ready\n"


def cue(process: Process) -> None:
    assert process.stdin
    process.stdin.write("\n")
    process.stdin.flush()


def finish(process: Process, status: int = 0) -> str:
    """Closes its input, waits for it to end, and returns its stderr."""
    errors = process.communicate(timeout=120)[1] or ""
    assert process.returncode == status and "Sanitizer" not in errors, errors
    return errors


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)


def compile_program(source: Union[str, Path], output: Path, *flags: Word, cc: str = "gcc") -> Path:
    """Builds a workload, given by name or path, at -O2 unless the flags say otherwise."""
    # Without gcc-multilib, which excludes the cross compilers, -m32 does not find <asm/...>.
    headers = ["-idirafter", "/usr/include/x86_64-linux-gnu"] if "-m32" in flags else []
    run(need(cc), "-O2", "-pthread", *headers, WORKLOADS / source, *flags, "-o", output)
    return output


class Xperf:
    """xperf("record", program) runs it in `directory` and expects success."""

    def __init__(self, directory: Path, program: Path = BUILD / "xperf",
                 env: Optional[dict[str, str]] = None, **options: Any) -> None:
        self.directory = directory
        self.program = program
        self.env = {**os.environ, **(env or {})}
        self.options = options

    def __call__(self, *words: Word, **options: Any) -> Result:
        defaults: dict[str, Any] = {"cwd": self.directory, "env": self.env, **self.options}
        return run(self.program, *words, **{**defaults, **options})

    def start(self, *words: Word, **options: Any) -> ContextManager[Process]:
        return start(self.program, *words, cwd=self.directory, env=self.env,
                     **{**self.options, **options})

    def scripted(self, script: str) -> "Xperf":
        """The same, on the scripted kernel of tests/scripted."""
        return Xperf(self.directory, BUILD / "tests" / "xperf-scripted",
                     {**self.env, "XPERF_SCRIPT": script}, **self.options)

    def unprivileged(self) -> "Xperf":
        """The same, as an ordinary user."""
        if os.geteuid() != 0:
            return self
        os.chown(self.directory, NOBODY, NOBODY)
        copy = self.directory / f".{self.program.name}"
        shutil.copy(self.program, copy)
        return Xperf(self.directory, copy, self.env, user=NOBODY, group=NOBODY, extra_groups=[])

    def rows(self, *words: Word) -> list[Row]:
        titles, *lines = self("report", "--format=tsv", *words).stdout.splitlines()
        return [dict(zip(titles.split("\t"), line.split("\t"))) for line in lines]

    def await_finished(self) -> None:
        """Waits for a recorder in the background to end by itself."""
        wait_until(lambda: "no recorder" in self("ctl", "status", status=None).stderr)

    def info(self, *words: Word) -> Any:
        return json.loads(self("info", "--format=json", *words).stdout)


def shares(rows: Sequence[Row], column: str) -> dict[str, float]:
    """Each value's percentage of the rows' total weight."""
    total = sum(int(row["weight"]) for row in rows)
    result: dict[str, float] = {}
    for row in rows:
        result[row[column]] = result.get(row[column], 0) + 100 * int(row["weight"]) / total
    return result


def split_error(rows: Sequence[Row]) -> float:
    """By how many points, at worst, the rows of `report -l` miss split.c's true profile."""
    found = shares(rows, "symbol")
    return max(abs(found.get(name, 0) - share)
               for name, share in (("half", 50), ("three_tenths", 30), ("fifth", 20)))


def assert_split(rows: Sequence[Row], points: float = 2) -> None:
    assert split_error(rows) <= points, shares(rows, "symbol")


def milliseconds(rows: Sequence[Row], **wanted: str) -> float:
    """The time in the rows of a clock event that have these values."""
    return sum(int(row["weight"]) for row in rows if wanted.items() <= row.items()) / 1e6
