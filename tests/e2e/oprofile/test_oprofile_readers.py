"""What programs that read OProfile's output rely on: its schemas, and the shape of its rows."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT, Xperf, compile_program, need, run
from machines import machine

ANONYMOUS = r"anon \(tgid:(\d+) range:0x10000000-0x10000fff\)"


def validated(text: str, schema: str) -> ElementTree.Element:
    run(need("xmllint"), "--noout", "--schema", ROOT / "doc/schemas" / schema, "-", input=text)
    return ElementTree.fromstring(text)


@pytest.fixture(scope="module")
def recorded(programs: Path, split: Path) -> Xperf:
    """`previous` has two processes in anonymous code; `current` has stacks, threads and CPUs."""
    xperf = Xperf(programs / "oprofile-readers")
    xperf.directory.mkdir()
    toy = compile_program("toy_jit.c", xperf.directory / "toy")
    pids = xperf("record", "-e", "cpu-clock", "sh", "-c",
                 f"{toy} anon none 30; {toy} anon none 30").stdout
    (xperf.directory / "pids").write_text(pids)
    xperf("record", "-gtc", "-e", "cpu-clock/name=2 odd/,page-faults:1", split, 3, 2)
    return xperf


@pytest.mark.parametrize("words", [
    "-X", "-Xdg", "-Xc", "-Xc -m all", "-X -m tid", "-X -m tgid", "-X -t 50", "-X -t 100",
    "-X -t 30 -m all", "-Xc -m lib",
    "-X session:previous,current", "-Xd session:previous", "-Xd session:previous lib-image:anon*",
])
def test_reports_follow_the_schema(recorded: Xperf, words: str) -> None:
    validated(recorded("opreport", *words.split()).stdout, "opreport.xsd")


def test_the_name_of_the_cpu_becomes_one_word(xperf: Xperf, split: Path) -> None:
    machine(xperf, "skylake")("operf", split, 1)
    profile = validated(xperf("opreport", "-X").stdout, "opreport.xsd")
    assert profile.get("processor") == "Intel_R_Core_TM_i7-6700_CPU_3.40GHz"


@pytest.mark.parametrize("words", ["", "-c pentium3", "-c k8", "-c cortex-a9", "-c skylake"])
def test_event_lists_follow_the_schema(xperf: Xperf, words: str) -> None:
    events = validated(xperf("ophelp", "-X", *words.split()).stdout, "ophelp.xsd")
    if "skylake" in words:
        masks, = events.findall("event[@event_name='uops_issued']/unit_masks")
        assert masks.get("default") == "1"


def test_anonymous_code_goes_by_process_and_mapping(recorded: Xperf) -> None:
    pids = set((recorded.directory / "pids").read_text().split())
    assert len(pids) == 2
    symbols = recorded("opreport", "-l", "session:previous").stdout
    assert {pid for pid, _ in re.findall(f"{ANONYMOUS} .*{ANONYMOUS}$", symbols, re.M)} == pids
    images = recorded("opreport", "session:previous").stdout
    assert set(re.findall(ANONYMOUS, images)) == pids and "[jit]" not in symbols + images

    def samples(*words: str) -> int:
        return sum(int(row["samples"]) for row in Xperf(recorded.directory).rows(*words))

    in_opreport = sum(int(line.split()[0]) for line in images.splitlines() if "anon (" in line)
    assert in_opreport == samples("-l", "previous", "lib-image:[[]jit]")
    assert "anon (" not in recorded("report", "-l", "previous").stdout


def test_merging_keeps_the_mappings(recorded: Xperf, xperf: Xperf) -> None:
    xperf("merge", recorded.directory / "oprofile_data/samples/previous", "-o", "all")
    assert len(set(re.findall(ANONYMOUS, xperf("opreport", "all").stdout))) == 2


def test_every_row_of_a_call_graph_fills_every_column(xperf: Xperf) -> None:
    toy = compile_program("toy_jit.c", xperf.directory / "toy")
    xperf("record", "-g", "-e", "cpu-clock", toy, "anon", "none", 30)
    # Without their table, all the stacks count as cut.
    next(xperf.directory.glob("oprofile_data/samples/current/*.stacks")).unlink()
    validated(xperf("opreport", "-Xc").stdout, "opreport.xsd")
    text = xperf("opreport", "-cgf").stdout
    titles, rows = text[text.index("\nsamples "):].strip().split("\n", 1)
    assert re.split(r"  +", titles) == ["samples", "%", "linenr info", "image name", "symbol name"]
    assert re.search(r" \[truncated\] +\[truncated\]$", rows, re.M)
    for row in rows.splitlines():
        assert re.fullmatch(r"-+| *\d+ +[\d.e-]+ +(\(no location information\)|\S+:\d+) +\S+ +\S.*",
                            row), row
