"""report, annotate, diff and record, as they look on a terminal."""

import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
import unicodedata
from contextlib import suppress
from pathlib import Path

import pytest

from harness import BUILD, Word, Xperf, cannot_run, compile_program, need, run, shares
from terminal import open_terminal

COLOUR = re.compile(r"\033\[[0-9;]*m")
MANY = 60
TEMPLATES = """
    #include <map>
    #include <string>
    #include <sys/mman.h>
    #include <thread>
    template <class T, int N> __attribute__((noipa)) void touch(const std::map<std::string, T> &) {
        char *pages = (char *)mmap(0, 4096 * N, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < N; i++) ((volatile char *)pages)[4096 * i] = 1;
    }
    template <int... N> void all(std::integer_sequence<int, N...>) { (touch<int, N + 1>({}), ...); }
    extern "C" __attribute__((noipa)) void hostile() { touch<float, 300>({}); }
    int main() {
        touch<double, 450>({});
        hostile();
        all(std::make_integer_sequence<int, %d>());
        for (int i = 0; i < 20; i++) std::thread([] { touch<long, 10>({}); }).join();
    }""" % MANY


def on_tty(xperf: Xperf, *words: Word, width: int = 80, **env: str) -> str:
    """All that it writes to a terminal of that width."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    usual = {name: value for name, value in xperf.env.items()
             if name not in ("COLUMNS", "NO_COLOR", "XPERF_PAGER", "LESS")}
    output = b""
    with subprocess.Popen([xperf.program, *map(str, words)], cwd=xperf.directory, stdin=theirs,
                          stdout=theirs, stderr=theirs,
                          env={**usual, "TERM": "xterm", "LC_ALL": "C.UTF-8", "PAGER": "", **env}
                          ) as process:
        os.close(theirs)
        with suppress(OSError):
            while more := os.read(ours, 65536):
                output += more
    os.close(ours)
    assert process.returncode == 0, output
    return output.decode().replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    """Without colours, and without the notes at the end, whose paths cannot be broken."""
    return re.split("^xperf: ", COLOUR.sub("", text), flags=re.M)[0].splitlines()


def columns(line: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line)


@pytest.fixture(scope="module")
def session(programs: Path) -> Path:
    (programs / "templates.cc").write_text(TEMPLATES)
    app = compile_program(programs / "templates.cc", programs / "templates", "-g", "-std=c++17",
                          "-fno-optimize-sibling-calls", "-fno-omit-frame-pointer", cc="g++")
    run(need("objcopy"), "--redefine-sym=hostile=\033]2;x\a名前", app)
    for _ in "previous", "current":
        Xperf(programs)("record", "-d", "fitted", "-g", "--unwind=fp", "-t", "-e", "page-faults:1",
                        app)
    return programs / "fitted"


def test_the_first_screen_holds_the_answer(xperf: Xperf, session: Path) -> None:
    rows = xperf.rows("-l", session)
    hottest = sorted(shares(rows, "symbol").values(), reverse=True)
    shown = lines_of(on_tty(xperf, "report", "-l", session))
    functions = [line for line in shown if " thread " not in line and re.match(r" *\d.*%", line)]
    assert [line.split()[0] for line in functions[:9]] == [f"{it:.1f}%" for it in hottest[:9]]
    assert re.search(r"% █+ +450 .*touch<double, 450>", functions[0]) and functions[0] in shown[:12]
    names = [line[22:68].strip() for line in shown if "touch<" in line]
    assert len(set(names)) == len(names) == MANY + 3 and "std::map" not in "".join(names)

    assert len([line for line in shown if re.search(r"% .* thread \d+ templates", line)]) == 4
    assert "… 17 more" in "".join(shown[:12])
    for order in "--sort=sample", "--sort=symbol", "-r":
        assert "touch<double, 450>" in lines_of(on_tty(xperf, "report", order, session))[4]
    assert re.search(r" 450 samples of [\d,]+", on_tty(xperf, "report", "-i", "*double*", session))


def test_a_part_of_a_name_is_answered_with_the_names(xperf: Xperf, split: Path) -> None:
    xperf("record", "-g", split, 3)
    for words in "report -l", "report --tree", "annotate":
        assert "close: three_tenths" in xperf(*words.split(), "-i", "Tenth", status=1).stderr
    assert "close: three_tenths" in xperf("report", "-i", "half,tenth").stderr
    notes = on_tty(xperf, "report", "-n", "-i", "half,tenth", width=40).partition("xperf: ")[2]
    assert "\n       " in notes and "close: three_tenths" in " ".join(notes.split())


@pytest.mark.parametrize("width", [60, 80, 200])
def test_every_view_fits_and_shows_names_as_text(xperf: Xperf, session: Path, width: int) -> None:
    for words in ["report", "report -l -a", "report -d -g", "report -c", "report -f --inclusive",
                  "report --tree -t 0", "report --tree --callers --inline", "report --by=process",
                  "report -l --by=thread", "report --tree --by=thread", "annotate", "annotate -sa",
                  "report --by=thread --spread -n", "report --metric n=2*{page-faults}", "diff",
                  "report -l { session:previous } { }"]:
        text = on_tty(xperf, *words.split(), "--session-dir", session, width=width)
        text = text[text.index("\033"):]  # a differential report first names its sessions
        assert max(map(columns, lines_of(text))) <= max(width, 80 * ("spread" in words)), words
        assert "%" in text and not re.search("[\033\a]", COLOUR.sub("", text)), words


def test_the_tree_is_narrow_and_joins_chains(xperf: Xperf, session: Path) -> None:
    shown = lines_of(on_tty(xperf, "report", "--tree", "--focus=main", session))
    (chain,) = [line for line in shown if re.search(r" → main\b", line)]
    assert chain.index("→") <= 20 and "__libc_start" in chain
    assert any(line.endswith(r"└ \x1b]2;x\x07名前") for line in shown)


def test_a_chain_through_two_files_names_neither(xperf: Xperf, session: Path) -> None:
    shown = lines_of(on_tty(xperf, "report", "--tree", "--callers", session, width=200))
    chains = [line for line in shown if "main ← __libc_start_call_main" in line]
    assert chains and not [line for line in chains if "libc.so" in line]


def test_colour_and_glyphs_follow_the_environment(xperf: Xperf, session: Path) -> None:
    usual = on_tty(xperf, "report", "-l", session)
    assert COLOUR.search(usual)
    for env in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert on_tty(xperf, "report", "-l", session, width=80, **env) == COLOUR.sub("", usual)
    assert on_tty(xperf, "report", "--tree", session, LC_ALL="C").isascii()
    assert max(map(len, lines_of(on_tty(xperf, "report", "-l", session, COLUMNS="50")))) <= 50


def test_other_output_keeps_its_layout(xperf: Xperf, session: Path) -> None:
    opreport = Xperf(xperf.directory, BUILD / "opreport")
    for tool, words in (opreport, ["-l"]), (xperf, ["report", "-l", "--format=tsv"]):
        piped = tool(*words, "--session-dir", session).stdout
        assert piped in on_tty(tool, *words, "--session-dir", session, PAGER="false")
    on_tty(xperf, "report", "-l", "-o", "saved", session)
    assert (xperf.directory / "saved").read_text() == xperf("report", "-l", session).stdout


def test_the_choice_of_a_pager(xperf: Xperf, session: Path) -> None:
    marking = "sed \"s/^/$LESS:/\""
    for command in "report", "annotate", "diff":
        words = command, "--session-dir", session
        assert on_tty(xperf, *words, PAGER=marking).startswith("FRX:")
        assert "FRX:" not in on_tty(xperf, *words, "--no-pager", PAGER=marking)
    words = "report", "--session-dir", session
    assert on_tty(xperf, *words, PAGER="false", XPERF_PAGER=marking, LESS="S").startswith("S:")
    assert "FRX:" not in on_tty(xperf, "--no-pager", *words, PAGER=marking)
    assert "touch<double" in on_tty(xperf, *words, PAGER="no-such-pager")
    assert len(lines_of(on_tty(xperf, *words, "-c", "-t0", PAGER="head -n 1"))) == 1


def test_the_usual_pager_stops_at_the_first_screen(xperf: Xperf, session: Path) -> None:
    need("less" if shutil.which("less") else "more")
    for name in "PAGER", "XPERF_PAGER":
        xperf.env.pop(name, None)
    with open_terminal(xperf) as terminal:
        modes = terminal.modes()
        terminal.start("report", "-l", session)
        terminal.see(r"samples(.*\n)*.*touch<double, 450>(.*\n)*(:|--More)")
        terminal.press("q")
        assert terminal.status() == 0 and terminal.modes() == modes


def test_record_ends_with_the_answer(xperf: Xperf, split: Path) -> None:
    machine = xperf.scripted("pmu=none paranoid=2")
    text = on_tty(machine, "record", split, 10)
    (routine,) = [line for line in text.splitlines() if "says why" in line]
    assert "cpu-clock timer at" in routine and "user space only" in routine and len(routine) <= 80
    assert "instead of" not in text and "instead of cycles" in xperf("info").stdout
    assert re.search(r"% █+ .* half +split\n.* three_tenths .*\n.* fifth ", COLOUR.sub("", text))
    assert text.endswith("next, run 'xperf view' or 'xperf report -l'\n")
    assert "half" not in machine("record", split, 1).stderr


def test_programs_and_command_lines_stay_distinct(xperf: Xperf, split: Path) -> None:
    options = " ".join(f"-Dname{number}" for number in range(30))
    xperf("record", "--wall", "sh", "-c",
          f"sh -c '{split} 5; true' {options} /some/dir/slow.c; true")
    assert re.search(r"pid \d+: sh .* … slow\.c", on_tty(xperf, "report", "--by=process"))
    assert "[blocked: child] in " in COLOUR.sub("", on_tty(xperf, "report", "-l"))


def test_the_kernel_is_called_kernel(xperf: Xperf) -> None:
    xperf("record", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000")
    if "kallsyms" not in shares(xperf.rows(), "image"):
        cannot_run("the kernel cannot be sampled here")
    text = on_tty(xperf, "report", "-l", "lib-image:kernel")
    assert re.search(" kernel\n", COLOUR.sub("", text)) and "kallsyms" not in text
