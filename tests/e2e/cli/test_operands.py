"""The commands that read profiles agree on how to name one, and on their common options."""

import shutil
from pathlib import Path

import pytest

from harness import ROOT, Xperf, compile_program

READERS = ["report -l", "info", "export", "archive -l", "merge -o merged"]


def store(directory: Path, name: str) -> None:
    shutil.copytree(ROOT / "tests/stored/version-1", directory / "samples" / name)


@pytest.mark.parametrize("command", READERS)
def test_a_bare_word_names_a_session(xperf: Xperf, scratch: Path, command: str) -> None:
    store(scratch / "oprofile_data", "monday")
    assert xperf(*command.split(), "monday").stdout == xperf(*command.split(),
                                                             "session:monday").stdout
    assert "no session 'previous'" in xperf(*command.split(), "previous", status=1).stderr


def test_a_bare_word_is_a_binary_to_opreport(xperf: Xperf, scratch: Path) -> None:
    store(scratch / "oprofile_data", "current")
    assert "chosen image" in xperf("opreport", "-m", "all", "current", status=1).stderr


@pytest.mark.parametrize("words", ["monday --session-dir kept", "kept monday", "-d kept",
                                   "kept --time 0.512:"])
def test_annotate_finds_the_session(xperf: Xperf, scratch: Path, words: str) -> None:
    store(scratch / "kept", "monday" if "monday" in words else "current")
    said = xperf("annotate", *words.split(), status=1).stderr
    assert "cannot annotate" in said and ("--time covers" in said) == ("--time" in words)


def test_report_explains_its_own_meaning_of_d(xperf: Xperf, scratch: Path) -> None:
    store(scratch / "kept", "current")
    assert "-d means --details" in xperf("report", "-d", "kept").stderr
    assert "-d means" not in xperf("report", "kept", "-d").stderr
    assert xperf("archive", "-l", "-d", "kept").stdout == xperf("archive", "-l", "kept").stdout


@pytest.mark.parametrize("command", ["report", "export", "diff current"])
def test_output_is_o(xperf: Xperf, scratch: Path, command: str) -> None:
    store(scratch / "oprofile_data", "current")
    assert xperf(*command.split(), "--output", "out").stdout == ""
    assert (scratch / "out").read_text() == xperf(*command.split()).stdout


def test_export_refuses_a_name_that_promises_another_format(xperf: Xperf, scratch: Path) -> None:
    store(scratch / "oprofile_data", "current")
    assert "-o profile.html" in xperf("export", "-o", "flames.svg", status=2).stderr
    assert not (scratch / "flames.svg").exists()
    xperf("export", "--format=folded", "-o", "flames.svg")


@pytest.mark.parametrize("words, remedy", [("record --call-graph=dwarf true", "-g records"),
                                           ("record -o perf.data true", "-d DIR"),
                                           ("report --children", "--inclusive")])
def test_perfs_options_lead_to_ours(xperf: Xperf, words: str, remedy: str) -> None:
    said = xperf(*words.split(), status=None)
    assert said.returncode and remedy in said.stderr


@pytest.mark.parametrize("command", ["report", "report perf.data", "info perf.data", "annotate",
                                     "export ./perf.data", "diff perf.data perf.data"])
def test_perfs_file_leads_to_import(xperf: Xperf, scratch: Path, command: str) -> None:
    (scratch / "perf.data").write_bytes(b"PERFILE2")
    assert "'xperf import'" in xperf(*command.split(), status=1).stderr


def test_a_directory_may_end_in_a_slash(xperf: Xperf, scratch: Path) -> None:
    store(scratch / "kept", "current")
    assert xperf.info("kept/")["sessions"] == ["./kept/samples/current"]
    assert "there is no directory kpet/" in xperf("report", "kpet/", status=2).stderr


def test_diff_of_one_directory(xperf: Xperf, scratch: Path) -> None:
    store(scratch / "kept", "current")
    store(scratch / "kept", "previous")
    assert xperf("diff", "kept").stdout == xperf("diff", "-d", "kept").stdout
    store(scratch / "oprofile_data", "current")
    said = xperf("diff", "kept").stdout
    assert "Old:       kept," in said and " M a run of cycles" in said


@pytest.mark.parametrize("command", ["diff", "export -o page.html --baseline", "merge -o merged"])
@pytest.mark.parametrize("word", ["monday", "session:monday", "packed", "archive:packed"])
def test_every_way_to_name_a_second_profile(xperf: Xperf, scratch: Path, command: str,
                                            word: str) -> None:
    store(scratch / "oprofile_data", "current")
    store(scratch / "oprofile_data", "monday")
    store(scratch / "packed/var/lib/oprofile", "current")
    xperf(*command.split(), word)
    assert xperf(*command.split(), word + "x", status=None).returncode in (1, 2)


def test_annotate_fails_if_it_can_copy_no_source(xperf: Xperf, scratch: Path) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    source = Path(shutil.copy(ROOT / "tests/workloads/split.c", scratch))
    xperf("record", compile_program(source, scratch / "split", "-g"), 1)
    source.unlink()
    assert "nothing was written" in xperf("annotate", "-x", "-o", "out", status=1).stderr


@pytest.mark.parametrize("option", ["-o", "--output", "--out", "-f"])
def test_count_writes_where_the_others_do(xperf: Xperf, scratch: Path, option: str) -> None:
    assert xperf("count", "-e", "page-faults", option, "out", "true").stdout == ""
    assert "page-faults" in (scratch / "out").read_text()
