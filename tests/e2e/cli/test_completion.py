"""Presses Tab in a real bash."""

import os
import pty
import select
import shlex
from pathlib import Path
from typing import Iterator

import pytest

from harness import BUILD, ROOT, Xperf, cannot_run, need, start
from installing import OPROFILE_TOOLS

LIBRARY = Path("/usr/share/bash-completion/bash_completion")
HOSTILE = "z $(touch ran)`touch ran`;*'!"

# Ctrl-T shows the line as it stands between two markers, and empties it.
SETUP = rf"""
. {LIBRARY}
. {shlex.quote(str(ROOT / "completion/xperf.bash"))}
show() {{ printf '\1%s\2' "$READLINE_LINE"; READLINE_LINE=; }}
bind -x '"\C-t": show'
bind '"\C-o": insert-completions'
complete -W 'own-word' profiled
"""


class Shell:
    def __init__(self, terminal: int, directory: Path) -> None:
        self.terminal = terminal
        self.directory = directory

    def line_after(self, keys: str) -> str:
        os.write(self.terminal, f"{keys}\x14".encode())
        seen = b""
        while b"\2" not in seen:
            assert select.select([self.terminal], [], [], 120)[0], seen
            seen += os.read(self.terminal, 65536)
        return seen[seen.index(b"\1") + 1:seen.index(b"\2")].decode()

    def offers(self, line: str) -> list[str]:
        """For a line that ends in a space or a dash."""
        return self.line_after(f"{line}\x0f").split()[len(line.rstrip("-").split()):]


@pytest.fixture(scope="module")
def shell(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Shell]:
    if not LIBRARY.exists():
        cannot_run("bash-completion is not installed")
    home = tmp_path_factory.mktemp("home")
    for name in "current", "previous", HOSTILE, "with space", "\x1b[2J":
        (home / "oprofile_data/samples" / name).mkdir(parents=True)
    (home / "other/samples/nightly").mkdir(parents=True)
    (home / "workload").touch(0o755)
    (home / "setup").write_text(SETUP + r"printf '\3'")
    env = {**os.environ, "PATH": f"{BUILD.resolve()}:{os.environ['PATH']}", "HOME": str(home),
           "TERM": "dumb", "INPUTRC": "/dev/null", "HISTFILE": "/dev/null"}
    terminal, other_end = pty.openpty()
    with start(need("bash"), "--rcfile", "setup", "-i", cwd=home, env=env, stdin=other_end,
               stdout=other_end, stderr=other_end):
        while b"\3" not in os.read(terminal, 65536):
            pass
        yield Shell(terminal, home)
    os.close(terminal)
    os.close(other_end)


@pytest.mark.parametrize("typed, completed", [
    ("xperf ann", "otate "),
    ("xperf report --inclus", "ive "),
    ("opreport --exclude-d", "ependent "),
    ("xperf opreport --exclude-d", "ependent "),
    ("xperf record --lazy", ""),
    ("xperf report --format j", "son "),
    ("xperf report --format=j", "son "),
    ("opreport -s sample,app", "-name "),
    ("xperf annotate --syntax i", "ntel "),
    ("xperf export --format pp", "rof "),
    ("xperf record --unwind=d", "warf "),
    ("xperf ctl res", "ume "),
    ("xperf report --session-dir oth", "er/"),
    ("xperf report session:cu", "rrent "),
    ("xperf info session:current,pr", "evious "),
    ("xperf report session:wi", r"th\ space "),
    ("xperf report --session-dir=~/other session:", "nightly "),
    ("xperf diff -d other ni", "ghtly "),
    ("xperf report ./work", "load "),
    ("xperf record ./work", "load "),
    ("xperf record -g -F 99 -- ./work", "load "),
    ("operf -e cpu-clock:100000 --session-dir=x ./work", "load "),
    ("xperf count -e page-faults:u profiled -e ow", "n-word "),
    ("xperf record -e cpu-cl", "ock"),
    ("xperf record -ge cpu-cl", "ock"),
    ("ocount --events=task-clock:u,page-f", "aults"),
    ("xperf count -e PAPI_TOT_C", "YC"),
    ("xperf help -c skylake l2_rq", "sts"),
    ("ophelp -c skylake --encode l2_rqsts:1000000:rfo_h", "it"),
    ("xperf help doct", "or"),
])
def test_tab_completes(shell: Shell, typed: str, completed: str) -> None:
    assert shell.line_after(f"{typed}\t") == typed + completed


def test_events_complete_in_any_case(shell: Shell) -> None:
    assert shell.line_after("xperf help -c skylake L2_RQ\t") == "xperf help -c skylake l2_rqsts"


def test_every_command_and_option_is_offered(shell: Shell, xperf: Xperf) -> None:
    pages = {page.stem.removeprefix("xperf-") for page in ROOT.glob("man/xperf-*.1")}
    assert set(shell.offers("xperf ")) == pages
    for tool in OPROFILE_TOOLS:
        explained = "".join(getattr(xperf(tool, "--help-all", status=None), stream)
                            for stream in ("stdout", "stderr"))
        options = {word for line in explained.splitlines() if line.lstrip().startswith("-")
                   for word in line.split()[:2] if word.startswith("--")}
        assert options and options <= set(shell.offers(f"{tool} --"))


@pytest.mark.parametrize("start_of_word", ["report session:z", "diff z"])
def test_hostile_names_stay_text(shell: Shell, start_of_word: str) -> None:
    word = shell.line_after(f"xperf {start_of_word}\t").split(" ", 2)[2]
    shell.line_after(f"printf %s {word} >name\n")
    assert (shell.directory / "name").read_text().removeprefix("session:") == HOSTILE
    assert not (shell.directory / "ran").exists()


def test_sessions_are_listed_but_for_those_with_control_characters(shell: Shell) -> None:
    assert shlex.split(shell.line_after("xperf diff \x0f"))[2:] == [
        "current", "previous", "with space", HOSTILE]
