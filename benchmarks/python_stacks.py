"""What Python frames cost, beside py-spy. OVCOLLECT_PYTHON chooses another interpreter than the system's."""

import json
import math
import os
import shutil
import sys
from typing import Iterator

from bench import PROGRAMS, Bench, Figure, row

RATE = 193
PEER = "py-spy --native"
PROGRAM = [os.environ.get("OVCOLLECT_PYTHON", "/usr/bin/python3"), PROGRAMS / "deep_stack.py"]


def profile(bench: Bench, tool: str, *arguments: object) -> dict[str, float]:
    command = bench.wrap("none" if tool == PEER else tool, [*PROGRAM, *arguments], RATE)
    if tool == PEER:
        # py-spy can fail after it has written its file, if the program's exit takes it by surprise.
        spy = ["py-spy", "record", "--native", "--rate", RATE, "--format", "raw", "-o", bench.output, "--"]
        command = ["sh", "-c", '"$@" | grep -E "^[a-z]+ [0-9.]+$"', "sh", *spy, *command]
    return bench.run(command).numbers()


def largest_error(bench: Bench, tool: str) -> float:
    """Of the three functions' shares, in standard deviations of sampling."""
    truth = profile(bench, tool, "shares", 3)
    if tool == PEER:
        lines = [line.rsplit(" ", 1) for line in bench.output.read_text().splitlines()]
        samples = {name: float(sum(int(n) for stack, n in lines if f";{name} (" in stack)) for name in truth}
    else:
        bench.report(bench.output, "--format", "json")
        report = json.loads((bench.folder / "report").read_text())
        found = {each["name"]: each["with_callees_pct"] for each in report["functions"]}
        samples = {name: found[name] / 100 * report["quality"]["samples"] for name in truth}
    total = sum(samples.values())
    return max(
        abs(samples[name] - total * share / 100) / math.sqrt(total * share / 100 * (1 - share / 100))
        for name, share in truth.items()
    )


def python(bench: Bench) -> Iterator[list[str]]:
    """the cost and the accuracy of Python frames"""
    peers = [PEER] if shutil.which("py-spy") else []
    if not peers:
        print("py-spy is left out: it is not on the PATH", file=sys.stderr)
    medians = []

    def lost(tool: str) -> float:
        percent = profile(bench, tool, "gaps", 1)["lost"]
        if tool == "ovcollect":
            medians.append(bench.quality(bench.output)["handler_median_ns"] / 1000)
        return percent

    found = bench.compare(["none", "ovcollect", *peers], lost, 5)
    yield row("Time in the handler at 30 Python frames: median", Figure(medians), "µs", 3)
    taken = {tool: found[tool] - found["none"] for tool in ["ovcollect", *peers]}
    yield row("Time taken from that Python thread", taken.pop("ovcollect"), "%", 1, taken)
    errors = bench.compare(["ovcollect", *peers], lambda tool: largest_error(bench, tool), 3)
    yield row("Largest error of three Python functions' shares", errors.pop("ovcollect"), "σ", 3, errors)
