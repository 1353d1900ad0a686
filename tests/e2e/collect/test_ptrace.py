"""Sampling with ptrace, as an ordinary user whom a seccomp filter denies perf_event."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (WORKLOADS, Word, Xperf, assert_split, await_ready, compile_program, cue,
                     finish, milliseconds, need, need_root, run, shares, split_error, start,
                     wait_until)

SCENES = ["waits", "transfers", "signals", "jobs", "endings"]
MISHAPS = ["copies", "devices", "messages", "resets", "hangups", "filtered", "descriptors",
           "reopened"]


def confine(xperf: Xperf, programs: Path, what: str) -> Xperf:
    """A script stands in for xperf, and runs it under the filter."""
    user = xperf.unprivileged()
    script = xperf.directory / f".confined-{what}"
    forbid = shutil.copy(compile_program("forbid.c", programs / "forbid"), xperf.directory)
    script.write_text(f'#!/bin/sh\nexec {forbid} {what} {user.program} "$@"\n')
    script.chmod(0o755)
    return Xperf(xperf.directory, script, user.env, **user.options)


@pytest.fixture
def confined(xperf: Xperf, programs: Path) -> Xperf:
    return confine(xperf, programs, "perf")


@pytest.fixture(scope="module")
def surprises(programs: Path) -> Path:
    return compile_program("surprises.c", programs / "surprises", "-D_GNU_SOURCE")


@pytest.fixture(scope="module")
def uneven(programs: Path) -> Path:
    return compile_program("uneven.c", programs / "uneven")


@pytest.fixture(scope="module")
def cut_short(programs: Path) -> Path:
    return compile_program("cut_short.c", programs / "cut_short", "-D_GNU_SOURCE")


def cpu_time_ratio(xperf: Xperf) -> float:
    return float(milliseconds(xperf.rows()) / 1000 / xperf.info()["cpu_seconds"])


def assert_cpu_time(xperf: Xperf) -> None:
    assert 0.8 < cpu_time_ratio(xperf) < 1.1


@pytest.mark.parametrize("rounds, threads", [(120, 1), (12, 16)])
def test_split(confined: Xperf, split: Path, rounds: int, threads: int) -> None:
    """How many samples a run gets depends on the machine's load. So runs are added, which lessens
    chance but not bias, unless the figures are already well within their limits."""
    for _ in range(10):
        said = confined("record", "-a", "-g", "-F", 1000, split, rounds, threads).stderr
        if split_error(confined.rows("-l")) < 1.5 and abs(cpu_time_ratio(confined) - 1) < 0.06:
            break
    note, = [line for line in said.splitlines() if "ptrace" in line]
    assert re.search("seccomp filter.*no kernel frames or hardware events, and 1000 samples a "
                     "second; for perf_event, start the container with", note)
    info = confined.info()
    assert info["sampler"] == "ptrace" and "Sampler:  ptrace" in confined("info").stdout
    assert info["stacks"]["complete"] > 0.98 * info["samples"]
    assert_split(confined.rows("-l"), points=3.5)
    assert_cpu_time(confined)


def test_the_choice_of_sampler(xperf: Xperf, confined: Xperf) -> None:
    for words in "--strict", "--sampler=perf", "-e page-faults", "-e cycles:k":
        said = confined("record", *words.split(), "true", status=125).stderr
        assert "seccomp" in said and "ptrace" not in said
    assert "only CPU time" in confined("record", "--sampler=ptrace", "-e", "page-faults", "true",
                                       status=125).stderr
    assert "seccomp" not in confined("record", "--sampler=ptrace", "true").stderr
    checks = json.loads(confined("doctor", "--format=json").stdout)["checks"]
    assert (checks["permission"]["result"], checks["ptrace"]["result"]) == ("no", "yes")
    xperf("record", "-d", "own", "true")
    assert xperf.info("own")["sampler"] == "perf"


def test_where_ptrace_is_refused_too(xperf: Xperf, programs: Path) -> None:
    xperf = confine(xperf, programs, "both")
    xperf.env["ASAN_OPTIONS"] = "detect_leaks=0"  # LeakSanitizer needs ptrace itself
    said = xperf("record", "touch", "ran", status=125).stderr
    assert re.search("blocks the perf_event_open.*blocks ptrace.*SYS_PTRACE", said, re.S)
    assert not any(xperf.directory.glob("[ro]*"))
    assert "neither record nor count" in xperf("doctor", status=1).stdout


def record_over_20_samples(xperf: Xperf, *words: Word) -> None:
    """A scene lasts for a time on the wall, of which a busy machine leaves it little."""
    for _ in range(10):
        xperf("record", "-a", *words)
        if xperf.info()["samples"] > 20:
            return
    pytest.fail("the scene was hardly sampled")


@pytest.mark.parametrize("script", ["", "linux=2.6.32"])
@pytest.mark.parametrize("scene", SCENES)
def test_no_surprises(xperf: Xperf, surprises: Path, scene: str, script: str) -> None:
    xperf = xperf.scripted(script).unprivileged()
    record_over_20_samples(xperf, "--sampler=ptrace", "-g", "-F", 4000, surprises, scene, 700)


@pytest.mark.parametrize("scene", SCENES[:2])
def test_without_the_repairs_there_are_some(xperf: Xperf, surprises: Path, scene: str) -> None:
    said = xperf.scripted("keeps-registers")("record", "--sampler=ptrace", "-F", 4000, surprises,
                                             scene, 30000, status=1).stderr
    assert "surprises: line" in said


@pytest.mark.parametrize("scene, script", [*((scene, "") for scene in MISHAPS),
                                           ("resets", "linux=2.6.32"),
                                           ("descriptors", "linux=2.6.32")])
def test_a_repair_does_no_harm(xperf: Xperf, cut_short: Path, scene: str, script: str) -> None:
    xperf.scripted(script).unprivileged()("record", "--sampler=ptrace", "-F", 4000, cut_short,
                                          scene, 250)


def test_a_suspended_recorder_holds_no_thread(confined: Xperf, surprises: Path) -> None:
    def is_traced(pid: int) -> bool:
        return any("TracerPid:\t0" not in path.read_text()
                   for path in Path(f"/proc/{pid}/task").glob("*/status"))

    with start(surprises, "transfers", 60000, **confined.options) as target:
        # In a session of its own, the recorder would be deaf to SIGTSTP.
        recorder = subprocess.Popen([confined.program, "record", "-F4000", "-p", str(target.pid)],
                                    cwd=confined.directory, env=confined.env,
                                    preexec_fn=os.setpgrp, **confined.options)
        try:
            for _ in range(8):
                wait_until(lambda: is_traced(target.pid))
                recorder.send_signal(signal.SIGTSTP)
                os.waitpid(recorder.pid, os.WUNTRACED)
                assert not is_traced(target.pid)
                recorder.send_signal(signal.SIGCONT)
        finally:
            recorder.kill()
            recorder.wait()


def test_a_program_that_forbids_debugging_midway(confined: Xperf, scratch: Path) -> None:
    (scratch / "app.c").write_text("""#include <sys/prctl.h>
#include <time.h>
int main(void) { while (clock() < 100000); prctl(PR_SET_DUMPABLE, 0); while (clock() < 300000); }
""")
    said = confined("record", compile_program(scratch / "app.c", scratch / "app")).stderr
    assert "'app' was not sampled for some or all of its run" in said
    assert confined.info()["samples"]


def record_naps_on_one_cpu(xperf: Xperf, uneven: Path, idlers: int) -> bool:
    """Returns whether xperf says that its samples came late."""
    cpus = [min(os.sched_getaffinity(0))]
    said = xperf("record", "--sampler=ptrace", "-F", 1000, uneven, "naps", 12, idlers,
                 preexec_fn=lambda: os.sched_setaffinity(0, cpus)).stderr
    return "had to wait for a CPU" in said


@pytest.mark.parametrize("privileged", [False, True])
def test_threads_that_wait_for_a_cpu_are_not_charged(xperf: Xperf, uneven: Path,
                                                     privileged: bool) -> None:
    """Each is woken from a sleep, and then waits there for the one CPU. A stop passes that CPU to
    another thread, whose work then keeps step with regular ticks."""
    xperf = xperf if privileged else xperf.unprivileged()
    is_root = privileged and os.geteuid() == 0
    # Another session's load can keep even root's xperf waiting for a while, as it then says.
    for _ in range(3 if is_root else 1):
        was_late = record_naps_on_one_cpu(xperf, uneven, idlers=0)
        if not was_late:
            break
    found = shares(xperf.rows("-l"), "symbol")
    assert found["first"] + found["second"] > 85
    if is_root or not was_late:
        assert abs(found["first"] - found["second"]) < 14
        assert_cpu_time(xperf)


def test_a_thread_that_wakes_during_a_long_tick_is_not_charged(xperf: Xperf, uneven: Path) -> None:
    was_late = record_naps_on_one_cpu(xperf, uneven, idlers=1000)
    assert was_late or shares(xperf.rows("-l"), "symbol").get("clock_nanosleep", 0) < 12


def test_a_long_system_call_gets_all_its_time(confined: Xperf, uneven: Path) -> None:
    confined("record", "-F", 2000, uneven, "kernel")
    assert 50 < shares(confined.rows("-l"), "image")["libc.so.6"] < 70


def test_short_processes_are_found(confined: Xperf, scratch: Path) -> None:
    """Each lives for less than the time between two samples."""
    (scratch / "app.c").write_text("""#include <sys/wait.h>
#include <unistd.h>
static volatile long sink;
#define WORK(name, step) __attribute__((noinline)) void name(void) \\
    { for (long i = 0; i < 300000; i++) sink += step; }
WORK(in_parent, 1) WORK(in_child, 2)
int main(void) { for (int i = 0; i < 1500; i++) {
    in_parent(); if (!fork()) in_child(), _exit(0); wait(0); } }""")
    said = confined("record", compile_program(scratch / "app.c", scratch / "app")).stderr
    found = shares(confined.rows("-l"), "symbol")
    error = abs(100 * found["in_child"] / (found["in_child"] + found["in_parent"]) - 50)
    # On a busy machine, xperf may get its CPU only when the parent leaves it, and must say so.
    assert error < 15 or "had to wait for a CPU" in said and error < 35


@pytest.mark.parametrize("mappings", [0, 5000])
def test_libraries_that_replace_each_other(confined: Xperf, scratch: Path, mappings: int) -> None:
    (scratch / "lib.c").write_text("""static volatile long sink;
void NAME(void) { for (long i = 0; i < ROUNDS; i++) sink += i; }""")
    (scratch / "app.c").write_text("""#include <dlfcn.h>
#include <sys/mman.h>
#include <time.h>
static void use(const char *path, const char *name)
{ void *lib = dlopen(path, RTLD_NOW); ((void (*)(void))dlsym(lib, name))(); dlclose(lib); }
int main(void) {
    for (int i = 0; i < MAPPINGS; i++) mmap(0, 4096, i % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (clock() < 1000000) use("./a.so", "aa"), use("./b.so", "bb"); }""")
    for name, rounds in ("a", 3000000), ("b", 9000000):
        compile_program(scratch / "lib.c", scratch / f"{name}.so", "-shared", "-fPIC",
                        f"-DNAME={name * 2}", f"-DROUNDS={rounds}")
    confined("record", compile_program(scratch / "app.c", scratch / "app",
                                       f"-DMAPPINGS={mappings}"))
    found = shares(confined.rows("-l"), "symbol")
    assert abs(found["aa"] - 25) < 9 and abs(found["bb"] - 75) < 9


def test_execs_orphans_and_repeats(confined: Xperf, scenes: Path, split: Path) -> None:
    script = f"({scenes} spin 200 &) | cat; exec {split} 15"
    confined("record", "--repeat", 2, "sh", "-c", script)
    rows = confined.rows("-l")
    assert confined.info()["runs"] == 2
    assert milliseconds(rows, application="scenes") == pytest.approx(400, rel=0.35)
    assert milliseconds(rows, application="split", symbol="half") > 50
    assert not milliseconds(rows, application="dash", image="split")


def test_a_deep_stack_is_copied_whole(confined: Xperf, programs: Path) -> None:
    program = compile_program("known_calls.c", programs / "known_calls_ptrace")
    confined("record", "-g", program, "huge")
    folded = confined("export", "--format=folded").stdout
    assert ";main;huge;busy;with_huge_buffer;work" in folded
    assert ";idle;with_huge_buffer;work" not in folded


def test_32_bit_programs(confined: Xperf, scratch: Path) -> None:
    confined("record", "-g", compile_program("split.c", scratch / "split32", "-m32"), 20)
    assert ";main;outer;inner;fifth " in confined("export", "--format=folded").stdout
    program = compile_program("surprises.c", scratch / "surprises32", "-m32", "-D_GNU_SOURCE")
    for scene in SCENES[:2]:
        confined("record", "-F", 4000, program, scene, 500)


def test_a_running_server(confined: Xperf, scenes: Path) -> None:
    with start(scenes, "server", 60, 10, **confined.options) as server:
        await_ready(server)
        with confined.start("record", "-F", 1000, "-p", server.pid) as recorder:
            wait_until(lambda: confined("ctl", "status", status=None).returncode == 0)
            cue(server)
            finish(recorder)
    rows = confined.rows("-l")
    for name, ms in ("in_old_thread", 600), ("in_new_thread", 100), ("in_child", 100):
        assert milliseconds(rows, symbol=name) == pytest.approx(ms, rel=0.45)


def test_another_users_process_is_refused(confined: Xperf, scenes: Path) -> None:
    need_root("start another user's process")
    with start(scenes, "spin", 60000) as other:
        assert "another user's" in confined("record", "-p", other.pid, status=125).stderr


def test_the_program_outlives_a_killed_recorder(confined: Xperf, split: Path,
                                                scratch: Path) -> None:
    with confined.start("record", "-g", "-F", 4000, "sh", "-c",
                        f"echo ready; {split} 15 4 && touch done") as recorder:
        await_ready(recorder)
        wait_until(lambda: '"samples": 0' not in confined("ctl", "status", "--format=json").stdout
                   or (scratch / "done").exists())
        recorder.send_signal(signal.SIGKILL)
        wait_until((scratch / "done").exists)


def test_exit_statuses(confined: Xperf) -> None:
    busy = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    confined("record", "-F", 4000, "sh", "-c", f"{busy}; exit 7", status=7)
    confined("record", "-F", 4000, "sh", "-c", f"{busy}; kill -SEGV $$", status=139)


def test_a_parallel_build(confined: Xperf, scratch: Path) -> None:
    names = ["split", "scenes", "uneven", "known_calls"]
    for name in names:
        shutil.copy(WORKLOADS / f"{name}.c", scratch)
    confined("record", "-g", need("make"), "-j4", "CFLAGS=-O2 -pthread -D_GNU_SOURCE", *names,
             env={key: value for key, value in confined.env.items() if "MAKE" not in key})
    run(scratch / "split", 1)
    assert shares(confined.rows(), "application")["cc1"] > 50
