from pathlib import Path
from typing import Any, Iterator

import pytest

pytest.register_assert_rewrite("harness", "guest")

from guest import Guest, Shell  # noqa: E402
from emulators import MACHINES, start  # noqa: E402


def pytest_generate_tests(metafunc: Any) -> None:
    """@pytest.mark.on("arm64", ...) runs a test on each machine named."""
    for mark in metafunc.definition.iter_markers("on"):
        metafunc.parametrize("machine", mark.args, indirect=True, scope="session")


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "on(*machines): the guests in which a test runs")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    """A machine's tests run together, so that it boots once."""
    items.sort(key=lambda item: item.callspec.params.get("machine", "")
               if hasattr(item, "callspec") else "")


@pytest.fixture(scope="session")
def machine(request: Any) -> str:
    return request.param


@pytest.fixture(scope="session")
def guest(machine: str, tmp_path_factory: Any) -> Iterator[Guest]:
    started = start(MACHINES[machine], tmp_path_factory.mktemp(machine))
    try:
        started.wait_for(b"@ready")
        yield started
    finally:
        started.stop()


@pytest.fixture
def shell(guest: Guest, tmp_path: Path) -> Shell:
    return Shell(guest, tmp_path)
