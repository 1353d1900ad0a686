"""The static builds, without the system calls that came after Linux 2.6.32 (arm64: 3.7)."""

from typing import Iterator

import pytest

from guest import Shell
from harness import assert_split
from emulators import ROUNDS

on_each_architecture = pytest.mark.on("amd64", "pentium3", "sabrelite", "arm64")


@on_each_architecture
def test_libc_is_repaired_where_it_fails(shell: Shell, machine: str) -> None:
    working = {"setrlimit": "0", "getrlimit": "100200", "unlimited": "1", "fstat": "1",
               "opendir": "0", "getrandom": "0"}

    def outcomes(command: str) -> dict[str, str]:
        return dict(line.split() for line in shell(command).stdout.splitlines())

    repaired = {**working, "getrandom": "failed"}
    bare = repaired if machine == "arm64" else dict.fromkeys(working, "failed")
    assert outcomes("libc_calls-repaired") == working
    assert outcomes("old_kernel libc_calls") == bare
    assert outcomes("old_kernel libc_calls-repaired") == repaired


@pytest.fixture
def old_shell(shell: Shell, machine: str) -> Iterator[Shell]:
    """An old kernel's vdso would not make the newest clock calls, as the i386 one here does."""
    if machine == "pentium3":
        shell("sysctl vm.vdso_enabled=0")
    yield shell
    if machine == "pentium3":
        shell("sysctl vm.vdso_enabled=1")


# The programs are static because the guest's dynamic loader cannot do without the newer calls.
@on_each_architecture
@pytest.mark.parametrize("options", ["", "-g"])
def test_record_and_report(old_shell: Shell, options: str) -> None:
    old_shell(f"old_kernel xperf record {options} split-static {ROUNDS}")
    session = old_shell.session()
    assert session.info()["finished"]
    assert_split(session.rows("-l"), points=5)
    view = "report -l --format=tsv"
    assert old_shell(f"old_kernel xperf {view}").stdout == session(*view.split()).stdout


@on_each_architecture
def test_count(old_shell: Shell) -> None:
    [usual] = old_shell.count("-e page-faults split-static 1")
    [old] = old_shell.count("-e page-faults split-static 1", prefix="old_kernel")
    assert usual["count"] > 10 and old["count"] == pytest.approx(usual["count"], abs=10)


@on_each_architecture
def test_daemon_attaches_and_is_stopped(old_shell: Shell) -> None:
    old_shell("""split-static 100000 >/dev/null 2>&1 &
                 trap "kill $!" EXIT
                 old_kernel xperf record --daemon -p $!
                 usleep 500000
                 old_kernel xperf ctl stop""")
    session = old_shell.session()
    assert session.info()["finished"]
    assert_split(session.rows("-l"), points=10)
