"""Groups and metrics on the arm64 guest's PMU, where an instruction takes exactly one cycle."""

import json

import pytest

from emulators import ROUNDS
from guest import Shell
from harness import assert_split

# With two more, these are more than the six counters and the cycle counter can hold.
RIVALS = "r11,r08,r11:u,r08:u,cycles:k,instructions:k"


@pytest.mark.on("arm64")
def test_a_group_takes_its_turns_together(shell: Shell) -> None:
    result = json.loads(shell(f"xperf count --format=json -e {RIVALS} --metric "
                              f"'twice=2*{{instructions:u}}/{{cycles:u}}' split {ROUNDS}").stdout)
    first, second = [event for event in result["events"] if "group" in event]
    assert 0 < first["percent_counted"] == second["percent_counted"] < 100
    [metric] = result["metrics"]
    assert metric["together"] and metric["value"] == pytest.approx(2, rel=0.01)


@pytest.mark.on("arm64")
def test_a_group_larger_than_the_pmu_is_refused(shell: Shell) -> None:
    events = ",".join(f"r{code:x}" for code in range(1, 10))
    assert "the kernel has no counter for" in shell(f"xperf count -e '{{{events}}}' true",
                                                    status=125).stderr


@pytest.mark.on("arm64")
def test_a_group_is_sampled_and_is_not_precise(shell: Shell) -> None:
    notes = shell("xperf record --strict -e '{cycles:250007:pp,instructions:10000019}' "
                  f"split {ROUNDS}").stderr
    assert "has precision 0 here" in notes
    rows = shell.session().rows("-l")
    cycles, instructions = ([row for row in rows if row["event"] == name]
                            for name in ("cycles", "instructions"))
    assert_split(cycles, points=5)
    assert sum(int(row["weight"]) for row in instructions) == pytest.approx(
        sum(int(row["weight"]) for row in cycles), rel=0.1)
