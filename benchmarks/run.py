"""Measures ovcollect beside other profilers, and prints the tables of docs/performance.md."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

import files
import footprint
import memory_cost
import messages
import loop_rates
import named_regions
import python_stacks
import reporting
import sampling
import savings
import whole_jobs
from bench import Bench, Unavailable

# These share one table. Each of the others gives its own heading first.
TARGETS = [whole_jobs.node, whole_jobs.long_job, whole_jobs.jobs, whole_jobs.short_processes]
TARGETS += [sampling.pauses, sampling.taken, sampling.handler, sampling.slowdown, sampling.wrappers]
TARGETS += [footprint.start, footprint.memory, footprint.collector, footprint.lammps, footprint.long_runs]
TARGETS += [python_stacks.python, reporting.scale, messages.mpi_calls, messages.all_to_all]
TARGETS += [named_regions.named_regions, reporting.hung]
TARGETS += [memory_cost.page_faults]
TARGETS += [files.file_calls, loop_rates.register_cost]
GROUPS = {group.__name__: group for group in [*TARGETS, reporting.views, reporting.shapes, savings.savings]}
GROUPS |= {group.__name__: group for group in [loop_rates.loop_kernels, loop_rates.loop_jobs]}
ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"


def parse_arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {name:<11} {group.__doc__}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        epilog="groups:\n" + groups,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="run only these; default: all")
    parser.add_argument("--job", action="append", default=[], help="also time the handler in this command")
    parser.add_argument("--write", action="store_true", help="put the figures in docs/performance.md")
    parser.add_argument("--no-build", action="store_true", help="use what is in build/ as it is")
    arguments = parser.parse_intermixed_args()
    for name in set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {name}; choose from {', '.join(GROUPS)}")
    if arguments.write and arguments.groups:
        parser.error("--write replaces every figure, so it takes no group")
    return arguments


def describe_machine(bench: Bench) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    ticks = sampling.tick_rate()
    absent = [peer for peer in ["perf dwarf", "gperftools", "hpcrun"] if peer not in bench.peers]
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"Linux {'.'.join(re.findall('[0-9]+', platform.release())[:2])} at {ticks} ticks/s."
        + (f" Not run: {', '.join(absent)}." if absent else "")
    )


def main() -> int:
    arguments = parse_arguments()
    chosen = [group for name, group in GROUPS.items() if name in (arguments.groups or GROUPS)]
    lines: list[str] = []
    failures = 0

    def emit(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    def emit_cells(cells: list[str], is_heading: bool = False) -> None:
        text = "| " + " | ".join(cells) + " |"
        emit(f"\n{text}\n{'|---' * len(cells)}|" if is_heading else text)

    with tempfile.TemporaryDirectory(prefix="ovcollect-benchmark-") as folder:
        bench = Bench(ROOT / "build", Path(folder), arguments.job)
        emit(describe_machine(bench))
        if chosen[0] in TARGETS:
            emit_cells(["What", "ovcollect", "Target", "Peers (times ours)"], is_heading=True)
        for group in chosen:
            start = time.monotonic()
            try:
                for number, cells in enumerate(group(bench)):
                    emit_cells(cells, is_heading=number == 0 and group not in TARGETS)
            except Unavailable as reason:
                print(f"{group.__name__} did not finish: {reason}", file=sys.stderr)
                failures += 1
            if not sys.stdout.isatty():
                print(f"{group.__name__}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    if arguments.write and failures == 0:
        before, _, after = PAGE.read_text().split("<!-- figures -->")
        PAGE.write_text("<!-- figures -->".join([before, "\n" + "\n".join(lines) + "\n", after]))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
