"""What every command says of itself, and that its manual says the same."""

import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Xperf
from installing import OPROFILE_TOOLS

COMMANDS = sorted(path.name.removesuffix("_command.c").replace("_", "-")
                  for path in (ROOT / "src/cli").glob("*_command.c"))
OWN_COMMANDS = [command for command in COMMANDS if command not in OPROFILE_TOOLS]

# An option's short and long names; a dash stands for none.
Option = tuple[str, str]


def listed(xperf: Xperf, command: str, *kinds: str) -> set[Option]:
    lines = map(str.split, xperf(command, "--list-options").stdout.splitlines())
    return {(words[1], words[2]) for words in lines if words[0] in kinds}


def names(options: set[Option]) -> set[str]:
    return {name for option in options for name in option} - {"-"}


def documented(page: Path) -> list[set[str]]:
    """The names in each list item that is about options."""
    items = re.findall(r"^\.It (Fl .*)", page.read_text().replace(r"\&", ""), re.MULTILINE)
    return [{f"-{name}" for name in re.findall(r"\bFl (\S+)", item)} for item in items]


def manual(command: str) -> Path:
    return ROOT / "man" / (f"xperf-{command}.1" if command in OWN_COMMANDS else f"{command}.1")


def assert_fits_a_screen(text: str) -> None:
    """24 rows of 80 columns, with one left for the prompt."""
    lines = text.splitlines()
    assert len(lines) <= 23 and max(map(len, lines)) <= 80, text


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_lists_exactly_the_options(xperf: Xperf, command: str) -> None:
    options = listed(xperf, command, "shown", "hidden")
    items = documented(manual(command))
    in_manual = set().union(*items)
    common = names(listed(xperf, command, "common"))
    assert in_manual - (common - names(options)) == names(options)
    for option in options:
        assert any(names({option}) <= item for item in items), f"{option} are not shown together"
    assert common <= in_manual.union(*documented(ROOT / "man/xperf.1"))


@pytest.mark.parametrize("command", OWN_COMMANDS)
def test_help_opens_with_an_example_and_fits_a_screen(xperf: Xperf, command: str) -> None:
    brief = xperf(command, "--help").stdout
    assert_fits_a_screen(brief)
    example, _ = brief.split("\n\nUsage: ")
    assert example.startswith("xperf ") and f"xperf {command}" in example

    shown = names(listed(xperf, command, "shown"))
    for text in brief, xperf(command, "--help-all").stdout, xperf(command, "--usage").stdout:
        assert shown <= set(re.findall(r"(?<![\w-])-[\w%-]+", text))


@pytest.mark.parametrize("tool", OPROFILE_TOOLS)
def test_so_does_help_under_oprofiles_names(scratch: Path, tool: str) -> None:
    result = Xperf(scratch, BUILD / tool)("--help", status=None)
    text = result.stdout + result.stderr
    assert_fits_a_screen(text)
    assert text.startswith(("xperf ", f"{tool} ")) and f"\n\nUsage: {tool} " in text


def test_the_overview_and_the_main_manual_name_every_command(xperf: Xperf) -> None:
    overview = xperf("--help").stdout
    assert_fits_a_screen(overview)
    assert re.findall(r"^  (\w+) ", overview, re.MULTILINE) == OWN_COMMANDS
    pages = re.findall(r"^\.It Xr xperf-(\w+) 1", (ROOT / "man/xperf.1").read_text(), re.MULTILINE)
    assert sorted(pages) == OWN_COMMANDS
    assert set(ROOT.glob("man/*.1")) == {ROOT / "man/xperf.1", *map(manual, COMMANDS)}
