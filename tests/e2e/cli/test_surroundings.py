"""Every command that reads a profile, with hostile names, odd surroundings and damage."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import NOBODY, WORKLOADS, Xperf, compile_program, need, run

STEERING = "\x1b[2J\x9b\u202e\u200f\x07"
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069"
                    "\udc80-\udcff]")
SESSIONS = "profils d'été"

READERS = [
    "report", "report -lfg", "report -d", "report -c", "report --tree --inline",
    "report --inclusive --by thread", "report -l --format=tsv", "report -lg --format=json",
    "report -lg --xml", "report -l --show-search -p .", "opreport -lf", "info",
    "info --format=json", "annotate", "annotate -sa", "annotate --whole-files", "opannotate -s",
    "opannotate -a", "export --format=folded", "export --format=html --source", "diff",
    "diff --format=tsv", "diff --format=json", "archive -l",
]


@pytest.fixture(scope="module")
def recorded(programs: Path) -> Path:
    """Two sessions in which every name would steer a terminal, and a locale with a comma."""
    place = programs / f"dossier à part{STEERING}"
    place.mkdir()
    source = place / f"sp{STEERING}lit.c"
    source.write_text((WORKLOADS / "split.c").read_text().replace(
        "LEAF(half, 5)", f"LEAF(half, 5) // {STEERING}"), encoding="utf-8", newline="\r\n")
    program = compile_program(source, place / f"é{STEERING}\udcff", "-g", "-w")
    run(need("objcopy"), "--redefine-sym", f"half=ha{STEERING}\nlf", program)
    for _ in range(2):
        said = Xperf(place)("record", "-gt", "-e", "cpu-clock:u", "-d", SESSIONS, program, 3, 1,
                            STEERING)
        assert not UNSAFE.search(said.stderr)
    (place / "comma.txt").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    run(need("localedef"), "-c", "-i", "./comma.txt", "./comma", cwd=place, status=None)
    assert run("printf", "%.1f", 1, env=comma_locale(place)).stdout == "1,0"
    run("chmod", "-R", "a+rX", place)
    return place


def comma_locale(place: Path) -> dict[str, str]:
    """glibc's newlocale() leaks its copy of LOCPATH, so leaks are sought in the plain runs."""
    return {"PATH": os.environ["PATH"], "LOCPATH": str(place), "LC_ALL": "comma",
            "ASAN_OPTIONS": "detect_leaks=0"}


def words_of(command: str) -> list[str]:
    return [*command.split(), f"--session-dir={SESSIONS}"]


@pytest.fixture(scope="module")
def read_only(recorded: Path) -> Xperf:
    """Another user, who cannot write there, with no HOME and that locale."""
    xperf = Xperf(recorded)
    if os.geteuid() == 0:
        xperf = Xperf(recorded, Path(shutil.copy(xperf.program, recorded)), user=NOBODY,
                      group=NOBODY, extra_groups=[])
    run("chmod", "-R", "a-w", recorded / SESSIONS)
    xperf.env = comma_locale(recorded)
    return xperf


@pytest.mark.parametrize("command", READERS)
def test_output_is_harmless_and_the_same_anywhere(recorded: Path, read_only: Xperf,
                                                  command: str) -> None:
    plain = Xperf(recorded)(*words_of(command))
    assert not UNSAFE.findall(plain.stdout + plain.stderr)
    assert "html" in command or re.search(r"(x1b|u001b)\[2J", plain.stdout)
    assert read_only(*words_of(command)).stdout == plain.stdout


@pytest.mark.parametrize("command", ["merge session:current", "archive", "annotate -s",
                                     "export --format=pprof", "export --format=gmon"])
def test_what_writes_files_needs_no_more_either(read_only: Xperf, scratch: Path,
                                                command: str) -> None:
    scratch.chmod(0o777)
    said = read_only(*words_of(command), "-o", scratch / f"où {STEERING}")
    assert not UNSAFE.findall(said.stdout + said.stderr)
    assert any(path.is_file() and path.stat().st_size for path in scratch.rglob("*"))


@pytest.mark.parametrize("command", [*READERS[::2], "help", "count --help", "--version"])
def test_a_closed_pipe_ends_it_quietly(recorded: Path, command: str) -> None:
    """Even where SIGPIPE is ignored, as it is under Python and systemd."""
    reader, writer = os.pipe()
    os.close(reader)
    words = words_of(command) if command in READERS else command.split()
    result = subprocess.run([Xperf(recorded).program, *words], cwd=recorded, stdout=writer,
                            stderr=subprocess.PIPE, restore_signals=False, timeout=120)
    os.close(writer)
    assert result.returncode == 0, result.stderr
    assert b"error:" not in result.stderr and b"pipe" not in result.stderr


@pytest.mark.parametrize("command", [
    "", "report -l session:", "report event:", "report -l -i ", "report --format=", "report --",
    "annotate ", "diff ", "import ", "merge -o new ", "export -o no/such/", "info ./", "help ",
    "ctl ", "ctl status -d ", "count -e ", "count ./", "record -d /dev/null/", "opimport ",
])
def test_an_error_repeats_no_control_character(recorded: Path, command: str) -> None:
    said = Xperf(recorded)(*(command + STEERING).split(" "), status=None)
    assert said.returncode > 0 and not UNSAFE.findall(said.stdout + said.stderr)


def test_count_names_its_command_harmlessly(xperf: Xperf) -> None:
    said = xperf("count", "-e", "task-clock", "true", STEERING)
    assert "task-clock" in said.stdout + said.stderr
    assert not UNSAFE.findall(said.stdout + said.stderr)


@pytest.fixture(scope="module")
def damaged(recorded: Path, programs: Path) -> Xperf:
    """A bit of the manifest is flipped, and the stack table is cut."""
    place = programs / "damaged"
    shutil.copytree(recorded / SESSIONS, place / SESSIONS)
    run("chmod", "-R", "u+w", place)
    current = place / SESSIONS / "samples" / "current"
    manifest = bytearray((current / "manifest.json").read_bytes())
    manifest[0] ^= 1
    (current / "manifest.json").write_bytes(manifest)
    os.truncate(current / "1.stacks", 20)
    return Xperf(place)


@pytest.mark.parametrize("command", READERS)
def test_damage_is_named_and_the_rest_is_shown(damaged: Xperf, command: str) -> None:
    said = damaged(*words_of(command))
    assert re.search("partial.*manifest.json is damaged", said.stdout + said.stderr)
    assert "html" in command or re.search(r"(x1b|u001b)\[2J", said.stdout)
    if "json" in command:
        assert json.loads(said.stdout)["partial"] is True
    elif command.startswith(("report", "info")) and "tsv" not in command:
        assert "partial" in said.stdout.lower()


def test_a_library_that_is_truncated_while_it_is_open(xperf: Xperf, scenes: Path) -> None:
    library = compile_program("scenes.c", xperf.directory / "cut.so", "-g", "-shared", "-fPIC")
    script = f"{scenes} plugins {library} hot; truncate -s 5000 {library}"
    xperf("record", "-g", "-e", "cpu-clock:u", "sh", "-c", script)
    assert "cut.so" in xperf("report", "-lg", "--inline").stdout
    assert xperf("annotate", "-sa", status=None).returncode in (0, 1)


@pytest.mark.parametrize("command", ["report -l", "info", "annotate", "export --format=folded"])
def test_damage_that_leaves_nothing_is_named(xperf: Xperf, command: str) -> None:
    (xperf.directory / "journal.0").write_bytes(b"\x89xperf")
    said = xperf(*command.split(), "--session-dir=.", status=None)
    assert said.returncode in (0, 1) and "journal.0 is cut short" in said.stdout + said.stderr
