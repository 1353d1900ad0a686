"""Drives headless Firefox through Marionette, with real clicks and keys."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from browser import Page, Point
from harness import wait_until

# It picks a free port, and looks up no host.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
               "ui.prefersReducedMotion": 1, "focusmanager.testmode": True}
KEYS = {"Backspace": 0x03, "Tab": 0x04, "Enter": 0x06, "Shift": 0x08, "Escape": 0x0c, "End": 0x10,
        "Home": 0x11, "ArrowLeft": 0x12, "ArrowUp": 0x13, "ArrowRight": 0x14, "ArrowDown": 0x15}
DOWN, UP = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))


def move_to(point: Point) -> dict[str, Any]:
    return {"type": "pointerMove", "duration": 0, "x": round(point["x"]), "y": round(point["y"])}


def key_action(kind: str, key: str) -> dict[str, str]:
    return {"type": kind, "value": chr(0xe000 + KEYS[key]) if key in KEYS else key}


class FirefoxPage(Page):
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.replies = connection.makefile("rb")
        self.receive()
        self.call("WebDriver:NewSession")
        self.resize(1280, 800)

    def receive(self) -> Any:
        digits = b""
        while (byte := self.replies.read(1)) != b":":
            assert byte, "Firefox has ended"
            digits += byte
        return json.loads(self.replies.read(int(digits)))

    def call(self, method: str, **params: Any) -> Any:
        message = json.dumps([0, 0, method, params]).encode()
        self.connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        assert not error, (method, params, error)
        return result

    def load(self, url: str) -> None:
        for address in "about:blank", url:
            self.call("WebDriver:Navigate", url=address)
        self.evaluate(
            "addEventListener('error', ({ message }) => (window.errors ??= []).push(message))")

    def evaluate(self, script: str) -> Any:
        return self.call("WebDriver:ExecuteScript", script=f"return {script}", args=[])["value"]

    def errors(self) -> list[Any]:
        return self.evaluate("window.errors ?? []")

    def resize(self, width: int, height: int) -> None:
        frame = self.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.call("WebDriver:SetWindowRect", width=width + frame[0], height=height + frame[1])
        wait_until(lambda: self.evaluate("innerWidth") == width)
        self.await_frame()

    def act(self, kind: str, *actions: dict[str, Any]) -> None:
        self.call("WebDriver:PerformActions",
                  actions=[{"type": kind, "id": kind, "actions": actions}])

    def hover(self, point: Point) -> None:
        self.await_frame()
        self.act("pointer", move_to(point))

    def drag(self, first: Point, last: Point) -> None:
        self.act("pointer", move_to(first), DOWN, *[move_to(last)] * (first != last), UP)
        # Or a click that soon follows would be the second of two.
        self.call("WebDriver:ReleaseActions")

    def double_click(self, point: Point) -> None:
        self.act("pointer", move_to(point), DOWN, UP, DOWN, UP)
        self.call("WebDriver:ReleaseActions")

    def type(self, text: str) -> None:
        self.press(*text)

    def press(self, *keys: str, shift: bool = False) -> None:
        self.act("key", *[key_action("keyDown", "Shift")] * shift,
                 *(key_action(kind, key) for key in keys for kind in ("keyDown", "keyUp")),
                 *[key_action("keyUp", "Shift")] * shift)


@contextmanager
def open_firefox(program: str, directory: Path) -> Iterator[FirefoxPage]:
    """Firefox keeps its files in the directory."""
    profile = directory / "firefox"
    port = profile / "MarionetteActivePort"
    profile.mkdir()
    (profile / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in PREFERENCES.items()))
    with subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(directory), "TMPDIR": str(directory)},
            start_new_session=True, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                page = FirefoxPage(connection)
                yield page
                page.call("Marionette:Quit")
            process.wait(60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
