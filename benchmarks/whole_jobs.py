"""What a whole job loses, with every process of the profiler counted."""

import functools
import time
from typing import Iterator

from bench import Bench, Command, Figure, need, row

RATE, HIGH_RATE = 193, 2000
LONG_JOB_S = 300


# The two methods of programs/full_node.c, and the part of the first that is the profiler's own processes.
METHODS = ["counted", "lost", "processes"]
Shares = dict[str, dict[str, Figure]]  # By method, and then by tool.


def lost_percent(bench: Bench, tool: str, rate: int | None, seconds: float) -> dict[str, float]:
    command = [bench.program("full_node"), seconds, "ovcollect", "perf"]
    return bench.run(bench.wrap(tool, command, rate)).numbers()


@functools.cache
def shares(bench: Bench, rate: int, seconds: float, rounds: int) -> Shares:
    """Ours and each peer's, less the bare run's. We and hpcrun also sample on the kernel's tick."""
    tools = ["ovcollect", *(peer for peer in bench.peers if peer != "gperftools")]
    tools += ["hpcrun's default"] if "hpcrun" in tools and rate == RATE else []
    tools += ["timer", "empty handler"] if rate == RATE else []
    found = {method: {tool: Figure([]) for tool in ["none", *tools]} for method in METHODS}

    def trial(tool: str) -> float:
        is_default = tool == "hpcrun's default"
        numbers = lost_percent(bench, "hpcrun" if is_default else tool, None if is_default else rate, seconds)
        for method in METHODS:
            found[method][tool].values.append(numbers[method])
        return numbers["lost"]

    bench.compare(["none", *tools], trial, rounds)
    return {method: {tool: each[tool] - each["none"] for tool in tools} for method, each in found.items()}


def peers_in(figures: dict[str, Figure], factor: float = 1) -> dict[str, Figure]:
    ours = ("ovcollect", "timer", "empty handler")
    return {tool: figure * factor for tool, figure in figures.items() if tool not in ours}


def least(peers: dict[str, Figure], divisor: int = 1) -> float | None:
    return round(min(peer.median for peer in peers.values()) / divisor, 3) if peers else None


def node(bench: Bench) -> Iterator[list[str]]:
    """the share of a full node, at a fixed rate"""
    found = shares(bench, RATE, 3, 5)
    counted, lost = found["counted"], found["lost"]
    what = f"Share of a full node, at a fixed {RATE} Hz"
    yield row(what, counted["ovcollect"], "%", least(peers_in(counted)), peers_in(counted))
    yield row("… of which in the collector", found["processes"]["ovcollect"], "%")
    yield row("… from every gap, whatever caused it", lost["ovcollect"], "%", peers=peers_in(lost))
    yield row("… counted, for the same signals to a handler that does nothing", counted["empty handler"], "%")
    yield row("… counted, with `--engine timer`", counted["timer"], "%")
    lost, scale = shares(bench, HIGH_RATE, 1, 3)["lost"], RATE / HIGH_RATE
    what = f"… from every gap at {HIGH_RATE:,} Hz, and scaled"
    yield row(what, lost["ovcollect"] * scale, "%", peers=peers_in(lost, scale))


def long_job(bench: Bench) -> Iterator[list[str]]:
    """the same at default settings, over five minutes"""
    fixed = shares(bench, RATE, 3, 5)["counted"]
    before = lost_percent(bench, "none", None, 15)
    profiled = lost_percent(bench, "ovcollect", None, LONG_JOB_S)
    rate = bench.quality(bench.output)["rate_hz"]
    after = lost_percent(bench, "none", None, 15)
    ours = {method: Figure([profiled[method] - (before[method] + after[method]) / 2]) for method in METHODS}
    what = "Share of a full node, at default settings, over 5 minutes"
    yield row(what, ours["counted"], "%", least(peers_in(fixed), 3), peers_in(fixed))
    yield row("… of which in the collector", ours["processes"], "%")
    drift = Figure([abs(after["counted"] - before["counted"])])
    yield row("… the difference between the bare runs before and after", drift, "%")
    yield row("… predicted from the fixed rate and the samples", fixed["ovcollect"] * (rate / RATE), "%")
    yield row("… samples of each thread", Figure([rate * LONG_JOB_S]), "")


def short_processes(bench: Bench) -> Iterator[list[str]]:
    """the time added to each of 5,000 short processes"""

    def trial(tool: str) -> float:
        return bench.run(bench.wrap(tool, [bench.program("spawns")], None)).numbers()["process"] / 1e6

    found = bench.compare(["none", "ovcollect"], trial, 3)
    yield row("Added to each of 5,000 short processes", found["ovcollect"] - found["none"], "ms", 0.3)


def jobs(bench: Bench) -> Iterator[list[str]]:
    """the slowdown of LAMMPS and of any --job, at default settings"""
    lammps: list[object] = [need("mpirun"), "--oversubscribe", "-n", 2, *bench.lammps(2, 2)]
    commands: list[tuple[str, Command]] = [("LAMMPS", lammps), *bench.jobs()]
    for name, job in commands:

        def trial(tool: str) -> float:
            time.sleep(0.05)  # The last trial's collector ends meanwhile.
            return bench.run(bench.wrap(tool, job, None)).seconds

        found = bench.compare(["none", "ovcollect"], trial, 5)
        what = f"Slowdown of {name}, a job of {found['none'].median:.1f} s, start and exit included"
        yield row(what, (found["ovcollect"] - found["none"]) / found["none"] * 100, "%")
