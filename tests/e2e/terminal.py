"""A real terminal: a shell in a tmux server of the test's own."""

import re
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import Word, Xperf, need, run


class Terminal:
    def __init__(self, xperf: Xperf) -> None:
        self.xperf = xperf
        self.socket = xperf.directory / "tmux"

    def tmux(self, *words: Word) -> str:
        return run(need("tmux"), "-u", "-f", "/dev/null", "-S", self.socket, *words,
                   env={**self.xperf.env, "LC_ALL": "C.UTF-8"}, cwd=self.xperf.directory,
                   stdin=subprocess.DEVNULL).stdout

    def value(self, name: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", "--", *keys)

    def shell(self, line: str) -> None:
        self.press(line, "Enter")

    def start(self, *words: Word, env: str = "") -> None:
        self.shell(f"clear; {env} {shlex.join(map(str, [self.xperf.program, *words]))}")

    def see(self, pattern: str) -> str:
        """Waits until the screen has it, and gives the screen."""
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p", "-J"), re.M):
            assert time.monotonic() < deadline, f"{pattern!r} never came:\n{screen}"
            time.sleep(0.02)
        return screen

    def program_pid(self) -> int:
        shell = self.value("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def modes(self) -> tuple[str, ...]:
        return (run("stty", "-g", "-F", self.value("pane_tty")).stdout,
                *map(self.value, ["alternate_on", "cursor_flag", "keypad_cursor_flag"]))

    def status(self) -> int:
        """Of the last command, once the shell is back."""
        self.see(r"^prompt> *\n*\Z")
        self.shell("echo status=$?.")
        screen = self.see(r"^status=\d+\.\s*prompt> *\n*\Z")
        return int(re.findall(r"^status=(\d+)", screen, re.M)[-1])


@contextmanager
def open_terminal(xperf: Xperf) -> Iterator[Terminal]:
    """It is 80 by 24. The shell edits no lines, and so leaves the terminal's modes alone."""
    terminal = Terminal(xperf)
    terminal.tmux("new-session", "-d", "-x", 80, "-y", 24, "env", "-u", "ENV", "-u", "NO_COLOR",
                  "PS1=\nprompt> ", "TERM=screen-256color", "sh", "-i")
    try:
        terminal.see("prompt>")
        yield terminal
    finally:
        terminal.tmux("kill-server")
