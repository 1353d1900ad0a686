"""How much longer a command takes when ptrace samples it at the default rate, than alone."""

from pathlib import Path

from rig import Word, build_workloads, output, row, table
from slowdown import COMMANDS, PAIRS_PER_REPEAT, compare


def seconds_under(recorder: list[Word], command: list[Word]) -> float:
    """By the shell's clock, since `measure` traces its command, and so would keep xperf from it."""
    script = 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>cost'
    output(*recorder, "bash", "-c", script, "-", *command)
    return float(Path("cost").read_text().split()[-1])


def run(xperf: Path, repeats: int) -> None:
    build_workloads()
    table("Workload", "Stacks", "Pairs", "Slower than alone, %", "95% interval")
    commands: dict[str, list[Word]] = {**COMMANDS, "split, 16 threads": ["./split", 2, 16]}
    for name, command in commands.items():
        for stacks in False, True:
            ours: list[Word] = [xperf, "record", "--sampler=ptrace", *["-g"] * stacks]
            row(name, "yes" if stacks else "no", PAIRS_PER_REPEAT * repeats,
                *compare(lambda words: seconds_under(words, command), [ours, []], repeats))
