"""Profiles taken by the static builds on other processors, and judged by this machine's xperf."""

import pytest

from guest import Shell
from harness import assert_split, need, run
from emulators import COMPILERS, ROUNDS, static_xperf

TRUE_STACKS = {"main;outer;half": 50, "main;outer;inner;three_tenths": 30,
               "main;outer;inner;fifth": 20}


@pytest.mark.parametrize("arch", COMPILERS)
def test_static_build_is_one_stripped_file(arch: str) -> None:
    headers = run(need("readelf"), "-lSW", static_xperf(arch)).stdout
    assert ".text" in headers
    assert not [word for word in ("INTERP", "DYNAMIC", ".symtab", ".debug_") if word in headers]


@pytest.mark.on("arm64", "armhf")
@pytest.mark.parametrize("event", ["", "-e CPU_CYCLES:250007"])
def test_cycles_are_sampled(shell: Shell, event: str) -> None:
    shell(f"xperf record --strict {event} split {ROUNDS}")
    session = shell.session()
    info = session.info()
    assert ["cycles" in each["name"].lower() for each in info["events"]] == [True]
    assert info["lost_samples"] == 0
    assert_split(session.rows("-l"), points=5)


@pytest.mark.on("arm64", "armhf")
def test_more_events_than_counters_are_scaled(shell: Shell) -> None:
    [exact] = shell.count(f"-e instructions:u split {ROUNDS}")
    # Here an instruction takes one cycle, so all of these have nearly the same true total.
    names = [name + mode for name in ("cycles", "instructions", "r11", "r08")
             for mode in ("", ":u")]
    events = shell.count(f"-e {','.join(names)} split {ROUNDS}")
    assert all(0 < event["percent_counted"] < 100 for event in events)
    assert [event["count"] for event in events] == [pytest.approx(exact["count"], rel=0.1)] * 8


@pytest.mark.on("sabrelite")
def test_dead_counter_is_recognised(shell: Shell) -> None:
    assert "counter is dead" in shell(f"xperf record split {ROUNDS}").stderr
    session = shell.session()
    assert [event["name"] for event in session.info()["events"]] == ["cpu-clock"]
    assert_split(session.rows("-l"), points=5)
    assert "counter is dead" in shell("xperf record --strict split 1", status=125).stderr
    assert "stays at 0" in shell("xperf doctor", status=None).stdout


@pytest.mark.on("pentium3")
def test_pentium_3_without_counters_gets_the_timer(shell: Shell) -> None:
    assert 'CPU type "PIII"' in shell("xperf help").stdout
    assert "cpu-clock" in shell(f"xperf record -e CPU_CLK_UNHALTED:250007 split {ROUNDS}").stderr
    session = shell.session()
    assert [event["name"] for event in session.info()["events"]] == ["cpu-clock"]
    assert_split(session.rows("-l"), points=5)


def assert_true_stacks(shell: Shell, program: str) -> None:
    shell(f"xperf record -g {program} {ROUNDS}")
    session = shell.session()
    folded = session("export", "--format=folded").stdout
    lines = [line.rsplit(" ", 1) for line in folded.splitlines()]
    total = sum(int(weight) for _, weight in lines)
    found = {path: 100 * sum(int(weight) for stack, weight in lines if f";{path};" in f"{stack};")
             / total for path in TRUE_STACKS}
    assert found == pytest.approx(TRUE_STACKS, abs=5), folded
    info = session.info()
    assert info["stacks"]["complete"] >= 0.95 * info["samples"], folded


@pytest.mark.on("arm64", "armhf", "pentium3", "amd64")
@pytest.mark.parametrize("program", ["split", "split-debug", "split-static"])
def test_stacks_are_whole(shell: Shell, program: str) -> None:
    assert_true_stacks(shell, program)


@pytest.mark.on("arm64")
def test_stacks_of_a_32_bit_program_are_whole(shell: Shell) -> None:
    assert_true_stacks(shell, "split-armhf")


@pytest.mark.on("arm64", "armhf", "pentium3")
def test_session_reads_the_same_on_another_architecture(shell: Shell) -> None:
    shell("xperf record -g split 2")
    session = shell.session()
    for view in "report -l --format=tsv", "export --format=folded":
        text = session(*view.split()).stdout
        assert "three_tenths" in text and text == shell(f"xperf {view}").stdout


@pytest.mark.on("arm64", "armhf", "pentium3", "amd64")
def test_kernel_code_is_named(shell: Shell) -> None:
    shell("xperf record dd if=/dev/urandom of=/dev/null bs=64k count=100")
    rows = shell.session().rows("-l")
    assert rows[0]["image"] == "kallsyms" and "chacha" in rows[0]["symbol"], rows[:5]
