"""Judges hot loops' figures against kernels with known counts, and by how much of a real job has them."""

import json
from pathlib import Path
from typing import Any, Iterator, Sequence

from bench import Bench, Figure, need, row
from loops import kernels

SECONDS_EACH = 1


def view_of(bench: Bench, experiment: Path, view: str) -> dict[str, Any]:
    bench.report(experiment, "--view", view, "--format", "json")
    return dict(json.loads((bench.folder / "report").read_text()))


def profile_at_default_rate(bench: Bench, command: list[object]) -> tuple[Path, str]:
    experiment = bench.new_path()
    return experiment, bench.run([bench.ovcollect, "-q", "-o", experiment, "--", *command]).output


def register_cost(bench: Bench) -> Iterator[list[str]]:
    """what logging the registers adds to a sample"""
    runs = [bench.run([bench.program("register-cost")]).numbers() for _ in range(3)]
    for frame in ["small", "large"]:
        for cache, words in [("first", "in L1"), ("last", "in L3"), ("none", "in no cache")]:
            figure = Figure([each[f"{frame}_{cache}"] for each in runs])
            yield row(f"Added to a sample by its registers: {frame} frame, {words}", figure, "ns", 200)


def loop_kernels(bench: Bench) -> Iterator[list[str]]:
    """Trip counts, strides and rates of kernels that know them, each run for 1 s at the default rate"""
    yield ["Compiler", "Kernels", "With every count exact", "With a rate", "Largest error of a rate"]
    for source, compiler, flags in kernels.BUILDS:
        program = bench.new_path()
        bench.run([need(compiler), "-g", *flags.split(), "-o", program, kernels.FOLDER / source, "-lm"])
        experiment, output = profile_at_default_rate(bench, [program, SECONDS_EACH])
        outcomes = kernels.judge(source, output, view_of(bench, experiment, "loops")["loops"])
        errors = [abs(each.rate - 1) for each in outcomes if each.rate is not None]
        exact = sum(each.is_exact() for each in outcomes)
        counts = map(str, [len(outcomes), exact, len(errors)])
        yield [f"`{compiler} {flags}`", *counts, f"{max(errors, default=0):.1%}"]


def loop_jobs(bench: Bench) -> Iterator[list[str]]:
    """The share of hot-loop time with a rate, in LAMMPS and each --job"""
    yield ["Job", "Time in hot loops", "Of that, with trips", "With a rate", "With GFLOP/s", "Their GFLOP"]
    jobs: list[tuple[str, Sequence[object]]] = [("LAMMPS", bench.lammps(1, 4)), *bench.jobs()]
    for name, command in jobs:
        loops = view_of(bench, profile_at_default_rate(bench, list(command))[0], "loops")["loops"]
        hot = sum(each["with_callees_pct"] for each in loops)
        shares = [
            sum(each["with_callees_pct"] for each in loops if each[key] is not None) / hot
            for key in ["trip_count", "rate_source", "gflops"]
        ]
        done = sum(each["time_s"] * (each["gflops"] or 0) for each in loops)
        yield [name, f"{hot:.0f}%", *(f"{share:.0%}" for share in shares), f"{done:.2f}"]
