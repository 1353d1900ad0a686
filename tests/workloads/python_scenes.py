"""Usage: python_scenes.py SCENE [NUMBER...]. Each scene's true stacks are known."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from typing import Any, Callable, Iterator

SPELL = 0.06


def spin(seconds: float = SPELL) -> None:
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        for _ in range(2000):
            pass


# Each leaf has an operator of its own, so a native frame tells which of them was running.
def leaf_50(x: int) -> int:
    return (x + 77777) % 1009


def leaf_30(x: int) -> int:
    return (x + 77777) // 1009


def leaf_20(x: int) -> int:
    return (x + 77777) >> 9


def work_50(calls: int) -> None:
    for x in range(calls):
        leaf_50(x)


def work_30(calls: int) -> None:
    for x in range(calls):
        leaf_30(x)


def work_20(calls: int) -> None:
    for x in range(calls):
        leaf_20(x)


def shares(rounds: int, calls: int) -> None:
    """With few calls the stack changes every microsecond, which exposes a late reading."""
    for _ in range(rounds):
        work_50(5 * calls)
        work_30(3 * calls)
        work_20(2 * calls)


def overrun(rounds: int, calls: int) -> None:
    """Reading the thread's clock lets the scheduler make a switch that it had put off. So the
    thread often leaves its CPU soon after a sample, but not from where it was sampled."""
    for _ in range(rounds):
        shares(1, calls)
        time.thread_time()


def wander(rounds: int, calls: int) -> None:
    """The same in four threads, which are moved from one CPU to another all the time."""
    cpus = sorted(os.sched_getaffinity(0))

    def move(turn: int) -> None:
        for step in range(rounds // 50):
            os.sched_setaffinity(0, {cpus[(turn + step) % len(cpus)]})
            os.sched_setaffinity(0, cpus)
            shares(50, calls)

    in_threads(*(partial(move, turn) for turn in range(4)))


def in_threads(*functions: Callable[[], None]) -> None:
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class Parser:
    def parse(self) -> None:
        spin()


def größe_计算_𠀀() -> None:
    spin()


def generate() -> Iterator[None]:
    yield
    spin()


async def inner() -> None:
    await asyncio.sleep(0)
    spin()


async def outer() -> None:
    await inner()


def key(_: int) -> int:
    spin()
    return 0


def recurse(depth: int) -> None:
    return recurse(depth - 1) if depth else spin()


def through_c(depth: int) -> None:
    list(map(through_c, [depth - 1])) if depth else spin()


def abyss(depth: int) -> None:
    return abyss(depth - 1) if depth else spin()


def in_thread() -> None:
    spin()


def in_child() -> None:
    spin(2 * SPELL)
    os._exit(0)


def make_and_call(name: str) -> None:
    """The code and its strings are freed, and the next call's get the same addresses."""
    space: dict[str, Any] = {}
    exec(f"def made_{name}():\n    for _ in range(20000): pass", space)
    space.pop(f"made_{name}")()


def maker_a() -> None:
    make_and_call("a")


def maker_b() -> None:
    make_and_call("b")


def tour() -> None:
    spin(2 * SPELL)
    Parser().parse()
    größe_计算_𠀀()
    list(generate())
    asyncio.run(outer())
    sorted([1], key=key)
    recurse(500)
    through_c(300)
    sys.setrecursionlimit(5000)
    abyss(3000)
    for _ in range(100):
        maker_a()
        maker_b()
    if not os.fork():
        in_child()
    os.wait()
    in_threads(in_thread, in_thread)


def nap() -> None:
    time.sleep(0.3)


def idle() -> None:
    """Blocks until its input has a line, and then works."""
    print("ready", flush=True)
    sys.stdin.readline()
    spin(0.3)


def compute() -> None:
    for _ in range(20000):
        pass


def short_calls() -> None:
    for _ in range(200):
        os.stat("/")


def long_calls() -> None:
    os.urandom(200000)


def yield_often() -> None:
    for _ in range(20):
        os.sched_yield()
        for _ in range(1000):
            pass


def take_turns(rounds: int, *functions: Callable[[], None]) -> None:
    """Prints the CPU time of each."""
    spent = dict.fromkeys(functions, 0.0)
    for _ in range(rounds):
        for function in spent:
            began = time.thread_time()
            function()
            spent[function] += time.thread_time() - began
    for function, seconds in spent.items():
        print(function.__name__, seconds)


def uneven(rounds: int) -> None:
    """Functions that spend their time in the kernel in different ways."""
    take_turns(rounds, compute, short_calls, long_calls, yield_often)


def crowd(rounds: int) -> None:
    """One of two equal functions shares its CPU with three busy processes."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(3)]

    def run_with(number: int) -> None:
        for rival in rivals:
            rival.send_signal(number)
        spin()

    def crowded() -> None:
        run_with(signal.SIGCONT)

    def alone() -> None:
        run_with(signal.SIGSTOP)

    try:
        take_turns(rounds, crowded, alone)
    finally:
        for rival in rivals:
            rival.kill()


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
