"""What someone who used OProfile already has: scripts, and old profiles."""

import os
import shutil
import struct
from pathlib import Path

from harness import Xperf, need, run
from installing import install_settings, make

SCRIPT = r"""
set -eu
event=$(ophelp --get-default-event | cut -d: -f1)
mkdir results
operf --session-dir=results --events=$event:500000:0:0:1 ./split 10 >/dev/null
operf -d results -e $event:500000:0:0:1 --callgraph ./split 10 >/dev/null
operf -d results -e $event:500000:0:0:1 -g --append ./split 10 >/dev/null
report() { opreport --session-dir=results --no-header "$@"; }
hottest() { awk 'NR == 1 { print $NF }'; }

report --exclude-dependent | hottest
report -l ./split -t 5 session:previous | hottest
report --callgraph -i half | grep -c 'half \[self\]'
report -l { session:previous } { session:current } | hottest
opreport --session-dir=results --xml -o profile.xml && xmllint --noout profile.xml
opannotate --session-dir=results --source ./split | grep -c '/\* half total:'
opgprof --session-dir=results ./split && gprof -b -p ./split | awk '/^ *[0-9]/' | hottest
ocount -b -e page-faults ./split 1 | tail -n 1 | cut -d, -f1

oparchive --session-dir=results -o kept
rm -r split results
opreport archive:./kept -l -n | hottest
opreport -l 2>/dev/null || echo "no samples: $?"
"""


def test_a_script_for_oprofile_runs_unchanged(scratch: Path, split: Path) -> None:
    for program in "gprof", "xmllint":
        need(program)
    make("install", *install_settings(scratch))
    shutil.copy(split, scratch)
    env = {**os.environ, "PATH": f"{scratch}/opt/x/bin:{os.environ['PATH']}"}
    assert run("sh", "-c", SCRIPT, cwd=scratch, env=env).stdout.splitlines() == [
        "split", "half", "1", "half", "1", "half", "page-faults", "half", "no samples: 1"]


def write_old_session(directory: Path, program: Path, samples: dict[str, int]) -> None:
    """As a big-endian host would have, with no abi file to say so."""
    lines = run(need("nm"), "--defined-only", program).stdout.splitlines()
    offsets = {line.split()[-1]: int(line.split()[0], 16) for line in lines}
    nodes = [(0, 0), *((offsets[name] % 0x400000, count) for name, count in samples.items())]
    header = struct.pack(">4s6I4xdQ24x", b"DAE\n", 0x13, 48, 0xff, 0, 100000, 0, 800.0,
                         int(program.stat().st_mtime))
    table = b"".join(struct.pack(">QI4x", *node) for node in nodes)
    image = f"{{root}}{program}"
    path = directory / image / "{dep}" / image / "CPU_CYCLES.100000.0.all.all.all"
    path.parent.mkdir(parents=True)
    path.write_bytes(header + struct.pack(">II24x", 128, len(nodes)) + table.ljust(128 * 20, b"\0"))


def contents(directory: Path) -> dict[Path, tuple[bytes, int]]:
    return {path.relative_to(directory): (path.read_bytes(), path.stat().st_mtime_ns)
            for path in directory.rglob("*") if path.is_file()}


def samples_by_symbol(xperf: Xperf, *words: str) -> dict[str, int]:
    return {row["symbol"]: int(row["samples"]) for row in xperf.rows("-l", *words)}


def test_an_old_session_is_read_and_then_kept_as_previous(xperf: Xperf, split: Path) -> None:
    sessions = xperf.directory / "oprofile_data/samples"
    old = {"half": 700, "fifth": 300}
    write_old_session(sessions / "current", split, old)
    write_old_session(sessions / "previous", split, {"half": 1})
    before = contents(sessions / "current")

    assert samples_by_symbol(xperf) == old
    assert samples_by_symbol(xperf, "session:current,previous") == {"half": 701, "fifth": 300}
    assert "CPU: ARM Cortex-A9, speed 800 MHz" in xperf("opreport").stdout
    assert "OProfile wrote it" in xperf("operf", "--append", "true", status=1).stderr
    assert contents(sessions / "current") == before

    xperf("operf", "true")
    assert contents(sessions / "previous") == before
    assert samples_by_symbol(xperf, "session:previous") == old
    assert xperf.info()["command"] == "true"


def test_losses_of_an_old_session_are_reported_with_their_cause(xperf: Xperf, split: Path) -> None:
    session = xperf.directory / "oprofile_data/samples/current"
    write_old_session(session, split, {"half": 900})
    (session / "stats/throttled").mkdir(parents=True)
    (session / "stats/throttled/CPU_CYCLES").touch()
    (session / "stats/lost_no_mapping").write_text("100")

    warnings = xperf("opreport").stderr
    assert "100 in no known mapping" in warnings and "throttled CPU_CYCLES" in warnings
    assert "--buffer-size" not in warnings
    assert xperf.info()["lost_samples"] == 100
