"""The static builds, without the system calls that came after Linux 2.6.32 (arm64: 3.7)."""

import pytest

from guest import Shell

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
