import tempfile
from pathlib import Path
from typing import Iterator

import pytest

pytest.register_assert_rewrite("harness")

from harness import Xperf, compile_program  # noqa: E402


def open_directory() -> Iterator[Path]:
    """Unlike pytest's own, other users can enter it."""
    with tempfile.TemporaryDirectory(prefix="xperf-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


@pytest.fixture
def scratch() -> Iterator[Path]:
    yield from open_directory()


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
