"""Commands do what people mean by them, also at awkward moments."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import Xperf, compile_program, finish, need, run, wait_until


@pytest.mark.parametrize("words", ["-V", "-V all", "--verbose=debug,misc", "-V -t", "-tV", "-V --"])
def test_verbose_leaves_the_command_alone(xperf: Xperf, words: str) -> None:
    result = xperf("record", *words.split(), "echo", "-V", "-g")
    assert result.stdout == "-V -g\n" and "config" in result.stderr


def test_rates_and_times_take_units(xperf: Xperf, split: Path) -> None:
    xperf("record", "-e", "page-faults", "-F", "2.5kHz", "--duration", "1h30m", split, 1)
    assert xperf.info()["events"][0]["frequency"] == 2500
    assert "-F cannot be '1.5Hz'" in xperf("record", "-F", "1.5Hz", "true", status=125).stderr


def test_ctl_gives_up_on_a_stopped_recorder(xperf: Xperf) -> None:
    with xperf.start("record", "cat") as recorder:
        wait_until(lambda: xperf("ctl", "status", status=None).returncode == 0)
        recorder.send_signal(signal.SIGSTOP)
        for request in "status", "pause":
            assert f"kill -CONT {recorder.pid}" in xperf("ctl", request, status=1).stderr
        recorder.send_signal(signal.SIGCONT)
        assert json.loads(xperf("ctl", "status", "--format=json").stdout)["state"] == "recording"
        finish(recorder)


def test_annotate_passes_over_generated_code(xperf: Xperf, scratch: Path, split: Path) -> None:
    toy = compile_program("toy_jit.c", scratch / "toy")
    xperf("record", "sh", "-c", f"{toy} anon none 600; {split} 1")
    assert xperf.rows("-l")[0]["image"] == "[jit]"
    assert "half" in xperf("annotate").stdout


def test_sessions_may_be_removed_while_they_are_read(xperf: Xperf, split: Path) -> None:
    with xperf.start("record", "--rotate", "100ms", "--keep", 30, split, 100000):
        samples = xperf.directory / "oprofile_data" / "samples"
        wait_until(lambda: len(list(samples.glob("rotated-*"))) >= 3)
        xperf("ctl", "stop")
    assert len({row["thread"] for row in xperf.rows("--by=thread", "session:*")}) == 1

    # The note on this word overfills the pipe, which holds the reader once it has its list.
    doomed = min(samples.glob("rotated-*"))
    with xperf.start("report", "session:*", "session-exclude:" + "x" * 100000) as reader:
        assert reader.stderr and os.read(reader.stderr.fileno(), 1)
        shutil.rmtree(doomed)
        assert f"{doomed.name} was removed while it was being read" in finish(reader)


def test_threads_that_share_an_id_stay_apart_in_exports(xperf: Xperf, split: Path) -> None:
    xperf("record", "-t", "-d", "one", split, 5)
    run("cp", "-a", "one", "two", cwd=xperf.directory)
    xperf("merge", "-o", "both", "one", "two")
    assert len({row["thread"] for row in xperf.rows("--by=thread", "both")}) == 2
    assert xperf("report", "-X", "both").stdout.count("<process ") == 2
    xperf("export", "both", "-o", "both.pprof")
    raw = run(need("go"), "tool", "pprof", "-symbolize=none", "-raw", "both.pprof",
              cwd=xperf.directory).stdout
    assert set(re.findall(r"recording:\[(\d+)\]", raw)) == {"1", "2"}
