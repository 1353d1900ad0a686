"""The HTML export, used in real browsers. One test for each, so that it is started once."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from browser import Page
from chromium import ChromiumPage, open_chromium
from firefox import open_firefox
from harness import ROOT, WORKLOADS, Row, Word, Xperf, compile_program, need, run, wait_until

# The names that page_scene.c's functions are given, and how the page must show them.
HOSTILE = {
    "second": "</script><!--<img/src=x/onerror=alert(1)>{{facts}}&amp;\"'",
    "third": "__proto__",
    "fourth": os.fsdecode(b"bell\a\x1b[2J\xff\xe2\x80\xae"),
}
FOURTH_SHOWN = r"bell\x07\x1b[2J\xff\xe2\x80\xae"
THREAD = "</select><b>\x01"
SOURCE = "<i>scene.c"
FAULTS = "event:page-faults"
STACKS = "-g", "--unwind=fp"  # whose samples are so small that a burst loses none
ROW = 21  # pixels of the flame graph


def build_scene(directory: Path, name: str, **renames: str) -> Path:
    source = shutil.copy(WORKLOADS / "page_scene.c", directory / SOURCE)
    program = compile_program(source, directory / name, "-g", "-fno-omit-frame-pointer")
    run(need("objcopy"), *(f"--redefine-sym={old}={new}" for old, new in renames.items()), program)
    return program


def record(xperf: Xperf, *words: Word) -> None:
    xperf("record", *words, env={**xperf.env, "THREAD_NAME": THREAD})


def show(page: Page, xperf: Xperf, *words: Word) -> None:
    path = xperf.directory / "profile.html"
    xperf("export", "--format=html", "-o", path, *words)
    page.open(path)


def table(page: Page, name: str) -> list[Row]:
    page.click(f"#{name}s-tab" if name != "line" else "#source-tab")
    page.press("End", "Home")
    titles = page.texts(f"#{name}-table th")
    return [dict(zip(titles, cells)) for cells in page.each(
        f"#{name}-table tbody tr", "Array.from(it.cells, (cell) => cell.textContent)")]


def shown_samples(page: Page, name: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in table(page, name):
        totals[row[name.title()]] += int(row["Samples"].replace(",", ""))
    return +totals


def reported(rows: list[Row], key: str, column: str = "samples") -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[FOURTH_SHOWN if row[key].startswith("bell") else row[key]] += int(row[column])
    return +totals


def search(page: Page, text: str) -> None:
    page.press("/")
    page.type(text)
    page.press("Enter")


def choose_next(page: Page, select: str) -> None:
    page.evaluate(f"document.querySelector('{select}').focus()")
    page.press("ArrowDown")


def current_box(page: Page) -> str:
    return page.text("#status .code")


def check_tables(page: Page, xperf: Xperf) -> None:
    rows = xperf.rows("-l", "--inclusive", FAULTS)
    own = reported(rows, "symbol")
    inclusive = reported(rows, "symbol", "inclusive_samples")
    total = sum(own.values())
    assert own["first"] >= 400 and own[HOSTILE["second"]] >= 300 and own["__proto__"] >= 200
    assert f"{total:,} samples" in page.text("#total")
    assert shown_samples(page, "image") == reported(rows, "image")
    assert shown_samples(page, "function") == own

    shares = {row["Function"]: float(row["Inclusive"][:-1]) for row in table(page, "function")}
    for name in "main", "descend", "first", FOURTH_SHOWN:
        assert abs(shares[name] - 100 * inclusive[name] / total) < 0.006, name

    page.click("#function-table th:nth-child(5) button")
    names = page.texts("#function-table tbody .code")
    assert names == sorted(names)
    page.click("#function-table th:nth-child(1) button")

    search(page, "^descend$")
    assert page.texts("#function-table tbody .code") == ["descend"]
    assert page.text("#matched") == f"{shares['descend']:.2f}%"
    assert sorted(page.texts("#function-details section:first-of-type .item")) == [
        "100.00%descend", "100.00%main"]
    page.press("Escape")
    page.click("#function-table tbody tr")
    assert page.text("#function-details h2") == "first"
    page.click("#function-details button.item")
    assert page.text("#function-table .chosen .code") == "descend"


def check_metrics(page: Page, xperf: Xperf) -> None:
    """The page works out formulas and margins itself, and must agree with the report."""
    metrics = {"odd": "max({page-faults} - 250, 1) / -4 if {page-faults} >= 2e2 else 0x10",
               "rate": "{page-faults} / {cpu-clock} * 1e6"}
    options = [f"--metric={name}={formula}" for name, formula in metrics.items()]
    show(page, xperf, *options)
    shown = {row["Function"]: row for row in table(page, "function")}
    rows = {row["symbol"]: row for row in xperf.rows("-l", *options)}
    for function in "first", HOSTILE["second"], "__proto__":
        assert shown[function]["odd"]
        for name in metrics:
            assert float(shown[function][name] or "nan") == pytest.approx(
                float(rows[function][name] or "nan"), rel=0.006, nan_ok=True)
    assert "odd -" in page.text("#total")


def check_flame_graph(page: Page) -> None:
    page.press("1")
    search(page, "^main$")
    assert current_box(page) == "main"
    page.press("Escape", "ArrowDown")
    assert current_box(page) == "descend" and not page.text("#matched")
    page.press("ArrowRight")
    assert current_box(page) == HOSTILE["second"]
    page.press("Enter", "ArrowRight")
    assert current_box(page) == HOSTILE["second"], "zoomed, it has no neighbour"
    page.press("Backspace")
    assert current_box(page) == "main"

    page.click("#inverted")
    assert current_box(page) == "All"
    page.hover(page.point("#flame-canvas", 0.01, 1.5 * ROW))
    assert page.text("#tooltip .name") == "first"
    page.hover(page.point("#flame-canvas", 0.9, 2.5 * ROW))
    assert page.text("#tooltip .name") != "descend"
    page.click("#flame-canvas", 0.998, 1.5 * ROW)
    assert current_box(page) == "Narrower calls"
    page.press("ArrowDown")
    assert page.text("#status").endswith(" 1 sample")
    page.press("Escape")
    page.click("#flame-canvas", 0.01, 1.5 * ROW)
    page.hover(page.point("#flame-canvas", 0.91, 2.5 * ROW))
    assert page.text("#tooltip .name") == "descend"
    page.press("c")
    assert page.text("#function-details h2") == "first"


def check_selections(page: Page, xperf: Xperf) -> None:
    everything = page.text("#total")
    page.drag(page.point("#timeline", 0.3), page.point("#timeline", 0.999))
    since = page.text("#range").split()[0]
    assert shown_samples(page, "function") == reported(
        xperf.rows("-l", FAULTS, f"--time={since}:"), "symbol")
    page.press("t", "Home")
    assert page.text("#total") != everything
    page.press("End", shift=True)
    assert page.text("#total") == everything
    page.press("Escape")

    label = page.texts("#thread option")[2]
    assert label.startswith(r"</select><b>\x01 [")
    choose_next(page, "#thread")
    page.press("ArrowDown")
    tid = label.split("[")[1].split("]")[0]
    of_thread = shown_samples(page, "function")
    assert of_thread[FOURTH_SHOWN] == reported(
        xperf.rows("-l", FAULTS, f"tid:{tid}"), "symbol")[FOURTH_SHOWN] >= 100
    assert "first" not in of_thread
    page.evaluate("document.querySelector('#thread').focus()")
    page.press("ArrowUp", "ArrowUp")

    choose_next(page, "#event")
    assert shown_samples(page, "function") == reported(
        xperf.rows("-l", "event:cpu-clock"), "symbol")


def lane_names(page: Page) -> list[str]:
    return page.texts("#lane-names div")


def check_lanes(page: Page, xperf: Xperf) -> None:
    """Of a recording without states, whose clock is the chosen event."""
    threads = {row["tid"] for row in xperf.rows("--by=thread", "event:cpu-clock")}
    assert {name.split("[")[-1][:-1] for name in lane_names(page)} == threads
    assert page.each("#states", "it.hidden") == [True] and page.text("#lane-note") == "had samples"

    page.press("1", "l")
    assert page.text("#tooltip b:first-child") == lane_names(page)[0]
    assert "<b>scene' 400 300 200 100" in page.text("#tooltip .name")
    page.press("ArrowDown")
    assert page.text("#tooltip b:first-child") == lane_names(page)[1]
    assert any(name.startswith(r"</select><b>\x01 ") for name in lane_names(page))

    page.drag(page.point("#timeline", 0.3), page.point("#timeline", 0.6))
    on_timeline = page.text("#range")
    page.press("Escape")
    assert page.text("#range") != on_timeline
    page.drag(page.point("#lane-canvas", 0.3), page.point("#lane-canvas", 0.6))
    assert page.text("#range") == on_timeline
    page.press("Escape")

    page.evaluate("document.querySelector('#lane-kind').focus()")
    page.press("ArrowUp")
    assert len(lane_names(page)) == 1
    page.click("#flame-tab")


def check_source(page: Page) -> None:
    hottest = table(page, "line")[0]
    assert hottest["Text"] == "TOUCHER(first, 1) /* </script><!-- */"
    assert hottest["Line"].startswith(f"{SOURCE}:")
    assert page.text("#listing .chosen .code") == hottest["Text"]
    assert "#include" not in page.text("#listing")


def check_surroundings(page: ChromiumPage, xperf: Xperf) -> None:
    page.click("#trust button")
    assert all(line.split(":", 1)[1].strip() in page.text("#summary")
               for line in xperf("info").stdout.splitlines())
    assert not page.texts("img, #page script, #page i:not(:empty), option *")

    ground = "getComputedStyle(document.documentElement).backgroundColor"
    page.prefer("light")
    light = page.evaluate(ground)
    page.prefer("dark")
    assert page.evaluate(ground) != light
    page.click("#theme")
    assert page.evaluate(ground) == light

    page.resize(360, 640)
    for tab in "12345":
        page.press(tab)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, tab
    page.resize(1280, 800)

    fetched = [event["request"]["url"] for event in page.announced("Network.requestWillBeSent")]
    assert [url for url in fetched if not url.startswith("data:")] == [
        (xperf.directory / "profile.html").as_uri()]
    assert not page.errors()
    assert page.evaluate("fetch('data:,').then(() => 'allowed', () => 'refused')") == "refused"


def check_difference(page: Page, xperf: Xperf) -> None:
    """Of a renamed program, in which one function has another name, against two runs."""
    record(xperf, *STACKS, "-e", "page-faults:1", "--repeat", 2,
           build_scene(xperf.directory, "old"), 400, 300, 200, 100)
    record(xperf, *STACKS, "-e", "page-faults:1",
           build_scene(xperf.directory, "new", third="newcomer", fourth="fourth.part.0"),
           900, 100, 250, 100)
    show(page, xperf, "--baseline=previous")
    page.press("i", "ArrowDown")
    walked = []
    for _ in range(5):
        walked.append((current_box(page), page.text("#status b")))
        page.press("ArrowRight")
    assert walked == [("first", "+125.0%"), ("second", "−66.7%"), ("newcomer", "new"),
                      ("third", "gone"), ("fourth", "+0.0%")]

    page.hover({"x": 0, "y": 0})
    line = page.each("#flame-canvas",
                     "Array.from(it.getContext('2d').getImageData(0, 23, it.width, 1).data)")[0]
    risen, fallen = (line[int(len(line) / 4 * across) * 4:] for across in (0.2, 0.55))
    assert risen[0] > risen[2] + 50 and fallen[2] > fallen[0] + 50, "orange, then blue"
    assert [(row["Function"], row["Δ self"]) for row in table(page, "function")[:2]] == [
        ("first", "+500"), ("newcomer", "+250")]
    page.click("#function-table th:nth-child(2) button")
    by_change = [row["Function"] for row in table(page, "function")]
    assert by_change[:2] == ["first", "newcomer"] and set(by_change[-2:]) == {"second", "third"}

    page.drag(page.point("#timeline", 0.01), page.point("#timeline", 0.5))
    assert {row["Change"] for row in table(page, "function")} == {"–"}
    assert "%" not in page.text("#total") + page.text("#function-details .costs")
    assert not page.errors()


def check_flat_and_partial(page: Page, xperf: Xperf) -> None:
    record(xperf, "-e", "page-faults:1", xperf.directory / "old", 40, 30, 20, 10)
    next((xperf.directory / "oprofile_data/samples/current").glob("ld-*")).unlink()
    show(page, xperf)
    assert page.each("#partial, #functions-panel", "it.hidden") == [False, False]
    assert shown_samples(page, "function") == reported(xperf.rows("-l"), "symbol")
    page.press("1")
    search(page, "second")
    page.press("ArrowUp")
    assert current_box(page) == "old"
    page.press("4")
    assert page.each("#no-source", "it.hidden") == [False] and not page.errors()


def lane_colour(page: Page, across: float) -> list[int]:
    """Of the middle of the first lane. Chromium warns if one canvas is read twice, so a copy is."""
    return page.each("#lane-canvas", f"""{{
        const copy = new OffscreenCanvas(it.width, it.height).getContext('2d');
        copy.drawImage(it, 0, 0);
        return Array.from(copy.getImageData({across} * it.width, 8, 1, 1).data);
    }}""")[0]


def check_states(page: Page, xperf: Xperf) -> None:
    record(xperf, "--wall", "sleep", "0.3")
    show(page, xperf)
    asleep = "blocked: sleep"
    states = page.texts("#states span:not(.muted)")
    assert states[0] == "running" and set(states) == {
        row["state"] for row in xperf.rows("--by=state")}
    assert shown_samples(page, "function") == reported(xperf.rows("-l"), "symbol")

    # On a busy machine the sleep may be anywhere in the run, so the trace says where.
    xperf("export", "-o", "p.trace.json")
    events = json.loads((xperf.directory / "p.trace.json").read_text())["traceEvents"]
    sleep = max((event for event in events if event["name"] == asleep), key=lambda it: it["dur"])
    assert sleep["dur"] > 250_000
    page.press("t", "End")
    end_us = float(page.text("#range").split()[3]) * 1e6
    page.press("Escape")
    across = (sleep["ts"] + sleep["dur"] / 2) / end_us
    page.hover(page.point("#lane-canvas", across))
    assert page.text("#tooltip .name") == "sleep 0.3"
    assert page.texts("#tooltip .lane-states :not(b, i)") == [asleep, "100.00%"]

    in_lane = lane_colour(page, across)
    page.press("1")
    search(page, asleep)
    assert current_box(page) == f"[{asleep}]"
    page.press("Enter", "/", "Escape")
    assert in_lane[3] == 255 and page.each("#flame-canvas", f"""{{
        const data = it.getContext('2d').getImageData(it.width / 2, 0, 1, it.height).data;
        return data.some((_, at) => {in_lane}.every((value, i) => data[at + i] === value));
    }}""") == [True], "the frame has its state's colour"

    page.press("s", *["Tab"] * states.index(asleep), "Enter")
    assert page.texts("#states [aria-pressed=false] span:not(.muted)") == [asleep]
    assert lane_colour(page, across)[3] == 0
    assert shown_samples(page, "function") == reported(
        xperf.rows("-l", "--state=-sleep"), "symbol")
    assert not page.errors()


def check_session_without_task_times(page: Page, xperf: Xperf) -> None:
    show(page, xperf, ROOT / "tests" / "stored" / "version-1")
    assert page.each("#lane-choice, #timeline, #lanes", "it.hidden") == [True, False, True]


def check_way_back(page: Page, xperf: Xperf) -> None:
    def seen() -> list[str]:
        return [page.text(part) for part in ("[aria-selected=true]", "#matched", "#total")] + [
            page.text("#function-details h2") if "Functions" in page.text("[aria-selected=true]")
            else current_box(page)]

    path = xperf.directory / "profile.html"
    page.open(path)
    views = [seen()]
    page.click("#flame-canvas", 0.01, 1.5 * ROW)
    views.append(seen())
    page.press("/")
    page.press(*"firs")
    views.append(seen())
    page.click("#functions-tab")
    views.append(seen())
    page.click("#function-details button.item")
    last, address = seen(), page.evaluate("location.hash")
    assert last[-1] == "descend" and len({str(view) for view in views}) == len(views)
    for view in reversed(views):
        page.go_back()
        assert seen() == view
    page.open(path, address)
    assert seen() == last
    page.open(path, "#tab=__proto__&zoom=-9_5_x_99999&func=1e9&event=7&range=5_2&thread=.5")
    assert page.text("#total") == views[0][2]


def match_marks(page: Page) -> int:
    """The pixels of the flame graph that have the colour of a match."""
    return page.each("#flame-canvas", """{
        const copy = new OffscreenCanvas(it.width, it.height).getContext('2d');
        copy.drawImage(it, 0, 0);
        return new Uint32Array(copy.getImageData(0, 0, it.width, it.height).data.buffer)
            .filter((pixel) => pixel === 0xfff979e8).length;
    }""")[0]


def check_zoom_and_escape(page: Page, xperf: Xperf) -> None:
    page.open(xperf.directory / "profile.html")
    search(page, "__proto__")
    page.press("Enter", "/", "Escape")
    page.press("t", "Home")
    assert current_box(page) == "__proto__" and page.each("#flame-empty", "it.hidden") == [False]
    page.drag(page.point("#timeline", 0.2), page.point("#timeline", 0.5))
    start = page.text("#range").split()[0]
    page.drag(page.point("#brush", 1), page.point("#timeline", 0.999))
    assert page.text("#range").split()[0] == start and current_box(page) == "__proto__"
    assert page.point("#brush", 1)["x"] > page.point("#timeline", 0.99)["x"]

    search(page, "[unknown]")
    assert float(page.text("#matched")[:-1]) < 20, "as a pattern, it would match every stack"
    for undone in "#reset", "#matched", "#whole-run":
        assert page.each(undone, "it.offsetWidth > 0") == [True]
        page.evaluate("document.querySelector('#event').focus()")
        page.press("Escape")
        assert page.each(undone, "it.offsetWidth > 0") == [False]

    page.double_click(page.point("#flame-canvas", 0.5, 1.5 * ROW))
    page.go_back()
    assert current_box(page) == "All", "two clicks zoom once"
    page.click("#flame-canvas", 0.5, 1.5 * ROW)
    page.click("#reset")
    page.press("ArrowDown")
    assert current_box(page) == "<b>scene", "the keys work after a click on a button"


def check_details(page: Page, xperf: Xperf) -> None:
    page.open(xperf.directory / "profile.html")
    page.press("2")
    for width in 700, 900, 1000, 1200:
        page.resize(width, 800)
        assert page.each("#function-table tbody .function", "it.offsetWidth")[0] > 180, width
    page.resize(1280, 800)
    search(page, "^descend$")
    assert "It recurses" in page.text("#function-details")
    page.click("#function-details section:nth-of-type(2) button.item:last-of-type")
    assert page.text("#function-details h2") == "first"
    assert "It recurses" not in page.text("#function-details")
    assert page.evaluate("document.activeElement.id") == "function-table"
    page.click("#function-details section:last-of-type button.item")
    assert page.text("#listing .chosen .code").startswith("TOUCHER(first")
    assert "ignores the range" in page.text("#summary")


def check_cut_files(page: Page, xperf: Xperf) -> None:
    whole = (xperf.directory / "profile.html").read_bytes()
    for size in 3000, len(whole) // 2, whole.index(b'id="numbers"') + 50:
        (xperf.directory / "cut.html").write_bytes(whole[:size])
        page.load((xperf.directory / "cut.html").as_uri())
        wait_until(lambda: "the file is incomplete" in page.text("#loading"))


def check_narrow_match(page: Page, xperf: Xperf) -> None:
    record(xperf, *STACKS, "-e", "page-faults:1", xperf.directory / "old", 6000, 1, 0, 0)
    show(page, xperf)
    for _ in "top down", "inverted":
        assert not match_marks(page)
        page.press("/")
        page.type("second")
        assert match_marks(page)
        page.press("Enter")
        assert current_box(page) == "second"
        page.press("/", "Escape", "i")


def check_scene(page: Page, xperf: Xperf) -> None:
    record(xperf, *STACKS, "-t", "-e", "page-faults:1,cpu-clock:200000",
           build_scene(xperf.directory, "<b>scene", **HOSTILE), 400, 300, 200, 100)
    os.renames(xperf.directory / SOURCE, xperf.directory / "moved" / SOURCE)
    show(page, xperf, "--source", "--search-dirs=moved", "--base-dirs", xperf.directory)
    check_tables(page, xperf)
    check_flame_graph(page)
    check_source(page)
    check_selections(page, xperf)
    check_lanes(page, xperf)
    check_way_back(page, xperf)
    check_zoom_and_escape(page, xperf)
    check_details(page, xperf)
    check_cut_files(page, xperf)


def check_other_profiles(page: Page, xperf: Xperf) -> None:
    check_metrics(page, xperf)
    check_difference(page, xperf)
    check_narrow_match(page, xperf)
    check_flat_and_partial(page, xperf)
    check_states(page, xperf)
    check_session_without_task_times(page, xperf)


def test_the_page_in_firefox(xperf: Xperf) -> None:
    with open_firefox(need("firefox-esr"), xperf.directory) as page:
        check_scene(page, xperf)
        check_other_profiles(page, xperf)


def test_the_page_in_chromium(xperf: Xperf) -> None:
    with open_chromium(need("chromium"), xperf.directory) as page:
        check_scene(page, xperf)
        page.open(xperf.directory / "profile.html")
        check_surroundings(page, xperf)
        check_other_profiles(page, xperf)


def test_a_baseline_must_exist_and_share_an_event(xperf: Xperf, split: Path) -> None:
    xperf("record", "-e", "page-faults:1", split, 1)
    assert "previous" in xperf("export", "-o", "p.html", "--baseline=previous", status=1).stderr
    xperf("record", "-e", "cpu-clock:200000", split, 1)
    errors = xperf("export", "-o", "p.html", "--baseline=previous", status=1).stderr
    assert "the baseline lacks cpu-clock" in errors and "it holds page-faults" in errors
    assert not (xperf.directory / "p.html").exists()
    assert "--source needs --format=html" in xperf(
        "export", "--format=folded", "--source", status=2).stderr
