"""What a named region costs."""

from typing import Iterator

from bench import Bench, Figure, row


def named_regions(bench: Bench) -> Iterator[list[str]]:
    """a pair of ovcollect_begin and ovcollect_end, with the profiler and without"""
    command: list[object] = [bench.program("named_regions"), 2000]
    for tool, where, target in [("perf", "under the profiler", 100), ("none", "without it", 5)]:
        times = Figure([bench.run(bench.wrap(tool, command)).numbers()["pair"] for _ in range(5)])
        yield row(f"A named region's begin and end, {where}", times, "ns", target)
