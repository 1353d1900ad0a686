"""The machines that the scripted kernel can pose as."""

import shutil

from harness import ROOT, Xperf

SCRIPTS = {
    "pentium3": "linux=2.6.32 pmu=no-interrupt counters=2 paranoid=1",
    "k8": "pmu=works counters=4 held=1 rarity=20",
    "skylake": "pmu=works counters=4 rarity=20",
    "imx6": "linux=3.14 pmu=dead no-exclusion paranoid=1",
    "hybrid": "pmu=works",
}


def machine(xperf: Xperf, name: str, changes: str = "") -> Xperf:
    """xperf on one of them. The words of `changes` override the machine's own."""
    files = shutil.copytree(ROOT / "tests" / "scripted" / "machines" / name,
                            xperf.directory / f".{name}", dirs_exist_ok=True)
    return xperf.scripted(f"machine={files} {SCRIPTS[name]} {changes}")
