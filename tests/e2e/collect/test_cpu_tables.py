"""The tables of current CPUs and --event-files, against what the vendors publish."""

import json
import os
import pty
import re
from pathlib import Path
from typing import Any

import pytest

from event_specs import encode_all
from harness import Xperf, cannot_run, need, run
from machines import write_tree

INTEL = {
    "skylake": "SKL/events/skylake", "icelakex": "ICX/events/icelakex",
    "sapphirerapids": "SPR/events/sapphirerapids", "emeraldrapids": "EMR/events/emeraldrapids",
    "graniterapids": "GNR/events/graniterapids", "goldencove": "ADL/events/alderlake_goldencove",
    "gracemont": "ADL/events/alderlake_gracemont", "crestmont": "MTL/events/meteorlake_crestmont",
    "redwoodcove": "MTL/events/meteorlake_redwoodcove",
}
ARM = ["cortex-a53", "cortex-a55", "cortex-a72", "cortex-a76",
       "neoverse-n1", "neoverse-v1", "neoverse-v2"]
# The kernel is asked for a fixed counter by the code of its event on a general one.
FIXED = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c, "CPU_CLK_UNHALTED.CORE": 0x3c,
         "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c}
SHIFTS = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23,
          "CounterMask": 24}
DEVICES = "sys/bus/event_source/devices"
ALDER_LAKE = "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 151\n"
MAPFILE = "Family-model,Version,Filename,EventType\nGenuineIntel-6-97,V1,/core.json,core\n"
EVENT = {"EventName": "A.B", "EventCode": "0x12", "UMask": "0x34"}


@pytest.fixture(scope="module")
def published(tmp_path_factory: pytest.TempPathFactory) -> Path:
    packed = Path(os.environ.get("XPERF_TEST_DATA", "/none"), "cpu-data.tar.xz")
    if not packed.exists():
        cannot_run("XPERF_TEST_DATA has no files of Intel's and Arm's")
    directory = tmp_path_factory.mktemp("published")
    run("tar", "-xf", packed, "--no-same-owner", "-C", directory)
    return directory / "cpu-data"


def answer(xperf: Xperf, *words: Any) -> Any:
    return json.loads(xperf("help", "--format=json", *words).stdout)


def encodings(xperf: Xperf, cpu: str, names: list[str]) -> dict[str, tuple[int, int]]:
    return {name: (int(event["config"], 16), int(event["config1"], 16))
            for name, event in zip(names, encode_all(xperf, cpu, names))}


def listed_names(xperf: Xperf, cpu: str, built_in_only: bool) -> list[str]:
    """Only a table gives a minimum count, which tells its events from libpfm4's."""
    return [name for event in answer(xperf, "-c", cpu)["events"]
            if event["source"] == "native" and (event["minimum_count"] or not built_in_only)
            for name in [f"{event['name']}.{mask['name']}" for mask in event["masks"]]
            or [event["name"]]]


def intel_encodings(published: Path, cpu: str) -> dict[str, tuple[int, int]]:
    result = {}
    for event in json.loads((published / f"intel/{INTEL[cpu]}_core.json").read_text())["Events"]:
        config = sum(int(event.get(key, "0").split(",")[0], 0) << shift
                     for key, shift in SHIFTS.items())
        result[event["EventName"]] = (FIXED.get(event["EventName"], config),
                                      int(event["MSRValue"], 0))
    return result


def posing(xperf: Xperf, scratch: Path, cpuinfo: str, pmus: dict[str, str]) -> Xperf:
    files = {"proc/cpuinfo": cpuinfo, **{f"{DEVICES}/{name}": text for name, text in pmus.items()}}
    return xperf.scripted(f"machine={write_tree(scratch / 'machine', files)}")


def placements(xperf: Xperf, spec: str) -> list[tuple[int, int]]:
    return [(it["type"], int(it["config"], 16)) for it in answer(xperf, "--encode", spec)["events"]]


@pytest.mark.parametrize("cpu", INTEL)
def test_no_name_differs_from_intels(xperf: Xperf, published: Path, cpu: str) -> None:
    theirs = intel_encodings(published, cpu)
    if cpu != "skylake":  # its table also has OProfile's and libpfm4's own names
        assert [name for name in listed_names(xperf, cpu, True) if name.upper() not in theirs
                and not re.match("slots|topdown-", name)] == []
    names = sorted({name.upper() for name in listed_names(xperf, cpu, False)} & set(theirs))
    assert len(names) > 60
    assert encodings(xperf, cpu, names) == {name: theirs[name] for name in names}


@pytest.mark.parametrize("cpu", ARM)
def test_no_name_differs_from_arms(xperf: Xperf, published: Path, cpu: str) -> None:
    events = json.loads(next(published.rglob(f"{cpu}.json")).read_text())["events"]
    theirs = ({name: int(it["code"], 16) for name, it in events.items()} if "neoverse" in cpu
              else {it["name"]: it["code"] for it in events if "name" in it and "code" in it})
    names = listed_names(xperf, cpu, True)
    assert encodings(xperf, cpu, names) == {name: (theirs[name], 0) for name in names}
    xperf.env["XPERF_EVENT_FILES"] = str(published)
    assert encodings(xperf, cpu, list(theirs)) == {name: (theirs[name], 0) for name in theirs}


@pytest.mark.parametrize("cpu, model", [("zen2", "23-31"), ("zen3", "25-1")])
def test_no_name_differs_from_perfs(xperf: Xperf, scratch: Path, cpu: str, model: str) -> None:
    write_tree(scratch / DEVICES / "cpu", {"type": "4", "format/event": "config:0-7,32-35",
                                           "format/umask": "config:8-15"})
    text = run(need("perf"), "list", "--details", "pmu", env={
        **os.environ, "SYSFS_PATH": str(scratch / "sys"), "PERF_CPUID": f"AuthenticAMD-{model}-0"})
    theirs = {}
    for name, terms in re.findall(r"^  (\S+)\s+\[[^/]*?\]\s+cpu/(\S+)/", text.stdout, re.M):
        fields = {key: int(value, 0) for key, value in re.findall(r"(event|umask)=(\w+)", terms)}
        theirs[name] = (fields["event"] & 0xff | fields["event"] >> 8 << 32
                        | fields.get("umask", 0) << 8, 0)
    if not theirs:
        cannot_run("this perf lists no events for AMD's CPUs")
    names = [name for name in listed_names(xperf, cpu, True) if name in theirs]
    assert len(names) > 50
    assert encodings(xperf, cpu, names) == {name: theirs[name] for name in names}


def test_libpfm_never_overrules_intel(xperf: Xperf) -> None:
    """The modifier intx is libpfm4's alone, but its code for this event is that of the slots."""
    event = answer(xperf, "-c", "spr", "--encode", "spr::TOPDOWN:BAD_SPEC_SLOTS")
    assert event["config"] == "0x4a4"
    xperf("help", "-c", "spr", "--encode", "TOPDOWN:BAD_SPEC_SLOTS:intx=0", status=1)
    assert "libpfm4 is too old" in xperf("help", "-c", "crestmont", "--encode", "ocr",
                                         status=1).stderr


def test_every_loaded_event_is_intels(xperf: Xperf, published: Path) -> None:
    theirs = intel_encodings(published, "sapphirerapids")
    xperf.env["XPERF_EVENT_FILES"] = str(published / "intel")
    assert encodings(xperf, "GenuineIntel-6-8F", list(theirs)) == theirs


@pytest.mark.parametrize("cpu, name, formula", [
    ("sapphirerapids", "cpi", "{CPU_CLK_UNHALTED.THREAD} / {INST_RETIRED.ANY}"),
    ("0x41d4f", "l2_cache_miss_ratio", "{L2D_CACHE_REFILL} / {L2D_CACHE}"),
])
def test_formulas_are_loaded(xperf: Xperf, published: Path, cpu: str, name: str,
                             formula: str) -> None:
    metrics = answer(xperf, "-c", cpu, "--event-files", published, "--metrics")["metrics"]
    assert [it["formula"] for it in metrics if it["name"] == name and it["available"]] == [formula]


@pytest.mark.parametrize("cpu_id, cpu", [
    ("GenuineIntel-6-8F-8", "sapphirerapids"), ("genuineintel-6-b7", "alderlake"),
    ("GenuineIntel-6-BE", "gracemont"), ("GenuineIntel-6-AA", "meteorlake"),
    ("AuthenticAMD-23-71", "zen2"), ("AuthenticAMD-25-21", "zen3"), ("AuthenticAMD-25-61", "zen4"),
    ("AuthenticAMD-26-44", "zen5"), ("0x41d08", "cortex-a72"), ("0x410fd4f0", "neoverse-v2"),
])
def test_ids_choose_their_table(xperf: Xperf, cpu_id: str, cpu: str) -> None:
    assert answer(xperf, "-c", cpu_id, "--presets")["cpu_type"] == cpu


def test_each_type_of_intel_core_has_its_own_codes(xperf: Xperf, scratch: Path) -> None:
    hybrid = posing(xperf, scratch, ALDER_LAKE, {"cpu_core/type": "4", "cpu_core/cpus": "0-3",
                                                 "cpu_atom/type": "10", "cpu_atom/cpus": "4-7"})
    assert placements(hybrid, "br_inst_retired.cond") == [(4, 0x11c4), (10, 0x7ec4)]
    assert placements(hybrid, "L1_DCM") == [(4, 0x151), (10, 0x8d1)]
    assert "on cpu_atom cores" in hybrid("help", "--encode", "l1d.replacement").stderr
    events = answer(hybrid, "--encode", "{cycles,instructions}:u,cs")["events"]
    assert [(it["pmu"], it["group"], it["leads_group"], it["exclude_kernel"]) for it in events] == [
        ("cpu_atom", 1, True, 1), ("cpu_core", 2, True, 1),
        ("cpu_atom", 1, False, 1), ("cpu_core", 2, False, 1), ("", 0, False, 0)]


def test_big_little_has_a_table_for_each_core(xperf: Xperf, scratch: Path) -> None:
    cpuinfo = "".join(f"processor\t: {cpu}\nCPU implementer\t: 0x41\nCPU part\t: {part}\n\n"
                      for cpu, part in enumerate(["0xd03", "0xd03", "0xd08"]))
    board = posing(xperf, scratch, cpuinfo, {"little/type": "8", "little/cpus": "0-1",
                                             "big/type": "9", "big/cpus": "2"})
    assert placements(board, "L1_DCM") == [(9, 3), (8, 3)]
    assert placements(board, "VFP_SPEC") == [(9, 0x75)]


def test_uncore_events_take_their_form_from_sysfs(xperf: Xperf, scratch: Path) -> None:
    pmus = {"power/type": "20", "power/cpumask": "0,8", "power/format/event": "config:0-7",
            "power/events/energy-pkg": "event=2", "power/events/energy-pkg.unit": "Joules",
            "power/events/energy-pkg.scale": "2.3283064365386962890625e-10"}
    for box in 0, 1:
        pmus |= {f"uncore_cha_{box}/{name}": text for name, text in {
            "type": str(30 + box), "cpumask": "0", "format/event": "config:0-7",
            "format/umask": "config:8-15,32-55"}.items()}
    machine = posing(xperf, scratch, ALDER_LAKE, pmus)
    energy = answer(machine, "--encode", "power/energy-pkg/")
    assert (energy["scale"], energy["unit"], energy["cpumask"]) == (2**-32, "Joules", [0, 8])
    files = write_tree(scratch / "files", {
        "mapfile.csv": MAPFILE + "GenuineIntel-6-97,V1,/uncore.json,uncore\n",
        "core.json": json.dumps({"Events": [EVENT]}),
        "uncore.json": json.dumps({"Events": [
            {**EVENT, "EventName": "UNC_A.B", "Unit": "CHA", "UMaskExt": "0x56"}]})})
    event = answer(machine, "--event-files", files, "--encode", "unc_a.b")
    assert (event["type"], event["other_types"], event["config"]) == (30, [31], "0x5600003412")


@pytest.mark.parametrize("files, complaint", [
    ({}, "there are no event files"),
    ({"mapfile.csv": MAPFILE}, "No such file"),
    ({"mapfile.csv": MAPFILE.replace(",", ";")}, "no heading 'Family-model'"),
    ({"mapfile.csv": MAPFILE.replace("/core", "/../core")}, "line 2 names a file outside"),
    ({"mapfile.csv": MAPFILE, "core.json": '{"Events": ['}, "not a whole JSON object"),
    ({"mapfile.csv": MAPFILE, "core.json": " " * (17 << 20)}, "larger than 16 MiB"),
    ({"mapfile.csv": MAPFILE, "core.json": json.dumps({"Events": [{**EVENT, "UMask": "0x100"}]})},
     "in the event A.B, its UMask is '0x100'"),
], ids=range(7))
def test_bad_files_are_refused(xperf: Xperf, scratch: Path, files: dict[str, str],
                               complaint: str) -> None:
    directory = write_tree(scratch / "files", {"README": "", **files})
    assert complaint in xperf("help", "-c", "alderlake", "--event-files", directory,
                              status=2).stderr


@pytest.mark.parametrize("spec", ["{cycles", "cycles}", "{{cycles}}", "{cycles}u", "{}"])
def test_bad_groups_are_refused(xperf: Xperf, spec: str) -> None:
    assert "group" in xperf("help", "--encode", spec, status=1).stderr


def test_a_terminal_sees_what_works_first(xperf: Xperf, scratch: Path) -> None:
    posing(xperf, scratch, ALDER_LAKE, {})
    machine = xperf.scripted(f"machine={scratch / 'machine'} pmu=none")
    reader, terminal = pty.openpty()
    with machine.start("help", stdout=terminal), open(reader, "rb", buffering=0) as screen:
        os.close(terminal)
        shown = b""
        while b"--tracepoints" not in shown:
            shown += screen.read(4096)
    text = shown.decode()
    assert text.index("cpu-clock:") < text.index("Unavailable here")
    assert "[unavailable]" not in text and text.count("\n") < 80
    assert "l2_rqsts: (counter: 0, 1, 2, 3) [unavailable]" in machine("help").stdout
