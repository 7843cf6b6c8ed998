"""What sampling takes from a running thread."""

import functools
import statistics
import time
from typing import Iterator

from bench import ENGINES, Bench, Figure, interleave, loop_time, row

HIGH_RATE = 5000
COARSE_CLOCK = 6  # Its resolution is the kernel's tick.
LONGEST_PAUSE_US = 250  # A longer gap is another process's turn.


def gaps_us(bench: Bench, tool: str, rate: int, milliseconds: int) -> list[float]:
    """Longest first."""
    lines = bench.run(bench.wrap(tool, [bench.program("pauses"), milliseconds], rate)).output.split()
    return sorted(
        (gap for gap in (int(line) / 1000 for line in lines) if gap < LONGEST_PAUSE_US), reverse=True
    )


def pause_us(bench: Bench, tool: str, rate: int) -> float:
    """The lower quartile of as many of the longest gaps as there were samples."""
    milliseconds = 300
    return statistics.quantiles(gaps_us(bench, tool, rate, milliseconds)[: rate * milliseconds // 1000])[0]


def tick_rate() -> int:
    return round(1 / time.clock_getres(COARSE_CLOCK))


def pauses(bench: Bench) -> Iterator[list[str]]:
    """the pause per sample"""
    on_tick = ["none", "timer", *(peer for peer in bench.peers if peer == "gperftools")]
    tools = [
        "interrupt",
        "empty handler",
        "perf",
        *(peer for peer in bench.peers if peer not in on_tick),
        *on_tick,
    ]
    found = bench.compare(
        tools, lambda tool: pause_us(bench, tool, tick_rate() if tool in on_tick else HIGH_RATE), 9
    )
    # These ride on the kernel's tick, whose own time is not theirs.
    for tool in on_tick[1:]:
        found[tool] -= found["none"]
    yield row("Pause of the interrupt alone: `perf record`, no stacks", found["interrupt"], "µs")
    yield row(
        "… with a signal to a handler that does nothing, over that",
        found["empty handler"] / found["interrupt"],
        "×",
    )
    for engine, most in zip(ENGINES, [1.9, 0.5]):
        peers = {peer: found[peer] for peer in bench.peers if (peer in on_tick) == (engine in on_tick)}
        yield row(f"Pause per sample at 35 frames, `{engine}`", found[engine], "µs", peers=peers)
        yield row("… over the interrupt alone", found[engine] / found["interrupt"], "×", most)


def taken(bench: Bench) -> Iterator[list[str]]:
    """the time taken from a thread at the default rate"""
    milliseconds = 600
    tools = ["none", *ENGINES, *bench.peers]
    found = bench.compare(
        tools, lambda tool: sum(gaps_us(bench, tool, 200, milliseconds)) / milliseconds / 10, 7
    )
    for engine, most in zip(ENGINES, [0.6, 0.15]):
        peers = {peer: found[peer] - found["none"] for peer in bench.peers}
        yield row(
            f"Time taken from a thread, all sources, `{engine}`",
            found[engine] - found["none"],
            "%",
            most,
            peers,
        )


def handler(bench: Bench) -> Iterator[list[str]]:
    """the time in the signal handler, on LAMMPS and on any --job"""
    runs = []
    for rate in (200, 1000):
        job = functools.partial(bench.wrap_ranks, "ovcollect", 2, bench.lammps(2, 3), rate)
        runs.append((f"LAMMPS at {rate:,} Hz", job))
    runs += [
        (f"{name} at 200 Hz", functools.partial(bench.wrap, "ovcollect", job)) for name, job in bench.jobs()
    ]
    for name, job in runs:
        qualities = []
        for _ in range(3 if name.startswith("LAMMPS") else 1):
            bench.run(job())
            qualities.append(bench.quality(bench.output))
        for what, key, most in [(f"Time in the handler, {name}: median", "median", 1), ("… mean", "mean", 3)]:
            yield row(what, Figure([each[f"handler_{key}_ns"] / 1000 for each in qualities]), "µs", most)


def slowdown(bench: Bench) -> Iterator[list[str]]:
    """whether LAMMPS at a high rate slows as the pauses predict"""
    rate = 10_000
    trials = {
        tool: lambda tool=tool: loop_time(bench.run(bench.wrap(tool, bench.lammps(1, 0.6), rate)))
        for tool in ["none", "perf"]
    }
    found = interleave({**trials, "share": lambda: sum(gaps_us(bench, "perf", rate, 200)) / 200_000}, 7)
    predicted = Figure([100 * share / (1 - share) for share in found["share"].values])
    yield row("Slowdown of LAMMPS at 10 kHz: predicted from the pauses", predicted, "%")
    yield row("… measured", (found["perf"] - found["none"]) / found["none"] * 100, "%")


def added_ns(bench: Bench, command: list[object], engines: list[str]) -> dict[str, dict[str, Figure]]:
    """By engine, what each step of a program that uses time_steps gains."""
    runs: dict[str, list[dict[str, float]]] = {tool: [] for tool in ["none", *engines]}
    for _ in range(7):
        for tool, results in runs.items():
            results.append(bench.run(bench.wrap(tool, command)).numbers())
    steps = {
        tool: {step: Figure([run[step] for run in all]) for step in all[0]} for tool, all in runs.items()
    }
    return {
        tool: {step: times - steps["none"][step] for step, times in steps[tool].items()} for tool in engines
    }


def wrappers(bench: Bench) -> Iterator[list[str]]:
    """what a call that doesn't block, an OpenMP region and a new thread gain"""
    for engine, steps in added_ns(bench, [bench.program("calls")], ["perf", "timer"]).items():
        worst = max(steps, key=lambda step: steps[step].median)
        yield row(
            f"Added to a call that doesn't block, `{engine}`; worst of six, `{worst}`",
            steps[worst],
            "ns",
            100,
        )
    for runtime, name in [("libgomp", "regions"), ("libomp", "regions-libomp")]:
        if bench.program(name).exists():
            command: list[object] = ["env", "OMP_NUM_THREADS=2", "OMP_PROC_BIND=true", bench.program(name)]
            added = added_ns(bench, command, ["perf"])["perf"]["region"]
            yield row(f"Added to an OpenMP region of two threads, {runtime}", added, "ns", 300)
    added = added_ns(bench, [bench.program("threads"), "create"], ["perf"])["perf"]["thread"]
    yield row("Added to creating and joining a thread", added * 0.001, "µs", 50)
