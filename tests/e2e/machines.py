"""The machines that the scripted kernel can pose as."""

import shutil
import tempfile
from pathlib import Path
from typing import Optional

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


def intel(model: int) -> str:
    """The start of such a CPU's /proc/cpuinfo."""
    return f"processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n"


def arm(*parts: int, implementer: int = 0x41) -> str:
    return "".join(f"processor\t: {cpu}\nCPU implementer\t: {implementer:#x}\n"
                   f"CPU part\t: {part:#x}\n\n" for cpu, part in enumerate(parts))


def write_tree(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def made_up(xperf: Xperf, script: str, cpuinfo: str, pmus: dict[str, str],
            others: Optional[dict[str, str]] = None) -> Xperf:
    """xperf on a machine with these files. Those of `pmus` are named from sysfs's list of PMUs."""
    root = Path(tempfile.mkdtemp(prefix=".machine", dir=xperf.directory))
    files = {"proc/cpuinfo": cpuinfo, "proc/sys/kernel/nmi_watchdog": "0", **(others or {}),
             **{f"sys/bus/event_source/devices/{name}": text for name, text in pmus.items()}}
    return xperf.scripted(f"machine={write_tree(root, files)} {script}")
