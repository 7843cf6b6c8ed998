"""The table of pairs. tests/e2e/test_findings.py checks each one, and benchmarks/savings.py times it.

A program prints one line for each process, as corpus.h does, so that no check rests on the profiler's own
figures:

    corpus: wall_s=0.412 cpu_wait_s=0.003
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Variant:
    """How one side of a pair differs from the other."""

    arguments: str = ""
    flags: str = ""  # For the compiler.
    options: str = ""  # For ovcollect.
    neighbour: bool = False  # Another program keeps the first CPU busy.
    is_killed: bool = False  # It never ends by itself, and so has no timers.


@dataclass(frozen=True)
class Pair:
    name: str  # The program's first argument.
    finding: str  # The id that the faulty side gets first, and the fixed side not at all.
    source: str  # In this folder. It is built with -O2 -g -pthread.
    evidence: str  # A regular expression. {mark} stands for the line that ends in the comment @mark.
    advice: str = ""  # A regular expression for the advice that the fixed side follows.
    flags: str = ""
    ranks: int = 0
    cpus: int = 1  # The fewest that it needs.
    faulty: Variant = Variant()
    fixed: Variant = Variant("fixed")
    environment: dict[str, str] = field(default_factory=dict)

    def arguments(self, variant: Variant) -> list[str]:
        return [self.name, *variant.arguments.split()]

    def compiler_flags(self, variant: Variant) -> list[str]:
        return [*self.flags.split(), *variant.flags.split()]

    def evidence_pattern(self) -> str:
        lines = (FOLDER / self.source).read_text().splitlines()
        marks = {line.rpartition(" @")[2]: number for number, line in enumerate(lines, 1) if " @" in line}
        return re.sub(r"\{([a-z_]+)\}", lambda mark: str(marks[mark[1]]), self.evidence)


def openmp(name: str, finding: str, evidence: str, advice: str) -> Pair:
    passive = {"OMP_WAIT_POLICY": "passive"}
    return Pair(name, finding, "threads.c", evidence, advice, "-fopenmp", cpus=2, environment=passive)


def two_numa_nodes() -> dict[str, str]:
    """For hwloc: a host that has the first two CPUs that we may use, each on a NUMA node of its own."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    host = f"package:2 [numa] core:1 pu:1(indexes={cpus[0]},{cpus[-1]})"
    return {"HWLOC_SYNTHETIC": host, "HWLOC_COMPONENTS": "synthetic,stop"}


# fmt: off
PAIRS = [
    Pair("uneven_ranks", "rank_imbalance", "ranks.c",
         r"rank 1 spends .* in relax_grid\. .* MPI_Barrier, called from main \(ranks.c:{barrier}\)",
         "more evenly", ranks=2, cpus=2),
    Pair("ranks_by_turns", "mpi_wait", "ranks.c", r"MPI_Bcast, called from main \(ranks.c:{broadcast}\)",
         "balance each step", ranks=2, cpus=2, faulty=Variant(options="--no-mpi-counts"),
         fixed=Variant("fixed", options="--no-mpi-counts")),
    Pair("late_sender", "late_rank", "messages.c", r"refine_cells \(busy.h:\d+\) .* ranks 0-1",
         "equal shares", ranks=2, cpus=2),
    Pair("value_by_value", "small_messages", "messages.c",
         r"MPI_Send, called from send_values \(messages.c:{values}\), makes", "one message", ranks=1),
    Pair("whole_array", "large_messages", "messages.c",
         r"MPI_Sendrecv, called from swap_halo \(messages.c:{halo}\), makes 60 calls", "boundary", ranks=1),
    Pair("rebuilt_table", "slow_steps", "steps.c",
         r"3 of 100 steps .* steps 29, 59, 89\. .* in rebuild_table", "less often", ranks=1),
    Pair("receive_first", "hang", "ranks.c",
         r"MPI_Recv, called from swap_edges \(ranks.c:{receive}\).* Rank 0 waits in MPI_Recv for rank 1",
         "MPI_Sendrecv", ranks=2, faulty=Variant(is_killed=True)),
    Pair("late_start", "slow_startup", "ranks.c", "after rank 0 starts", "before MPI_Init", ranks=1),
    Pair("polling_helper", "busy_helper", "ranks.c", "mostly in MPI", "sleep rather than poll", ranks=1),
    openmp("serial_setup", "serial_section", "is fill_grid", "Parallelise"),
    openmp("uneven_loop", "thread_imbalance", r"line {uneven}\].* thread 1 is busy", r"schedule\(dynamic\)"),
    openmp("one_core", "shared_cores", "2 busy threads", "each thread has a core"),
    Pair("serial_main", "serial_section", "threads.c", "none of the threads", "Parallelise", "-fopenmp",
         cpus=2),
    Pair("uneven_pthreads", "thread_imbalance", "threads.c", "works for", "more evenly", "-fopenmp", cpus=2),
    Pair("busy_host", "oversubscribed", "system.c", "was preempted for", "other programs",
         faulty=Variant(neighbour=True), fixed=Variant()),
    Pair("moving_thread", "migrations", "system.c", "moved to another CPU", "Bind", cpus=2),
    Pair("slow_pipe", "blocked_io", "system.c", r"Most .* write, called from send_block \(system.c:{pipe}\)",
         "its other end"),
    Pair("locked_file", "blocked_io", "files.c",
         r"Most .* flock, called from open_locked \(files.c:{lock}\), on the file results.dat", "less time"),
    Pair("unbuffered_writes", "small_io", "files.c",
         r"The file trace.dat has 300,000 writes of 8 B .* save_values \(files.c:{values}\)", "in one call"),
    Pair("fixed_delay", "sleeping", "system.c",
         r"Most .* usleep, called from await_child \(system.c:{delay}\)", "the event itself"),
    Pair("fresh_memory", "kernel_time", "system.c", r"is under touch_pages \(system.c:{touch}\)",
         "reuse memory"),
    Pair("kept_states", "memory_growth", "memory.c",
         r"grows by .* a second.* under save_state \(memory.c:{state}\)\. At this rate", "Free that memory"),
    # A stand-in for a host with two NUMA nodes, each with one of the CPUs.
    Pair("serial_first_touch", "remote_memory", "memory.c", r"under set_grid \(memory.c:{first_touch}\)",
         "let each initialise", cpus=2, environment=two_numa_nodes()),
    Pair("column_order", "strided_access", "hot_loops.c",
         r"scale_columns \(hot_loops.c:{inner}\) .* stride of 8,192 bytes",
         "Swap the loops at lines 9 and 10"),
    Pair("serial_sum", "dependency_chain", "hot_loops.c",
         r"sum_squares \(hot_loops.c:{sum}\) .* running sum",
         "-fopenmp-simd", fixed=Variant(flags="-fopenmp-simd")),
    Pair("repeated_division", "slow_arithmetic", "hot_loops.c",
         r"normalise \(hot_loops.c:{division}\)", "reciprocal"),
    Pair("separate_sweeps", "memory_bound", "hot_loops.c",
         r"relax \(hot_loops.c:{relax}\) .* covers 128.0 MiB",
         "blocks that fit in a cache", flags="-O3 -march=native"),
    Pair("baseline_vectors", "narrow_vectors", "hot_loops.c",
         r"evaluate \(hot_loops.c:{polynomial}\) .* 128 bits",
         "-march=native", flags="-O3", fixed=Variant(flags="-march=native")),
    Pair("two_dimensions", "short_loop", "hot_loops.c",
         r"advance_points \(hot_loops.c:\d+\) .* after 2 iter",
         "trip count a constant"),
    Pair("scalar_polynomial", "scalar_loop", "hot_loops.c",
         r"evaluate \(hot_loops.c:{polynomial}\)", "-O3 -march=native",
         fixed=Variant(flags="-O3 -march=native")),
    Pair("python_loop", "slow_python", "interpreted.py", r"sum_squares \(interpreted.py:{element}\)",
         "whole arrays", environment={"OPENBLAS_NUM_THREADS": "1"}),
    Pair("no_optimiser", "unoptimised", "loops.c", "count_bits, in loops", "-O2",
         faulty=Variant(flags="-O0"), fixed=Variant()),
    Pair("no_lines", "no_debug_info", "loops.c", "count_bits, in loops", "-g",
         faulty=Variant(flags="-g0"), fixed=Variant()),
    Pair("brief_run", "few_samples", "loops.c", r"The run has \d+ sample", "--rate",
         faulty=Variant(options="--rate 20"), fixed=Variant()),
]
# fmt: on


def neighbour_command() -> list[str]:
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c", "while :; do :; done"]


@dataclass
class Timers:
    """What a program measured of itself. Of several processes, each is the largest."""

    wall_s: float
    cpu_wait_s: float  # The longest that one thread was ready to run with no CPU.


def timers(output: str) -> Timers:
    lines = re.findall(r"^corpus: wall_s=(\S+) cpu_wait_s=(\S+)$", output, re.MULTILINE)
    return Timers(*(max(map(float, column)) for column in zip(*lines)))
