"""Boots an emulated machine and runs shell scripts in it over its serial port."""

import base64
import json
import os
import select
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, Optional, Sequence

from harness import Result, Xperf, need, run

PATIENCE_SECONDS = 300
DESCRIBING_SECONDS = 30


def pack_initramfs(root: Path, archive: Path) -> None:
    shutil.copy(Path(__file__).with_name("init"), root)
    for path in root, *root.rglob("*"):
        path.chmod(0o755)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    run(need("cpio"), "-o", "-H", "newc", "-R", "0:0", "-O", archive, input=names, cwd=root)


class Guest:
    """A running QEMU, whose first process is the script `init` beside this file."""

    def __init__(self, command: Sequence[str]) -> None:
        self.unread = b""
        self.console: list[str] = []
        self.directories = 0
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     stderr=subprocess.STDOUT)

    def stop(self) -> None:
        self.qemu.kill()
        self.qemu.communicate()

    def send(self, line: bytes) -> None:
        assert self.qemu.stdin and self.qemu.poll() is None, "the guest has ended"
        self.qemu.stdin.write(line + b"\n")
        self.qemu.stdin.flush()

    def read_until(self, mark: bytes, seconds: float) -> Optional[bytes]:
        assert self.qemu.stdout
        deadline = time.monotonic() + seconds
        while True:
            while b"\n" in self.unread:
                line, self.unread = self.unread.split(b"\n", 1)
                if line.startswith(mark):
                    return line
                if line.strip():
                    self.console.append(line.decode(errors="replace").rstrip())
            left = max(0, deadline - time.monotonic())
            ready = select.select([self.qemu.stdout], [], [], left)[0]
            more = os.read(self.qemu.stdout.fileno(), 1 << 16) if ready else b""
            if not more:
                return None
            self.unread += more

    def wait_for(self, mark: bytes) -> bytes:
        """The next line that starts with `mark`."""
        if line := self.read_until(mark, PATIENCE_SECONDS):
            return line
        fate = "ended"
        if self.qemu.poll() is None:
            self.send(b"@describe")
            is_alive = self.read_until(b"@described", DESCRIBING_SECONDS)
            fate = "runs, but its script hangs" if is_alive else "hangs as a whole"
        # A late answer would be taken for that of the next script.
        self.qemu.kill()
        raise AssertionError("\n".join([f"the guest {fate}:", *self.console[-40:]]))

    def exchange(self, script: str) -> tuple[int, bytes, bytes]:
        self.send(base64.b64encode(script.encode()))
        _, status, output, errors = self.wait_for(b"@reply,").split(b",")
        return int(status), base64.b64decode(output), base64.b64decode(errors)


class Shell:
    """shell("xperf record split") runs that in a new directory of a guest, and expects success."""

    def __init__(self, guest: Guest, outside: Path) -> None:
        self.guest = guest
        self.outside = outside
        guest.directories += 1
        self.directory = f"/tmp/{guest.directories}"
        assert guest.exchange(f"mkdir -m 777 {self.directory}")[0] == 0

    def __call__(self, script: str, status: Optional[int] = 0, user: str = "root") -> Result:
        whole = script if user == "root" else f"su {user} -c {shlex.quote(script)}"
        code, output, errors = self.guest.exchange(f"cd {self.directory}\n{whole}")
        result = Result(script, code, output.decode(), errors.decode())
        print(f"$ {script}\n{result.stdout}{result.stderr}")  # pytest shows it on failure
        assert status is None or code == status, f"{script}\n{result.stderr}"
        return result

    def session(self) -> Xperf:
        """Copies the session out, and returns this machine's own xperf to read it with."""
        status, archive, errors = self.guest.exchange(f"tar -C {self.directory} -cz oprofile_data")
        assert status == 0, errors
        shutil.rmtree(self.outside / "oprofile_data", ignore_errors=True)
        subprocess.run(["tar", "-C", self.outside, "--no-same-owner", "-m", "-xz"], input=archive,
                       check=True)
        return Xperf(self.outside)

    def count(self, arguments: str, prefix: str = "") -> list[dict[str, Any]]:
        output = self(f"{prefix} xperf count --format=json {arguments}").stdout
        return json.loads(output)["events"]
