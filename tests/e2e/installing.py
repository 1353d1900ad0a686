"""Runs make as a user would."""

import os
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, Result, Word, need, run

OPROFILE_TOOLS = ["operf", "opreport", "opannotate", "ophelp", "ocount", "oparchive", "opgprof",
                  "opimport", "op-check-perfevents"]


def make(*words: Word, cwd: Path = ROOT, path: str = os.environ["PATH"], **options: Any) -> Result:
    """Without what the make that started the tests has put in the environment."""
    return run(need("make"), *words, cwd=cwd, env={"PATH": path}, timeout=1800, **options)


def files_under(directory: Path) -> set[str]:
    return {str(path.relative_to(directory)) for path in directory.rglob("*")
            if path.is_file() or path.is_symlink()}


def install_settings(stage: Path) -> list[str]:
    # -o keeps the program that is being tested from being rebuilt.
    return ["-f", "mk/build.mk", "-o", "all", f"BUILD={BUILD}", "prefix=/opt/x", f"DESTDIR={stage}"]
