"""What others may have left in a session directory: links, and OProfile's sessions."""

import os
import socket
from pathlib import Path

import pytest

from harness import NOBODY, ROOT, Xperf, await_ready, cannot_run, need_root, run, start

RECORD = ("record", "-e", "cpu-clock")


def contents(top: Path) -> dict[Path, tuple[bytes, int]]:
    return {path: (path.read_bytes() if path.is_file() else b"", path.stat().st_mode)
            for path in top.rglob("*")}


@pytest.fixture
def victim(scratch: Path) -> Path:
    """A directory with what a recorder would rotate, sweep or overwrite."""
    top = scratch / "victim"
    for name in "file", "journal.0", "9.stacks", "samples/current/a", "samples/previous/a":
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("precious")
    return top


def plant(path: Path, kind: str, victim: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if kind == "hard":
        os.link(victim / "file", path)
    else:
        path.symlink_to(victim / {"directory": "", "file": "file", "dangling": "new"}[kind])


@pytest.mark.parametrize("kind", ["directory", "file", "dangling", "hard"])
def test_links_among_the_sessions_are_replaced(xperf: Xperf, victim: Path, kind: str) -> None:
    before = contents(victim)
    samples = xperf.directory / "oprofile_data" / "samples"
    for name in ("current", "previous", "xperf.log", ".control", ".staged-1", ".staged-2/deep/a",
                 ".discarded-1-previous", "rotated-20200101T000000Z-000"):
        plant(samples / name, kind, victim)
    xperf(*RECORD, "--daemon", "--rotate", "1s", "--keep", 1, "true")
    xperf.await_finished()
    xperf(*RECORD, "true")
    assert xperf.info()["finished"] and contents(victim) == before
    assert not list(samples.glob(".[sd]*"))


@pytest.mark.parametrize("kind", ["file", "dangling", "hard"])
def test_links_in_a_session_that_is_added_to(xperf: Xperf, victim: Path, kind: str) -> None:
    before = contents(victim)
    xperf(*RECORD, "-g", "true")
    current = xperf.directory / "oprofile_data" / "samples" / "current"
    for name in "manifest.json.new", "2.manifest", "2.stacks", "journal.2":
        plant(current / name, kind, victim)
    xperf(*RECORD, "--append", "-g", "sh", "-c", "i=0; while [ $i -lt 9999 ]; do i=$((i+1)); done")
    assert "partial" not in xperf("report", "--tree").stderr and contents(victim) == before


@pytest.mark.parametrize("name, kind, options", [
    ("samples", "directory", ()), ("samples/.lock", "dangling", ()),
    ("samples/current", "directory", ("--append",)),
])
def test_a_link_that_cannot_be_replaced_is_refused(xperf: Xperf, victim: Path, name: str,
                                                   kind: str, options: tuple[str]) -> None:
    before = contents(victim)
    plant(xperf.directory / "oprofile_data" / name, kind, victim)
    assert "is a link" in xperf(*RECORD, *options, "true", status=125).stderr
    assert contents(victim) == before


@pytest.mark.parametrize("kind, directory", [("directory", "link"), ("directory", "link/below/"),
                                             ("dangling", "link"), ("directory", "own")])
@pytest.mark.parametrize("rank", [{}, {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0",
                                       "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2",
                                       "SLURM_NTASKS": "2"}], ids=["alone", "rank"])
def test_root_follows_no_strangers_link_to_its_own_files(scratch: Path, victim: Path, kind: str,
                                                         directory: str,
                                                         rank: dict[str, str]) -> None:
    need_root("make a link for another user")
    before = contents(victim)
    plant(scratch / "link", kind, victim)
    os.lchown(scratch / "link", NOBODY, NOBODY)
    (scratch / "own").symlink_to("link")
    said = Xperf(scratch, env=rank)(*RECORD, "-d", directory, "true", status=125).stderr
    assert f"the link 'link' is under the control of user {NOBODY}" in said
    assert contents(victim) == before


@pytest.mark.parametrize("command", ["merge", "archive"])
def test_nor_does_what_copies_a_session(xperf: Xperf, victim: Path, command: str) -> None:
    need_root("make a link for another user")
    before = contents(victim)
    plant(xperf.directory / "link", "directory", victim)
    os.lchown(xperf.directory / "link", NOBODY, NOBODY)
    said = xperf(command, ROOT / "tests/stored/version-1", "-o", "link/new", status=1).stderr
    assert "under the control of user" in said and contents(victim) == before


def test_root_follows_a_users_link_to_that_users_directory(xperf: Xperf, scratch: Path) -> None:
    need_root("make a link for another user")
    (scratch / "disk" / "theirs").mkdir(parents=True)
    (scratch / "link").symlink_to("disk")
    for name in "link", "disk/theirs":
        os.lchown(scratch / name, NOBODY, NOBODY)
    xperf(*RECORD, "-d", "link/theirs/new/data", "true")
    assert xperf.info("-d", "disk/theirs/new/data")["finished"]


def test_a_path_through_proc_leads_into_the_container(xperf: Xperf, scratch: Path) -> None:
    need_root("make namespaces")
    if run("unshare", "--mount", "true", status=None).returncode != 0:
        cannot_run("namespaces are not allowed here")
    (scratch / "mount").mkdir()
    with start("unshare", "--mount", "sh", "-ec", "mount -t tmpfs none mount; echo ready; cat",
               cwd=scratch) as container:
        await_ready(container)
        inside = f"/proc/{container.pid}/root{scratch}/mount/data"
        xperf(*RECORD, "-d", inside, "true")
        assert not list((scratch / "mount").iterdir())
        assert xperf.info("-d", inside)["finished"]


def test_ctl_follows_no_link_to_another_socket(xperf: Xperf, scratch: Path) -> None:
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(scratch / "file"))
        other.listen()
        other.setblocking(False)
        for kind in "file", "hard":
            plant(scratch / "oprofile_data/samples/.control", kind, scratch)
            assert "no recorder" in xperf("ctl", "stop", status=1, timeout=20).stderr
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_directory_that_oprofile_wrote(xperf: Xperf, scratch: Path) -> None:
    samples = scratch / "oprofile_data" / "samples"
    deep = "/".join(["{root}"] + ["d"] * 30)
    leaf = f"{deep}/{{dep}}/{deep}/{{cg}}/{deep}/cycles.100000.0.all.all.all"
    for name in "current", "previous":
        (samples / name / leaf).parent.mkdir(parents=True)
        (samples / name / leaf).write_text(name)
    before = contents(samples / "current")
    refusal = xperf(*RECORD, "--append", "true", status=125).stderr
    assert "OProfile wrote it" in refusal and "without --append" in refusal
    assert contents(samples / "current") == before
    xperf(*RECORD, "true")
    assert (samples / "previous" / leaf).read_text() == "current"
    assert {path.name for path in samples.iterdir()} == {".lock", "current", "previous"}
