"""Groups of counters and --metric: live on software events, and on the scripted kernel's PMU."""

import os
import re
from pathlib import Path

import pytest

from counting import SPIN, by_name, count, refusal, stored
from harness import Xperf, await_ready, compile_program, cue, finish, need, start
from machines import intel, machine, made_up

PAGES = 2000
FAULTS = "faults={page-faults}/{cpu-clock}*1e6"
CROWDED = "pmu=works counters=2 rarity=4"
APART = "its events were not on the counters together"


@pytest.fixture(scope="module")
def touchers(programs: Path) -> Path:
    return compile_program("page_touchers.c", programs / "grouped_page_touchers")


def test_a_group_counts_threads_and_children_exactly(xperf: Xperf, touchers: Path) -> None:
    alone, leader, member = count(xperf.unprivileged(), "-e", "minor-faults:u", "-e",
                                  "{task-clock,page-faults}:u", touchers, 3, PAGES)["events"]
    assert "group" not in alone and leader["group"] == member["group"]
    assert member["count"] == pytest.approx(alone["count"], abs=50)
    assert member["count"] > 5 * PAGES


def test_a_group_is_attached_to_a_running_process(xperf: Xperf, touchers: Path) -> None:
    with start(touchers, 3, PAGES) as target:
        await_ready(target)
        with xperf.start("count", "-b", "-f", "out", "-e", "{task-clock,page-faults}",
                         "-p", target.pid) as counter:
            assert counter.stderr and any("Ctrl-C" in line for line in counter.stderr)
            cue(target)
            finish(target)
            finish(counter)
    counts = dict(line.split(",")[:2] for line in (xperf.directory / "out").read_text().split())
    assert int(counts["page-faults"]) == pytest.approx(5 * PAGES, abs=300)


def test_a_formula_is_shown_in_every_format(xperf: Xperf) -> None:
    words = ["count", "--metric", FAULTS, *SPIN]
    result = count(xperf, *words[1:])
    counts = by_name(result["events"], "count")
    assert [event["group"] for event in result["events"]] == [1, 1]
    assert result["metrics"] == [{
        "name": "faults", "unit": "", "together": True,
        "value": pytest.approx(counts["page-faults"] / counts["cpu-clock"] * 1e6)}]
    assert re.search(r"\nMetrics:\n\tfaults +\d+\.\d\d+\n$", xperf(*words).stdout)
    assert re.search(r"\nfaults,[\d.]+,together\n$", xperf(words[0], "-b", *words[1:]).stdout)

    titles, *lines = xperf(words[0], "--format=tsv", *words[1:]).stdout.splitlines()
    rows = [dict(zip(titles.split("\t"), line.split("\t"), strict=True)) for line in lines]
    values = {row["name"]: float(row["value"]) for row in rows}
    assert [row["kind"] for row in rows] == ["event", "event", "ratio", "metric"]
    assert values["faults"] == pytest.approx(values["page-faults"] / values["cpu-clock"] * 1e6)


def test_intervals_share_one_line_of_titles(xperf: Xperf) -> None:
    lines = xperf("count", "--format=tsv", "-e", "page-faults", "-i", "5:3", "-p",
                  os.getpid()).stdout.splitlines()
    assert [line.split("\t")[1] for line in lines] == ["kind", "event", "event", "event"]


def test_division_by_zero_gives_no_value(xperf: Xperf) -> None:
    words = ["--metric", "odd={page-faults}/({cpu-clock}-{cpu-clock})", "true"]
    assert by_name(count(xperf, *words)["metrics"], "value") == {"odd": None}
    assert "no value" in xperf("count", *words).stdout


def test_a_ratio_says_whether_its_events_ran_together(xperf: Xperf) -> None:
    crowded = xperf.scripted(CROWDED)
    for events, together in ("cycles,instructions", False), ("{cycles,instructions}", True):
        words = ["-e", f"{events},branches,cache-misses", *SPIN]
        [ratio] = count(crowded, *words)["ratios"]
        assert ratio["together"] == together
        assert ratio["value"] == pytest.approx(0.25, rel=0.1)
        assert (APART in crowded("count", *words).stdout) != together


@pytest.mark.parametrize("command", ["count", "record"])
def test_a_typed_group_fits_or_is_refused(xperf: Xperf, command: str) -> None:
    assert "no counter for branches beside the 2 before it" in refusal(
        xperf.scripted(CROWDED), command, "-e", "{cycles,instructions,branches}")
    assert "never free at once" in refusal(xperf.scripted(f"{CROWDED} held=1"), command, "-e",
                                           "{cycles,instructions}")


def test_a_metric_that_does_not_fit_is_an_estimate(xperf: Xperf) -> None:
    result = xperf.scripted(f"{CROWDED} held=1")("count", "--metric", "ipc", *SPIN)
    assert "does not fit on the counters together" in result.stderr
    assert re.search(rf"\tipc +0\.2\d+.*{APART}", result.stdout)


@pytest.mark.parametrize("command", ["count", "record"])
def test_the_timer_never_stands_in_for_a_metrics_cycles(xperf: Xperf, command: str) -> None:
    assert "hardware counters" in refusal(xperf.scripted("pmu=none"), command, "--metric",
                                          "each={cycles}/{page-faults}")


def test_each_type_of_core_has_its_own_group(xperf: Xperf) -> None:
    result = count(machine(xperf, "hybrid", "rarity=4"), "--metric", "ipc", *SPIN)
    groups = {(event["pmu"], event["group"]) for event in result["events"]}
    assert len(result["events"]) == 4 and len(groups) == len({group for _, group in groups}) == 2
    assert by_name(result["metrics"], "value") == {"ipc": pytest.approx(0.25, rel=0.1)}


def test_topdown_gives_what_a_sapphire_rapids_gave(xperf: Xperf) -> None:
    """The counts and the shares are from a run of perf on that CPU."""
    counts = {0x400: 3245820, 0x8000: 564859, 0x8100: 744874, 0x8200: 1370999, 0x8300: 603271,
              0x10ad: 12661}
    script = "pmu=works driver=intel counters=8 counts=" + ",".join(
        f"{config:#x}:{value}" for config, value in counts.items())
    server = made_up(xperf, script, intel(143), {"cpu/type": "4"})
    metrics = count(server, "--metric", "topdown", *SPIN)["metrics"]
    assert by_name(metrics, "value") == pytest.approx(
        {"retiring": 17.2, "frontend_bound": 41.4, "backend_bound": 18.4, "bad_speculation": 23.1},
        abs=0.1)
    assert all(metric["together"] for metric in metrics)
    [bottleneck] = [metric for metric in metrics if "advice" in metric]
    assert bottleneck["name"] == "frontend_bound"
    assert server("count", "--metric", "topdown", *SPIN).stdout.endswith(
        f"\n{bottleneck['advice']}\n")
    assert "only in a group that slots leads" in refusal(server, "count", "-e", "topdown-retiring")
    assert "counted but not sampled" in refusal(server, "record", "-e", "{slots,topdown-retiring}")


def test_counts_that_contradict_each_other_give_no_advice(xperf: Xperf) -> None:
    """Here every slot is dropped, and yet a quarter of them retire."""
    server = made_up(xperf, "pmu=works driver=intel", intel(143), {"cpu/type": "4"})
    metrics = count(server, "--metric", "topdown", *SPIN)["metrics"]
    assert by_name(metrics, "value")["frontend_bound"] < -50
    assert not [metric for metric in metrics if "advice" in metric]


def test_python_frames_are_read_for_several_events(xperf: Xperf) -> None:
    script = "def work(): return [str(i) for i in range(100000)]\nfor _ in range(40): work()"
    xperf("record", "-g", "--metric", FAULTS, need("/usr/bin/python3"), "-c", script)
    assert "work" in {row["symbol"] for row in xperf.rows("-l", "--inclusive")}


@pytest.mark.parametrize("options", [[], ["-g", "--repeat", "2"]])
def test_a_group_is_sampled(xperf: Xperf, touchers: Path, options: list[str]) -> None:
    xperf("record", *options, "-e", "{cpu-clock,page-faults:20}", touchers, 3, PAGES)
    faults = sum(int(row["weight"]) for row in xperf.rows() if row["event"] == "page-faults")
    assert faults == pytest.approx(5 * PAGES * (2 if options else 1), rel=0.1)


def test_a_session_stores_its_metrics_and_groups(xperf: Xperf) -> None:
    xperf("record", "-e", "minor-faults", "--metric", FAULTS, *SPIN)
    description = stored(xperf)
    assert [(event["name"], event.get("counter_group")) for event in description["events"]] == [
        ("minor-faults", None), ("page-faults", 1), ("cpu-clock", 1)]
    [metric] = description["recordings"][0]["metrics"]
    assert f"{metric['name']}={metric['formula']}" == FAULTS and metric["sources"] == [2, 4]


def test_record_reads_event_files(xperf: Xperf) -> None:
    (xperf.directory / "mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\nGenuineIntel-6-5E,V1,/core.json,core\n")
    (xperf.directory / "core.json").write_text(
        '{"Events": [{"EventName": "A.B", "EventCode": "0x12", "UMask": "0x34"}]}')
    machine(xperf, "skylake")("record", "--event-files", ".", "-e", "A.B", *SPIN)
    assert [event["config"] for event in xperf.info()["events"]] == ["0x3412"]


def test_an_event_is_not_sampled_in_two_groups(xperf: Xperf) -> None:
    assert "cannot sample cpu-clock twice" in refusal(
        xperf, "record", "-e", "{cpu-clock,page-faults},{cpu-clock,minor-faults}")


def test_ptrace_takes_no_metric(xperf: Xperf) -> None:
    assert "leave out --metric" in refusal(xperf, "record", "--sampler=ptrace", "--metric", "ipc")
