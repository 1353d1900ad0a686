"""What would disturb a real machine: sysctls, whole-machine recording, CPU hotplug and modules."""

import json
from typing import Iterator

import pytest

from guest import Shell
from harness import Row, shares
from emulators import ROUNDS

pytestmark = pytest.mark.on("two_cpus")

REMEDY = "sudo sysctl kernel.perf_event_paranoid=2"
CPU_1 = "/sys/devices/system/cpu/cpu1/online"
GROUP = "/sys/fs/cgroup/service"
ACTIVATE = "echo +pids >/sys/fs/cgroup/cgroup.subtree_control"
RECORD = "xperf record -F 997"  # emulated interrupts are slow


def assert_named(rows: list[Row], application: str) -> None:
    """This guest's clock runs on while the host is busy, so shares would prove nothing."""
    found = shares([row for row in rows if row["image"] == row["application"] == application],
                   "symbol")
    assert {"half", "three_tenths", "fifth"} <= found.keys(), rows[:20]


@pytest.fixture(autouse=True)
def restored(shell: Shell) -> Iterator[None]:
    yield
    shell(f"sysctl kernel.perf_event_paranoid=3; echo 1 >{CPU_1}")


@pytest.fixture
def busy(shell: Shell) -> Iterator[None]:
    """`split` runs on CPU 1 in GROUP, and `split-static` on CPU 0 outside it."""
    pids = shell(f"""{ACTIVATE}; mkdir -p {GROUP}
                     taskset 2 split 1000000 >/dev/null 2>&1 &
                     echo $! | tee {GROUP}/cgroup.procs
                     until grep -q libc /proc/$!/maps; do usleep 10000; done
                     taskset 1 split-static 1000000 >/dev/null 2>&1 &
                     echo $!""").stdout.split()
    yield
    shell(f"kill {' '.join(pids)}")


# This comes first, because nothing undoes the remedy.
def test_cgroup_without_the_controller_gets_a_remedy_that_works(shell: Shell) -> None:
    """Such is cgroup2 from when it is mounted until a controller is enabled, as systemd does."""
    command = f"xperf count -e page-faults -i 10:1 --cgroup {GROUP}"
    assert ACTIVATE in shell(f"mkdir {GROUP}; {command}", status=125).stderr
    shell(f"{ACTIVATE}; {command}")


@pytest.mark.parametrize("command", ["record --strict -e cpu-clock", "count"])
def test_paranoid_3_gives_a_remedy_that_works(shell: Shell, command: str) -> None:
    assert REMEDY in shell(f"xperf {command} split 1", user="user", status=125).stderr
    shell(REMEDY.removeprefix("sudo "))
    shell(f"xperf {command} split 1", user="user")


def test_make_check_gives_that_remedy_too(shell: Shell) -> None:
    command = "with-profiling xperf echo ran"
    refused = shell(command, user="user", status=1)
    assert REMEDY in refused.stderr and refused.stdout == ""
    assert shell(command).stdout == "ran\n"
    shell(REMEDY.removeprefix("sudo "))
    assert shell(command, user="user").stdout == "ran\n"


def test_ordinary_user_is_told_what_the_whole_machine_takes(shell: Shell) -> None:
    shell(REMEDY.removeprefix("sudo "))
    command = f"{RECORD} -s --duration 0.2"
    assert "perf_event_paranoid=0" in shell(command, user="user", status=125).stderr
    shell("sysctl kernel.perf_event_paranoid=0")
    shell(command, user="user")


@pytest.mark.usefixtures("busy")
def test_running_processes_are_seen(shell: Shell) -> None:
    shell(f"{RECORD} -s --duration 3")
    rows = shell.session().rows("-l")
    for name in "split", "split-static":
        assert_named(rows, name)


def test_kernel_threads_and_modules_are_named(shell: Shell) -> None:
    """The loop driver does its work in kernel threads. It is loaded while xperf records."""
    shell(f"""{RECORD} -s --daemon
             insmod /lib/loop.ko
             truncate -s 16M disk
             losetup /dev/loop0 disk
             dd if=/dev/zero of=/dev/loop0 oflag=direct bs=512 count=30000
             xperf ctl stop""")
    rows = shell.session().rows("-l")
    assert [row for row in rows if row["application"] == "[kworker]"
            and row["image"] == "[loop]" and row["symbol"] == "loop_process_work"], rows[:20]


@pytest.mark.parametrize("online_at_start", [0, 1])
def test_cpu_that_comes_on_line_is_sampled(shell: Shell, online_at_start: int) -> None:
    shell(f"""echo {online_at_start} >{CPU_1}
              {RECORD} -s --daemon
              echo 0 >{CPU_1}
              split-static {3 * ROUNDS}
              echo 1 >{CPU_1}
              sleep 2
              taskset 2 split {3 * ROUNDS}
              xperf ctl stop""")
    session = shell.session()
    assert session.info()["finished"]
    for name in "split", "split-static":
        assert_named(session.rows("-l"), name)


@pytest.mark.usefixtures("busy")
def test_cgroup_is_recorded_alone(shell: Shell) -> None:
    shell(f"{RECORD} --cgroup {GROUP} --duration 3")
    rows = shell.session().rows("-l")
    assert_named(rows, "split")
    assert "split-static" not in shares(rows, "application")


@pytest.mark.parametrize("target, sees", [
    ("-s", {0, 1}), ("-C 0", {0}), ("-C 1", {1}), (f"--cgroup {GROUP}", {1})])
def test_count_covers_its_target_only(shell: Shell, target: str, sees: set[int]) -> None:
    """A program on each CPU touches a known number of pages; that on CPU 1 is in GROUP."""
    pages = 10000, 30000
    touch = "taskset {} dd if=/dev/zero of=/dev/null count=1 bs={}"
    output = shell(f"""{ACTIVATE}; mkdir -p {GROUP}
                       echo never >/sys/kernel/mm/transparent_hugepage/enabled
                       xperf count --format=json -e page-faults {target} &
                       until ls -l /proc/$!/fd | grep -q perf_event; do usleep 10000; done
                       sleep 1
                       {touch.format(1, pages[0] * 4096)}
                       (echo 0 >{GROUP}/cgroup.procs; {touch.format(2, pages[1] * 4096)})
                       kill -TERM $!
                       wait $!""").stdout
    [event] = json.loads(output)["events"]
    assert event["count"] == pytest.approx(sum(pages[cpu] for cpu in sees), abs=2000)
