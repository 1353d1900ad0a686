"""Event names, their encodings and `xperf help`."""

import csv
import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from event_specs import encode_all
from harness import ROOT, Xperf

CPUS = ["pentium3", "k8", "skylake", "cortex-a9"]
MACHINES = ROOT / "tests" / "scripted" / "machines"

# OProfile's table is wrong about these: the first is the bus clock, the second has a stray mask,
# and the rest are otherwise in Intel's skylake_core.json.
CORRECTED = {"cpu_clk_unhalted:ref_tsc": 0x300, "cpu_clk_unhalted:thread_any": 0x20003c,
             "l2_rqsts:demand_data_rd_hit": 0xc124, "l2_rqsts:rfo_hit": 0xc224,
             "l2_rqsts:code_rd_hit": 0xc424, "uops_retired:stall_cycles": 0x18002c2,
             "uops_retired:total_cycles": 0x108002c2}
# OProfile keeps all of this event to counter 1. In Intel's skylake_core.json that holds only for
# the mask prec_dist, and the default mask may use any of the four counters.
CORRECTED_COUNTERS = {("skylake", "inst_retired"): "0xf"}


def reference(name: str, cpu: str) -> list[list[str]]:
    with open(ROOT / "tests" / "events" / name) as file:
        rows = [row for row in csv.reader(file, delimiter="\t") if row[0] == cpu]
    assert rows
    return rows


def encode(xperf: Xperf, spec: str, *flags: str) -> Any:
    return json.loads(xperf("help", "--format=json", *flags, "--encode", spec).stdout)


def placements(xperf: Xperf, spec: str) -> list[tuple[str, int, int]]:
    return [(it["pmu"], it["type"], int(it["config"], 16)) for it in encode(xperf, spec)["events"]]


def with_pmus(xperf: Xperf, root: Path, files: dict[str, str]) -> Xperf:
    for name, text in files.items():
        path = root / "sys/bus/event_source/devices" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text("processor\t: 0\n")
    return xperf.scripted(f"machine={root}")


@pytest.mark.parametrize("cpu", CPUS)
def test_every_vector(xperf: Xperf, cpu: str) -> None:
    for _, spec, *expected, _ in reference("event-vectors.tsv", cpu):
        event = encode(xperf, spec, "-c", cpu)
        fields = "type", "config", "exclude_kernel", "exclude_user", "sample_period"
        assert [str(event[field]) for field in fields] == expected, spec
        assert event["precise_ip"] == (2 if "_pebs" in spec else 0), spec


@pytest.mark.parametrize("cpu", CPUS)
def test_every_name_and_mask_of_oprofile(xperf: Xperf, cpu: str) -> None:
    listing = json.loads(xperf("help", "-c", cpu, "--format=json").stdout)["events"]
    listed = {event["name"]: event for event in listing}
    expected = {}
    for _, name, code, counters, minimum, _, default, masks in reference("event-names.tsv", cpu):
        assert listed[name]["minimum_count"] == int(minimum) and listed[name]["description"]
        assert listed[name]["counters"] == CORRECTED_COUNTERS.get((cpu, name), counters)
        bits = {"-": 0}
        for mask in masks.split() if masks != "-" else []:
            word, _, value = mask.rpartition("=")
            number, _, extra = value.partition("+")
            bits[word or number] = int(number, 16) << 8 | int(extra or "0", 16)
            bits.setdefault(number, bits[word or number])
            expected[f"{name}:{word or number}"] = int(code, 16) | bits[word or number]
        expected[name] = int(code, 16) | (bits[default] if default in bits
                                          else int(default, 16) << 8)
    if cpu == "skylake":
        expected.update(CORRECTED)
    found = encode_all(xperf, cpu, list(expected))
    assert {spec: int(event["config"], 16) for spec, event in zip(expected, found)} == expected


@pytest.mark.parametrize("cpu, spec, expected", [
    ("skylake", "l2_rqsts:0x10000", {"sample_period": 65536}),
    ("skylake", "l2_rqsts:5000000000", {"sample_period": 5000000000}),
    ("skylake", "l2_rqsts:1000000::0:1", {"config": "0x2124", "exclude_kernel": 1}),
    ("skylake", "l2_rqsts:1000000:0:1:0", {"config": "0x2124", "exclude_user": 1}),
    ("skylake", "cpu_clk_unhalted:100000:0:1:1", {"config": "0x3c"}),
    ("skylake", "L2_RQSTS.MISS:300000:u", {"config": "0x3f24", "sample_period": 300000}),
    ("skylake", "l2_rqsts:1000000:0x41", {"config": "0x4124"}),
    ("skylake", "UNHALTED_REFERENCE_CYCLES", {"config": "0x300"}),
    ("skylake", "L2_DCA", {"config": "0xe724"}),
    ("skylake", "L2_TCM", {"config": "0x4f2e"}),
    ("skylake", "cycles:P", {"precise_ip": 3, "greatest_precision": True}),
    ("skylake", "cycles:ppp", {"precise_ip": 3, "greatest_precision": False}),
    ("skylake", "cycles:PP", {"precise_ip": 2, "greatest_precision": False}),
    ("skylake", "l2_rqsts:miss:mg", {"exclude_host": 1, "exclude_guest": 0}),
    ("skylake", "cycles:mh=1", {"exclude_host": 0, "exclude_guest": 1}),
    ("skylake", "cycles:mg:mh", {"exclude_host": 0, "exclude_guest": 0}),
    ("zen4", "de_no_dispatch_per_slot.backend_stalls", {"config": "0x100001ea0"}),
    ("zen4", "cycles", {"type": 0, "name": "cycles"}),
    ("alderlake", "cpu_atom/icache.misses/u", {"config": "0x280", "pmu": "cpu_atom"}),
    ("skylake", "skl::l2_rqsts", {"config": "0xff24"}),
    ("skylake", "uops_issued:any:c=1:i", {"mask": "any:c=1:i=1"}),
    ("skylake", "instructions:upp", {"type": 0, "precise_ip": 2, "exclude_kernel": 1}),
    ("skylake", "cpu-clock/freq=99/k", {"type": 1, "sample_freq": 99, "exclude_user": 1}),
    ("skylake", "l1-dcache-load-misses", {"type": 3, "config": "0x10000"}),
    ("skylake", "r1a8:u=0", {"type": 4, "config": "0x1a8", "exclude_user": 1}),
    ("i386/piii", "BUS_TRAN_ANY:500:0", {"config": "0x70"}),
    ("pentium3", "FLOPS", {"config": "0x10"}),
    ("pentium3", "p6::FLOPS", {"config": "0xc1"}),
    ("k8", "DATA_CACHE_REFILLS", {"name": "DATA_CACHE_REFILLS", "config": "0x1f42"}),
    ("pentium3", "L2_LD:M:I", {"config": "0x929"}),
    ("k8", "papi_l2_dcm:5000", {"name": "L2_CACHE_MISS", "mask": "DATA", "config": "0x27e"}),
])
def test_spellings(xperf: Xperf, cpu: str, spec: str, expected: dict[str, Any]) -> None:
    event = encode(xperf, spec, "-c", cpu)
    assert {key: event[key] for key in expected} == expected


@pytest.mark.parametrize("spec, complaint", [
    ("l2_rqst", "did you mean l2_rqsts?"),
    ("l2_rqsts:1000000:mis", "did you mean miss?"),
    ("l2_rqsts:1000000:0x99", "no unit mask 0x99; 'xperf help l2_rqsts' lists its masks; r9924"),
    ("idq:3000000:0x18", "name one: all_dsb_cycles_4_uops, all_dsb_cycles_any_uops"),
    ("l2_rqsts:miss:pf_hit", "cannot be combined"),
    ("L2_CACHE_MISS:DATA", "an event of AMD64 K8, and the chosen CPU is Intel Skylake"),
    ("cycles:0", "the count cannot be '0'"),
    ("cycles:99999999999999999999", "from 1 to 2^63 - 1"),
    ("cycles:100k", "plain digits"),
    ("cycles:100,000", "without commas"),
    ("cycles:1000:0:0:0", "neither kernel nor user"),
    ("cycles:1000:0:2", "the kernel field is '2'"),
    ("cycles:1000:0:1:1:1", "too many fields"),
    ("cycles:1000:freq=5", "two sampling rates"),
    ("cycles,,instructions", "an event is missing"),
    (",", "an event is missing"),
    ("cycles,,", "an event is missing"),
    ("uops_issued:c=256", "from 0 to 255"),
    ("{cycles,{instructions}}", "with no group inside"),
    ("sched:sched_switch", "it is a tracepoint"),
    ("cpu/event=1", "closing slash"),
    ("L1_ICA", "no single event"),
    (",".join(f"r{code}" for code in range(25)), "more than 24 events"),
    ("\x1b[2J", "\\x1b[2J"),
])
def test_refusals_say_why(xperf: Xperf, spec: str, complaint: str) -> None:
    result = xperf("help", "-c", "skylake", "--encode", spec, status=1)
    for part in complaint.split("; "):
        assert part in result.stderr


@pytest.mark.parametrize("machine, config", [
    ("pentium3", 0x79), ("k8", 0x76), ("skylake", 0x3c), ("imx6", 0xff),
])
def test_every_spelling_of_cycles_is_the_native_event(xperf: Xperf, machine: str,
                                                      config: int) -> None:
    spellings = "cycles,CPU_CYCLES,cpu_clk_unhalted::0:1:1,PAPI_TOT_CYC,cpu_clk_unhalted:thread"
    posing = xperf.scripted(f"machine={MACHINES / machine}")
    assert placements(posing, spellings) == [("", 4, config)]


def test_a_list_may_end_in_a_comma(xperf: Xperf) -> None:
    events = encode(xperf, "inst_retired:2000003:any:1:1,cpu_clk_unhalted:2000003:thread:1:1,",
                    "-c", "skylake")["events"]
    assert [event["name"] for event in events] == ["inst_retired", "cpu_clk_unhalted"]


def test_masks_of_one_event_are_told_apart(xperf: Xperf) -> None:
    specs = ",".join(f"l2_rqsts:1000000:{mask}" for mask in ("0x3f", "0xff", "0x38", "0xf8"))
    events = encode(xperf, specs, "-c", "skylake")["events"]
    assert [event["mask"] for event in events] == ["miss", "references", "pf_miss", "all_pf"]


def test_low_counts_draw_a_warning_except_for_cycles(xperf: Xperf) -> None:
    assert "minimum of 200003" in xperf("help", "-c", "skylake", "-e", "l2_rqsts:1000").stderr
    assert not xperf("help", "-c", "skylake", "-e", "cpu_clk_unhalted:1000").stderr


@pytest.mark.parametrize("cpu", CPUS)
def test_presets_encode_or_are_marked_unavailable(xperf: Xperf, cpu: str) -> None:
    presets = json.loads(xperf("help", "-c", cpu, "--presets", "--format=json").stdout)["presets"]
    mapped = [preset for preset in presets if preset["event"]]
    assert len(presets) == 15 and len(mapped) >= 9
    by_name, by_event = ([it["config"] for it in encode_all(xperf, cpu, [p[key] for p in mapped])]
                         for key in ("name", "event"))
    assert by_name == by_event
    assert xperf("help", "-c", cpu, "--presets").stdout.count("unavailable") == 15 - len(mapped)


def test_sysfs_terms(xperf: Xperf, scratch: Path) -> None:
    posing = with_pmus(xperf, scratch, {
        "cpu/type": "4", "cpu/format/event": "config:0-7,32-35", "cpu/format/umask": "config:8-15",
        "cpu/format/ldlat": "config1:0-15", "cpu/events/mem-loads": "event=0xcd,umask=1,ldlat=3"})
    assert placements(posing, "cpu/event=0x4e0,umask=0xf7/u,cs") == [("", 4, 0x40000f7e0),
                                                                     ("", 1, 3)]
    assert encode(posing, "cpu/ldlat=30,mem-loads/")["config1"] == "0x1e"
    for spec, complaint in [("cpu/umask=256/", "8 bits"), ("cpu/evnet=1/", "mean event?"),
                            ("gpu/event=1/", "no PMU 'gpu'")]:
        assert complaint in posing("help", "--encode", spec, status=1).stderr


def test_hybrid_intel_counts_on_every_core_type(xperf: Xperf, scratch: Path) -> None:
    posing = with_pmus(xperf, scratch, {
        "cpu_core/type": "4", "cpu_core/cpus": "0-3", "cpu_atom/type": "10", "cpu_atom/cpus": "4-7",
        "cpu_core/format/event": "config:0-7", "cpu_core/events/slots": "event=0xa4"})
    both = [("cpu_atom", 0, 10 << 32), ("cpu_core", 0, 4 << 32)]
    assert placements(posing, "cpu_clk_unhalted:100000") == both
    assert placements(posing, "cpu_atom/cycles/") == placements(posing, "cpu_atom::cycles")
    assert placements(posing, "cpu_atom/cycles/") == both[:1]
    assert placements(posing, "rc0") == [("cpu_atom", 10, 0xc0), ("cpu_core", 4, 0xc0)]
    assert placements(posing, "cpu-clock") == [("", 1, 0)]
    assert "on cpu_atom cores" in posing("help", "--encode", "slots").stderr


def test_big_little_uses_each_pmus_own_events(xperf: Xperf, scratch: Path) -> None:
    files = {"a53/type": "8", "a53/cpus": "0-3", "a72/type": "9", "a72/cpus": "4-5"}
    for pmu in "a53", "a72":
        files |= {f"{pmu}/format/event": "config:0-15", f"{pmu}/events/cpu_cycles": "event=0x11"}
    assert placements(with_pmus(xperf, scratch, files), "cycles") == [("a53", 8, 0x11),
                                                                      ("a72", 9, 0x11)]


def test_listing_has_ophelps_layout(xperf: Xperf) -> None:
    text = xperf("help", "-c", "i386/piii").stdout
    assert text.startswith('xperf: available events for CPU type "PIII"\n')
    assert "\nCPU_CLK_UNHALTED: (counter: all)\n\tCore cycles while running (min count: 6000)\n" \
        in text
    assert "\nMUL: (counter: 1)\n" in text
    assert "\tUnit masks (default 0x21)\n\t----------\n\t0x21: (name=demand_data_rd_miss) " \
        in xperf("help", "-c", "skylake", "l2_rqsts").stdout
    root = ElementTree.fromstring(xperf("help", "-c", "k8", "-X").stdout)
    assert len(root.findall("event[@event_name='L2_CACHE_MISS']/unit_masks/unit_mask")) == 3


@pytest.mark.parametrize("words, answer", [
    ("-c 80 -r", "Intel Skylake microarchitecture"),
    ("-c skylake -d", "cpu_clk_unhalted:100000:0:1:1"),
    ("-c skylake -u l2_rqsts", "33"),
    ("-c skylake -u uops_issued", "any"),
    ("-c skylake -E uops_issued:2000003:stall_cycles", str(0x1800100)),
    ("-c pentium3 -e INST_RETIRED:6000 FLOPS:3000", "1 0 "),
    ("-c pentium3 -e -i L2_LD:0x0f", "0 "),
])
def test_ophelps_questions(xperf: Xperf, words: str, answer: str) -> None:
    assert xperf("help", *words.split()).stdout == answer + "\n"


def test_words_find_a_command_or_events(xperf: Xperf) -> None:
    assert xperf("help", "help").stdout == xperf("help", "--help").stdout
    found = xperf("help", "-c", "k8", "l2", "miss").stdout
    assert "L2_CACHE_MISS:" in found and "RETIRED_UOPS" not in found
    assert xperf("help", "-c", "k8", "PAPI_L2_DCM").stdout.startswith("L2_CACHE_MISS:")
    assert "RETIRED_UOPS?" in xperf("help", "-c", "k8", "RETIRED_UPOS", status=1).stderr
    assert "skylake?" in xperf("help", "-c", "skylak", status=2).stderr


@pytest.mark.parametrize("pmu, available, reason", [
    ("works", True, None), ("none", False, "no usable hardware counters"),
    ("no-interrupt", True, "lapic"),
])
def test_listing_says_what_opens_and_why_not(xperf: Xperf, pmu: str, available: bool,
                                             reason: str) -> None:
    posing = xperf.scripted(f"machine={MACHINES / 'pentium3'} pmu={pmu}")
    events = {it["name"]: it for it in json.loads(posing("help", "--format=json").stdout)["events"]}
    assert events["cpu-clock"]["available"]
    assert events["DATA_MEM_REFS"]["available"] == available
    said = events["DATA_MEM_REFS"]["reason"]
    assert (reason in said if reason else said is None), said
    marked = "DATA_MEM_REFS: (counter: all) [unavailable]" in posing("help").stdout
    assert marked != available


def test_listing_blames_a_missing_pmu_only_once(xperf: Xperf, scratch: Path) -> None:
    with_pmus(xperf, scratch, {"software/type": "1"})
    text = xperf.scripted(f"machine={scratch} pmu=none")("help").stdout
    assert text.count("Unavailable here") == 1 and "hardware counter" in " ".join(text.split())
    assert "Only these can be opened here: cpu-clock, task-clock" in text
