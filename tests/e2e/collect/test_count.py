"""xperf count. Page faults are the yardstick: a program can cause an exact number of them."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

import pytest

from counting import SPIN, by_name, count
from harness import NOBODY, Word, Xperf, cannot_run, compile_program, need, need_root
from machines import machine

PAGES = 2000
Process = subprocess.Popen[str]


@pytest.fixture(scope="session")
def touchers(programs: Path) -> Path:
    return compile_program("page_touchers.c", programs / "page_touchers")


@contextmanager
def started(*words: Word, **options: Any) -> Iterator[Process]:
    with subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def waiting(touchers: Path, threads: int, pages: int = PAGES) -> Iterator[Process]:
    with started(touchers, threads, pages) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        yield process


@contextmanager
def attached(xperf: Xperf, *words: Word, **options: Any) -> Iterator[Process]:
    with started(xperf.program, "count", "--format=json", *words, **options) as process:
        assert process.stderr and any("Ctrl-C" in line for line in process.stderr)
        yield process


def events_of(counter: Process) -> Any:
    output = counter.communicate(timeout=60)[0]
    assert counter.returncode == 0
    return json.loads(output)["events"]


def workers_of(process: Process) -> list[int]:
    return sorted({int(name) for name in os.listdir(f"/proc/{process.pid}/task")} - {process.pid})


@pytest.mark.parametrize("privileged", [True, False])
def test_a_command_is_counted_with_its_threads_and_children(xperf: Xperf, touchers: Path,
                                                            privileged: bool) -> None:
    user = xperf if privileged else xperf.unprivileged()
    few, many = (count(user, "-e", "page-faults", touchers, 3, pages)["events"][0]["count"]
                 for pages in (1, 1 + PAGES))
    assert many - few == pytest.approx(5 * PAGES, abs=100)


def test_the_layout_is_ocounts(xperf: Xperf) -> None:
    assert re.fullmatch(r"hello\n\nEvents were actively counted for .*seconds\.\n"
                        r"Event counts \(actual\) for /.*/echo:\n"
                        r"\tEvent {15}Count {20}% time counted\n"
                        r"\tpage-faults:u {7}[\d, ]{25}100\.00\n",
                        xperf("count", "--events", "page-faults:u", "echo", "hello").stdout)
    assert re.fullmatch(r"\npage-faults,\d+,100\.00\ntask-clock,\d+,100\.00\n",
                        xperf("count", "-b", "-e", "page-faults", "--event=task-clock",
                              "true").stdout)


def test_without_counters_the_usual_events_still_count(xperf: Xperf) -> None:
    result = xperf.scripted("pmu=none paranoid=2")("count", "--format=json", "true")
    counts = by_name(json.loads(result.stdout)["events"], "count")
    assert list(counts) == ["cpu-clock", "page-faults"] and all(counts.values())
    assert "cpu-clock nanoseconds instead of cycles" in result.stderr
    assert result.stderr.count("user space only") == 1


def test_with_counters_the_usual_events_give_ratios(xperf: Xperf) -> None:
    ratios = by_name(count(xperf.scripted("pmu=works rarity=4 paranoid=1"), *SPIN)["ratios"],
                     "value")
    assert ratios["instructions_per_cycle"] == pytest.approx(0.25, rel=0.1)
    assert ratios["gigahertz"] == pytest.approx(1, rel=0.1)
    assert 0 < ratios["cpus_busy"] < 1.1


def test_events_that_take_turns_are_scaled_and_labelled(xperf: Xperf) -> None:
    crowded = xperf.scripted("pmu=works counters=2 held=1")
    words = ["-e", "cycles,instructions,task-clock", *SPIN]
    events = count(crowded, *words)["events"]
    assert [event["percent_counted"] for event in events] == [50, 50, 100]
    assert [event["scaled"] for event in events] == [True, True, False]
    assert events[0]["count"] == pytest.approx(events[2]["count"], rel=0.1)
    result = crowded("count", *words)
    assert "Event counts (scaled)" in result.stdout and "take turns" in result.stderr


def test_a_dead_counter_is_said_to_be_dead(xperf: Xperf) -> None:
    dead = xperf.scripted("pmu=dead")
    for words in ["-e", "instructions"], ["--strict", "-e", "cycles"]:
        assert "counter is dead" in dead("count", *words, "true", status=125).stderr
    result = dead("count", "-b", "-e", "cycles", "true")
    assert "counter is dead" in result.stderr and result.stdout.startswith("\ncpu-clock,")


def test_core_types_are_kept_apart(xperf: Xperf) -> None:
    if not {0, 1} <= os.sched_getaffinity(0):
        cannot_run("the scripted hybrid machine needs CPUs 0 and 1")
    output = machine(xperf, "hybrid")("count", "-b", "-e", "cycles", "true").stdout
    assert sorted(re.findall(r"(\S+),\d+,100.00", output)) == ["cpu_atom/cycles/",
                                                               "cpu_core/cycles/"]


def test_repeats_give_mean_and_spread(xperf: Xperf, touchers: Path) -> None:
    growing = f"echo >>runs; exec {touchers} 1 $(($(wc -l <runs) * {PAGES}))"
    result = count(xperf, "-e", "page-faults", "--repeat", 3, "sh", "-c", growing)
    event = result["events"][0]
    assert result["runs"] == 3
    assert event["stddev"] == pytest.approx(3 * PAGES, rel=0.03)
    assert event["count"] - event["min"] == pytest.approx(3 * PAGES, rel=0.03)
    assert event["max"] - event["count"] == pytest.approx(3 * PAGES, rel=0.03)


def test_a_run_that_is_killed_ends_the_repeats_and_is_left_out(xperf: Xperf) -> None:
    script = "echo >>runs; [ $(wc -l <runs) -lt 3 ] || kill -KILL $$"
    assert count(xperf, "--repeat", 9, "sh", "-c", script, status=137)["runs"] == 2
    assert (xperf.directory / "runs").read_text() == "\n" * 3


def test_intervals_add_up_to_the_whole(xperf: Xperf, touchers: Path) -> None:
    words: list[Word] = ["-e", "page-faults", touchers, 2, 5 * PAGES]
    xperf("count", "--format=json", "-f", "lines", "-i", 1, *words)
    intervals = [json.loads(line) for line in (xperf.directory / "lines").read_text().splitlines()]
    assert len(intervals) > 1
    assert sum(interval["events"][0]["count"] for interval in intervals) == pytest.approx(
        count(xperf, *words)["events"][0]["count"], abs=100)


def test_the_last_interval_ends_a_command_but_not_a_target(xperf: Xperf) -> None:
    output = xperf("count", "-b", "-e", "page-faults", "-i", "2:3", "sleep", 600).stdout
    assert re.fullmatch(r"(\ntimestamp,\d+\.\d{3}\npage-faults,\d+,100\.00\n){3}", output)
    with started("sleep", 600) as sleeper:
        output = xperf("count", "-i", "10ms:2", "-p", sleeper.pid).stdout
        assert output.count("Current time (seconds since epoch)") == 2
        assert sleeper.poll() is None


def test_a_reader_that_has_seen_enough_is_no_failure(xperf: Xperf) -> None:
    with started("sleep", 600) as sleeper, attached(xperf, "-i", 1, "-p", sleeper.pid) as counter:
        assert counter.stdout and counter.stdout.readline()
        counter.stdout.close()
        assert counter.wait(60) == 0


def test_a_process_is_counted_once_with_all_that_it_starts(xperf: Xperf, touchers: Path) -> None:
    with waiting(touchers, 3) as target:
        named_thrice = f"{target.pid},{target.pid} {workers_of(target)[0]}"
        with attached(xperf, "-e", "page-faults", "-p", named_thrice) as counter:
            target.communicate("\n")
            assert events_of(counter)[0]["count"] == pytest.approx(5 * PAGES, abs=200)


def test_threads_are_counted_without_what_they_start(xperf: Xperf, touchers: Path) -> None:
    with waiting(touchers, 3) as target:
        workers = workers_of(target)
        listed = ",".join(map(str, workers))
        with attached(xperf, "-t", "-e", "page-faults", "-r", listed) as counter:
            target.communicate("\n")
            counts = {event["thread"]: event["count"] for event in events_of(counter)}
            assert counts == pytest.approx(dict.fromkeys(workers, PAGES), abs=100)


def test_many_threads_outgrow_the_soft_descriptor_limit(xperf: Xperf, touchers: Path) -> None:
    def few_descriptors() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))

    with waiting(touchers, 300, 100) as target:
        with attached(xperf, "-e", "page-faults,task-clock", "-p", target.pid,
                      preexec_fn=few_descriptors) as counter:
            target.communicate("\n")
            assert events_of(counter)[0]["count"] == pytest.approx(302 * 100, rel=0.05)


def test_sigint_detaches_and_prints(xperf: Xperf, touchers: Path) -> None:
    with waiting(touchers, 1) as target:
        with attached(xperf, "-e", "page-faults", "-p", target.pid) as counter:
            counter.send_signal(signal.SIGINT)
            assert events_of(counter)[0]["count"] < 100
        target.communicate("\n")
        assert target.returncode == 0


def test_another_users_process_is_refused_with_the_reason(xperf: Xperf) -> None:
    need_root("act as two users")
    with started("sleep", 600) as sleeper:
        result = xperf.unprivileged()("count", "-p", sleeper.pid, status=125)
    assert "another user" in result.stderr


def test_a_set_uid_program_is_said_to_escape_measuring(xperf: Xperf) -> None:
    need_root("make a program set-uid for another user")
    program = shutil.copy(need("true"), xperf.directory / "privileged")
    assert "set-uid" not in xperf("count", program).stderr
    os.chown(program, NOBODY, NOBODY)
    os.chmod(program, 0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        cannot_run("the scratch directory is mounted nosuid")
    assert "set-uid" in xperf("count", program).stderr


def test_whole_cpus_are_refused_with_the_level_that_allows_them(xperf: Xperf) -> None:
    for level in 1, 2, 3:
        said = xperf.scripted(f"paranoid={level}")("count", "-s", status=125).stderr
        assert "paranoid=0" in said and "user space only" not in said


@pytest.mark.parametrize("words, said", [
    ("", "nothing to measure"),
    ("-s true", "-s and a command cannot be used together"),
    ("-p 1 -C 0", "-p and -C cannot be used together"),
    ("-p firefox", "'firefox' is not a process id"),
    ("-p 0", "'0' is not a process id"),
    ("-p ,", "is empty"),
    ("-r 2147483647", "there is no thread 2147483647"),
    ("-C 3-1", "not a list of CPUs"),
    ("-C 65000", "CPU 65000 is absent"),
    ("--cgroup /no/such", "there is no cgroup"),
    ("-r 5 true", "use --repeat"),
    ("-e cpu-clock:100000 true", "a count when it is sampled"),
    ("-t true", "needs -p or -r"),
    ("-c true", "needs -s, -C or --cgroup"),
    ("-i 0 true", "cannot be '0'"),
    ("-i 1.5 true", "cannot be '1.5'"),
    ("-i 10:0 true", "cannot be '10:0'"),
    ("--repeat 0 true", "from 1 to"),
    ("--repeat 2 -i 5 true", "cannot be used together"),
    ("--repeat 2 -p 1", "needs a command"),
    ("-b --format=json true", "cannot be used together"),
    ("-e no_such_event true", "no_such_event"),
    ("-f /no/such/file true", "cannot write /no/such/file"),
    ("-f /dev/full true", "No space left"),
    ("-f /dev/full -i 1 sleep 0.02", "No space left"),
])
def test_bad_requests_are_explained(xperf: Xperf, words: str, said: str) -> None:
    result = xperf("count", *words.split(), status=125)
    assert said in result.stderr and not result.stdout


def test_only_counts_replace_an_earlier_file(xperf: Xperf) -> None:
    counts, unfit = xperf.directory / "counts", xperf.directory / "unfit"
    counts.write_text("earlier")
    unfit.write_text("#!/no/such/shell\n")
    unfit.chmod(0o755)
    assert xperf("count", "-f", counts, unfit, status=None).returncode in (126, 127)
    assert counts.read_text() == "earlier"
    xperf("count", "-f", counts, "-i", 1, "sh", "-c", "until grep -q Event counts; do :; done")
    assert sorted(xperf.directory.iterdir()) == [counts, unfit]
