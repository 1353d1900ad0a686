"""One of the builds from scripts/build-portable, at work. Its directory is named for its system."""

import json
import re
from pathlib import Path

import pytest

from harness import BUILD, Xperf, assert_split, compile_program, need, run

CLOCK = ("-e", "cpu-clock")


@pytest.fixture(scope="module")
def split(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program("split.c", tmp_path_factory.mktemp("programs") / "split", "-g")


@pytest.fixture
def xperf(tmp_path: Path) -> Xperf:
    return Xperf(tmp_path)


def test_this_machines_c_library_takes_no_part(xperf: Xperf) -> None:
    if BUILD.name == "musl":
        symbols = run(need("nm"), xperf.program).stdout.split()
        assert "__init_tp" in symbols and "__libc_setup_tls" not in symbols
    else:
        loaded = xperf(env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
        paths = dict(re.findall(r"(\S+) => (\S+)", loaded))
        assert Path(paths["libc.so.6"]).resolve().name == "libc-2.28.so"
        assert all(Path(path).is_relative_to(BUILD.resolve()) for path in paths.values()), paths


def test_a_program_is_recorded_and_annotated(xperf: Xperf, split: Path) -> None:
    xperf("record", *CLOCK, "-g", "-F", 2000, split, 40, 2)
    info = xperf.info()
    assert info["sampler"] == "perf" and info["stacks"]["complete"] > 0.9 * info["samples"]
    assert_split(xperf.rows("-l"), points=6)
    assert ";main;outer;inner;fifth " in xperf("export", "--format=folded").stdout
    listing = xperf("annotate", "--source", "--assembly", "half").stdout
    assert "LEAF(half, 5)" in listing and re.search(r"shlq +\$0xd, %r", listing)


def test_the_ptrace_sampler_records(xperf: Xperf, split: Path) -> None:
    xperf("record", "--sampler=ptrace", "-g", split, 20, 2)
    assert xperf.info()["sampler"] == "ptrace"
    assert ";outer;half " in xperf("export", "--format=folded").stdout


def test_events_are_counted(xperf: Xperf, split: Path) -> None:
    xperf("count", "-e", "page-faults", "--format=json", "-f", "counts.json", split, 1)
    (event,) = json.loads((xperf.directory / "counts.json").read_text())["events"]
    assert event["name"] == "page-faults" and event["count"] > 10


def test_a_session_keeps_all_64_bits_of_an_event(xperf: Xperf, split: Path) -> None:
    """json-c 0.13 has no unsigned integers. The kernel ignores config1 of a software event."""
    event = f"software/config=0,config1={2**64 - 2:#x}/"
    xperf("record", "-e", event, split, 1)
    xperf("record", "--append", "-e", event, split, 1)
    manifest = xperf.directory / "oprofile_data/samples/current/manifest.json"
    assert [kept["config1"] for kept in json.loads(manifest.read_text())["events"]] == [2**64 - 2]


def test_names_are_demangled(xperf: Xperf, tmp_path: Path) -> None:
    names = {"half": "_ZN5shape4halfEi", "fifth": "_ZN5shape5fifth17h5c1f09e2b7d34a91E"}
    flags = [f"-D{name}={mangled}" for name, mangled in names.items()]
    xperf("record", *CLOCK, compile_program("split.c", tmp_path / "mangled", *flags), 20)
    assert {"shape::half(int)", "shape::fifth"} <= {row["symbol"] for row in xperf.rows("-l")}
