"""--wall on each architecture, whose system calls and registers differ, and under Yama."""

import pytest

from guest import Shell

KINDS = "sh -c 'sleep 1 | waiting kinds'"
# A shell runs its last command in its own place, which would make xperf the program's parent.
ATTACH = """mkfifo input output
            waiting kinds <input >output &
            exec 3>input
            read ready <output
            xperf record --wall --duration 300ms -p $! || exit
            exec 3>&-
            wait"""


def assert_kinds(shell: Shell) -> None:
    waits = {(row["state"], row["waits_on"].split(":")[0])
             for row in shell.session().rows("--by=state")}
    assert waits >= {("blocked: sleep", ""), ("blocked: lock", "contended"),
                     ("blocked: pipe", "pipe"), ("blocked: poll", "pipe"), ("blocked: child", ""),
                     ("blocked: socket", "tcp 127.0.0.1")}


@pytest.mark.on("amd64", "pentium3", "armhf", "arm64")
@pytest.mark.parametrize("user, sampler", [("root", "perf"), ("user", "ptrace")])
def test_kinds_and_stacks(shell: Shell, user: str, sampler: str) -> None:
    shell(f"xperf record --wall {KINDS}", user=user)
    assert_kinds(shell)
    session = shell.session()
    assert session.info()["sampler"] == sampler
    stacks = session("export", "--format=folded").stdout.splitlines()
    assert any("on_sleep;nap;" in stack and "[blocked: sleep]" in stack for stack in stacks), stacks


@pytest.mark.on("amd64")
def test_yama_withholds_the_stacks_of_a_process_that_we_did_not_start(shell: Shell) -> None:
    try:
        shell("sysctl kernel.yama.ptrace_scope=1 kernel.perf_event_paranoid=2")
        assert "not allowed to look at" in shell(ATTACH, user="user").stderr
        states = {row["state"] for row in shell.session().rows("--by=state")}
        assert states >= {"blocked: sleep", "blocked: lock", "blocked: pipe", "blocked: child"}
        shell(f"xperf record --wall {KINDS}", user="user")
        assert_kinds(shell)
    finally:
        shell("sysctl kernel.yama.ptrace_scope=0 kernel.perf_event_paranoid=3")
