"""What it costs to find the call paths that hold memory."""

import shutil
from typing import Iterator

from bench import Bench, row

FAULTS = {
    "once": "1 GiB, once",
    "again": "32 MiB, mapped anew 32 times",
    "huge": "1 GiB of huge pages, 16 times",
}


def page_faults(bench: Bench) -> Iterator[list[str]]:
    """the time added to malloc and free, beside heaptrack, and to a program that only faults in pages"""

    def trial(tool: str, what: str) -> float:
        command: list[object] = [bench.program("page_faults"), what]
        if tool == "heaptrack":
            command = ["heaptrack", "-o", bench.new_path(), *command]
        else:
            command = bench.wrap(tool, command, None)
        lines = bench.run(command).output.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(("malloc ", "page ")))

    tools = ["none", "ovcollect", *["heaptrack"] * bool(shutil.which("heaptrack"))]
    times = bench.compare(tools, lambda tool: trial(tool, "malloc"), 7)
    bare = times.pop("none")
    added = {tool: time - bare for tool, time in times.items()}
    title = f"Added to a `malloc` and `free` ({bare.median:.0f} ns bare)"
    yield row(title, added.pop("ovcollect"), "ns", 5, added)
    for what, text in FAULTS.items():
        times = bench.compare(["none", "ovcollect"], lambda tool: trial(tool, what), 21)
        slowdown = (times["ovcollect"] - times["none"]) / times["none"] * 100
        yield row(f"Slowdown of a program that only faults in pages: {text}", slowdown, "%", 2)
