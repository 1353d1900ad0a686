"""opreport, on a session that OProfile wrote and on our own."""

import os
import re
import shutil
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, Xperf, cannot_run, need, run

EXPECTED = ["images.txt", "symbols.txt", "accumulated.txt", "lines.txt", "details.txt",
            "report.xml", "threads.txt", "callgraph.txt"]
HOSTILE = 'a"<b>&\'\n\udcff'


@pytest.fixture(scope="module")
def specimen(programs: Path) -> Xperf:
    """opreport, in the directory of OProfile's recording; the tests only read it."""
    archive = Path(os.environ.get("XPERF_TEST_DATA", "")) / "oprofile" / "session.tar.gz"
    if not archive.exists():
        cannot_run("XPERF_TEST_DATA does not lead to oprofile/session.tar.gz")
    with tarfile.open(archive) as tar:
        tar.extractall(programs / "opreport-specimen")
    return Xperf(programs / "opreport-specimen" / "home" / "user", BUILD / "opreport")


@pytest.fixture(scope="module")
def ours(programs: Path, split: Path) -> Xperf:
    """opreport, beside two recordings of a program with a hostile name."""
    directory = programs / "opreport-ours"
    directory.mkdir()
    program = shutil.copy(split, directory / HOSTILE)
    record = Xperf(directory)
    record("record", "-e", "cpu-clock:250000", program, 3)
    record("record", "-gtc", "-e", "cpu-clock:250000,page-faults:1", program, 3, 2)
    return Xperf(directory, BUILD / "opreport")


def comparable(text: str) -> str:
    """Without the descriptions of events, and the names of functions in libc and the kernel."""
    text = re.sub(r"^(Counted \S+ events )\(.*\)( with .* 0x\w+ )\(.*\)", r"\1\2", text, flags=re.M)
    return re.sub(r"( kallsyms +| libc\.so\.6 +)\S.*?( \[self\])?$", r"\1\2", text, flags=re.M)


def without_libc_blocks(text: str) -> str:
    """Without names, the functions of libc are one, so their blocks cannot be compared."""
    rule = "-" * 79 + "\n"
    return rule.join(block for block in text.split(rule)
                     if not re.search(r"^\d.* libc\.so\.6", block, re.M))


@pytest.mark.parametrize("name", EXPECTED)
def test_output_is_oprofiles(specimen: Xperf, name: str) -> None:
    expected = specimen.directory / "expected"
    lines = (expected / "COMMANDS").read_text().splitlines()
    commands = dict(line.split(None, 1) for line in lines)
    assert {key for key, line in commands.items() if line.startswith("opreport")} == set(EXPECTED)
    result = specimen(*commands[name].split()[1:], "-p", ".")
    found = result.stdout.replace(" -p . ", " ").replace(' imagepath="."', "")
    wanted = (expected / name).read_text()
    if "no names for /usr/lib" in result.stderr:
        found, wanted = without_libc_blocks(found), without_libc_blocks(wanted)
    assert comparable(found) == comparable(wanted)
    assert result.stderr.startswith(
        f"Using {specimen.directory}/oprofile_data/samples/ for samples directory.\n")


def test_xperf_titles_the_same_table(specimen: Xperf) -> None:
    lines = Xperf(specimen.directory)("report", "-l", "-p", ".", "session:previous").stdout
    assert "\ntid:31414         tid:31417\nsamples  %        samples  %" in lines


@pytest.mark.parametrize("words, samples", [
    ("event:l2_rqsts", 1038),
    ("count:2000003", 519),
    ("unit-mask:0x3f lib-image:*kall*", 1),
    ("unit-mask:63 image-exclude:*kall*", 1037),
    ("event:l2_rqsts image:/home/*/split", 1038),
    ("event:l2_rqsts -p . ./split", 1038),
    ("event:l2_rqsts --root ../.. image:split -x", 1037),
    ("session:previous tid:31417", 380),
    ("session:previous tgid:31414 tid:all", 755),
    ("session:./oprofile_data/samples/previous", 755),
    ("session:current,previous event:l2_rqsts", 1793),
    ("session:current,previous session-exclude:current", 755),
])
def test_specifications(specimen: Xperf, words: str, samples: int) -> None:
    assert int(specimen("-n", "-m", "tgid", *words.split()).stdout.split()[0]) == samples


def test_differential(specimen: Xperf) -> None:
    words = ["-ln", "-p", ".", "-m", "all", "event:l2_rqsts", "{", "session:previous", "}"]
    result = specimen(*words, "{", "session:current", "}")
    assert result.stdout.startswith("518      49.9037  -1.1095   split                    half\n")
    assert result.stderr.count("Using") == 1
    assert specimen(*words, "{}").stdout == result.stdout
    assert [line.split()[2] for line in specimen(*words, "{}", "-t", "1.2").stdout.splitlines()
            ] == ["+1.5375", "+++"]
    rows = Xperf(specimen.directory).rows("-p", ".", "event:l2_rqsts", "{", "session:current", "}",
                                          "{", "session:previous", "}")
    assert [(row["samples"], row["old_samples"], row["change"])
            for row in rows if row["image"] == "kallsyms"] == [("0", "1", "-100.0000")]


def test_an_archive_brings_its_own_binaries(specimen: Xperf, xperf: Xperf) -> None:
    kept = xperf.directory / "kept"
    shutil.copytree(specimen.directory, kept / "home" / "user")
    (kept / "var" / "lib").mkdir(parents=True)
    (kept / "home" / "user" / "oprofile_data").rename(kept / "var" / "lib" / "oprofile")
    for word in "archive:kept", "kept":
        assert xperf.rows("-l", word)[0]["symbol"] == "half"
    assert "\thalf\t" in xperf("diff", "--format=tsv", "kept", "kept").stdout
    assert "is not an archive" in xperf("report", "archive:.", status=1).stderr

    os.utime(kept / "home" / "user" / "split", (1, 1))
    assert " /home/user/split\n" in xperf("opreport", "-lx", "archive:kept").stdout
    assert " half\n" in xperf("opreport", "-lx", "archive:kept", "--ignore-mtime").stdout


def test_details_in_xml_have_lines_and_code(specimen: Xperf) -> None:
    profile = ElementTree.fromstring(specimen("-Xdg", "-i", "fifth", "-p", ".").stdout)
    symbol = profile.findall("binary/symbol")[0]
    details = profile.findall("detailtable/symboldetails/detaildata")
    assert (symbol.get("detaillo"), symbol.get("detailhi")) == ("0", str(len(details) - 1))
    assert sum(int(detail.findtext("count", "")) for detail in details) == 103 + 208
    assert {detail.get("line") for detail in details} == {"26"}
    code = bytes.fromhex(profile.findtext("bytestable/bytes", "").strip())
    assert (specimen.directory / "split").read_bytes().index(code) == 0x1211


@pytest.mark.parametrize("words", ["-X", "-Xdg", "-Xc", "-X -m tid", "-X -m all", "-X -t 5",
                                   "-X session:previous,current"])
def test_xml_is_well_formed_and_adds_up(ours: Xperf, words: str) -> None:
    text = ours(*words.split(), HOSTILE).stdout
    run(need("xmllint"), "--noout", "-", input=text)
    profile = ElementTree.fromstring(text)
    counts = [*profile.findall("process/count"), *profile.findall("binary/count"),
              *profile.findall("binary/module/count")]
    sessions = [word for word in words.split() if word.startswith("session:")]
    assert sum(int(count.text or "") for count in counts) == Xperf(ours.directory).info(
        *sessions)["samples"]
    assert 'a"<b>&\'\\x0a\\xff' in {Path(e.get("name", "")).name for e in profile.iter()}


@pytest.mark.parametrize("words, message, xperf_status", [
    ("-cd", "choose one", 2),
    ("-Xa", "only for the text format", 2),
    ("-X%", "no place for", 2),
    ("-g", "-g is meaningless without -l", 0),
    ("-a", "-a is meaningless without -l", 0),
    ("-w", "-w is meaningless without -l", 0),
    ("-i half", "-i is meaningless without -l", 0),
    ("-e half", "-e is meaningless without -l", 0),
    ("--sort=vma", "--sort=vma is meaningless without -l", 0),
    ("-l% -m all", "no nested rows", 0),
    ("--merge=lib -x", "meaningless with -x", 0),
    ("-l", "differ by event and by thread", 0),
    ("-l -m cpu event:cpu-clock { session:previous } {}", "the same columns", 0),
    ("event:cpu-clock { session:previous } {}", "meaningless without -l", 0),
    ("-c { session:previous } {}", "cannot go with", 2),
    ("-d { session:previous } {}", "cannot go with", 2),
    ("-X { session:previous } {}", "cannot go with", 2),
    ("-l {} { session:previous }", "only the second group", 2),
    ("-l { session:previous }", "exactly two groups", 2),
    ("-l { session:previous } {", "not closed", 2),
    ("-l { { } }", "nested", 2),
    ("-l }", "closes no group", 2),
    ("-l {session:previous} {}", "joined to a word", 2),
    ("archive:a archive:b", "only one archive", 2),
    ("-V loud", "sfile", 2),
    ("--vmlinux absent", "cannot read 'absent'", 2),
    ("event:absent", "was not recorded", 1),
])
def test_refusals(ours: Xperf, words: str, message: str, xperf_status: int) -> None:
    result = ours(*words.split(), status=1)
    assert "opreport error: " in result.stderr and message in result.stderr and not result.stdout
    Xperf(ours.directory)("report", *words.split(), status=xperf_status)


def test_the_directory_is_announced_unless_it_was_given(ours: Xperf, scratch: Path) -> None:
    assert "Using" not in ours("-xm", "all", "--session-dir", "oprofile_data").stderr
    assert "Using /var/lib/oprofile/samples/" in ours(cwd=scratch, status=None).stderr


def test_sorting_adds_no_field(ours: Xperf) -> None:
    for key in "vma", "debug":
        rows = ours("-lnx", "-s", key, "-i", "fifth,half", "session:previous").stdout.splitlines()
        assert [len(row.split()) for row in rows] == [3, 3]
    assert [row.split()[2] for row in rows] == ["half", "fifth"]
    assert "--sort is ignored" in ours("-X", "-s", "symbol").stderr
