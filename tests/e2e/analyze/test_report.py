"""report, info and export, on real recordings."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import Row, Xperf, assert_split, compile_program, need, run, shares


@pytest.fixture(scope="module")
def stacks(programs: Path, split: Path) -> Xperf:
    """A session with stacks, which the tests only read."""
    directory = programs / "report-stacks"
    directory.mkdir()
    xperf = Xperf(directory)
    xperf("record", "-g", "-e", "cpu-clock:250000", split, 60)
    return xperf


def total(rows: list[Row]) -> int:
    return sum(int(row["samples"]) for row in rows)


def folded(xperf: Xperf, *words: str) -> dict[str, int]:
    lines = xperf("export", "--format=folded", *words).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def hottest(xperf: Xperf, *words: str) -> Row:
    return xperf.rows("-l", *words)[0]


def test_a_pattern_chooses_functions(stacks: Xperf) -> None:
    assert [row["symbol"] for row in stacks.rows("-i", "*ee_ten*")] == ["three_tenths"]
    assert "'*PART*'" in stacks("report", "-i", "tenths", status=1).stderr


def test_misplaced_words_are_explained(stacks: Xperf) -> None:
    assert re.search("'half' was.*-i NAME.*-o FILE", stacks("report", "half", status=1).stderr)
    for option in "-p", "--root":
        assert "takes a directory" in stacks("report", option, 1234, status=2).stderr


def test_session_names_belong_to_the_directory_beside_them(xperf: Xperf, split: Path) -> None:
    for directory in "other", "other", "oprofile_data":
        xperf("record", "-d", directory, split, 1)
    assert xperf.info("other", "session:previous")["sessions"] == ["./other/samples/previous"]
    assert len(xperf.info("other", "oprofile_data")["sessions"]) == 2


def test_appended_recordings_are_announced(xperf: Xperf, split: Path) -> None:
    xperf("record", split, 1)
    xperf("record", "--append", "true")
    assert re.search("2 recordings added up, from .*split 1' to 'true'", xperf("report").stderr)


def test_every_view_adds_up_to_the_total(stacks: Xperf) -> None:
    samples = stacks.info()["samples"]
    assert samples > 500
    for view in "-f", "-l", "-dg", "-c", "--inclusive", "--tree", "--tree --inline", "--by=thread":
        assert total(stacks.rows(*view.split())) == samples, view
    assert sum(folded(stacks).values()) == samples
    document = json.loads(stacks("report", "-l", "--format=json").stdout)
    assert sum(row["samples"] for row in document["rows"]) == samples
    assert sum(stacks.info()["stacks"].values()) == samples


def test_adjoining_times_add_up(stacks: Xperf) -> None:
    info = stacks.info()
    middle = f"{info['elapsed_seconds'] * 500:.0f}ms"
    early, late = (total(stacks.rows("--time", text)) for text in (f":{middle}", f"{middle}:"))
    assert early and late and early + late == info["samples"]
    assert "--time covers 0.000 s to " in stacks("report", "--time", f":{middle}").stderr


def test_functions_that_have_names_need_no_file(stacks: Xperf) -> None:
    named = ["--show-search", "-l", "-i", "half", "lib-image:split"]
    assert stacks("report", *named).stderr == stacks("report", *named[1:]).stderr
    assert stacks("report", "-g", *named).stderr != stacks("report", "-g", *named[1:]).stderr


def test_text_views(stacks: Xperf) -> None:
    summary = stacks("report")
    assert re.search(r"^Counted cpu-clock events .* count 250000", summary.stdout, re.M)
    assert re.search(r"^ +\d+ 100\.000 split$", summary.stdout, re.M)
    assert "oprofile_data/samples/current" in summary.stderr
    rows = stacks("report", "-lnx", "-t", "10").stdout.splitlines()
    assert [row.split()[-1] for row in rows] == ["half", "three_tenths", "fifth"]
    assert re.search(r"split\.c:\d+ +half$", stacks("report", "-gx").stdout, re.M)
    block = stacks("report", "-cn", "-i", "inner").stdout.splitlines()
    assert [line.split()[-1] for line in block[1:5]] == ["outer", "inner", "three_tenths", "fifth"]
    assert re.search(r"- three_tenths\n.*- fifth\n", stacks("report", "--tree").stdout, re.S)


def test_stacks_have_the_true_shares(stacks: Xperf) -> None:
    assert_split(stacks.rows("-l"), points=5)
    inclusive = {row["symbol"]: float(row["inclusive_percent"])
                 for row in stacks.rows("--inclusive")}
    assert inclusive["main"] > 95 and abs(inclusive["inner"] - 50) < 5
    assert any(re.fullmatch("split;.*;main;outer;inner;fifth", stack) for stack in folded(stacks))


def test_output_file(stacks: Xperf, scratch: Path) -> None:
    for command in "report", "export":
        assert stacks(command, "-o", scratch / "out").stdout == ""
        assert (scratch / "out").read_text() == stacks(command).stdout
        assert "cannot write" in stacks(command, "-o", scratch / "no" / "out", status=1).stderr


def test_info(stacks: Xperf) -> None:
    info = stacks.info()
    assert info["finished"] and info["command"].endswith("split 60")
    assert info["named_samples"] > 0.9 * info["samples"]
    assert info["covered_seconds"] == pytest.approx(info["samples"] * 250e-6)
    assert [(event["requested"], event["name"], event["period"], event["samples"])
            for event in info["events"]] == [("cpu-clock:250000", "cpu-clock", 250000,
                                              info["samples"])]
    assert f"Samples:  {info['samples']}," in stacks("info", "current").stdout


@pytest.mark.parametrize("words, status, message", [
    ("report event:l2_rqsts", 1, "the profile holds cpu-clock"),
    ("report session:monday", 1, "current"),
    ("report session-exclude:current", 1, "leaves no session"),
    ("report --session-dir nowhere", 1, "xperf record"),
    ("report ./other", 1, "split"),
    ("report tid:1", 1, "record with -t"),
    ("report -i nothing", 1, "no function"),
    ("report -t 101", 2, "from 0 to 100"),
    ("report -t nan", 2, "from 0 to 100"),
    ("report -cd", 2, "choose one"),
    ("report -s size", 2, "app-name"),
    ("report -m threads", 2, "tgid"),
    ("report cpu:first", 2, "takes numbers"),
    ("report --format=csv", 2, "tsv"),
    ("report --by=cpu", 2, "thread, rank"),
    ("report --by=rank", 1, "mpirun"),
    ("report --by=rank --tree", 2, "rank:3"),
    ("report rank:0", 1, "not of a parallel job"),
    ("report --time 2", 2, "FROM:TO"),
    ("report --time 1d:", 1, "which lasted"),
    ("export --format=svg", 2, "folded"),
    ("info event:cycles", 2, "whole sessions"),
])
def test_refusals_say_what_would_work(stacks: Xperf, words: str, status: int, message: str) -> None:
    result = stacks(*words.split(), status=status)
    assert message in result.stderr and result.stdout == ""


def test_sessions_add_up(xperf: Xperf, split: Path) -> None:
    xperf("record", "-e", "cpu-clock:250000", split, 3)
    xperf("record", "-e", "cpu-clock:500000", split, 3)
    current, previous = total(xperf.rows()), total(xperf.rows("session:previous"))
    for words in "session:current,previous", "session:*", "session:current,previous,current":
        rows = xperf.rows(words)
        assert total(rows) == current + previous
        assert {row["event"] for row in rows} == {"cpu-clock"}
    assert total(xperf.rows("session:*", "session-exclude:cur*")) == previous
    assert total(xperf.rows("oprofile_data/samples/previous", split)) == previous
    assert "record with -g" in xperf("report", "--tree", status=1).stderr


def test_threads_and_events_as_columns(xperf: Xperf, split: Path) -> None:
    xperf("record", "-t", "-e", "cpu-clock:250000,page-faults:1", split, 3, 3)
    both = xperf("report", "-l")
    assert re.search(r"^cpu-clock:250000 +page-faults:1$", both.stdout, re.M)
    assert "threads are added up" in both.stderr
    threads = re.findall(r"thread ID of (\d+)", xperf("report", "event:cpu-clock").stdout)
    assert len(threads) == 3
    assert (sum(total(xperf.rows("event:cpu-clock", f"tid:{tid}")) for tid in threads)
            == total(xperf.rows("event:CPU-CLOCK")))
    assert ({row["thread"] for row in xperf.rows("--by=thread")}
            == {f"split/{tid}" for tid in threads})


def test_a_job_survives_one_unreadable_rank(xperf: Xperf, split: Path) -> None:
    for rank in "0", "1":
        launcher = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": rank,
                    "SLURM_NTASKS": "2"}
        Xperf(xperf.directory, env=launcher)("record", split, 2)
    assert {row["rank"] for row in xperf.rows("--by=rank")} == {"0", "1"}
    kept = total(xperf.rows("rank:0"))
    for file in xperf.directory.glob("oprofile_data/samples/job-*/rank-*1/*"):
        if file.is_file():
            file.write_text("spoilt")
    document = json.loads(xperf("report", "--format=json").stdout)
    assert document["partial"] and document["events"][0]["samples"] == kept
    assert "Partial profile" in xperf("report").stdout


def test_an_empty_profile_advises_what_works(xperf: Xperf, split: Path) -> None:
    xperf("record", "-e", "page-faults:100000000", split, 0)
    complaint = xperf("report", status=1).stderr
    advice = re.search(r"it counted \d+ events; .* too long .* record with (.*)", complaint)
    assert advice, complaint
    xperf("record", *advice[1].split(), split, 0)
    assert total(xperf.rows()) >= 100


def test_inlined_functions(xperf: Xperf, scratch: Path) -> None:
    xperf("record", "-g", compile_program("inlined.c", scratch / "app", "-g"))
    assert hottest(xperf)["symbol"] == "work"
    row = hottest(xperf, "--inline", "-g")
    assert (row["symbol"], row["inlined"], row["file"]) == ("step", "1", "inlined.c")
    found = folded(xperf, "--inline")
    assert max(found, key=lambda stack: found[stack]).endswith(";main;work;mix;step")


def test_lines_come_only_from_the_recorded_build(xperf: Xperf, scratch: Path) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    app = compile_program("inlined.c", scratch / "app", "-g", "-Wl,--build-id=0x12345678")
    xperf("record", app)
    names, lines = xperf.rows("-l"), xperf.rows("-dgx")
    assert lines[0]["file"] == "inlined.c"
    (scratch / "kept").mkdir()
    kept = shutil.move(app, scratch / "kept")
    assert "the recorded file is not there" in xperf("report", "-g").stderr

    compile_program("split.c", app, "-g")
    assert "changed since the recording" in xperf("report", "--inline").stderr
    assert xperf.rows("-l") == names
    assert {row["file"] for row in xperf.rows("-dgx")} == {""}
    assert xperf.rows("-dgx", "-p", "nowhere,kept") == lines

    tree = scratch / "root/usr/lib/debug/.build-id/12"
    tree.mkdir(parents=True)
    run(need("objcopy"), "--only-keep-debug", kept, tree / "345678.debug")
    assert xperf.rows("-dgx", "-i", "work", "--root", "root") == xperf.rows(
        "-dgx", "-i", "work", "-p", "kept")


def test_an_unstripped_copy_names_a_stripped_binary(xperf: Xperf, scratch: Path) -> None:
    (scratch / "full").mkdir()
    full = compile_program("inlined.c", scratch / "full" / "app", "-Wl,--build-id")
    run(need("strip"), full, "-o", scratch / "app")
    xperf("record", "./app")
    named = hottest(xperf, "-w", "-p", "full")
    assert named["symbol"] == "work"
    assert "no copy" not in xperf("report", "-l", "-p", "full").stderr
    assert re.search("no copy of .*app.*same name", xperf("report", "-l", "-p", "/").stderr)
    assert shares(xperf.rows("-l"), "symbol")[f"app+{named['address']}"] > 80
