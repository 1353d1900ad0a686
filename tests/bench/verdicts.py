"""How often `xperf diff` is right: on split.c against itself, and with one function 30% slower."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

SPLIT = Path(__file__).resolve().parents[1] / "workloads" / "split.c"
TENTHS = {"half": 5, "three_tenths": 3, "fifth": 2}
CYCLES_PER_REPEAT = 3
ROUNDS = 6


def build(directory: Path, slowed: Optional[str]) -> Path:
    source = SPLIT.read_text().replace("STEPS_PER_TENTH = 700000", "STEPS_PER_TENTH = 70000")
    for name, tenths in TENTHS.items():
        assert f"LEAF({name}, {tenths})" in source
        source = source.replace(f"LEAF({name}, {tenths})",
                                f"LEAF({name}, {tenths * (13 if name == slowed else 10)})")
    program = directory / f"split-{slowed or 'base'}"
    subprocess.run(["gcc", "-O2", "-pthread", "-xc", "-", "-o", program], input=source, text=True,
                   check=True)
    return program


def record(xperf: Path, program: Path) -> str:
    session = tempfile.mkdtemp(dir=program.parent)
    subprocess.run([xperf, "record", "-d", session, "-F", "20011", "--repeat", "5", program,
                    str(ROUNDS)], check=True, capture_output=True)
    return session


def compare(xperf: Path, old: str, new: str) -> Any:
    result = subprocess.run([xperf, "diff", "--format=json", "--fail-above=5", old, new],
                            capture_output=True, text=True)
    assert result.returncode in (0, 3), result.stderr
    return json.loads(result.stdout)


def changed(diff: Any) -> list[tuple[str, str]]:
    return [(row["symbol"], row["verdict"]) for row in diff["rows"]
            if row["verdict"] in ("slower", "faster")]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({100 * sum(outcomes) / len(outcomes):.1f}%)"


def print_row(title: str, diffs: list[Any], expected: list[tuple[str, str]]) -> None:
    right = share([changed(diff) == expected for diff in diffs])
    wrong = share([bool(set(changed(diff)) - set(expected)) for diff in diffs])
    failed = share([diff["regression"] for diff in diffs])
    totals = [diff["total"]["change"] for diff in diffs]
    drift = f"{min(totals):+.0f}% to {max(totals):+.0f}%"
    print(f"| {title} | {right} | {wrong} | {failed} | {drift} |")


def run(xperf: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="xperf-verdicts-") as name:
        base = build(Path(name), None)
        slowed = {function: build(Path(name), function) for function in TENTHS}
        plain: list[str] = []
        trials: dict[str, list[Any]] = {function: [] for function in TENTHS}
        for _ in range(repeats * CYCLES_PER_REPEAT):
            for function, program in slowed.items():
                plain += [record(xperf, base), record(xperf, base)]
                trials[function].append(compare(xperf, plain[-1], record(xperf, program)))
        neighbours = list(zip(plain, plain[1:]))
        distant = list(zip(plain, plain[len(plain) // 3:]))

        print("| Five runs a side | Just the right verdicts | A false alarm | "
              "`--fail-above 5` fails | Change of the total |\n|---|---|---|---|---|")
        print_row("against itself, straight after",
                  [compare(xperf, *pair) for pair in neighbours], [])
        print_row("against itself, much later", [compare(xperf, *pair) for pair in distant], [])
        for function, diffs in trials.items():
            print_row(f"`{function}` 30% slower", diffs, [(function, "slower")])
