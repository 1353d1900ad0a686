"""record --jit: Node's names, lines and stacks, and the files that it writes."""

import os
import platform
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import (NOBODY, Xperf, await_ready, cannot_run, finish, need, need_root, run,
                     shares)

WORKLOADS = Path(__file__).parents[2] / "workloads"
RECORD = ("record", "-e", "cpu-clock", "--jit")
SPIN = "function spin() { let x = 1; for (let i = 0; i < 5e7; i++) x = x * 31 + i | 0; return x; }"
CALLERS = {"main": "(anonymous)", "a1": "main", "a2": "main", "b1": "a1", "b2": "a2",
           "c1": "b1", "c2": "b1", "d1": "b2", "d2": "b2"}


def stacks(xperf: Xperf) -> Counter[tuple[str, ...]]:
    found: Counter[tuple[str, ...]] = Counter()
    for line in xperf("export", "--format=folded").stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        found[tuple(stack.split(";"))] += int(count)
    return found


def files_of(pids: str, scratch: Path) -> list[str]:
    """The kinds of file that those processes have left. Removes their maps."""
    kinds = [path.name.split("-")[0] for pattern in ("jit-*", "isolate-*")
             for path in scratch.rglob(pattern)]
    for path in (Path(f"/tmp/perf-{int(pid)}.map") for pid in pids.split()):
        if path.exists():
            kinds.append("map")
            path.unlink()
    return sorted(set(kinds))


def test_each_function_is_one_row_with_its_lines(xperf: Xperf, scratch: Path) -> None:
    script = shutil.copy(WORKLOADS / "shares.js", scratch)
    xperf.unprivileged()(*RECORD, need("node"), script, 250)
    found = shares([row for row in xperf.rows("-l") if "share_" in row["symbol"]], "symbol")
    assert found == pytest.approx({f"share_50 {script}:5:18": 50, f"share_30 {script}:10:18": 30,
                                   f"share_20 {script}:15:18": 20}, abs=2)
    loop = [line for line in xperf("annotate", "--source").stdout.splitlines()
            if "i < 5 * UNIT" in line]
    assert float(loop[0].split()[1]) > 25


@pytest.mark.parametrize("tier", ["--no-turbo-inlining", "--no-opt"])
def test_stacks_are_whole_and_hold_no_false_call(xperf: Xperf, tier: str) -> None:
    if platform.machine() != "x86_64":
        cannot_run("V8's frames are proved only on x86-64")
    xperf(*RECORD, "-g", need("node"), tier, WORKLOADS / "calls.js", 1500000)
    whole = false = 0
    found = stacks(xperf)
    for stack, count in found.items():
        names = [frame.split()[0] for frame in stack if "calls.js" in frame]
        whole += count * {"[truncated]", "[inferred]", "[jit]"}.isdisjoint(stack)
        false += count * any(CALLERS.get(b) != a for a, b in zip(names, names[1:]))
    assert any("c2" in frame for stack in found for frame in stack)
    assert whole / sum(found.values()) > 0.97
    assert false / sum(found.values()) < 0.001


@pytest.mark.parametrize("options", [("--repeat", "2"), ("--sampler=ptrace",)])
def test_children_and_workers_leave_no_files(xperf: Xperf, scratch: Path,
                                             options: tuple[str, ...]) -> None:
    (scratch / "below").mkdir()
    (scratch / "app.js").write_text(f"""{SPIN}
        const threads = require("worker_threads");
        if (!threads.isMainThread) spin();
        else if (process.argv[2]) new threads.Worker(__filename);
        else require("child_process").fork(__filename, ["child"], {{cwd: "below"}});
        if (threads.isMainThread) console.log(process.pid);""")
    pids = xperf(*RECORD, *options, need("node"), "app.js").stdout
    assert any(row["symbol"].startswith("spin ") for row in xperf.rows("-l"))
    assert files_of(pids, scratch) == []


def test_ctrl_c_leaves_names_and_no_files(xperf: Xperf, scratch: Path) -> None:
    script = f"""{SPIN} require("fs").writeFileSync("pid", String(process.pid));
                 spin(); console.log("ready"); for (;;) spin();"""
    with xperf.start(*RECORD, need("node"), "-e", script) as process:
        await_ready(process)
        os.killpg(process.pid, signal.SIGINT)
        finish(process, 128 + signal.SIGINT)
    assert any(row["symbol"].startswith("spin ") for row in xperf.rows("-l"))
    assert files_of((scratch / "pid").read_text(), scratch) == []


@pytest.mark.parametrize("command, kept", [
    ("node --perf-prof", ["isolate", "jit"]),
    ("node --perf_basic_prof", ["isolate", "map"]),
    ('NODE_OPTIONS="$NODE_OPTIONS --perf-prof" node', ["isolate", "jit"]),
    ('NODE_OPTIONS="--perf-basic-prof" node', ["isolate", "map"]),
])
def test_files_that_the_user_asked_for_stay(xperf: Xperf, scratch: Path, command: str,
                                            kept: list[str]) -> None:
    need("node")
    (scratch / "app.js").write_text(f"{SPIN} spin(); console.log(process.pid);")
    assert files_of(xperf(*RECORD, "sh", "-c", f"{command} app.js").stdout, scratch) == kept


def test_a_container_is_left_with_no_files(xperf: Xperf, scratch: Path) -> None:
    """There Node has another pid, another /tmp, and perhaps no path to its working directory."""
    unshare = (need("unshare"), "--user", "--map-root-user", "--pid", "--fork", "--mount")
    if run(*unshare, "mount", "--bind", scratch, "/tmp", status=None).returncode:
        cannot_run("namespaces cannot be made here")
    (scratch / "tmp").mkdir()
    xperf(*RECORD, *unshare, "sh", "-c", 'mount --bind tmp /tmp && exec "$@"', "sh", need("node"),
          "-e", f"{SPIN} spin(); spin()")
    assert any(row["symbol"].startswith("spin ") for row in xperf.rows("-l"))
    assert files_of("", scratch) == [] and not list(scratch.glob("tmp/*"))


def test_only_the_files_of_the_process_are_removed(xperf: Xperf, scratch: Path) -> None:
    """Another user's log has a name like its own, and a successor with its pid writes a map."""
    need_root("to give a file to another user")
    need("node")
    (scratch / "app.js").write_text(f"{SPIN} spin(); console.log(process.pid);")
    pid = xperf(*RECORD, "sh", "-c", f"""
        sh -c 'log=isolate-0x1-$$-v8.log; touch $log; chown {NOBODY} $log; exec node app.js' >pid
        {xperf.program} ctl flush >&2; sleep 1
        echo '1000 10 JS:successor' >/tmp/perf-$(cat pid).map; cat pid""").stdout
    assert files_of(pid, scratch) == ["isolate", "map"]


def test_the_environment_changes_only_on_request(scratch: Path) -> None:
    xperf = Xperf(scratch, env={"NODE_OPTIONS": "--no-warnings"})
    show = ("printenv", "NODE_OPTIONS")
    assert xperf("record", *show).stdout == "--no-warnings\n"
    assert xperf(*RECORD, *show).stdout.startswith("--no-warnings --perf")
    assert "needs one to run" in xperf(*RECORD, "-p", os.getpid(), status=125).stderr


def test_the_hint_names_the_flag(xperf: Xperf) -> None:
    assert "record with --jit" in xperf("record", need("node"), "-e",
                                        f"{SPIN} spin(); spin(); spin()").stderr
