"""Recording a command, sampled for real."""

import math
import os
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness import (WORKLOADS, Process, Word, Xperf, assert_split, await_ready, cannot_run,
                     compile_program, cue, finish, milliseconds, need, need_root, run, shares,
                     split_error, start, wait_until)
from machines import machine

CLOCK = ("-e", "cpu-clock")


def contents(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def work_unwatched(recorder: Process) -> None:
    """Has the command do its next piece of work while the recorder stands still."""
    recorder.send_signal(signal.SIGSTOP)
    cue(recorder)
    await_ready(recorder)
    recorder.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("rounds, threads", [(40, 1), (2, 64)])
@pytest.mark.parametrize("ordinary_user", [False, True])
def test_split_comes_out_right(xperf: Xperf, split: Path, rounds: int, threads: int,
                               ordinary_user: bool) -> None:
    xperf = xperf.unprivileged() if ordinary_user else xperf
    # A virtual CPU that stalls really changes the split. A bias would show in every run.
    for _ in range(4):
        xperf("record", "-e", "cpu_clk_unhalted:100000", split, rounds, threads)
        # On a busy machine the kernel spends some points of the program's time on interrupts.
        rows = [row for row in xperf.rows("-l") if row["image"] != "kallsyms"]
        if split_error(rows) <= 2:
            break
    assert_split(rows)
    info = xperf.info()
    assert info["finished"] and info["lost_samples"] == 0
    assert info["events"][0]["requested"] == "cpu_clk_unhalted:100000"


def test_what_the_kernel_withholds_is_not_blamed_on_the_buffer(xperf: Xperf, scenes: Path) -> None:
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        cannot_run("this kernel keeps no count of lost samples")
    said = xperf.scripted("pmu=works withheld=30")("record", "-F", 4000, scenes, "spin", 100).stderr
    assert "the kernel withheld" in said and "--buffer-size" not in said
    info = xperf.info()
    assert info["lost_samples"] == 0 and info["withheld_samples"] >= 30


def test_the_default_is_about_4_khz(xperf: Xperf, scenes: Path) -> None:
    xperf("record", scenes, "spin", 400)
    info = xperf.info()
    assert len(info["events"]) == 1
    assert info["samples"] / info["cpu_seconds"] == pytest.approx(4000, rel=0.15)


def test_a_frequency_is_obeyed(xperf: Xperf, scenes: Path) -> None:
    xperf("record", *CLOCK, "-F", 1000, scenes, "spin", 200)
    assert xperf.info()["samples"] == pytest.approx(200, rel=0.15)


@pytest.mark.parametrize("options", [("-e", "cpu-clock,page-faults:10"),
                                     ("-e", "cpu-clock", "--event", "page-faults:10"),
                                     ("--events=page-faults:10", "-ecpu-clock")])
def test_each_event_gets_its_own_samples(xperf: Xperf, scratch: Path,
                                         options: tuple[str, ...]) -> None:
    program = compile_program("page_touchers.c", scratch / "touch")
    xperf("record", *options, program, 1, 5000)
    faults = xperf.rows("-l", "event:page-faults")
    touched = sum(int(row["samples"]) for row in faults if row["symbol"] == "touch_pages")
    assert touched == pytest.approx(3 * 5000 / 10, rel=0.01)
    assert {row["event"].split(":")[0] for row in xperf.rows()} == {"cpu-clock", "page-faults"}


def test_forked_children_have_their_parents_mappings(xperf: Xperf, scenes: Path) -> None:
    xperf("record", *CLOCK, scenes, "children", 20, 10)
    rows = xperf.rows("-l")
    assert milliseconds(rows, symbol="in_child") == pytest.approx(200, rel=0.15)
    assert set(shares(rows, "application")) == {"scenes"}


def test_the_application_is_what_was_executed(xperf: Xperf) -> None:
    xperf("record", WORKLOADS / "forks.sh", 400)
    rows = xperf.rows()
    programs = {Path(need(name)).resolve().name for name in ("sh", "ls")}
    assert set(shares(rows, "application")) == programs
    assert shares(rows, "image").get("[unknown]", 0) < 0.1
    assert xperf.info()["lost_samples"] == 0


def test_a_plugin_loaded_in_anothers_place_gets_its_own_name(xperf: Xperf, scenes: Path,
                                                             scratch: Path) -> None:
    words: list[Word] = []
    for name in "first", "other":
        words += [compile_program("scenes.c", scratch / f"{name}.so", "-shared", "-fPIC",
                                  f"-DHOT={name}"), name]
    xperf("record", *CLOCK, scenes, "plugins", *words)
    rows = xperf.rows("-l")
    for name in "first", "other":
        assert milliseconds(rows, symbol=name, image=f"{name}.so") == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("script", ["", "linux=3.14"])
@pytest.mark.parametrize("link", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_one_path_that_means_two_files(xperf: Xperf, scratch: Path, link: str, script: str) -> None:
    for name, level in ("first", "-O2"), ("other", "-O1"):
        compile_program("scenes.c", scratch / name, f"-DHOT={name}", level, link, "-ldl")
    xperf.scripted(script)(
        "record", *CLOCK, "sh", "-c",
        "cp first app; ./app spin 150; sleep 0.3; cp other app; ./app spin 300; sleep 0.3; rm app")
    rows = xperf.rows("-l")
    assert milliseconds(rows, symbol="first") == pytest.approx(150, rel=0.15)
    assert milliseconds(rows, symbol="other") == pytest.approx(300, rel=0.15)


def test_the_profile_stands_alone(xperf: Xperf, split: Path, scratch: Path) -> None:
    program = Path(shutil.copy(split, scratch / "app"))
    xperf("record", "-d", "deep/in side", program, 10)
    before = xperf("report", "-l", "--session-dir", "deep/in side").stdout
    assert "three_tenths" in before
    compile_program("scenes.c", program, "-ldl")
    assert xperf("report", "-l", "--session-dir", "deep/in side").stdout == before
    program.unlink()
    (scratch / "deep/in side").rename(scratch / "moved")
    assert xperf("report", "-l", "--session-dir", "moved").stdout == before


def test_sessions_rotate_append_and_add_up(xperf: Xperf, scenes: Path, scratch: Path) -> None:
    def samples(*spec: str) -> int:
        return sum(int(row["samples"]) for row in xperf.rows(*spec))

    xperf("record", *CLOCK, scenes, "spin", 30)
    first = samples()
    xperf("record", *CLOCK, scenes, "spin", 60)
    second = samples()
    assert samples("session:previous") == first
    assert samples("session:current,previous") == first + second
    xperf("record", *CLOCK, "--append", scenes, "children", 1, 60)
    assert samples("session:previous") == first
    assert samples() == pytest.approx(2 * second, rel=0.2)
    assert {"hot", "in_child"} <= set(shares(xperf.rows("-l"), "symbol"))
    assert len(list(scratch.glob("oprofile_data/samples/current/scenes.*"))) == 1


def test_a_session_is_private(xperf: Xperf, scenes: Path, scratch: Path) -> None:
    xperf("record", scenes, "spin", 10, umask=0)
    samples = scratch / "oprofile_data" / "samples"
    assert {path.stat().st_mode & 0o077 for path in [samples, *samples.rglob("*")]} == {0}


def test_threads_and_cpus_are_kept_apart_on_request(xperf: Xperf, split: Path) -> None:
    xperf("record", "-t", split, 3, 3)
    assert xperf("report").stdout.count("Processes with a thread ID of") == 3
    cpu = max(os.sched_getaffinity(0))
    xperf("record", "-c", split, 3, preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    assert sum(int(row["samples"]) for row in xperf.rows(f"cpu:{cpu}")) == xperf.info()["samples"]


def test_a_hybrid_machine_is_sampled_on_every_core_type(xperf: Xperf, scenes: Path) -> None:
    if not {0, 1} <= os.sched_getaffinity(0):
        cannot_run("the scripted hybrid machine needs CPUs 0 and 1")
    script = f"taskset -c 0 {scenes} spin 100; taskset -c 1 {scenes} children 1 100"
    machine(xperf, "hybrid")("record", "-e", "cycles:250000", "sh", "-c", script)
    busy = {row["symbol"]: row["event"] for row in xperf.rows("-l") if int(row["samples"]) > 300}
    assert "cpu_core" in busy["hot"] and "cpu_atom" in busy["in_child"]


def test_the_command_notices_nothing(xperf: Xperf, scratch: Path) -> None:
    def set_up() -> None:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        resource.setrlimit(resource.RLIMIT_NOFILE, (20, 1000))

    looks = [("grep", "-E", "^(Sig[BIC]|Umask)", "/proc/self/status"), ("ls", "/proc/self/fd"),
             ("cat", "/proc/self/limits"), ("env",), ("nice",), ("cat",),
             ("printf", "[%s]", "", "-e", "a b", "--help", "!#:+")]
    with open(os.devnull) as extra:
        options = {"preexec_fn": set_up, "pass_fds": [extra.fileno()], "input": "typed"}
        for look in looks:
            direct = run(*look, cwd=scratch, env=xperf.env, **options).stdout  # type: ignore
            assert xperf("record", *look, **options).stdout == direct


@pytest.mark.parametrize("ending, status, said", [("exit 7", 7, "exited with status 7"),
                                                  ("kill -SEGV $$", 139, "signal 11")])
def test_a_failing_command_still_gives_a_profile(xperf: Xperf, scenes: Path, ending: str,
                                                 status: int, said: str) -> None:
    result = xperf("record", "sh", "-c", f"ulimit -c 0; {scenes} spin 50; {ending}", status=status)
    assert said in result.stderr
    assert xperf.info()["finished"] and "hot" in shares(xperf.rows("-l"), "symbol")


@pytest.mark.parametrize("number, whole_group", [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_an_interrupted_command_still_gives_a_profile(xperf: Xperf, scenes: Path, number: int,
                                                      whole_group: bool) -> None:
    with xperf.start("record", *CLOCK, scenes, "cued", 100) as recorder:
        await_ready(recorder)
        cue(recorder)
        await_ready(recorder)
        (os.killpg if whole_group else os.kill)(recorder.pid, number)
        recorder.wait(60)
        finish(recorder, 128 + number)
    assert xperf.info()["finished"]
    assert milliseconds(xperf.rows("-l"), symbol="hot") == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("script, words, status, said", [
    ("", ("./missing",), 127, "missing"),
    ("", ("/etc/passwd",), 126, "/etc/passwd"),
    ("", ("-e", "no_such_event", "touch", "ran"), 125, "no_such_event"),
    ("", ("-F", "fast", "touch", "ran"), 125, "-F cannot be 'fast'"),
    ("", ("--keep", "3", "touch", "ran"), 125, "--keep needs --rotate"),
    ("pmu=none", ("-e", "instructions", "touch", "ran"), 125, "instructions"),
    ("pmu=none", ("--strict", "touch", "ran"), 125, "cycles"),
    ("locked=1", ("touch", "ran"), 125, "locked memory is used up"),
    ("fail-at=1", ("touch", "ran"), 125, "No space left"),
])
def test_a_failed_set_up_leaves_nothing_behind(xperf: Xperf, scratch: Path, script: str,
                                               words: tuple[str, ...], status: int,
                                               said: str) -> None:
    for _ in "an empty directory", "one with sessions":
        before = (sorted(scratch.rglob("*")), contents(scratch))
        with xperf.scripted(script).start("record", *words) as recorder:
            assert said in finish(recorder, status)
            with pytest.raises(ProcessLookupError):
                os.killpg(recorder.pid, 0)
        assert (sorted(scratch.rglob("*")), contents(scratch)) == before
        xperf("record", "true")


@pytest.mark.parametrize("script, said", [("pmu=none", "cpu-clock"),
                                          ("pmu=works paranoid=2", "user space"),
                                          ("pmu=works locked=200", "locked memory is short")])
def test_each_fallback_says_so_in_one_line(xperf: Xperf, split: Path, script: str,
                                           said: str) -> None:
    lines = xperf.scripted(script)("record", "-e", "cycles:250000", split, 30).stderr.splitlines()
    assert len([line for line in lines if said in line]) == 1
    assert_split(xperf.rows("-l"))
    assert said in xperf("info").stdout


def test_lost_samples_are_counted_and_mentioned(xperf: Xperf, scenes: Path) -> None:
    with xperf.start("record", "-e", "cpu-clock:250000", "--buffer-size", "4K", scenes, "cued",
                     400) as recorder:
        await_ready(recorder)
        work_unwatched(recorder)
        cue(recorder)
        finish(recorder)
    info = xperf.info()
    assert info["lost_samples"] > 600
    assert info["samples"] + info["lost_samples"] == pytest.approx(3200, rel=0.15)
    for view in (), ("-l",), ("--format=tsv",):
        assert f"lost {info['lost_samples']} of" in xperf("report", *view).stderr


def test_a_recorder_that_falls_behind_gives_up_depth(xperf: Xperf, scenes: Path) -> None:
    script = f"echo ready; read cue; {scenes} maze 150; echo ready"
    with xperf.start("record", *CLOCK, "--stack-size", "32K", "--buffer-size", "2M", "sh", "-c",
                     script) as recorder:
        await_ready(recorder)
        work_unwatched(recorder)
        assert "--stack-size 8K" in finish(recorder)
    info = xperf.info()
    assert info["stacks"]["truncated"] > 30
    assert info["named_samples"] > 0.9 * info["samples"]


def test_lost_mappings_are_read_again(xperf: Xperf, scenes: Path, scratch: Path) -> None:
    plugin = compile_program("scenes.c", scratch / "late.so", "-shared", "-fPIC", "-DHOT=late")
    with xperf.start("record", *CLOCK, scenes, "hidden-plugin", plugin, "late") as recorder:
        await_ready(recorder)
        work_unwatched(recorder)
        cue(recorder)
        await_ready(recorder)
        assert "may have described processes and mappings" in finish(recorder)
    assert milliseconds(xperf.rows("-l"), symbol="late") == pytest.approx(200, rel=0.15)


@pytest.mark.parametrize("still_running", [True, False])
def test_a_lost_exec_gives_no_wrong_names(xperf: Xperf, scratch: Path, still_running: bool) -> None:
    old, new = (compile_program("scenes.c", scratch / name, "-no-pie", f"-DHOT={name}", level,
                                "-ldl") for name, level in (("old", "-O2"), ("new", "-Os")))
    one_cpu = {max(os.sched_getaffinity(0))}
    with xperf.start("record", *CLOCK, old, "hidden-exec", new, "cued", 100,
                     preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) as recorder:
        await_ready(recorder)
        xperf("ctl", "flush")
        recorder.send_signal(signal.SIGSTOP)
        for _ in "exec", "work":
            cue(recorder)
            await_ready(recorder)
        if not still_running:
            pid = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().strip()
            os.kill(int(pid), signal.SIGKILL)
            wait_until(lambda: not Path(f"/proc/{pid}/maps").read_text())
        recorder.send_signal(signal.SIGCONT)
        xperf("ctl", "flush", status=None)
        finish(recorder, 0 if still_running else 128 + signal.SIGKILL)
    rows = xperf.rows("-l")
    assert milliseconds(rows, image="old") < 10
    assert milliseconds(rows, image="new" if still_running else "[unknown]") > 80


def test_what_could_not_be_followed_is_said(xperf: Xperf, scenes: Path, scratch: Path) -> None:
    script = "sleep 60 >&- 2>&- & until grep -zqx sleep /proc/$!/cmdline; do :; done"
    with xperf.start("record", "sh", "-c", script) as recorder:
        assert "'sleep' outlived the command" in finish(recorder)
    assert "outlived" not in xperf("record", scenes, "children", 3, 5).stderr
    shutil.copy(scenes, scratch / "secret")
    (scratch / "secret").chmod(0o111)
    result = xperf.unprivileged()("record", "-d", "own", "sh", "-c", "./secret spin 10; true")
    assert "'secret' is not in the profile" in result.stderr
    assert "'secret' is not in the profile" in xperf("info", "own").stdout


def test_a_directory_left_by_sudo_is_explained(xperf: Xperf) -> None:
    need_root("act as two users")
    xperf("record", "true")
    user = xperf.unprivileged()
    assert "belongs to another user" in user("record", "true", status=125).stderr
    assert "if you recorded with sudo" in user("report", status=1).stderr


def test_a_10_ms_program_gets_100_samples(xperf: Xperf, scenes: Path) -> None:
    xperf.unprivileged()("record", scenes, "spin", 10)
    assert xperf.info()["samples"] >= 100


@pytest.mark.parametrize("rate", [(), ("-F", "4000")])
def test_repeats_of_a_1_ms_program_find_its_split(xperf: Xperf, scratch: Path,
                                                  rate: tuple[str, ...]) -> None:
    source = scratch / "brief.c"
    source.write_text((WORKLOADS / "split.c").read_text().replace("700000", "50000"))
    xperf("record", *rate, "--repeat", 300, compile_program(source, scratch / "brief"), 1)
    assert_split(xperf.rows("-l", "-i", "half,three_tenths,fifth"), points=3)


def test_every_repeat_gets_the_same_input(xperf: Xperf, scratch: Path) -> None:
    assert xperf("record", "--repeat", 3, "cat", input="line\n").stdout == "line\n" * 3
    (scratch / "input").write_text("file\n")
    with open(scratch / "input") as given:
        assert xperf("record", "--repeat", 3, "cat", stdin=given).stdout == "file\n" * 3
    assert xperf("record", "echo", "once").stdout == "once\n"


def test_shares_agree_with_perf_on_the_same_run(xperf: Xperf, scratch: Path) -> None:
    perf = need("perf")
    query = (WORKLOADS / "database.sql").read_text().replace("1200000", "200000")
    with start(perf, "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock:u", "-F", 3001, "-o",
               "perf.data", "--", xperf.program, "record", "-e", "cpu-clock:u", need("sqlite3"),
               ":memory:", cwd=scratch) as both:
        both.communicate(query, timeout=120)
    text = run(perf, "report", "--stdio", "-q", "-n", "--sort", "comm,dso", "-i", "perf.data",
               cwd=scratch).stdout
    theirs = {words[3]: int(words[1]) for words in map(str.split, text.splitlines())
              if words and words[2] == "sqlite3"}
    total = sum(theirs.values())
    ours = shares(xperf.rows(), "image")
    assert total > 500
    for image in {*theirs, *ours}:
        share = theirs.get(image, 0) / total
        error = math.sqrt(2 * max(share * (1 - share), 1 / total) / total)
        assert ours.get(image, 0) / 100 == pytest.approx(share, abs=5 * error), image


def test_varied_periods_are_given_as_their_mean(xperf: Xperf, split: Path) -> None:
    xperf("record", "-e", "cpu-clock:100000", "--repeat", 2, split, 2)
    event, = xperf.info()["events"]
    mean = event["weight"] // event["samples"]
    assert event["period"] == 100000 != event["mean_period"] == mean
    assert f"count {mean} on average" in xperf("report").stdout
    assert f"every {mean} ns on average" in xperf("info").stdout


def test_a_clock_split_by_mode_covers_the_sum(xperf: Xperf) -> None:
    need_root("sample the kernel")
    xperf("record", "-e", "cpu-clock:u,cpu-clock:k", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
          "count=200000")
    info = xperf.info()
    weights = [event["weight"] for event in info["events"]]
    assert min(weights) > 0
    assert info["covered_seconds"] == pytest.approx(sum(weights) / 1e9, abs=1e-5)
