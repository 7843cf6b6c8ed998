"""Pure Python, 30 frames deep, in 30 different functions. Prints a name and a number on each line.

    deep_stack.py gaps SECONDS      spins on the clock, and prints the percentage of the time that it lost
    deep_stack.py shares SECONDS    runs three functions in turn, and prints each one's share of the CPU time
"""

import random
import sys
import time
from typing import Any

SHORTEST_GAP_NS, LONGEST_GAP_NS = 2_000, 2_000_000  # A longer one is another process's turn.


def gaps(seconds: float) -> None:
    lost = ignored = 0
    start = last = time.perf_counter_ns()
    while last - start < seconds * 1e9:
        now = time.perf_counter_ns()
        if now - last > LONGEST_GAP_NS:
            ignored += now - last
        elif now - last > SHORTEST_GAP_NS:
            lost += now - last
        last = now
    print("lost", 100 * lost / (last - start - ignored))


def arithmetic(count: int) -> None:
    for i in range(6 * count):
        i * i % 7


def dictionary(count: int) -> None:
    table = {}
    for i in range(2 * count):
        table[i & 255] = i


def strings(count: int) -> None:
    for i in range(count // 2):
        str(i).upper()


def shares(seconds: float) -> None:
    spent = dict.fromkeys([arithmetic, dictionary, strings], 0.0)
    while sum(spent.values()) < seconds:
        for function in spent:
            start = time.thread_time()
            function(random.randrange(2_000, 8_000))
            spent[function] += time.thread_time() - start
    for function, own in spent.items():
        print(function.__name__, 100 * own / sum(spent.values()))


scope: dict[str, Any] = {"level_28": globals()[sys.argv[1]]}
exec("\n".join(f"def level_{n}(seconds):\n    level_{n + 1}(seconds)" for n in range(28)), scope)
scope["level_0"](float(sys.argv[2]))
