"""Drives headless Chromium through its DevTools pipe, with real clicks and keys.
The benchmark uses it too, so it needs nothing beyond the standard library."""

import fcntl
import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Iterator

from browser import Page, Point

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-dev-shm-usage", "--remote-debugging-pipe"]


class ChromiumPage(Page):
    """One tab. `events` holds what the browser has announced since the page was opened."""

    def __init__(self, commands: BinaryIO, replies: int) -> None:
        self.commands = commands
        self.replies = replies
        self.unread = b""
        self.serial = 0
        self.session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 800)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        self.commands.flush()
        while (reply := self.receive()).get("id") != self.serial:
            self.events.append(reply)
        assert "error" not in reply, (method, reply)
        return reply["result"]

    def announced(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def errors(self) -> list[Any]:
        return self.announced("Runtime.exceptionThrown") + self.announced("Log.entryAdded")

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, (script, reply)
        return reply["result"].get("value")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.await_frame()

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def load(self, url: str) -> None:
        for address in "about:blank", url:
            self.events.clear()
            self.call("Page.navigate", url=address)
            while not self.announced("Page.loadEventFired"):
                self.events.append(self.receive())

    def hover(self, point: Point) -> None:
        self.await_frame()
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)

    def drag(self, first: Point, last: Point) -> None:
        moves = [("mouseMoved", last)] if first != last else []
        for kind, point in [("mousePressed", first), *moves, ("mouseReleased", last)]:
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def double_click(self, point: Point) -> None:
        for count in 1, 2:
            for kind in "mousePressed", "mouseReleased":
                self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=count,
                          **point)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def press(self, *keys: str, shift: bool = False) -> None:
        codes = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38,
                 "ArrowDown": 40}
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text,
                      modifiers=8 * shift, windowsVirtualKeyCode=codes.get(key, 0))


@contextmanager
def open_chromium(program: str, directory: Path) -> Iterator[ChromiumPage]:
    """Chromium keeps its files in the directory."""
    their_input, commands = os.pipe()
    replies, their_output = os.pipe()

    def place_pipes() -> None:
        copies = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (their_input, their_output)]
        for number, copy in enumerate(copies, 3):
            os.dup2(copy, number)

    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    with open(commands, "wb") as stream, open(replies, "rb"), subprocess.Popen(
            [program, *FLAGS, *sandbox, f"--user-data-dir={directory}/chromium"],
            env={**os.environ, "HOME": str(directory), "TMPDIR": str(directory)},
            preexec_fn=place_pipes, close_fds=False, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.close(their_input)
        os.close(their_output)
        try:
            page = ChromiumPage(stream, replies)
            yield page
            page.session = {}
            page.call("Browser.close")
            process.wait(60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
