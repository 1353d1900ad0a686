"""view and top in a real terminal. What the panes show is in tests/unit/present/browser_test.c."""

import os
import re
import shutil
import signal
from pathlib import Path
from typing import Iterator

import pytest

from harness import Xperf, assert_split, shares, start, wait_until
from terminal import Terminal, open_terminal

HOSTILE = "a\033]2;x\a名前"


@pytest.fixture(scope="module")
def session(programs: Path, split: Path) -> Path:
    program = shutil.copy(split, programs / HOSTILE)
    Xperf(programs)("record", "-g", "-d", "browsed", program, 10)
    return programs / "browsed"


@pytest.fixture
def terminal(xperf: Xperf) -> Iterator[Terminal]:
    with open_terminal(xperf) as opened:
        yield opened


def test_without_a_terminal_both_say_what_to_run(xperf: Xperf, session: Path) -> None:
    assert f"xperf report -l --session-dir {session}" in xperf("view", session, status=1).stderr
    assert "run 'xperf report -l' or" in xperf("view", status=1).stderr
    assert "'xperf record'" in xperf("top", "touch", "ran", status=125).stderr
    assert not list(xperf.directory.iterdir())


def test_the_usual_keys_lead_through_reports_figures(terminal: Terminal, session: Path) -> None:
    share = shares(terminal.xperf.rows("-l", session), "symbol")["half"]
    modes = terminal.modes()
    terminal.start("view", session)
    assert r"a\x1b]2;x\x07名前" in terminal.see(rf"^ *{share:.1f}% .* half .*\n(.*\n)*.*q quit")
    assert terminal.value("pane_title") != "x"
    for keys, expected in [
        (["End", "Home", "NPage", "PPage", "Down", "j", "Up"], "^ three_tenths .* samples"),
        (["Enter"], r"← inner.*\n.*● three_tenths"),
        (["k", "Enter"], r"● inner.*\n.*→ three_tenths"),
        (["BSpace", "Escape"], "Self▾"),
        (["/", "fif", "Enter", "a"], r"split\.c"),
        (["a"], "Each instruction's share"),
        (["BTab", "BTab"], r"▏outer .*\n(▏(half|inner) \d+\.\d% *){2}"),
        (["?"], "go back"),
        (["\033[1;5D", "q", "1"], "Self▾"),
    ]:
        terminal.press(*keys)
        terminal.see(expected)

    terminal.tmux("resize-window", "-x", 3, "-y", 2)
    terminal.press("Home")
    terminal.tmux("resize-window", "-x", 170, "-y", 40)
    terminal.see(r"│.*● half(.*\n)*.*│.*split\.c")
    terminal.press("q")
    assert terminal.status() == 0 and terminal.modes() == modes


def test_the_terminal_is_always_given_back(terminal: Terminal, session: Path) -> None:
    modes = terminal.modes()
    terminal.shell("ulimit -c 0")
    terminal.start("view", session)
    terminal.see("q quit")
    assert terminal.modes() != modes
    terminal.press("C-z")
    assert terminal.status() == 128 + signal.SIGTSTP and terminal.modes() == modes
    terminal.shell("fg")
    terminal.see("q quit")
    terminal.press("Down")
    terminal.see("^ three_tenths ")
    terminal.press("C-c")
    assert terminal.status() == 0 and terminal.modes() == modes

    for number in signal.SIGTERM, signal.SIGABRT:
        terminal.start("view", session)
        terminal.see("q quit")
        os.kill(terminal.program_pid(), number)
        assert terminal.status() == 128 + number and terminal.modes() == modes


def test_poor_terminals(terminal: Terminal, session: Path) -> None:
    terminal.start("view", session, env="TERM=dumb")
    assert "xperf report -l" in terminal.see("TERM is 'dumb'(.*\n)*prompt>")
    assert terminal.status() == 1
    for env in "LC_ALL=C TERM=vt100", "LC_ALL=C TERM=never-heard-of":
        terminal.start("view", session, env=env)
        screen = terminal.see(r"##+ +half(.*\n)*.*q quit")
        assert screen.isascii() and r"\u540d" in screen
        terminal.press("Down")
        terminal.see("^ three_tenths ")
        terminal.press("q")
        assert terminal.status() == 0


def test_top_shows_the_present_and_leaves_no_files(terminal: Terminal, split: Path) -> None:
    os.mkfifo(terminal.xperf.directory / "go")
    script = f"echo $$ >pid; echo hello; {split} 10; read x <go; while :; do :; done"
    modes = terminal.modes()
    terminal.start("top", "--last=1", "sh", "-c", script)
    terminal.see("No samples just now(.*\n)*.*q quit")
    terminal.see("live: last 1 s")
    (terminal.xperf.directory / "go").write_text("\n")
    wait_until(lambda: "half" not in terminal.see(r"live: last 1 s(.*\n)*.*Self▾"))
    terminal.press("T", "Home", "Enter")
    terminal.see("live: all")
    terminal.press("p", "/", "half", "Enter")
    terminal.see(r"paused(.*\n)*.*% .* half +split")
    terminal.press("7")
    terminal.see("last output.*\n hello")
    terminal.press("q")
    terminal.see("^hello")
    assert terminal.status() == 0 and terminal.modes() == modes
    assert not Path("/proc", (terminal.xperf.directory / "pid").read_text().strip()).exists()
    assert sorted(os.listdir(terminal.xperf.directory)) == ["go", "pid", "tmux"]


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_top_can_be_suspended(terminal: Terminal, split: Path, sampler: str) -> None:
    modes = terminal.modes()
    terminal.start("top", f"--sampler={sampler}", split, 100000, env="ASAN_OPTIONS=detect_leaks=0")
    for _ in range(2):
        terminal.see(r"% .* half (.*\n)*.*q quit")
        terminal.press("C-z")
        assert terminal.status() == 128 + signal.SIGTSTP and terminal.modes() == modes
        terminal.shell("fg")
    terminal.see(r"% .* half (.*\n)*.*q quit")
    terminal.press("q")
    assert terminal.status() == 0 and terminal.modes() == modes


def test_top_outlives_its_subject_and_saves(terminal: Terminal, split: Path) -> None:
    terminal.start("top", "-F", 3989, "sh", "-c", f"{split} 20; exit 3")
    samples = re.findall(r"([\d,]+) samples", terminal.see("samples +ended with 3"))[0]
    terminal.press("w")
    terminal.see("saved in")
    terminal.press("q")
    assert terminal.status() == 3
    rows = terminal.xperf.rows("-l")
    assert sum(int(row["samples"]) for row in rows) == int(samples.replace(",", ""))
    assert_split(rows, 5)

    with start(split, 100000) as process:
        terminal.start("top", "--save", "-d", "watched", "-p", process.pid)
        terminal.see("% .* half ")
        terminal.press("C-c")
        terminal.see(r"xperf\s+view\s+--session-dir\s+watched")
        assert terminal.status() == 0 and process.poll() is None
    assert "half" in shares(terminal.xperf.rows("-l", "watched"), "symbol")
