"""Names for JIT code, and for programs in containers."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Iterator

import pytest

from harness import (NOBODY, Xperf, await_ready, cannot_run, compile_program, cue, finish,
                     milliseconds, need, need_root, run, shares, start)

CLOCK = ("-e", "cpu-clock")
MAP_LINE = "10000000 1000 planted\n"


@pytest.fixture(scope="module")
def toy(programs: Path) -> Path:
    return compile_program("toy_jit.c", programs / "toy")


@pytest.fixture
def maps() -> Iterator[list[Path]]:
    """Map files to remove afterwards."""
    paths: list[Path] = []
    yield paths
    for path in paths:
        path.unlink(missing_ok=True)


def map_of(pid: str, maps: list[Path]) -> Path:
    maps.append(Path(f"/tmp/perf-{int(pid)}.map"))
    return maps[-1]


def container(script: str) -> tuple[str, ...]:
    """A command with mount and pid namespaces of its own."""
    words = ("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec")
    need_root("make namespaces")
    if run(*words, "true", status=None).returncode != 0:
        cannot_run("namespaces are not allowed here")
    return (*words, script)


@pytest.mark.parametrize("memory, naming", [("anon", "early"), ("anon", "late"),
                                            ("memfd", "early")])
def test_a_perf_map_names_code_for_good(xperf: Xperf, toy: Path, maps: list[Path], memory: str,
                                        naming: str) -> None:
    pid = xperf.unprivileged()("record", *CLOCK, toy, memory, naming, 150).stdout
    map_of(pid, maps).unlink()
    assert milliseconds(xperf.rows("-l"), symbol="toy function") == pytest.approx(150, rel=0.15)


def test_a_jitdump_tells_two_uses_of_an_address_apart(xperf: Xperf, toy: Path) -> None:
    xperf("record", *CLOCK, toy, "anon", "dump", 100)
    rows = xperf.rows("-l")
    assert milliseconds(rows, symbol="before") == pytest.approx(100, rel=0.15)
    assert milliseconds(rows, symbol="after") == pytest.approx(200, rel=0.15)


def test_unnamed_code_is_one_row_for_each_application(xperf: Xperf, toy: Path) -> None:
    xperf("record", *CLOCK, "sh", "-c", f"{toy} anon none 50; {toy} memfd none 50")
    rows = [row for row in xperf.rows("-l") if row["image"] == "[jit]"]
    assert [row["application"] for row in rows] == ["toy"]
    assert milliseconds(rows) == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("kind, said", [("own", None), ("link", "not a regular file"),
                                        ("fifo", "not a regular file"), ("stale", ""),
                                        ("another user's", "belongs to user 0")])
def test_root_reads_only_a_processes_own_map(xperf: Xperf, toy: Path, scratch: Path,
                                             maps: list[Path], kind: str, said: str) -> None:
    need_root("record another user's process")
    with start(toy, "anon", "cued", 100, user=NOBODY) as target:
        assert target.stdout
        path = map_of(target.stdout.readline(), maps)
        real = scratch / "elsewhere" if kind == "link" else path
        if kind == "fifo":
            os.mkfifo(real)
        else:
            real.write_text(MAP_LINE)
        if kind != "another user's":
            os.chown(real, NOBODY, NOBODY)
        if kind == "link":
            path.symlink_to(real)
        if kind == "stale":
            os.utime(real, (0, 0))
        xperf("record", *CLOCK, "--daemon", "-p", target.pid)
        cue(target)
        target.wait(60)
    xperf.await_finished()
    rows = xperf.rows("-l")
    assert milliseconds(rows, image="[jit]") > 50
    assert ("planted" in shares(rows, "symbol")) == (said is None)
    assert (said or "") in (scratch / "oprofile_data/samples/xperf.log").read_text()


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(xperf: Xperf, maps: list[Path], flag: str) -> None:
    script = """function hotLoop(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x; }
                console.log(process.pid);
                while (process.cpuUsage().user < 700000) hotLoop(1000000);"""
    map_of(xperf("record", *CLOCK, need("node"), flag, "-e", script).stdout, maps)
    found = shares([row for row in xperf.rows("-l") if row["image"] == "[jit]"], "symbol")
    assert sum(share for name, share in found.items() if "hotLoop" in name) > 90


def test_java(xperf: Xperf, scratch: Path, maps: list[Path]) -> None:
    (scratch / "Hot.java").write_text("""class Hot {
        static int hotLoop(int n) { int x = 1; while (n-- > 0) x = x * 31 + n; return x; }
        public static void main(String[] arguments) {
            int sum = 0;
            for (int i = 0; i < 500; i++) sum += hotLoop(1000000 + i);
            System.err.println(sum);
            System.out.println(ProcessHandle.current().pid());
        }}""")
    run(need("javac"), "-J-XX:TieredStopAtLevel=1", "Hot.java", cwd=scratch)
    map_of(xperf("record", *CLOCK, "--frames=native", need("java"),
                 "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline",
                 "Hot").stdout, maps)
    found = shares([row for row in xperf.rows("-l") if row["image"] == "[jit]"], "symbol")
    assert sum(share for name, share in found.items() if "Hot.hotLoop" in name) > 60


def test_a_containers_map_is_found_by_its_inner_pid(xperf: Xperf, toy: Path) -> None:
    script = f"exec 3<{toy}; mount -t tmpfs none /tmp; exec /proc/self/fd/3 anon late 300"
    assert xperf("record", *CLOCK, *container(script)).stdout == "1\n"
    assert milliseconds(xperf.rows("-l"), symbol="toy function") == pytest.approx(300, rel=0.15)


@pytest.mark.parametrize("link", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_names_survive_a_container_whose_path_means_another_file(xperf: Xperf, scratch: Path,
                                                                 scenes: Path, link: str) -> None:
    compile_program("scenes.c", scratch / "inner", "-DHOT=inside", "-O1", link, "-ldl")
    (scratch / "bin").mkdir()
    shutil.copy(scenes, scratch / "bin" / "app")
    inside = shlex.join(container("mount -t tmpfs none bin; cp inner bin/app; bin/app spin 300"))
    xperf("record", *CLOCK, "sh", "-c", f"bin/app spin 100; {inside}; rm inner")
    rows = xperf.rows("-l")
    assert milliseconds(rows, image="app", symbol="hot") == pytest.approx(100, rel=0.15)
    assert milliseconds(rows, image="app", symbol="inside") == pytest.approx(300, rel=0.15)


def test_recording_inside_a_container(xperf: Xperf, scenes: Path) -> None:
    run(*container(f"{xperf.program} record -e cpu-clock {scenes} children 2 50"),
        cwd=xperf.directory)
    assert milliseconds(xperf.rows("-l"), symbol="in_child") == pytest.approx(100, rel=0.15)


def test_another_namespaces_proc_is_not_believed(xperf: Xperf) -> None:
    words = [word for word in container(f"{xperf.program} record -p 1") if word != "--mount-proc"]
    assert "another pid namespace" in run(*words, cwd=xperf.directory, status=125).stderr


@pytest.mark.parametrize("ordinary_user", [False, True])
def test_attaching_to_a_program_that_has_been_replaced(xperf: Xperf, scenes: Path, split: Path,
                                                       scratch: Path, ordinary_user: bool) -> None:
    xperf = xperf.unprivileged() if ordinary_user else xperf
    program = Path(shutil.copy(scenes, scratch / "app"))
    with start(program, "cued", 100, **xperf.options) as target:
        await_ready(target)
        program.unlink()
        shutil.copy(split, program)
        xperf("record", *CLOCK, "--daemon", "-p", target.pid)
        cue(target)
        finish(target)
    xperf.await_finished()
    assert milliseconds(xperf.rows("-l"), application="app",
                        symbol="hot") == pytest.approx(100, rel=0.15)


def test_code_keeps_its_name_through_forks(xperf: Xperf, scratch: Path, maps: list[Path]) -> None:
    if os.uname().machine != "x86_64":
        cannot_run("the workload generates code for x86-64")
    program = compile_program("forked_jit.c", scratch / "forked")
    map_of(xperf("record", *CLOCK, "--jit", program).stdout, maps)
    assert shares(xperf.rows("-l"), "symbol")["before_fork"] > 80
    assert maps[0].exists()  # --jit removes only Node's
