"""Other tools read what `xperf export` writes, and find the totals of `xperf report`."""

import gzip
import json
import os
import pty
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, Row, Word, Xperf, cannot_run, compile_program, need, run


@pytest.fixture(scope="module")
def recorded(programs: Path, split: Path) -> Path:
    """Two events, with stacks, threads and CPUs."""
    Xperf(programs)("record", "-d", "exported", "-g", "-t", "-c",
                    "-e", "cpu-clock:500000,page-faults:1", split, 10, 2)
    return programs / "exported"


def pprof(*words: Word) -> str:
    return run(need("go"), "tool", "pprof", "-symbolize=none", *words).stdout


def pprof_top(path: Path, sample_type: str, *words: Word) -> tuple[Counter[str], Counter[str]]:
    """Self and inclusive values by name."""
    text = pprof("-top", "-nodefraction=0", "-unit=ns", f"-sample_index={sample_type}", *words,
                 path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", text, re.M)
    return (+Counter({name: int(flat) for flat, _, name in rows}),
            Counter({name: int(inclusive) for _, inclusive, name in rows}))


def by_symbol(rows: list[Row], column: str = "samples") -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row["symbol"]] += int(row[column])
    return +totals


def gprof_flat(program: Path, gmon: Path) -> Counter[str]:
    text = run(need("gprof"), "-b", "-p", program, gmon).stdout
    assert "Each sample counts as 1 samples." in text
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +(\d+)\.00 .* (\S+)$", text, re.M)
    return +Counter({name: int(samples) for samples, name in rows})


def test_pprof_has_every_event_as_report_does(xperf: Xperf, recorded: Path) -> None:
    path = xperf.directory / "profile.pb.gz"
    xperf("export", recorded, "-o", path)
    clock = xperf.rows("-l", "--inclusive", recorded, "event:cpu-clock")
    faults = xperf.rows("-l", recorded, "event:page-faults")

    own, inclusive = pprof_top(path, "samples", "-noinlines")
    assert own == by_symbol(clock)
    assert inclusive["inner"] == by_symbol(clock, "inclusive_samples")["inner"] > 0
    assert pprof_top(path, "cpu", "-noinlines")[0] == by_symbol(clock, "weight")
    assert pprof_top(path, "page_faults", "-noinlines")[0] == by_symbol(faults, "weight")


def test_pprof_has_mappings_lines_and_labels(xperf: Xperf, recorded: Path, split: Path) -> None:
    path = xperf.directory / "profile.pprof"
    xperf("export", recorded, "event:cpu-clock", "-o", path)
    raw = pprof("-raw", path)
    build_id = run(need("readelf"), "-n", split).stdout.split("Build ID: ")[1].split()[0]

    assert "PeriodType: cpu nanoseconds\nPeriod: 500000\n" in raw
    assert "\nsamples/count cpu/nanoseconds[dflt]\n" in raw
    assert re.search(rf"^1: \S+ {split} {build_id} \[FN\]\[FL\]\[LN\]\[IN\]$", raw, re.M)
    assert re.search(r" M=1 half \S+/split\.c:27\b", raw)
    assert re.search(r"application:\[split\] cpu:\[\d+\] pid:\[\d+\] thread:\[split\] tid:", raw)
    tid, _ = set(re.findall(r"tid:\[(\d+)\]", raw))
    assert pprof_top(path, "samples", "-noinlines", f"-tagfocus=tid=^{tid}$")[0] == by_symbol(
        xperf.rows("-l", recorded, "event:cpu-clock", f"tid:{tid}"))


def test_pprof_has_inlined_calls_and_harmless_names(xperf: Xperf) -> None:
    program = compile_program("inlined.c", xperf.directory / "in\udcff\x1b[2J", "-g")
    path = xperf.directory / "profile"
    xperf("record", program)
    xperf("export", "--format=pprof", "-o", path)

    own, inclusive = pprof_top(path, "samples")
    assert own["step (inline)"] == by_symbol(xperf.rows("-l", "--inline"))["step"] > 0
    assert inclusive["work"] >= inclusive["mix (inline)"] >= own["step (inline)"]
    contents = gzip.decompress(path.read_bytes())
    assert b"in\\xff\\x1b[2J" in contents and b"in\xff" not in contents


def test_folded_has_the_totals_of_report(xperf: Xperf, recorded: Path) -> None:
    result = xperf("export", recorded)
    leaves: Counter[str] = Counter()
    for line in result.stdout.splitlines():
        stack, samples = line.rsplit(" ", 1)
        leaves[stack.split(";")[-1].removesuffix("_[k]")] += int(samples)
    assert leaves == by_symbol(xperf.rows("-l", recorded, "event:cpu-clock"))
    assert "exporting only cpu-clock" in result.stderr


def test_gprof_agrees_with_report(xperf: Xperf, recorded: Path, split: Path) -> None:
    gmon = xperf.directory / "gmon.out"
    xperf("export", recorded, "-o", gmon)
    rows = xperf.rows("-l", recorded, "event:cpu-clock", "lib-image:split")
    own, flat = by_symbol(rows), gprof_flat(split, gmon)
    for name in "half", "three_tenths", "fifth":
        assert flat[name] == own[name] > 0

    graph = run("gprof", "-b", "-q", split, gmon).stdout
    below = re.search(r"^\[\d+\] +\S+ +\S+ +(\S+) .* inner \[", graph, re.M)
    assert below and abs(float(below[1]) - own["three_tenths"] - own["fifth"]) < 2, graph


def test_opgprof_wants_one_event(scratch: Path, recorded: Path, split: Path) -> None:
    opgprof = Xperf(scratch, BUILD / "opgprof")
    refusal = opgprof(f"--session-dir={recorded}", split, status=1).stderr
    assert "cpu-clock, page-faults" in refusal and "event:cpu-clock" in refusal
    assert not (scratch / "gmon.out").exists()

    opgprof(f"--session-dir={recorded}", split, "event:cpu-clock")
    assert {"half", "three_tenths", "fifth"} <= set(gprof_flat(split, scratch / "gmon.out"))
    opgprof(f"--session-dir={recorded}", "event:cpu-clock", "-t", "40%", "--output-filename=top")
    assert set(gprof_flat(split, scratch / "top")) == {"half"}


def test_what_oprofile_recorded(scratch: Path) -> None:
    packed = Path(os.environ.get("XPERF_TEST_DATA", "/none"), "oprofile", "session.tar.gz")
    if not packed.exists():
        cannot_run("XPERF_TEST_DATA has no OProfile session")
    run("tar", "-xzf", packed, "--no-same-owner", "-C", scratch)
    home = scratch / "home" / "user"
    Xperf(home, BUILD / "opgprof")("--root", scratch, "session:previous", "./split")

    expected = (home / "expected" / "callgraph.txt").read_text()
    assert gprof_flat(home / "split", home / "gmon.out") == +Counter(
        {name: int(samples)
         for samples, name in re.findall(r"^(\d+) +\S+ +split +(\S+)$", expected, re.M)})
    into_inner = re.search(r"^  (\d+) +\S+ +split +inner$\n.* outer \[self\]", expected, re.M)
    assert into_inner and re.search(rf" {into_inner[1]}/{into_inner[1]} +inner \[",
                                    run("gprof", "-b", "-q", "split", cwd=home).stdout)
    assert "no build ids" in Xperf(home)("merge", "oprofile_data", "-o", "all", status=1).stderr


@pytest.mark.parametrize("format", ["pprof", "gmon", "html"])
def test_only_folded_stacks_go_to_a_terminal(xperf: Xperf, recorded: Path, format: str) -> None:
    ours, theirs = pty.openpty()
    result = subprocess.run([xperf.program, "export", f"--format={format}", "-o-", recorded],
                            stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=120)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 2 and "write it to a file with -o" in result.stderr


@pytest.mark.parametrize("name", ["old.folded", "old.pb.gz", "old.gmon", "old.html"])
def test_a_failure_leaves_the_old_file(xperf: Xperf, recorded: Path, name: str) -> None:
    def allow_only_small_files() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

    old = xperf.directory / name
    old.write_text("precious")
    old.chmod(0o640)
    xperf("export", recorded, "event:absent", "-o", old, status=1)
    assert "File too large" in xperf("export", recorded, "-o", old, status=1,
                                     preexec_fn=allow_only_small_files).stderr
    assert os.listdir(xperf.directory) == [name] and old.read_text() == "precious"

    xperf("export", recorded, "-o", old)
    assert old.stat().st_size > 16 and old.stat().st_mode & 0o777 == 0o640


def test_options_of_other_formats_are_refused(xperf: Xperf) -> None:
    assert "--format=gmon" in xperf("export", "-t", "5", status=2).stderr
    assert "html" in xperf("export", "--source", "-o", "x.pprof", status=2).stderr
    assert "pprof" in xperf("export", "--format=svg", status=2).stderr


def test_a_trace_has_each_threads_samples(xperf: Xperf, recorded: Path) -> None:
    errors = xperf("export", "-o", "x.trace.json", recorded).stderr
    assert "exporting only cpu-clock" in errors
    events = json.loads((xperf.directory / "x.trace.json").read_text())["traceEvents"]
    named = {(event["name"], event["pid"], event["tid"]) for event in events if event["ph"] == "M"}
    samples: Counter[int] = Counter()
    ends: dict[int, float] = {}
    for event in (event for event in events if event["ph"] == "X"):
        pid, tid = event["pid"], event["tid"]
        assert {("process_name", pid, 0), ("thread_name", pid, tid)} <= named
        assert event["name"] == "cpu-clock samples" and event["ts"] >= ends.get(tid, 0)
        ends[tid] = event["ts"] + event["dur"]
        samples[tid] += event["args"]["samples"]
    reported: Counter[int] = Counter()
    for row in xperf.rows("--by=thread", "event:cpu-clock", recorded):
        reported[int(row["tid"])] += int(row["samples"])
    assert samples == reported and len(samples) > 1

    errors = xperf("export", "-o", "y.trace.json", "event:page-faults", "lib-image:*/ld-*",
                   recorded, status=1).stderr
    assert "not kept by binary" in errors and not (xperf.directory / "y.trace.json").exists()
