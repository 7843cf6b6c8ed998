"""What a job pays once: starting, ending, memory, the collector, and the experiment's size."""

import contextlib
import os
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator

from bench import Bench, Figure, Unavailable, need, row, size_of


def start(bench: Bench) -> Iterator[list[str]]:
    """the time added to /bin/true, and to an empty MPI job"""

    def process(tool: str) -> float:
        time.sleep(0.01)  # The last trial's collector ends meanwhile.
        return bench.run(bench.wrap(tool, ["/bin/true"])).seconds * 1000

    def job(tool: str) -> float:
        return bench.run(bench.wrap_ranks(tool, 2, [bench.program("empty_mpi")])).seconds * 1000

    def added(trial: Callable[[str], float], tools: list[str], rounds: int) -> dict[str, Figure]:
        found = bench.compare(["none", *tools], trial, rounds)
        return {tool: found[tool] - found["none"] for tool in tools}

    # perf takes a second to end, so it gets fewer rounds.
    slow = [peer for peer in bench.peers if peer == "perf dwarf"]
    quick = [peer for peer in bench.peers if peer not in slow]
    found = added(process, ["preloaded", "ovcollect", *quick], 61) | added(process, slow, 3)
    peers = {peer: found[peer] for peer in bench.peers}
    yield row("Added to `/bin/true`, preloaded", found["preloaded"], "ms", 2, peers)
    yield row("… through `ovcollect -q`", found["ovcollect"], "ms", 3.5, peers)
    found = added(job, ["ovcollect", *quick], 21) | added(job, slow, 3)
    peers = {f"{peer}, with no report,": found[peer] for peer in bench.peers}
    yield row(
        "Added to `mpirun -n 2` of an empty program, summary included", found["ovcollect"], "ms", 30, peers
    )


def memory(bench: Bench) -> Iterator[list[str]]:
    """the memory added to a process and to a thread"""

    def added_kb(threads: int, tools: list[str]) -> dict[str, Figure]:
        command = [bench.program("threads"), "memory", threads]
        found = bench.compare(
            ["none", *tools], lambda tool: bench.run(bench.wrap(tool, command)).numbers()["resident"], 3
        )
        return {tool: found[tool] - found["none"] for tool in tools}

    in_process = [peer for peer in bench.peers if peer != "perf dwarf"]
    one = added_kb(1, ["ovcollect", *in_process])
    peers = {peer: one[peer] * (1 / 1024) for peer in in_process}
    yield row("Resident memory added to a process", one["ovcollect"] * (1 / 1024), "MB", 3, peers)
    more = added_kb(33, ["ovcollect"])["ovcollect"] - one["ovcollect"]
    yield row("… and to each further thread", more * (1 / 32), "KB", 256)


def collector_tasks(bench: Bench) -> list[Path]:
    ours = bytes(bench.build / "lib" / "ovcollect" / "ovcollect-collector")
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has ended.
            if (process / "cmdline").read_bytes().startswith(ours):
                found.append(process)
    if len(found) != 1:
        raise Unavailable(f"{len(found)} collectors of this build are running")
    return list(found[0].glob("task/*"))


def collector(bench: Bench) -> Iterator[list[str]]:
    """the collector's CPU time with 80 ranks"""
    ranks, window = 80, 3.2
    # On fewer cores than ranks, a higher rate gives the samples that a core for each would.
    rate = max(200, 200 * ranks // len(os.sched_getaffinity(0)))
    job = bench.start(bench.wrap_ranks("perf", ranks, [bench.program("wander"), 17_000, 30], rate), None)
    time.sleep(7)
    tasks = collector_tasks(bench)
    readings = []
    for pause in (window, window, window, 0):
        readings.append(sum(int((task / "schedstat").read_text().split()[0]) for task in tasks))
        time.sleep(pause)
    bench.finish(job)
    shares = (Figure(list(map(float, readings[1:]))) - Figure(list(map(float, readings)))) * (1e-7 / window)
    yield row("The collector with 80 ranks and 16,000 samples a second, of one core", shares, "%", 0.5)


def lammps(bench: Bench) -> Iterator[list[str]]:
    """the size of an experiment, and the time from the job's end to its report"""
    sizes: dict[str, Figure] = {}

    def after_the_end(tool: str) -> float:
        job = bench.start(
            bench.wrap_ranks(tool, 2, bench.lammps(2, 0.1 if tool == "none" else 4), 1000), subprocess.PIPE
        )
        assert job.stdout is not None
        end = max(time.perf_counter() if "Total wall time" in line else 0 for line in job.stdout)
        bench.finish(job)
        if tool == "ovcollect":
            bench.report(bench.output, "--view", "functions")
        elif tool == "perf dwarf":
            bench.run(["perf", "report", "--stdio", "-i", bench.output])
        elif tool == "hpcrun":
            bench.run([need("hpcprof"), "-o", bench.new_path(), bench.output])
        seconds = time.perf_counter() - end
        sizes.setdefault(tool, Figure([])).values.append(size_of(bench.output) / 1000)
        return seconds

    peers = [peer for peer in bench.peers if peer != "gperftools"]
    found = bench.compare(["none", "ovcollect", *peers], after_the_end, 3)
    what = "Experiment of 2 ranks of LAMMPS, 4 s at 1 kHz"
    yield row(what, sizes["ovcollect"], "KB", 57, {peer: sizes[peer] for peer in peers})
    what = "From the end of that job to its summary and its functions and loops"
    yield row(
        what, found["ovcollect"] - found["none"], "s", 0.13, {p: found[p] - found["none"] for p in peers}
    )


def long_runs(bench: Bench) -> Iterator[list[str]]:
    """bytes, memory and file operations of long runs, on a simulated clock"""
    trace = bench.folder / "trace"

    def simulate(seconds: int) -> tuple[Figure, Figure, Figure, int, Figure]:
        source, folder = bench.real_experiment, bench.new_path()
        tracer = [need("strace"), "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", trace]
        resident = bench.run([*tracer, bench.program("simulate-long-run"), source, folder, seconds]).numbers()
        operations = sum(f'"{folder}' in line for line in trace.read_text().splitlines())
        (process,) = folder.glob("host-*/*.ovp")
        return (
            Figure([size_of(folder)]),
            Figure([resident["resident"]]),
            Figure([size_of(process)]),
            operations,
            Figure([resident["stale"]]),
        )

    minute, ten, day = simulate(60), simulate(600), simulate(24 * 3600)
    yield row("Ten simulated minutes of LAMMPS over one: bytes", ten[0] / minute[0], "×", 2)
    yield row("… memory of the collector and the shared tables", ten[1] / minute[1], "×", 2)
    yield row("A simulated day: the file of a rank with one thread", day[2] * 0.001, "KB", 100)
    yield row("… metadata operations in the folder, a minute", Figure([day[3] / (24 * 60)]), "", 1)
    yield row("… the greatest age of `--view now` in its last minute", day[4], "s", 2)
