"""What the parts of the benchmark share. They run in a scratch directory."""

import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Sequence, Union

Word = Union[str, int, Path]

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
HERTZ = 3989  # xperf's default
COMMANDS: dict[str, list[Word]] = {
    "split": ["./split", 200],
    "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'database.sql'}'"],
    "g++": ["g++", "-O2", "-c", WORKLOADS / "templates.cpp", "-o", "/dev/null"],
    "forks.sh": [WORKLOADS / "forks.sh"],
}
PERF_RECORD: list[Word] = ["perf", "record", "-q", "--no-bpf-event", "-N", "-F", HERTZ]
PERF_REPORT: list[Word] = ["perf", "report", "--stdio", "-q"]
MB = 1e6


@dataclass
class Cost:
    """Of one process, without its children."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def tool(xperf: Path, name: str) -> Path:
    return xperf.parent / "tests" / "bench" / name


def floor(xperf: Path, stacks: bool) -> list[Word]:
    return [tool(xperf, "floor"), HERTZ, 32768 if stacks else 0]


def output(*words: Word) -> str:
    result = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True,
                            text=True)
    if result.returncode:
        sys.exit(f"failed: {' '.join(map(str, words))}\n{result.stderr}")
    return result.stdout


def read_cost() -> Cost:
    seconds, cpu_seconds, peak_bytes = map(float, Path("cost").read_text().split())
    return Cost(seconds, cpu_seconds, peak_bytes / MB)


def measure(xperf: Path, *words: Word) -> Cost:
    output("sh", "-c", 'exec "$@" >/dev/null', "-", tool(xperf, "measure"), "cost", *words)
    return read_cost()


def build_workloads() -> None:
    for name in "split", "scenes":
        output("gcc", "-O2", "-pthread", WORKLOADS / f"{name}.c", "-ldl", "-o", name)


def info(xperf: Path) -> Any:
    return json.loads(output(xperf, "info", "--format=json"))


def session_megabytes() -> float:
    return sum(path.stat().st_size for path in Path("oprofile_data/samples/current").iterdir()) / MB


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def median(values: Iterable[float]) -> str:
    return figure(statistics.median(values))


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The median over the pairs, and their range."""
    ratios = [mine / other for mine, other in zip(ours, theirs)]
    return f"{statistics.median(ratios):.2g} ({min(ratios):.2g} to {max(ratios):.2g})"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")
