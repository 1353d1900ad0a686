"""Every name that libpfm4 has for the four CPUs is in our tables, and means the same."""

import json
import os
from pathlib import Path

import pytest

from event_specs import encode_all
from harness import ROOT, Xperf, need, run

BUILDS: dict[str, tuple[str, list[str], list[str]]] = {
    "amd64": ("x86_64-linux-gnu", ["gcc"], []),
    "i386": ("i386-linux-gnu", ["gcc", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"], []),
    "armhf": ("arm-linux-gnueabihf", ["arm-linux-gnueabihf-gcc"], ["qemu-arm-static"]),
}

# These program a second register, and are left to the library.
NOT_IN_TABLES = {"FRONTEND_RETIRED", "MEM_TRANS_RETIRED",
                 "OFFCORE_RESPONSE_0", "OFFCORE_RESPONSE_1"}

# Where Intel's own list overrules libpfm4, with or without a PMU before the name.
BY_INTEL = {"UOPS_RETIRED:STALL_CYCLES": 0x18002c2, "UOPS_RETIRED:TOTAL_CYCLES": 0x108002c2}

# Where a bare name keeps OProfile's meaning, and the config that it then has.
DISAGREEMENTS = {
    "pentium3": {
        "FLOPS": 0x10, "MMX_UOPS_EXEC": 0xfb2,
        "BUS_DRDY_CLOCKS": 0x2062, "BUS_LOCK_CLOCKS": 0x2063, "BUS_TRANS_WB": 0x2067,
        "BUS_TRAN_IFETCH": 0x2068, "BUS_TRAN_INVAL": 0x2069, "BUS_TRAN_PWR": 0x206a,
        "BUS_TRANS_P": 0x206b, "BUS_TRANS_IO": 0x206c, "BUS_TRAN_BURST": 0x206e,
        "BUS_TRAN_MEM": 0x206f, "BUS_TRAN_ANY": 0x2070,
    },
    "k8": {"LOCKED_OPS": 0x424, "CPU_IO_REQUESTS_TO_MEMORY_IO": 0xa2e9},
    "skylake": {
        "L2_RQSTS": 0x2124, "CPU_CLK_THREAD_UNHALTED": 0x13c, "UOPS_RETIRED": 0x2c2,
        "MEM_INST_RETIRED": 0x11d0, **BY_INTEL,
    },
    "cortex-a9": {},
}


def library_configs(directory: Path, arch: str, pmu: str) -> dict[str, int]:
    triplet, (compiler, *flags), runner = BUILDS[arch]
    run(ROOT / "scripts" / "fetch-foreign", arch, directory, "libpfm4-dev", timeout=600)
    run(need(compiler), *flags, "-static", "-I", directory / "usr/include",
        Path(__file__).with_name("libpfm_dump.c"), directory / "usr/lib" / triplet / "libpfm.a",
        "-o", directory / "dump")
    lines = run(*map(need, runner), directory / "dump", pmu,
                env={**os.environ, "LIBPFM_FORCE_PMU": pmu}).stdout.splitlines()
    return {spec: int(config, 16) for spec, config in map(str.split, lines)
            if spec.split(":")[0] not in NOT_IN_TABLES}


def table_names(xperf: Xperf, cpu: str) -> set[str]:
    """Only a table gives a minimum count, which tells its events from the library's."""
    names = set()
    for event in json.loads(xperf("help", "-c", cpu, "--format=json").stdout)["events"]:
        masks = [name for mask in event["masks"] for name in (mask["name"], *mask["aliases"])]
        masks += ["ALL"] * event["masks_combine"]
        for name in (event["name"], *event["aliases"]) if event["minimum_count"] else ():
            names |= {name.upper(), *(f"{name}:{mask}".upper() for mask in masks)}
    return names


@pytest.mark.parametrize("cpu, arch, pmu", [
    ("pentium3", "i386", "p6"), ("k8", "amd64", "amd64_k8_revg"), ("skylake", "amd64", "skl"),
    ("cortex-a9", "armhf", "arm_ac9"),
])
def test_table_agrees_with_libpfm(tmp_path: Path, cpu: str, arch: str, pmu: str) -> None:
    xperf = Xperf(tmp_path)
    theirs = library_configs(tmp_path, arch, pmu)
    assert len(theirs) > 50

    def differences(prefix: str) -> dict[str, int]:
        ours = encode_all(xperf, cpu, [prefix + spec for spec in theirs])
        configs = {spec: int(event["config"], 16) for spec, event in zip(theirs, ours)}
        return {spec: config for spec, config in configs.items() if config != theirs[spec]}

    assert set(theirs) - table_names(xperf, cpu) == set()
    assert differences(f"{pmu}::") == (BY_INTEL if cpu == "skylake" else {})
    assert differences("") == DISAGREEMENTS[cpu]
