"""Configuring, installing, and the scripts behind `make deps` and `make lint`."""

import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, need, run
from installing import OPROFILE_TOOLS, files_under, install_settings, make


def test_install_and_uninstall_honour_prefix_and_destdir(scratch: Path) -> None:
    stage = scratch / "staging area"
    settings = install_settings(stage)
    make("install", *settings)

    documents = [path.relative_to(ROOT)
                 for pattern in ("README.md", "LICENSE", "doc/**/*", "contrib/**/*")
                 for path in ROOT.glob(pattern) if path.is_file()]
    assert files_under(stage) == {
        "opt/x/bin/xperf",
        *(f"opt/x/bin/{tool}" for tool in OPROFILE_TOOLS),
        *(f"opt/x/share/man/man1/{tool}.1" for tool in OPROFILE_TOOLS),
        *(f"opt/x/share/bash-completion/completions/{tool}" for tool in ("xperf", *OPROFILE_TOOLS)),
        *(f"opt/x/share/man/man1/{name}" for name in files_under(ROOT / "man")),
        *(f"opt/x/share/doc/xperf/{name}" for name in documents),
        "opt/x/share/doc/oprofile/ophelp.xsd", "opt/x/share/doc/oprofile/opreport.xsd"}
    for schema in (stage / "opt/x/share/doc/oprofile").iterdir():
        assert schema.read_text() == (ROOT / "doc/schemas" / schema.name).read_text()
        assert not schema.readlink().is_absolute()
    assert run(stage / "opt/x/bin/xperf", "--version").stdout.startswith("xperf ")
    for tool in OPROFILE_TOOLS:
        assert run(stage / "opt/x/bin" / tool, "--version").stdout.startswith(f"{tool}: oprofile ")
        assert tool in (stage / f"opt/x/share/man/man1/{tool}.1").read_text()

    service = stage / "opt/x/share/doc/xperf/contrib/xperf.service"
    assert "\nExecStart=/opt/x/bin/xperf " in service.read_text()

    (stage / "opt/x/share/doc/xperf/mine").touch()
    make("uninstall", *settings)
    assert files_under(stage) == {"opt/x/share/doc/xperf/mine"}


def test_oprofile_itself_can_stay_installed(scratch: Path) -> None:
    theirs = {"opt/x/bin/operf", "opt/x/share/man/man1/operf.1", "opt/x/share/man/man1/opimport.1",
              "opt/x/share/doc/oprofile/ophelp.xsd"}
    for name in theirs:
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text("theirs")
    settings = [*install_settings(scratch), "OPROFILE_LINKS="]
    make("install", *settings)
    assert files_under(scratch / "opt/x/bin") == {"operf", "xperf"}
    make("uninstall", *settings)
    assert files_under(scratch) == theirs
    assert {(scratch / name).read_text() for name in theirs} == {"theirs"}


def test_configure_by_hand_is_remembered(scratch: Path) -> None:
    for name in "Makefile", "configure.ac", "configure":
        shutil.copy(ROOT / name, scratch)
    shutil.copytree(ROOT / "mk", scratch / "mk")
    (scratch / "src").symlink_to(ROOT / "src")
    run("./configure", "-C", "--prefix=/opt/by-hand", "--disable-oprofile-links", cwd=scratch)
    (scratch / "build/config.mk").unlink()

    make("build/config.mk", cwd=scratch)
    config = (scratch / "build/config.mk").read_text()
    assert "prefix = /opt/by-hand\n" in config and "OPROFILE_LINKS = \n" in config


def test_static_names_the_architectures_it_knows(scratch: Path) -> None:
    result = make("-o", "configure", "static", "ARCH=x86", f"BUILD={scratch}", status=2)
    assert "ARCH must be amd64, i386, armhf or arm64, not 'x86'" in result.stderr


class PretendMachine:
    """A PATH on which the package tools only log their arguments, and all but `absent` is there."""

    def __init__(self, directory: Path, manager: str, absent: list[str], uid: int = 0,
                 machine: str = "x86_64") -> None:
        self.directory = directory
        self.log = directory / "log"
        self.log.touch()
        query = (f'for last; do :; done; case " {" ".join(absent)} " in *" $last "*) exit 1;; esac'
                 "; echo installed")
        for name in "dirname", "grep", "sed", "sort", "env":
            (directory / name).symlink_to(need(name))
        for name, text in {
            manager: f'echo "{manager} $*" >>{self.log}',
            "dpkg-query" if manager == "apt-get" else "rpm": query,
            "sudo": f'printf "sudo " >>{self.log}; exec "$@"',
            "id": f"echo {uid}", "uname": f"echo {machine}", "gcc": "echo 12",
        }.items():
            (directory / name).write_text(f"#!/bin/sh\n{text}\n")
            (directory / name).chmod(0o755)

    def install(self, *groups: str) -> list[str]:
        run(ROOT / "scripts/install-packages", *groups, env={"PATH": str(self.directory)})
        return self.log.read_text().splitlines()


@pytest.mark.parametrize("manager", ["apt-get", "dnf"])
def test_deps_does_nothing_when_all_is_there(scratch: Path, manager: str) -> None:
    machine = PretendMachine(scratch, manager, [], uid=1000)
    assert machine.install("build", "test", "cross", "ci") == []


def test_deps_installs_only_what_is_missing(scratch: Path) -> None:
    absent = ["gcc", "gcc-12-multilib", "sqlite3", "mandoc"]  # but there is a gcc on PATH
    update, install = PretendMachine(scratch, "apt-get", absent).install("build", "test")
    assert update == "apt-get -qq update"
    assert install.endswith("--no-remove gcc-12-multilib sqlite3")


def test_deps_suits_the_machine_and_the_user(scratch: Path) -> None:
    machine = PretendMachine(scratch, "dnf", ["glibc-devel.i686", "sqlite"], 1000, "aarch64")
    assert machine.install("test") == ["sudo dnf install -y sqlite"]


@pytest.mark.parametrize("file, header, complaint", [
    ("src/cli/a.c", "xperf/collect/target/launch.h", ""),
    ("src/base/a.c", "xperf/host/cpus.h", "src/base/a.c:1: base may not include host\n"),
    ("include/xperf/analyze/query/a.h", "xperf/collect/stream/a.h",
     "include/xperf/analyze/query/a.h:1: analyze may not include collect\n"),
    ("src/cli/a.c", "../profile/store/disk.h",
     "src/cli/a.c:1: a header under src/ is private to its directory\n"),
    ("src/new/a.c", "a.h", "src/new/a.c:1: scripts/check-includes has no rule for new\n"),
])
def test_includes_point_one_way(scratch: Path, file: str, header: str, complaint: str) -> None:
    for directory in "src", "include", os.path.dirname(file):
        (scratch / directory).mkdir(parents=True, exist_ok=True)
    (scratch / file).write_text(f'#include "{header}"\n')
    result = run(ROOT / "scripts/check-includes", cwd=scratch, status=1 if complaint else 0)
    assert result.stderr == complaint


@pytest.mark.parametrize("calls, cycle", [
    ({"a": "bc", "b": "c", "c": "c"}, ""),
    ({"a": "b", "b": "a"}, "ab"),
    ({"a": "b", "b": "c", "c": "d", "d": "b"}, "bcd"),
])
def test_files_call_one_way(scratch: Path, calls: dict[str, str], cycle: str) -> None:
    for directory in "src", "build/src":
        (scratch / directory).mkdir(parents=True)
    for name, callees in calls.items():
        body = "".join(f"void {callee}(void); {callee}();" for callee in callees)
        (scratch / f"src/{name}.c").write_text(f"void {name}(void) {{ {body} }}\n")
        run("gcc", "-c", f"src/{name}.c", "-o", f"build/src/{name}.o", cwd=scratch)
    result = run(ROOT / "scripts/check-cycles", cwd=scratch, status=1 if cycle else 0)
    assert "".join(name for name in calls if f"src/{name}.c" in result.stderr) == cycle
