import json
import re
import socket

import pytest

from harness import Xperf
from machines import machine


def finding(xperf: Xperf, key: str, status: int = 0) -> str:
    check = json.loads(xperf("doctor", "--format=json", status=status).stdout)["checks"][key]
    return "{result}: {detail}; {remedy}".format(**check)


@pytest.mark.parametrize("privileged", [True, False])
def test_findings_agree_with_what_count_can_do(xperf: Xperf, privileged: bool) -> None:
    user = xperf if privileged else xperf.unprivileged()
    for key, event in ("counting", "cycles"), ("kernel_mode", "page-faults:k"):
        works = user("count", "--strict", "-e", event, "true", status=None).returncode == 0
        assert finding(user, key).startswith("yes") == works
    assert finding(user, "timer_sampling").startswith("yes")


def test_the_text_has_every_finding_and_no_host_name(xperf: Xperf) -> None:
    text = xperf("doctor").stdout
    for key in json.loads(xperf("doctor", "--format=json").stdout)["checks"]:
        assert re.search(f"^{key.replace('_', ' ')} +(yes|NO|-)", text, re.MULTILINE)
    assert "xperf can record here" in text
    assert f" {socket.gethostname()} " not in text.splitlines()[0]


@pytest.mark.parametrize("script, key, expected, status", [
    ("no-perf-events", "kernel_support", "no: .*CONFIG_PERF_EVENTS", 1),
    ("no-perf-events", "counting", "untried", 1),
    ("seccomp errno=ENOSYS", "kernel_support", "yes", 1),
    ("seccomp errno=ENOSYS", "permission", "no: .*seccomp", 1),
    ("paranoid=4", "permission", "no: .*is 4.*paranoid=2", 1),
    ("paranoid=2", "kernel_mode", "no: .*paranoid=1", 0),
    ("paranoid=1", "whole_machine", "no: .*paranoid=0", 0),
    ("pmu=none", "hardware_counters", "no: .*no hardware counters", 0),
    ("pmu=works", "overflow_interrupts", "yes", 0),
    ("pmu=silent", "overflow_interrupts", "no: .*never arrives", 0),
    ("pmu=dead", "hardware_counters", "yes", 0),
    ("pmu=dead", "counting", "no: .*is dead", 0),
    ("pmu=works counters=2 held=2", "counting", "no: .*held", 0),
    ("locked=0", "locked_memory", "no: .*perf_event_mlock_kb", 1),
    ("locked=500", "locked_memory", "yes: only", 0),
    ("linux=3.14", "kernel_features", "yes: xperf does without mmap2", 0),
])
def test_a_fault_is_found_by_trying(xperf: Xperf, script: str, key: str, expected: str,
                                    status: int) -> None:
    assert re.match(expected, finding(xperf.scripted(f"{script} no-ptrace"), key, status))
    assert finding(xperf.scripted(script), "ptrace").startswith("yes")


def test_free_counters_are_counted(xperf: Xperf) -> None:
    assert re.match("yes: 3; .*nmi_watchdog=0", finding(machine(xperf, "k8"), "free_counters"))


@pytest.mark.parametrize("address, expected", [("0" * 16, "no: .*kptr_restrict"), ("c1000", "yes")])
def test_hidden_kernel_addresses_are_noticed(xperf: Xperf, address: str, expected: str) -> None:
    (xperf.directory / "proc").mkdir()
    (xperf.directory / "proc" / "kallsyms").write_text(f"0000 A first\n{address} T _text\n")
    assert re.match(expected, finding(xperf.scripted(f"machine={xperf.directory}"),
                                      "kernel_symbols"))


def test_bad_usage(xperf: Xperf) -> None:
    assert "choose from text, json" in xperf("doctor", "--format=xml", status=2).stderr
    assert "'./app' is not an option" in xperf("doctor", "./app", status=2).stderr
