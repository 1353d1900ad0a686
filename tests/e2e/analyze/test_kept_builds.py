"""Lines and instructions after a rebuild, from the copies that `record` keeps."""

import os
from pathlib import Path

import pytest

from harness import (BUILD, WORKLOADS, Xperf, await_ready, compile_program, finish, need, run,
                     wait_until)

HOT_LINE = "x = (x ^ (x >> 7)) * 31;"


@pytest.fixture
def home(xperf: Xperf, scratch: Path) -> Path:
    """The cache is in its usual place, under a home of the test's own."""
    (scratch / "home").mkdir()
    xperf.env["HOME"] = str(scratch / "home")
    for name in "XPERF_CACHE_DIR", "XDG_CACHE_HOME":
        xperf.env.pop(name, None)
    return scratch / "home"


def kept(home: Path) -> list[Path]:
    return list(home.glob(".cache/xperf/builds/*-*"))


def build(scratch: Path, blank_lines: int, *flags: str) -> Path:
    source = scratch / "app.c"
    source.write_text("\n" * blank_lines + (WORKLOADS / "inlined.c").read_text())
    return compile_program(source, scratch / "app", "-g", *flags)


def record(xperf: Xperf, home: Path, *words: str | Path) -> None:
    before = len(kept(home))
    xperf("record", *words)
    wait_until(lambda: len(kept(home)) > before)


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none", "-gsplit-dwarf",
                                  "-DSEPARATE"])
def test_an_edit_and_a_rebuild_change_nothing(xperf: Xperf, scratch: Path, home: Path,
                                              flag: str) -> None:
    def make(blank_lines: int) -> Path:
        app = build(scratch, blank_lines, flag)
        if flag == "-DSEPARATE":
            run(need("objcopy"), "--only-keep-debug", app, f"{app}.debug")
            run("objcopy", "--strip-debug", f"--add-gnu-debuglink={app}.debug", app)
        return app

    record(xperf, home, make(0))
    views = ["annotate"], ["annotate", "-sa", "work"], ["report", "-l", "--inline"]
    before = [xperf(*view).stdout for view in views]
    assert HOT_LINE in before[0] and "step, inlined from" in before[0]
    make(3)
    assert [xperf(*view).stdout for view in views] == before
    said = xperf("annotate").stderr
    assert "app.c changed after the recording; the recorded text is shown" in said
    assert "wrong lines" not in said
    assert (home / ".cache/xperf").stat().st_mode & 0o077 == 0
    assert not list(home.glob(".cache/xperf/builds/*/files/usr"))


def test_two_builds(xperf: Xperf, scratch: Path, home: Path) -> None:
    record(xperf, home, build(scratch, 0))
    record(xperf, home, build(scratch, 3))
    assert "differ in" in xperf("annotate", "session:previous,current").stderr
    assert "changed" not in xperf("annotate").stderr
    (scratch / "app").unlink()
    result = xperf("diff", "--inline", "--format=tsv")
    assert result.stdout.count("step") == 1 and "recorded file" not in result.stderr
    opannotate = Xperf(scratch, BUILD / "opannotate", xperf.env)
    assert "is not there" in opannotate("-s", "-i", "work", status=1).stderr

    # Whoever else can write there could plant a source.
    os.chmod(home / ".cache/xperf", 0o777)
    assert "is not there" in xperf("annotate", "work", status=1).stderr


def test_a_source_that_was_edited_before_the_recording(xperf: Xperf, scratch: Path,
                                                       home: Path) -> None:
    app = build(scratch, 0)
    os.utime(app, (app.stat().st_mtime - 5,) * 2)
    (scratch / "app.c").write_text("not what was compiled\n" * 20)
    record(xperf, home, app)
    assert not list(home.rglob("app.c"))
    assert "app.c is newer than the binary" in xperf("annotate").stderr


def test_a_binary_that_is_gone_before_the_end(xperf: Xperf, scratch: Path, home: Path) -> None:
    app = build(scratch, 0)
    with xperf.start("record", "sh", "-c", f"{app} >/dev/null; echo ready; cat") as recorder:
        await_ready(recorder)
        xperf("ctl", "flush")
        app.unlink()
        finish(recorder)
    wait_until(lambda: kept(home))
    assert HOT_LINE in xperf("annotate", "work").stdout


def test_nothing_is_kept_unasked(xperf: Xperf, scratch: Path, home: Path) -> None:
    app = build(scratch, 0)
    Xperf(scratch, BUILD / "operf", {**xperf.env, "XPERF_CACHE_DIR": str(home)})(app)
    Xperf(scratch, env={**xperf.env, "XPERF_CACHE_DIR": ""})("record", app)
    assert not list(home.rglob("builds"))
