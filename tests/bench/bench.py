"""Usage: bench.py XPERF [REPEATS [PART...]]

A part is a file here that has a function `run`. Each prints Markdown tables of medians."""

import importlib
import os
import sys
import tempfile
from pathlib import Path


def main(xperf: str, repeats: str = "3", *names: str) -> None:
    program = Path(xperf).resolve()
    modules = map(importlib.import_module,
                  sorted(path.stem for path in Path(__file__).parent.glob("*.py")))
    parts = {module.__name__: module for module in modules if hasattr(module, "run")}
    if not repeats.isdigit() or not set(names) <= set(parts):
        sys.exit(f"give the number of repeats, then any of: {', '.join(parts)}")
    for name in names or parts:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            os.environ["XPERF_CACHE_DIR"] = f"{directory}/cache"
            print(f"\n## {name}", flush=True)
            parts[name].run(program, int(repeats))
            os.chdir("/")


if __name__ == "__main__":
    main(*sys.argv[1:])
