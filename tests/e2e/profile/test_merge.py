"""`xperf merge` on real recordings."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import Word, Xperf, compile_program

CLOCK = "--events=cpu-clock:500000"


@pytest.fixture(scope="module")
def hosts(programs: Path, split: Path) -> Path:
    """Sessions a and b ran one build from two paths; c ran another build from the first."""
    directory = programs / "hosts"
    directory.mkdir()
    xperf = Xperf(directory)
    for name in "first", "second":
        shutil.copy(split, directory / name)
    xperf("record", "-d", "a", "-g", CLOCK, "./first", 3)
    xperf("record", "-d", "b", "-g", CLOCK, "--repeat=2", "./second", 2)
    compile_program("split.c", directory / "first", "-O1")
    xperf("record", "-d", "c", "-g", CLOCK, "./first", 3)
    for name in "first", "second":
        (directory / name).unlink()
    return directory


def samples(xperf: Xperf, *words: Word, by: str = "symbol") -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in xperf.rows("-l", *words):
        totals[row[by]] += int(row["samples"])
    return totals


def files(directory: Path) -> dict[Path, bytes]:
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*")
            if path.is_file()}


def test_one_build_is_one_image_wherever_it_ran(xperf: Xperf, hosts: Path) -> None:
    result = xperf("merge", hosts / "b", hosts / "a/samples/current/", hosts / "b", "-o", "all")
    assert "merged 2 sessions" in result.stderr and "xperf report -l all" in result.stderr

    apart = samples(xperf, hosts / "a", hosts / "b", by="image")
    joined = samples(xperf, "all", by="image")
    assert joined["first"] == apart["first"] + apart["second"] and "second" not in joined
    assert joined.total() == apart.total()
    assert xperf.info("all")["stacks"] == xperf.info(hosts / "a", hosts / "b")["stacks"]
    assert ";outer;inner;fifth " in xperf("export", "all").stdout


def test_two_builds_under_one_path_stay_two(xperf: Xperf, hosts: Path) -> None:
    xperf("merge", hosts / "a", hosts / "c", "-o", "all")
    assert len(list(xperf.directory.glob("all/samples/current/first.*.samples"))) == 2
    assert samples(xperf, "all") == samples(xperf, hosts / "a") + samples(xperf, hosts / "c")


def test_a_job_keeps_its_ranks(xperf: Xperf, split: Path) -> None:
    for rank in range(2):
        launcher = {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "2",
                    "PMIX_NAMESPACE": "77"}
        Xperf(xperf.directory, env=launcher)("record", CLOCK, split, 1 + 2 * rank)
    job, = xperf.directory.glob("oprofile_data/samples/job-*")
    ranks = [samples(xperf, job, f"rank:{rank}") for rank in range(2)]
    xperf("merge", job, "-o", "by-path")
    xperf("merge", "oprofile_data", "-o", "oprofile_data")
    shutil.rmtree(job)
    for merged in "by-path", "oprofile_data":
        assert [samples(xperf, merged, f"rank:{rank}") for rank in range(2)] == ranks


def test_incompatible_events_are_refused(xperf: Xperf, hosts: Path, split: Path) -> None:
    xperf("record", "-e", "page-faults:1", split, 1)
    refusal = xperf("merge", hosts / "a", "oprofile_data", "-o", "all", status=1).stderr
    assert "incompatible" in refusal and "cpu-clock" in refusal and "page-faults" in refusal
    assert not (xperf.directory / "all").exists()


def test_nothing_stored_is_lost(xperf: Xperf, hosts: Path) -> None:
    shutil.copytree(hosts / "a", xperf.directory / "a")
    (xperf.directory / "link").symlink_to("a")
    before = files(xperf.directory / "a")
    for output in "a", "./link/", "a/samples/current", "a/samples/current/new/dir":
        assert "being merged" in xperf("merge", "a", hosts / "b", "-o", output, status=1).stderr
    assert files(xperf.directory / "a") == before

    xperf("merge", hosts / "b", "-o", "a")
    assert "session:previous-2" in xperf("merge", "-d", "a", "session:previous", "-o", "a").stderr
    assert samples(xperf, "a") == samples(xperf, "a", "session:previous") == samples(
        xperf, hosts / "a")
    assert samples(xperf, "a", "session:previous-2") == samples(xperf, hosts / "b")


def test_damage_is_not_forgotten(xperf: Xperf, hosts: Path) -> None:
    shutil.copytree(hosts / "a", xperf.directory / "a")
    lost, = xperf.directory.glob("a/samples/current/first.*.samples")
    lost.unlink()
    assert lost.name in xperf("merge", "a", hosts / "b", "-o", "all").stderr
    assert lost.name in xperf("report", "all").stderr
    assert json.loads(xperf("diff", "--format=json", hosts / "b", "all").stdout)["partial"]


def test_mistakes_are_explained(xperf: Xperf, hosts: Path) -> None:
    (xperf.directory / "empty").mkdir()
    assert "-o DIR" in xperf("merge", hosts / "a", status=2).stderr
    assert "directories" in xperf("merge", "-o", "all", status=2).stderr
    assert "no directory typo" in xperf("merge", "typo", "-o", "all", status=2).stderr
    assert "no profile in ./empty" in xperf("merge", hosts / "a", "empty", "-o", "all",
                                            status=1).stderr
