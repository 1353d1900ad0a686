"""speedscope's own page loads the folded and pprof exports, and shows report's figures."""

import base64
import json
from pathlib import Path

from chromium import ChromiumPage, open_chromium
from harness import BUILD, Xperf, compile_program, need, wait_until

INDEX = BUILD / "speedscope" / "package" / "dist" / "release" / "index.html"


def self_shares(page: ChromiumPage, export: Path) -> dict[str, float]:
    """From the table of the sandwich view, which rounds to two figures."""
    loader = export.with_name(f"{export.name}.js")
    contents = base64.b64encode(export.read_bytes()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64({json.dumps(export.name)}, '{contents}')")
    page.call("Page.navigate",
              url=f"{INDEX.as_uri()}?{export.name}#localProfilePath={loader}&view=sandwich")
    wait_until(lambda: export.name in page.evaluate("document.title")
               and "three_tenths" in page.text("table"))
    rows = page.each("tr:has(td)", "Array.from(it.cells, (cell) => cell.textContent)")
    return {name: float(own.split("(")[1].strip("<>%)")) for _, own, name in rows}


def test_exports_load(tmp_path: Path) -> None:
    xperf = Xperf(tmp_path)
    xperf("record", "-g", compile_program("split.c", tmp_path / "odd; name 7"), 10)
    reported = {row["symbol"]: float(row["percent"]) for row in xperf.rows("-l")}
    with open_chromium(need("chromium"), tmp_path) as page:
        for name in "profile.folded", "profile.pb.gz":
            xperf("export", "-o", name)
            shown = self_shares(page, tmp_path / name)
            assert {"half", "three_tenths", "fifth"} <= set(shown), (name, shown)
            for function in "half", "three_tenths", "fifth":
                assert abs(shown[function] - reported[function]) <= 0.51, (name, shown)
