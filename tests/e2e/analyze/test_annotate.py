"""annotate and archive, and how they find binaries, debug files and sources."""

import http.server
import os
import pty
import re
import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import pytest

from harness import (BUILD, WORKLOADS, Xperf, cannot_run, compile_program, finish, need, run)

HOT_LINE = "x = (x ^ (x >> 7)) * 31;"


def tool(name: str, directory: Path) -> Xperf:
    return Xperf(directory, BUILD / name)


@pytest.fixture
def specimen(scratch: Path) -> Path:
    """A session that OProfile wrote in /home/user, unpacked under the scratch directory."""
    packed = Path(os.environ.get("XPERF_TEST_DATA", "/none"), "oprofile", "session.tar.gz")
    if not packed.exists():
        cannot_run("XPERF_TEST_DATA has no OProfile session")
    run("tar", "-xzf", packed, "--no-same-owner", "-C", scratch)
    return scratch / "home" / "user"


@pytest.fixture
def opannotate(specimen: Path) -> Xperf:
    return tool("opannotate", specimen)


@pytest.fixture(scope="session")
def recorded(programs: Path) -> Path:
    """Has `app`, built from src/inlined.c, and a recording of it. Tests leave it as it is."""
    home = programs / "annotated"
    (home / "src").mkdir(parents=True)
    shutil.copy2(WORKLOADS / "inlined.c", home / "src")
    compile_program(home / "src" / "inlined.c", home / "app", "-g", "-Wl,--build-id")
    Xperf(home)("record", "./app")
    return home


def record_own(xperf: Xperf, *flags: str) -> Path:
    source = Path(shutil.copy2(WORKLOADS / "inlined.c", xperf.directory))
    (xperf.directory / "bin").mkdir()
    app = compile_program(source, xperf.directory / "bin" / "app", "-g", "-Wl,--build-id", *flags)
    xperf("record", app)
    return app


def tables(text: str) -> list[str]:
    return [line for line in text.splitlines() if not re.match(r" \* (Counted|Command)", line)]


def test_opannotate_prints_what_oprofile_did(opannotate: Xperf, specimen: Path) -> None:
    result = opannotate("-s", "-R", "../..", "/home/user/split")
    assert tables(result.stdout) == tables((specimen / "expected" / "source.txt").read_text())
    assert " * Command line: opannotate -s -R ../.. /home/user/split \n" in result.stdout
    assert result.stderr == f"Using {specimen}/oprofile_data/samples/ for session-dir\n"


def test_opannotate_lists_assembly(opannotate: Xperf) -> None:
    text = opannotate("-as", "-p", ".", "-d", ".", "-i", "fifth", "event:l2_rqsts").stdout
    assert ("\n0000000000001211 <fifth>: /* fifth total:    208 100.000 */\n"
            "               :LEAF(fifth, 2)\n"
            "               :    1211:\tpushq  %rbp\n") in text
    assert "\n    66 31.7308 :    125e:\tjle    0x122d <fifth+0x1c>\n" in text
    assert "<half>" not in text
    for words in ["--objdump-params", "-M intel"], ["--objdump-params=-Mintel"], ["--syntax=intel"]:
        result = opannotate("-a", "-p.", "-t", 40, *words)
        assert "mov    rbp, rsp" in result.stdout and "no effect" not in result.stderr
        assert re.findall(r"<(\w+)>:", result.stdout) == ["half"]


@pytest.mark.parametrize("words, complaint", [
    ("", "give --source, --assembly or both"),
    ("-a -o out", "-o cannot go with --assembly"),
    ("-a --include-file x", "--include-file cannot go with --assembly"),
    ("-s --objdump-params x", "needs --assembly"),
    ("-s -b /home", "needs --search-dirs"),
])
def test_opannotate_refuses_what_oprofile_did(scratch: Path, words: str, complaint: str) -> None:
    assert complaint in tool("opannotate", scratch)(*words.split(), status=1).stderr


def test_copies_keep_their_line_numbers(opannotate: Xperf, specimen: Path) -> None:
    opannotate("-s", "-p.", "-b/home", "-d..", "-o", "out", "-x", "-m", "all", "-D", "none")
    lines = (specimen / "out/home/user/split.c").read_text().splitlines()
    source = (specimen / "split.c").read_text().splitlines()
    assert [line[32:].split(" /* ")[0] for line in lines[:len(source)]] == source
    assert lines[len(source) + 1] == ' * Total samples for file : "/home/user/split.c"'
    assert "would replace" in opannotate("-s", "-p.", "-d.", "-o", "../..", status=1).stderr
    assert (specimen / "split.c").read_text().splitlines() == source


def test_oprofiles_binary_is_known_by_its_time(specimen: Path) -> None:
    xperf = Xperf(specimen)
    assert xperf.rows("-l", "-p.")[0]["symbol"] == "half"
    os.utime(specimen / "split")
    result = xperf("report", "-l", "-p.")
    assert "half" not in result.stdout and "[unnamed in split]" in result.stdout
    assert "no names for /home/user/split: the modification time" in result.stderr
    assert "--ignore-mtime" in xperf("annotate", "-p.", status=1).stderr
    result = xperf("annotate", "-p.", "--ignore-mtime")
    assert "half" in result.stdout and "./split may not be the file" in result.stderr


def test_oparchive_carries_oprofiles_session(specimen: Path, scratch: Path) -> None:
    oparchive = tool("oparchive", specimen)
    listed = oparchive("-l", "-p.").stdout.splitlines()
    assert {"./split", f"{specimen}/oprofile_data/abi"} <= set(listed)
    before = Xperf(specimen).rows("-l", "-p.")
    oparchive("-p.", "-o", scratch / "kept")
    shutil.rmtree(specimen)
    assert (scratch / "kept/var/lib/oprofile/samples/operf.log").is_file()
    assert Xperf(scratch).rows("-l", "archive:kept") == before


def test_the_default_shows_hot_lines_and_their_calls(recorded: Path) -> None:
    xperf = Xperf(recorded)
    result = xperf("annotate")
    assert re.search(r"samples +% inlined % +line \|\n.* total \| work, in ", result.stdout)
    assert re.search(r"\n {17,}[\d.]+ +20 \| {9}sink = mix\(sink\);", result.stdout)
    assert re.search(r"\n +\d+ +[\d.]+ +9 \| +" + re.escape(HOT_LINE), result.stdout)
    assert "skid" in result.stderr
    for word in "work", "step", "inlined.c", "src/inlined.c", "app", "./app", "oprofile_data":
        assert HOT_LINE in xperf("annotate", word).stdout
    assert f"inlined.c:9 (inlined step)  {HOT_LINE}" in xperf("annotate", "-sa").stdout
    assert "#include <stdint.h>" in xperf("annotate", "--whole-files").stdout
    assert "come close: work" in xperf("annotate", "wor", status=1).stderr


def test_a_session_that_was_moved_is_no_function(recorded: Path, xperf: Xperf) -> None:
    shutil.copytree(recorded / "oprofile_data/samples/current", xperf.directory / "kept")
    assert HOT_LINE in xperf("annotate", "kept").stdout


def test_odd_sources_behave(recorded: Path, scratch: Path) -> None:
    xperf = Xperf(recorded)
    text = (WORKLOADS / "inlined.c").read_bytes().replace(b"\n", b"\r\n")
    (scratch / "inlined.c").write_bytes(text.replace(b"* 31;", b"* 31; \033[2J\0\xff"))
    os.utime(scratch / "inlined.c", (2**31 - 1, 2**31 - 1))
    for result in (xperf("annotate", "-d", scratch),
                   tool("opannotate", recorded)("-s", "-d", scratch)):
        assert f"{HOT_LINE} \\x1b[2J \\xff\n" in result.stdout and "\\x0d" not in result.stdout
        assert f"{scratch}/inlined.c is newer than the binary" in result.stderr


def test_a_missing_source_or_another_build(xperf: Xperf, scratch: Path) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    app = record_own(xperf, "-fdebug-prefix-map=/=/../../\033gone/")
    result = xperf("annotate")
    assert re.search(r"inlined.c:9 \(inlined step\)\n", result.stdout)
    assert "cannot read the source /../../\\x1bgone/" in result.stderr
    assert re.search(r"\d +9 \|\n", xperf("annotate", "-s").stdout)
    xperf("annotate", "-d.", "-o", "a/b/out")
    assert [path.name for path in scratch.glob("a/b/out/*")] == ["\033gone"]
    compile_program("inlined.c", app, "-g", "-O1")
    for words in "", "-a", "--whole-files":
        result = xperf("annotate", *words.split(), status=1)
        assert "changed since the recording" in result.stderr and not result.stdout


def strip(app: Path, debug: Path) -> None:
    debug.parent.mkdir(parents=True, exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", app, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", app)


@pytest.mark.parametrize("kind", ["dwz", "dwo"])
def test_an_archive_needs_no_original(xperf: Xperf, scratch: Path, kind: str) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    app = record_own(xperf, *(["-gsplit-dwarf"] if kind == "dwo" else []))
    if kind == "dwz":
        twin = shutil.copy(app, app.with_name("twin"))
        run(need("dwz"), "-m", app.with_name("shared.debug"), app, twin)
    strip(app, app.with_name("app.dbg"))
    before = xperf("annotate").stdout
    assert "step, inlined from" in before
    stale = scratch / "kept/var/lib/oprofile/samples/current/stale"
    stale.parent.mkdir(parents=True)
    stale.touch()
    assert "try: xperf annotate archive:kept" in xperf("archive", "-o", "kept").stderr
    assert not stale.exists()
    assert (scratch / f"kept{app}").stat().st_mtime_ns == app.stat().st_mtime_ns
    shutil.rmtree(app.parent)
    shutil.rmtree(scratch / "oprofile_data")
    assert xperf("annotate", "archive:kept").stdout == before
    assert "in that archive already" in xperf("archive", "kept", "-o", "kept", status=1).stderr
    xperf("archive", "kept", "-o", "again")
    shutil.rmtree(scratch / "kept")
    assert xperf("annotate", "archive:again").stdout == before


def test_a_full_disk_leaves_the_earlier_archive_whole(recorded: Path, scratch: Path) -> None:
    def contents() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in scratch.rglob("*") if path.is_file()}

    xperf = Xperf(recorded)
    xperf("archive", "-x", "-o", scratch)
    before = contents()
    result = run("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "-", xperf.program, "archive",
                 "-x", "-o", scratch, cwd=recorded, status=1)
    assert "cannot write" in result.stderr and contents() == before


def test_an_archive_is_not_led_outside(recorded: Path, scratch: Path) -> None:
    (scratch / "outside").mkdir()
    (scratch / "kept").mkdir()
    (scratch / "kept" / recorded.parts[1]).symlink_to(scratch / "outside")
    result = Xperf(recorded)("archive", "-x", "-o", scratch / "kept", status=1)
    assert "a symbolic link" in result.stderr and not list((scratch / "outside").iterdir())
    assert "-o DIR" in Xperf(recorded)("archive", status=2).stderr


def test_a_board_is_read_with_the_workstations_files(xperf: Xperf, scratch: Path) -> None:
    app = compile_program("inlined.c", scratch / "app", "-g", "-Wl,--build-id")
    for copy in scratch / "built/app", scratch / f"sysroot{app}":
        copy.parent.mkdir(parents=True)
        shutil.copy(app, copy)
    run(need("strip"), app)
    xperf("record", app)
    assert "no debug info" in xperf("annotate", "-s", "-x", status=1).stderr
    instructions = xperf("annotate").stdout
    assert re.search(r"app\+0x\w+, in .*\n(.*\n)* +\d+ +[\d.]+ +\w+ \| +\w", instructions)
    for words in ["-p", "built"], ["-R", "sysroot"]:
        assert HOT_LINE in xperf("annotate", "work", *words).stdout
    (scratch / "other").mkdir()
    shutil.copy(need("true"), scratch / "other/app")
    searched = xperf("report", "-lg", "-p", "other", "--show-search").stderr
    assert "other/app: its build id differs\n" in searched and f"{app}: used\n" in searched
    assert f"{scratch}/.debug/app.debug: No such file" in searched


@contextmanager
def debuginfod(files: dict[str, Path], asked: list[str]) -> Iterator[str]:
    """Serves the files by their kind, whatever the build id, and gives its address."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path.split("/")[3])
            body = files[asked[-1]].read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_debuginfod_is_asked_only_on_request(xperf: Xperf, scratch: Path) -> None:
    xperf.env["XPERF_CACHE_DIR"] = ""
    app = record_own(xperf)
    strip(app, scratch / "served/debug")
    files = {"debuginfo": scratch / "served/debug",
             "executable": app.rename(scratch / "served/app"),
             "source": (scratch / "inlined.c").rename(scratch / "served/source")}
    asked: list[str] = []

    def client(url: str, cache: str) -> Xperf:
        return Xperf(scratch, env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1",
                                   "no_proxy": "*",
                                   "DEBUGINFOD_CACHE_PATH": str(scratch / cache)})

    complaint = client("", "none")("annotate", "-x", "--debuginfod", status=1).stderr
    if "this build" in complaint:
        cannot_run("xperf was built without debuginfod")
    assert "name one in DEBUGINFOD_URLS" in complaint
    with debuginfod(files, asked) as url:
        patient = client(url, "cache")
        patient.env["DEBUGINFOD_TIMEOUT"] = "60"
        patient("annotate", "-x", status=1)
        assert not asked
        terminal, stderr = pty.openpty()
        patient.env["TERM"] = "xterm"
        with patient.start("annotate", "-x", "--debuginfod", stderr=stderr) as process:
            assert process.stdout and HOT_LINE in process.stdout.read()
            finish(process)
        assert b"asking debuginfod for app" in os.read(terminal, 4096)
        os.close(terminal)
        os.close(stderr)
        assert asked == ["executable", "debuginfo", "source"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hasty = client(f"http://127.0.0.1:{silent.getsockname()[1]}", "empty")
        assert "timed out on app" in hasty("annotate", "-x", "--debuginfod", status=1).stderr


def test_recording_loads_no_library_of_annotates() -> None:
    needed = run(need("readelf"), "-d", BUILD / "xperf").stdout
    assert "libcapstone" not in needed and "libdebuginfod" not in needed
