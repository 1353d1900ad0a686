"""The rules of current CPUs' drivers, as the scripted kernel has them."""

import json
import re
from typing import Any

import pytest

from counting import SPIN, by_name, count, refusal, stored
from harness import Xperf
from machines import arm, intel, machine, made_up

AMD = "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 97\n"
ARM_CODES = {"cpu_cycles": 0x11, "inst_retired": 0x08, "l1d_cache": 0x04, "l1d_cache_refill": 0x03}
PACKAGES = {"cpu/type": "4", "power/type": "20", "power/cpumask": "0,8",
            "power/format/event": "config:0-7", "power/events/energy-pkg": "event=2",
            "power/events/energy-pkg.unit": "Joules", "power/events/energy-pkg.scale": "0.25",
            **{f"uncore_imc_{box}/{name}": text for box in range(3) for name, text in {
                "type": str(21 + box), "cpumask": "0,8", "format/event": "config:0-7",
                "events/reads": "event=4"}.items()}}


def recorded(xperf: Xperf, event: str) -> tuple[Any, str]:
    notes = xperf("record", "--strict", "-e", event, *SPIN).stderr
    [described] = stored(xperf)["events"]
    return described, notes


def two_packages(xperf: Xperf, script: str = "paranoid=0") -> Xperf:
    return made_up(xperf, f"pmu=works package-types=20 counts=2:100,4:1000 {script}", intel(94),
                   PACKAGES)


@pytest.mark.parametrize("parts", [(0xd03, 0xd08), (0xffe, 0xfff)], ids=["tables", "none"])
def test_big_little_has_ipc_and_cache_events_before_linux_6_6(xperf: Xperf,
                                                              parts: tuple[int, int]) -> None:
    pmus: dict[str, str] = {}
    for cpu, name in enumerate(["armv8_little", "armv8_big"]):
        pmus |= {f"{name}/type": str(8 + cpu), f"{name}/cpus": str(cpu),
                 f"{name}/format/event": "config:0-15",
                 **{f"{name}/events/{event}": f"event={code}" for event, code in ARM_CODES.items()}}
    board = made_up(xperf, "pmu=works driver=arm rarity=4", arm(*parts), pmus)
    assert {ratio["pmu"]: ratio["value"] for ratio in count(board, *SPIN)["ratios"]
            if ratio["name"] == "instructions_per_cycle"} == pytest.approx(
                {"armv8_little": 0.25, "armv8_big": 0.25}, rel=0.1)
    events = count(board, "-e", "L1_DCM,L1-dcache-loads", *SPIN)["events"]
    assert len(events) == 4 and all(event["count"] for event in events)


def test_amd_samples_without_precision_what_ibs_cannot_serve(xperf: Xperf) -> None:
    zen = made_up(xperf, "pmu=works driver=amd precise=2", AMD, {"cpu/type": "4"})
    event, notes = recorded(zen, "branch-misses:pp")
    assert event["precise"] == 0 and "has precision 0 here, not the 2 asked for" in notes
    assert recorded(zen, "cycles:pp")[0]["precise"] == 2


@pytest.mark.parametrize("greatest", [0, 2, 3])
def test_capital_p_is_the_greatest_precision(xperf: Xperf, greatest: int) -> None:
    event, notes = recorded(machine(xperf, "skylake", f"precise={greatest}"), "cycles:P")
    assert event["precise"] == greatest and "precision" not in notes


def test_arm_is_never_precise(xperf: Xperf) -> None:
    board = made_up(xperf, "pmu=works driver=arm", arm(0xd08), {"armv8_pmuv3/type": "8"})
    event, notes = recorded(board, "cycles:pp")
    assert event["precise"] == 0 and "has precision 0 here" in notes


def test_guest_and_host_are_told_apart(xperf: Xperf) -> None:
    guest, host = count(machine(xperf, "skylake"), "-e", "cycles:mg,cycles:mh", *SPIN)["events"]
    assert guest["count"] == 0 < host["count"]
    assert "leave out :mg or :mh" in refusal(machine(xperf, "skylake", "no-guest"), "count", "-e",
                                             "instructions:mh")
    assert "leave out :mg" in refusal(xperf, "count", "-e", "page-faults:mg")
    assert "leave out :mg" in refusal(xperf, "record", "--sampler=ptrace", "-e", "cycles:mg")


def test_repeats_go_on_after_the_kernel_has_lowered_its_rate(xperf: Xperf) -> None:
    limit = xperf.directory / "limit"
    notes = xperf.scripted(f"pmu=works max-rate=100000 rate-file={limit}")(
        "record", "-e", "cycles", "--repeat", 3, "sh", "-c",
        f"echo 1000 >{limit}.new; mv {limit}.new {limit}; {SPIN[2]}").stderr
    assert notes.count("sampling goes on at 1000 Hz") == 1
    assert xperf.info()["runs"] == 3


def test_an_any_thread_mask_needs_paranoid_0(xperf: Xperf) -> None:
    words = ["count", "-e", "inst_retired:t"]
    errors = refusal(machine(xperf, "skylake", "driver=intel paranoid=1"), *words)
    assert "both threads of a core" in errors and "paranoid=0" in errors
    machine(xperf, "skylake", "driver=intel paranoid=0")(*words, "true")


def test_apples_pmu_gets_the_flag_that_it_insists_on(xperf: Xperf) -> None:
    mac = made_up(xperf, "pmu=works driver=apple paranoid=2", arm(0x22, implementer=0x61),
                  {"apple_pmu/type": "8", "apple_pmu/cpus": "0-1"})
    assert recorded(mac, "cycles")[0]["name"] == "cycles"
    assert "leave out :mg" in refusal(mac, "count", "-e", "cycles:mg")
    listed = json.loads(mac("help", "--format=json", "cycles").stdout)["events"]
    assert by_name(listed, "available")["cycles"]


@pytest.mark.parametrize("product, is_virtual", [("KVM Virtual Machine", True),
                                                 ("c7g.metal", False), ("", False)])
def test_an_arm64_machine_without_a_pmu_is_known_by_its_firmware(xperf: Xperf, product: str,
                                                                 is_virtual: bool) -> None:
    firmware = {"sys/class/dmi/id/product_name": product,
                "sys/class/dmi/id/sys_vendor": "Amazon EC2" if product else "Acme"}
    server = made_up(xperf, "pmu=none", arm(0xd0c), {"software/type": "1"}, firmware)
    errors = refusal(server, "count", "-e", "instructions")
    assert ("this virtual machine has no hardware counters" in errors) == is_virtual


def test_a_package_is_counted_once_over_all_its_boxes(xperf: Xperf) -> None:
    server = two_packages(xperf)
    words = ["-e", "power/energy-pkg/,uncore_imc/reads/,uncore_imc_1/reads/", "--metric",
             "watts={power/energy-pkg/}/{duration_time}*1e9", *SPIN]
    result = count(server, *words)
    energy, all_boxes, one_box = result["events"]
    assert (energy["count"], energy["value"], energy["unit"]) == (200, 50, "Joules")
    assert (all_boxes["count"], one_box["count"]) == (6000, 2000)
    assert result["metrics"][0]["value"] == pytest.approx(50 / result["seconds"], rel=0.01)
    text = server("count", *words)
    assert re.search(r"\tpower/energy-pkg/ +50\.00 Joules ", text.stdout)
    assert "power/energy-pkg/ counts for the whole machine" in text.stderr
    assert "\npower/energy-pkg/,50.00000,100.00,Joules\n" in server("count", "-b", *words).stdout


def test_what_a_package_cannot_do_is_refused(xperf: Xperf) -> None:
    server = two_packages(xperf)
    assert "use 'xperf count'" in refusal(server, "record", "-e", "power/energy-pkg/")
    assert "leave out its modifiers" in refusal(server, "count", "-e", "power/energy-pkg/u")
    assert "different units" in refusal(server, "count", "-e", "{cycles,power/energy-pkg/}")
    assert "paranoid=0" in refusal(two_packages(xperf, "paranoid=2"), "count", "-e",
                                   "power/energy-pkg/")
