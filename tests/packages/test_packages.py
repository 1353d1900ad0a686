"""Each way to install xperf gives one that works away from its sources, which are then gone.

All three builds are unoptimized, since that is quicker and packs the same files."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, Xperf, assert_split, cannot_run, compile_program, need, run
from installing import OPROFILE_TOOLS, files_under, make


@pytest.fixture(scope="module")
def tarball(tmp_path_factory: pytest.TempPathFactory) -> Path:
    build = tmp_path_factory.mktemp("dist")
    make("dist", f"BUILD={build}")
    (found,) = build.glob("xperf-*.tar.gz")
    return found


def unpack(tarball: Path, directory: Path) -> Path:
    run("tar", "-C", directory, "-xf", tarball)
    return directory / tarball.name.removesuffix(".tar.gz")


def path_without(directory: Path, *programs: str) -> str:
    """A PATH on which these fail."""
    directory.mkdir()
    for program in programs:
        (directory / program).symlink_to(need("false"))
    return f"{directory}:{os.environ['PATH']}"


def assert_works(prefix: Path, directory: Path) -> None:
    directory.mkdir()
    split = compile_program("split.c", directory / "split", "-g")
    xperf = Xperf(directory, prefix / "bin/xperf")
    xperf("record", "-e", "cpu-clock", "-g", split, 20)
    assert_split(xperf.rows("-l"), points=5)
    assert "three_tenths" in Xperf(directory, prefix / "bin/opreport")("-l").stdout
    xperf("export", "-o", "page.html")
    assert "<script" in (directory / "page.html").read_text()
    assert "l2_rqsts" in xperf("help", "--cpu-type", "skylake").stdout
    for tool in "xperf", *OPROFILE_TOOLS:
        (manual,) = prefix.glob(f"share/man/man1/{tool}.1*")
        assert manual.is_file() and (prefix / "share/bash-completion/completions" / tool).is_file()


def test_the_tarball_is_reproducible(tarball: Path, tmp_path: Path) -> None:
    with tarfile.open(tarball) as archive:
        assert len({(entry.mtime, entry.uid, entry.gid, entry.uname) for entry in archive}) == 1
        assert {entry.mode for entry in archive} == {0o644, 0o755}
    source = unpack(tarball, tmp_path)
    run("chmod", "-R", "go=", source)
    (source / "doc/stray").touch()
    (source / "README.md").touch()
    make("dist", cwd=source, path=path_without(tmp_path / "bin", "git", "autoconf"))
    assert (source / "build" / tarball.name).read_bytes() == tarball.read_bytes()
    make("distclean", cwd=source)
    assert (source / "configure").exists()


def test_from_the_tarball_as_a_packager_would(tarball: Path, tmp_path: Path) -> None:
    source = unpack(tarball, tmp_path)
    pristine = files_under(source)
    path = path_without(tmp_path / "bin", "autoconf", "git", "node", "npm", "python3", "gcc", "cc")
    build = tmp_path / "build"
    build.mkdir()
    flags = {"CFLAGS": "-O0 -fno-common", "CPPFLAGS": "-DPACKAGER", "LDFLAGS": "-Wl,-z,now"}
    run(source / "configure", "--prefix=/usr", "--enable-werror", cwd=build,
        env={"PATH": path, "CC": need("clang"), **flags})
    commands = [line for line in make("V=1", cwd=build, path=path).stdout.splitlines()
                if line.startswith(need("clang"))]
    *compiles, link = commands
    assert len(compiles) > 100
    assert all(flags["CFLAGS"] in line and flags["CPPFLAGS"] in line for line in compiles)
    assert flags["CFLAGS"] in link and flags["LDFLAGS"] in link
    make("install", f"DESTDIR={tmp_path}/root", cwd=build, path=path)

    make("distclean", cwd=build, path=path)
    assert files_under(build) == set() and files_under(source) == pristine
    shutil.rmtree(source)
    assert_works(tmp_path / "root/usr", tmp_path / "work")


def test_from_the_debian_package(tarball: Path, tmp_path: Path) -> None:
    need("dh")
    source = unpack(tarball, tmp_path)
    make("deb", "DEB_BUILD_OPTIONS=noopt noautodbgsym nodwz", cwd=source)
    (package,) = (source / "build").glob("*.deb")
    verdict = run(need("lintian"), "--fail-on", "error,warning", package, status=None, timeout=900)
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr

    fields = run("dpkg-deb", "--field", package).stdout
    for field in "Conflicts: oprofile", "Recommends: libcapstone", "Built-Using: libiberty (= ":
        assert f"\n{field}" in fields
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    shutil.rmtree(source)
    assert_works(tmp_path / "root/usr", tmp_path / "work")


def test_from_a_clone(tmp_path: Path) -> None:
    if not (ROOT / ".git").exists():
        cannot_run("this is not a git clone")
    source = tmp_path / "clone"
    run(need("git"), "clone", "--depth=1", ROOT.as_uri(), source)
    make("install", f"CONFIGURE_FLAGS=--prefix={tmp_path}/local CFLAGS=-O0", cwd=source)
    assert run("git", "status", "--porcelain", cwd=source).stdout == ""
    shutil.rmtree(source)
    assert_works(tmp_path / "local", tmp_path / "work")
