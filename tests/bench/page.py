"""The size of the HTML export of a compiler's profile, and how soon Chromium shows it."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "e2e"))

from chromium import ChromiumPage, open_chromium  # noqa: E402

COMMAND = ["g++", "-O2", "-c", str(TESTS / "workloads" / "templates.cpp"), "-o", "/dev/null"]
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def cpu_seconds(page: ChromiumPage) -> float:
    """Of the process that runs the page."""
    metrics = page.call("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")


def measure(path: Path, repeats: int) -> None:
    costs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as name, open_chromium("chromium", Path(name)) as page:
            page.call("Performance.enable")
            steps = {
                "Open, in a new browser": lambda: page.open(path),
                "Zoom": lambda: page.click("#flame-canvas", 0.3, 220),
                "Invert": lambda: page.press("i"),
                "Select a time": lambda: page.click("#timeline"),
                "Show the functions": lambda: page.press("2"),
                "Search": lambda: page.press("/", "e"),
            }
            for title, step in steps.items():
                cpu_start, start = cpu_seconds(page), time.monotonic()
                step()
                page.evaluate(PAINTED)
                costs[title].append((time.monotonic() - start, cpu_seconds(page) - cpu_start))

    print(f"\n| The g++ page, of {path.stat().st_size / 1e6:.2f} MB | Seconds | CPU seconds |")
    print("|---|---|---|")
    for title, trials in costs.items():
        seconds, cpu = (statistics.median(column) for column in zip(*trials))
        print(f"| {title} | {seconds:.2f} | {cpu:.2f} |")


def run(xperf: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        for words in ["record", "-g", *COMMAND], ["export", "-o", "profile.html"]:
            subprocess.run([str(xperf.resolve()), *words], cwd=name, check=True,
                           capture_output=True)
        measure(Path(name) / "profile.html", repeats)
