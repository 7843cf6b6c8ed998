"""The kernels with known counts, and how a report of them is judged, for the tests and for loop_rates.py."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]
FOLDER = Path(__file__).resolve().parent
LEVELS = ["-O2", "-O3 -march=native"]
# Each kernel stays a function with its own arguments.
BUILDS = [
    (source, compiler, f"{level} {more}".strip())
    for source, compiler, more in [
        ("kernels.c", "gcc", ""),
        ("kernels.c", "clang", ""),
        ("kernels.cpp", "g++", ""),
        ("kernels.cpp", "clang++", ""),
        ("kernels.f90", "gfortran", "-fno-inline"),
    ]
    for level in LEVELS
]


@dataclass(frozen=True)
class Kernel:
    name: str
    trips: int | None
    flops: int
    strides: frozenset[int | None]  # None stands for an indirect access.


@dataclass(frozen=True)
class Outcome:
    """What a report says of a kernel's hottest loop."""

    kernel: Kernel
    trips: float | None
    has_fixed_trips: bool
    strides: frozenset[int | None]
    # Over the program's own figures.
    rate: float | None
    gflops: float | None

    def is_exact(self) -> bool:
        return self.kernel.trips in (None, self.trips) and self.strides == self.kernel.strides

    def errors(self) -> list[str]:
        """Where the registers have lost a counter's start, the count is an estimate, and says so."""
        errors = []
        if self.kernel.trips is not None:
            is_near = abs((self.trips or 0) / self.kernel.trips - 1) <= 0.15
            if not (self.trips == self.kernel.trips if self.has_fixed_trips else is_near):
                errors.append(f"{self.trips} trips, not {self.kernel.trips}")
        if self.strides != self.kernel.strides:
            errors.append(f"strides {set(self.strides)}, not {set(self.kernel.strides)}")
        for name, ratio in [("the rate", self.rate), ("GFLOP/s", self.gflops)]:
            if ratio is not None and abs(ratio - 1) > 0.1:
                errors.append(f"{name} is {ratio:.2f} of the truth")
        return [f"{self.kernel.name}: {error}" for error in errors]


def kernels_of(source: str) -> list[Kernel]:
    found = re.findall(r"@(\w+) (\S+) (\d+)(.*)", (FOLDER / source).read_text())
    return [
        Kernel(
            name,
            None if trips == "-" else int(trips),
            int(flops),
            frozenset(None if each == "i" else int(each) for each in strides.split()),
        )
        for name, trips, flops, strides in found
    ]


def share_of(truth: float, loops: Rows, key: str) -> float | None:
    """The work that the loops' rates add up to, over the truth. A brief remainder loop may lack a rate."""
    unknown = sum(each["coverage_pct"] for each in loops if each[key] is None)
    if unknown > 0.04 * sum(each["coverage_pct"] for each in loops):
        return None
    return float(sum(each["time_s"] * (each[key] or 0) for each in loops)) / truth


def judge(source: str, output: str, loops: Rows) -> list[Outcome]:
    """`output` is the program's, and `loops` is from the JSON of that view."""
    iterations = {name: float(count) for name, count in (line.split() for line in output.splitlines())}
    outcomes = []
    for kernel in kernels_of(source):
        if kernel.name not in iterations:
            continue
        is_its = re.compile(rf"(loops::)?{kernel.name}(\(|$)").match
        # Unrolling an outer loop makes several copies of the inner one.
        innermost = [each for each in loops if each["kind"] in ("single", "innermost")]
        copies = [each for each in innermost if is_its(each["function"])]
        loop = copies[0]
        truth = iterations[kernel.name]
        moving = [each for each in loop["accesses"] if each["stride_bytes"] != 0]
        outcomes.append(
            Outcome(
                kernel,
                loop["trip_count"],
                bool(loop["fixed_trip_count"]),
                frozenset(None if each["indirect"] else each["stride_bytes"] or 0 for each in moving),
                share_of(truth, copies, "iterations_per_s"),
                share_of(truth * kernel.flops / 1e9, copies, "gflops"),
            )
        )
    return outcomes
