"""What it costs to find the call paths that hold memory."""

import shutil
import statistics
from typing import Iterator

from bench import Bench, row

FAULTS = {
    "once": "1 GiB, once",
    "again": "32 MiB, mapped anew 32 times",
    "huge": "1 GiB of huge pages, 8 times",
}


def slowdown_against_twin(bench: Bench, tool: str, what: str) -> float:
    """In percent. Each turn counts with the median of five runs, since the host may stall any one of them."""
    runs = [
        [[int(word) for word in line.split()] for line in bench.run(command).output.splitlines()]
        for command in (bench.wrap(tool, [bench.program("page_faults"), what], None) for _ in range(5))
    ]
    added: float = sum(statistics.median(own - twins for own, twins in turn) for turn in zip(*runs))
    bare: float = sum(statistics.median(twins for _, twins in turn) for turn in zip(*runs))
    return 100 * added / bare


def page_faults(bench: Bench) -> Iterator[list[str]]:
    """the time added to malloc and free, beside heaptrack, and to a program that only faults in pages"""

    def trial(tool: str) -> float:
        command: list[object] = [bench.program("page_faults"), "malloc"]
        if tool == "heaptrack":
            command = ["heaptrack", "-o", bench.new_path(), *command]
        else:
            command = bench.wrap(tool, command, None)
        lines = bench.run(command).output.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith("malloc "))

    tools = ["none", "ovcollect", *["heaptrack"] * bool(shutil.which("heaptrack"))]
    times = bench.compare(tools, trial, 7)
    bare = times.pop("none")
    added = {tool: time - bare for tool, time in times.items()}
    title = f"Added to a `malloc` and `free` ({bare.median:.0f} ns bare)"
    yield row(title, added.pop("ovcollect"), "ns", 5, added)
    for what, text in FAULTS.items():
        found = bench.compare(["none", "ovcollect"], lambda tool: slowdown_against_twin(bench, tool, what), 5)
        slowdown = found["ovcollect"] - found["none"]
        yield row(f"Slowdown of a program that only faults in pages: {text}", slowdown, "%", 2)
