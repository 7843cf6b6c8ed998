"""The time of reports: on large jobs, in every view and format, and on programs of unusual shapes."""

import functools
import shlex
import shutil
from pathlib import Path
from typing import Iterator

import savings
from bench import PROGRAMS, Bench, Figure, need, row, size_of
from corpus import pairs

VIEWS = ["summary", "findings", "functions", "tree", "calls", "mpi", "messages", "openmp", "regions", "steps"]
VIEWS += ["io", "memory", "source", "loops", "assembly", "topology", "workers", "now", "timings"]
FORMATS = ["json", "csv", "html", "folded", "pprof", "speedscope", "perfetto"]
REPORTS = [["--view", view] for view in VIEWS] + [["--format", name] for name in FORMATS]
REPORTS += [["--view", "tree", "--callers"]]
SCOPES = [["--rank", "1"], ["--from", "1", "--to", "3"], ["--clock", "wall"]]
SCOPES += [["--under", "LAMMPS_NS::Verlet::run"]]
RANKS_OF_100_000_THREADS = 7143


@functools.cache
def generated(bench: Bench, ranks: int) -> Path:
    """An experiment with 14 threads in a rank, 1,000 contexts in a thread, and 6 peers for a rank."""
    source, folder = bench.real_experiment, bench.new_path()
    bench.run([bench.program("generate-experiment"), source, folder, ranks, 14, 1000, 6])
    return folder


def timed_reports(bench: Bench, experiment: Path, rounds: int) -> tuple[Figure, Figure]:
    outcomes = [bench.report(experiment) for _ in range(rounds)]
    return Figure([each.seconds for each in outcomes]), Figure([each.peak_bytes / 1e6 for each in outcomes])


def scale(bench: Bench) -> Iterator[list[str]]:
    """reports and merges of generated experiments, up to 100,000 threads"""
    yield row(
        "Report on 80 ranks × 14 threads, generated",
        timed_reports(bench, generated(bench, 80), 5)[0],
        "s",
        0.5,
    )
    tenth = timed_reports(bench, generated(bench, RANKS_OF_100_000_THREADS // 10), 3)
    largest = generated(bench, RANKS_OF_100_000_THREADS)
    seconds, megabytes = timed_reports(bench, largest, 3)
    yield row("Report on 100,000 threads of 1,000 contexts, generated", seconds, "s", 3)
    yield row("… its memory", megabytes, "MB", 1000)
    yield row("… its time over that of 10,000 threads", seconds / tenth[0], "×", 11)
    yield row("… the size of that experiment", Figure([size_of(largest) / 1e6]), "MB")
    merge = bench.run(
        [need("mpirun"), "--oversubscribe", "-n", 2, bench.build / "bin" / "ovcollect-merge", largest]
    )
    yield row("… `ovcollect-merge` on 2 ranks", Figure([merge.seconds]), "s")
    yield row("… the report after that", timed_reports(bench, largest, 3)[0], "s")
    (largest / "merged-cpu.ovs").unlink()


def hung(bench: Bench) -> Iterator[list[str]]:
    """--view now on a generated deadlock of 10,000 ranks"""
    pair = next(pair for pair in pairs.PAIRS if pair.finding == "hang")
    command = shlex.join(map(str, bench.wrap("ovcollect", savings.command_of(bench, pair, pair.faulty))))
    bench.run(["sh", "-c", f"! {command}"])
    source, folder = bench.output, bench.new_path()
    bench.run([bench.program("generate-experiment"), source, folder, 10_000, 14, 2, 2])
    seconds = Figure([bench.report(folder, "--view", "now").seconds for _ in range(3)])
    yield row("`--view now` on 10,000 ranks × 14 threads in one cycle, generated", seconds, "s", 1)


def views(bench: Bench) -> Iterator[list[str]]:
    """every view, format, scope and subcommand"""
    inputs = [bench.real_experiment, generated(bench, 80), generated(bench, RANKS_OF_100_000_THREADS)]
    yield ["Command", "2 ranks of LAMMPS", "1,120 threads, generated", "100,000 threads, generated"]
    for options in REPORTS + SCOPES:
        outcomes = [bench.report(experiment, *options) for experiment in inputs]
        yield [
            f"`report {' '.join(options)}`",
            *(f"{o.seconds:.2f} s, {o.peak_bytes / 1e6:,.0f} MB" for o in outcomes),
        ]
    outcomes = [bench.report(bench.real_experiment, experiment) for experiment in inputs]
    yield [
        "`report A B`, with LAMMPS as A",
        *(f"{o.seconds:.2f} s, {o.peak_bytes / 1e6:,.0f} MB" for o in outcomes),
    ]
    study = ["scale", "-o", bench.new_path(), "--threads", "1,2", "--", bench.program("wander"), 100, 30]
    others: list[tuple[str, list[object]]] = [
        ("`doctor`", ["doctor"]),
        ("`events`", ["events"]),
        ("`scale`, two runs of 0.1 s", study),
    ]
    for name, command in others:
        yield [name, f"{bench.run([bench.ovcollect, *command]).seconds:.2f} s", "", ""]


def large_binary(bench: Bench) -> tuple[Path, int]:
    """Over 200 MB of debug information, with samples in every unit. It is kept for next time."""
    unit, program = bench.program("large_unit.o"), bench.program("large")
    if not program.exists():
        bench.run([need("g++"), "-O2", "-g", "-c", PROGRAMS / "large_unit.cpp", "-o", unit])
        bench.run(["g++", unit, "-o", bench.folder / "one"])
        bench.run(["g++", unit, unit, "-o", bench.folder / "two"])
        copies = 230_000_000 // (size_of(bench.folder / "two") - size_of(bench.folder / "one"))
        bench.run(["g++", *[unit] * copies, "-o", program])
    return program, size_of(program) // 1_000_000


def shapes(bench: Bench) -> Iterator[list[str]]:
    """many short threads or processes, deep recursion, many libraries, and a huge binary"""
    plugins = bench.new_path()
    plugins.mkdir()
    for number in range(400):
        shutil.copy(bench.program("libplugin.so"), plugins / f"lib{number}.so")
    large, megabytes = large_binary(bench)
    loop = f"for i in $(seq 300); do '{bench.program('wander')}' 6 30; done"
    programs: dict[str, list[object]] = {
        "10,000 threads of 0.2 ms": [bench.program("threads"), "churn", 10_000],
        "300 processes of 6 ms": ["sh", "-c", loop],
        "Recursion 10,000 deep": [bench.program("wander"), 1500, 10_000],
        "Python with 400 libraries": [need("python3"), PROGRAMS / "libraries.py", plugins],
        f"A binary of {megabytes} MB, nearly all debug information": [large],
    }
    yield ["Program", "Alone", "Under `ovcollect -q`", "Experiment", "Slowest view or format"]
    for name, command in programs.items():
        alone = bench.run(command).seconds
        profiled = bench.run(bench.wrap("ovcollect", command)).seconds
        slowest, options = max((bench.report(bench.output, *options).seconds, options) for options in REPORTS)
        size = f"{size_of(bench.output) / 1000:,.0f} KB"
        yield [name, f"{alone:.2f} s", f"{profiled:.2f} s", size, f"{slowest:.2f} s, `{options[1]}`"]
