import os
import signal
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

pytest.register_assert_rewrite("harness")

from harness import Xperf, compile_program  # noqa: E402

# Tests look for words and numbers in output that names temporary files. These letters spell none.
tempfile._RandomNameSequence.characters = "JKQVWXZ"  # type: ignore[attr-defined]


@pytest.fixture(autouse=True)
def signals() -> Iterator[None]:
    """No test hangs, and none inherits the ignored SIGINT of a shell's background job."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test has not ended in five minutes"))
    signal.alarm(300)
    yield
    signal.alarm(0)


def open_directory() -> Iterator[Path]:
    """Unlike pytest's own, other users can enter it."""
    with tempfile.TemporaryDirectory(prefix="xperf-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


@pytest.fixture
def scratch() -> Iterator[Path]:
    yield from open_directory()


@pytest.fixture
def in_memory() -> Iterator[Path]:
    """For a session whose figures must not depend on how long a busy disk takes."""
    place = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=place) as directory:
        yield Path(directory)


@pytest.fixture(scope="session")
def programs() -> Iterator[Path]:
    """Where programs that several tests use are built."""
    yield from open_directory()


@pytest.fixture
def xperf(scratch: Path) -> Xperf:
    return Xperf(scratch)


@pytest.fixture(scope="session")
def split(programs: Path) -> Path:
    return compile_program("split.c", programs / "split", "-g")


@pytest.fixture(scope="session")
def scenes(programs: Path) -> Path:
    return compile_program("scenes.c", programs / "scenes", "-ldl")
