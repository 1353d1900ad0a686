"""An ordinary user at Debian's paranoid level 3, with Yama, on each architecture."""

import pytest

from guest import Shell
from harness import assert_split
from emulators import ROUNDS

on_each_architecture = pytest.mark.on("amd64", "pentium3", "armhf", "arm64")


def assert_whole_and_true(shell: Shell, points: float) -> None:
    session = shell.session()
    info = session.info()
    assert info["sampler"] == "ptrace" and info["stacks"]["complete"] > 0.98 * info["samples"]
    assert_split(session.rows("-l"), points)


@on_each_architecture
def test_split(shell: Shell) -> None:
    said = shell(f"xperf record -g split-static {4 * ROUNDS}", user="user").stderr
    assert "sampling with ptrace, as kernel.perf_event_paranoid is 3" in said
    assert_whole_and_true(shell, points=3)


@pytest.mark.on("arm64")
def test_16_threads_on_one_cpu(shell: Shell) -> None:
    """Such ticks come at random, so it takes 3,300 samples for 3.5 points to be four standard
    errors. At the same priority as the threads, xperf would get the CPU for a tenth of that."""
    program = "sh -c 'renice -n 19 -p $$ && exec split-static 7 16'"
    shell(f"xperf record -g -F 1000 {program}", user="user")
    assert shell.session().info()["samples"] > 3300
    assert_whole_and_true(shell, points=3.5)


@pytest.mark.on("arm64")
def test_a_32_bit_program_on_arm64(shell: Shell) -> None:
    shell(f"xperf record -g split-armhf {2 * ROUNDS}", user="user")
    assert_whole_and_true(shell, points=5)


@on_each_architecture
@pytest.mark.parametrize("prefix", ["", "old_kernel"])
def test_no_surprises(shell: Shell, prefix: str) -> None:
    scenes = "waits signals jobs endings" + ("" if prefix else " transfers")
    shell(f"""for scene in {scenes}; do
                  {prefix} xperf record -a -F 2000 /bin/surprises $scene 150 || exit
              done""", user="user")
    assert shell.session().info()["samples"] > 100


@on_each_architecture
def test_a_repair_does_no_harm(shell: Shell) -> None:
    shell("""for scene in copies devices messages resets hangups; do
                 xperf record -a -F 2000 /bin/cut_short $scene 150 || exit
             done""", user="user")
    assert shell.session().info()["samples"] > 20


@pytest.mark.on("amd64", "sabrelite")
def test_an_old_kernel(shell: Shell) -> None:
    shell(f"old_kernel xperf record -g split-static {2 * ROUNDS}", user="user")
    assert_whole_and_true(shell, points=5)


@pytest.mark.on("amd64")
def test_yama(shell: Shell) -> None:
    attach = "split 100000 & trap 'kill $!' EXIT; xperf record --duration 100ms -p $!"
    try:
        shell("sysctl kernel.yama.ptrace_scope=1")
        shell(f"xperf record sh -c '(split {ROUNDS} &) | cat'", user="user")
        assert_split(shell.session().rows("-l"), points=10)
        assert "ptrace_scope=0" in shell(attach, user="user", status=125).stderr
        shell("sysctl kernel.yama.ptrace_scope=2")
        assert "ptrace_scope=1" in shell("xperf record true", user="user", status=125).stderr
    finally:
        shell("sysctl kernel.yama.ptrace_scope=0")
    shell(attach, user="user")
    assert shell.session().info()["samples"] > 20
