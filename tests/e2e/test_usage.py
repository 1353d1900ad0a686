"""What every command says of itself."""

import re

import pytest

from harness import ROOT, Xperf

COMMANDS = sorted(path.name.removesuffix("_command.c")
                  for path in (ROOT / "src/cli").glob("*_command.c")
                  if path.name != "opimport_command.c")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_screen_and_names_every_option(xperf: Xperf, command: str) -> None:
    brief, whole = (xperf(command, option).stdout for option in ("--help", "--help-all"))
    lines = brief.splitlines()
    assert "xperf " in lines[0] and len(lines) < 24 and max(map(len, lines)) <= 80, brief

    options = set(re.findall(r"^  (?:-., |    )--([a-z-]+)", whole, re.MULTILINE))
    assert options and options <= set(re.findall(r"--([a-z-]+)", brief))
    assert options <= set(re.findall(r"--([a-z-]+)", xperf(command, "--usage").stdout))
    manual = (ROOT / f"man/xperf-{command}.1").read_text()
    assert options <= set(re.findall(r"Fl -([a-z-]+)", manual))
    assert f"\n  {command} " in xperf("--help").stdout
    assert f"Xr xperf-{command} 1" in (ROOT / "man/xperf.1").read_text()
