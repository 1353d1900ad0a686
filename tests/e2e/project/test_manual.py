"""The manual's links lead somewhere, and the tutorial works as it describes."""

import re

from harness import ROOT, Xperf, compile_program, need, run


def test_every_link_has_its_page_and_heading() -> None:
    pages = [ROOT / "README.md", *(ROOT / "doc").glob("*.md")]
    links = [(page, *link) for page in pages
             for link in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8"))]
    assert links
    for page, path, heading in links:
        target = page.parent / (path or page.name)
        assert target.exists(), (page, path)
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_tutorial_quotes_its_program(xperf: Xperf) -> None:
    source = ROOT / "doc/words.c"
    lines = source.read_text().expandtabs().splitlines()
    quoted = re.findall(r" (\d+) │ (.+)", (ROOT / "doc/tutorial.md").read_text("utf-8"))
    assert quoted
    for number, text in quoted:
        line = lines[int(number) - 1]
        assert line == text or (text.endswith("…") and line.startswith(text[:-1]))

    words = compile_program(source, xperf.directory / "words", "-Wall", "-Werror")
    assert run(words, input="to be, to_do to").stdout.split()[:2] == ["2", "to"]


def test_the_tutorials_report_finds_the_slowest_step_of_a_build(xperf: Xperf) -> None:
    tutorial = (ROOT / "doc/tutorial.md").read_text("utf-8")
    (options,) = re.findall(r"\$ xperf report (--by=process.*)", tutorial)
    # Three steps for two slots, so that make waits for a slot as well as for its children.
    (xperf.directory / "Makefile").write_text("all: 1 0.3 0.1\n1 0.3 0.1:\n\tsleep $@\n")
    user = xperf.unprivileged()
    user.env["MAKEFLAGS"] = ""
    user("record", "--wall", need("make"), "-j2")

    assert user.rows("--by=process")[0]["command"].endswith("make -j2")
    assert user.rows(*options.split())[0]["command"] == "sleep 1"
