"""Asks xperf for many encodings at once."""

import json
from typing import Any, Sequence

from harness import Xperf

EVENT_LIMIT = 24


def encode_all(xperf: Xperf, cpu: str, specs: Sequence[str]) -> list[Any]:
    """The specs have no count. Each gets its own period, so that equal ones do not collapse."""
    events = []
    for start in range(0, len(specs), EVENT_LIMIT):
        batch = [f"{spec}:period={10**7 + index}"
                 for index, spec in enumerate(specs[start:start + EVENT_LIMIT])]
        events += json.loads(xperf("help", "-c", cpu, "-i", "--format=json",
                                   "--encode", ",".join(batch)).stdout)["events"]
    assert len(events) == len(specs)
    return events
