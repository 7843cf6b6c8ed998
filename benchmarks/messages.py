"""What counting MPI's calls costs: in each call, and in a report on a large all-to-all job."""

import os
import re
import shutil
from typing import Iterator

from bench import Bench, Figure, row, size_of
from reporting import timed_reports

ALL_TO_ALL_RANKS = 10_000


def counting_tools(bench: Bench) -> dict[str, list[object]]:
    """What to put before a program. mpiP is in no distribution, so MPIP_LIBRARY names its libmpiP.so."""
    tools: dict[str, list[object]] = {"none": []}
    tools["ovcollect"] = [bench.ovcollect, "-q", "--replace", "-o", "calls", "--"]
    if library := os.environ.get("MPIP_LIBRARY"):
        tools["mpiP"] = [f"LD_PRELOAD={library}"]
        tools["mpiP with no sites"] = [f"LD_PRELOAD={library}", "MPIP=-k 0"]
    if eztrace := shutil.which("eztrace"):
        tools["EZTrace"] = [eztrace, "-t", "openmpi", "-o", "trace"]
    return tools


def mpi_calls(bench: Bench) -> Iterator[list[str]]:
    """the time that counting adds to an MPI call, beside mpiP and EZTrace"""
    tools = counting_tools(bench)
    times: dict[str, dict[str, Figure]] = {}
    for _ in range(5):
        for tool, prefix in tools.items():
            shutil.rmtree(bench.folder / "trace", ignore_errors=True)
            output = bench.run([*prefix, bench.program("mpi_calls"), 200]).output
            for calls, time in re.findall(r"^(MPI_\S+) ([\d.]+)$", output, re.MULTILINE):
                each = float(time) / calls.count("MPI_")
                times.setdefault(calls, {}).setdefault(tool, Figure([])).values.append(each)
    for calls, figures in times.items():
        bare = figures.pop("none")
        added = {tool: figure - bare for tool, figure in figures.items()}
        names = ", ".join(f"`{name}`" for name in calls.split("+"))
        what = f"Added to a call of {names} ({bare.median:.0f} ns bare)"
        yield row(what, added.pop("ovcollect"), "ns", 50, added)


def all_to_all(bench: Bench) -> Iterator[list[str]]:
    """reports on a generated job in which 10,000 ranks all send to one another"""
    source, folder = bench.real_experiment, bench.new_path()
    ranks = peers = ALL_TO_ALL_RANKS
    bench.run([bench.program("generate-experiment"), source, folder, ranks, 1, 1000, peers])
    seconds, megabytes = timed_reports(bench, folder, 3)
    yield row("Report on 10,000 ranks that all send to one another, generated", seconds, "s", 10)
    yield row("… its memory", megabytes, "MB", 1000)
    yield row("… the size of that experiment", Figure([size_of(folder) / 1e6]), "MB")
    for options in (["--view", "messages", "--format", "json"], ["--format", "html"]):
        yield row(f"… `{' '.join(options)}`", Figure([bench.report(folder, *options).seconds]), "s")
