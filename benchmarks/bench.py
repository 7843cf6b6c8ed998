"""What all benchmarks need: timed commands, profilers to wrap them in, and figures with their spread."""

import functools
import glob
import itertools
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, Sequence

Command = Sequence[object]
ENGINES = ["perf", "timer"]
PROGRAMS = Path(__file__).resolve().parent / "programs"


class Unavailable(Exception):
    """The benchmark can't run here. The text says why."""


@dataclass
class Figure:
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __sub__(self, other: "Figure") -> "Figure":
        """Differences within each round, which cancel the machine's drift."""
        return Figure([a - b for a, b in zip(self.values, other.values)])

    def __truediv__(self, other: "Figure") -> "Figure":
        return Figure([a / b for a, b in zip(self.values, other.values)])

    def __mul__(self, factor: float) -> "Figure":
        return Figure([value * factor for value in self.values])

    def show(self, unit: str) -> str:
        """The median, and half the distance between the quartiles."""
        digits = max(0, 2 - math.floor(math.log10(abs(self.median)))) if self.median else 0
        text = f"{self.median:,.{min(digits, 3)}f}"
        if len(self.values) > 2:
            low, _, high = statistics.quantiles(self.values, method="inclusive")
            text += f" ± {(high - low) / 2:,.{min(digits, 3)}f}"
        return text + (unit if unit in ("×", "%", "") else " " + unit)


def row(
    what: str, ours: Figure, unit: str, most: float | None = None, peers: Mapping[str, Figure] = {}
) -> list[str]:
    """A line of the table. `most` is the target, and each peer is also given as a multiple of ours."""
    target = "" if most is None else f"≤ {most:,g}{unit if unit in '×%' else ' ' + unit}"
    if most is not None and ours.median > most:
        target += ": **missed**"
    others = [
        f"{name} {peer.show(unit)}"
        + (f" ({peer.median / ours.median:,.1f}×)" if min(ours.median, peer.median) > 0 else "")
        for name, peer in peers.items()
    ]
    return [what, ours.show(unit), target, "; ".join(others)]


def interleave(trials: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, Figure]:
    """Runs each trial once a round, in an order that rotates."""
    names = list(trials)
    figures = {name: Figure([]) for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            figures[name].values.append(trials[name]())
    return figures


@dataclass
class Outcome:
    seconds: float
    peak_bytes: int
    output: str

    def numbers(self) -> dict[str, float]:
        """Of a program that prints a name and a number on each line."""
        return {name: float(value) for name, value in map(str.split, self.output.splitlines())}


def need(tool: str) -> str:
    path = shutil.which(tool)
    if path is None:
        raise Unavailable(f"{tool} is not on the PATH")
    return path


def is_setting(word: str) -> bool:
    return "=" in word and word.split("=")[0].isupper()


def size_of(path: Path) -> int:
    return sum(each.stat().st_size for each in [path, *path.rglob("*")] if each.is_file())


class Bench:
    def __init__(self, build: Path, folder: Path, extra_jobs: list[str]) -> None:
        self.build = build
        self.folder = folder
        self.extra_jobs = extra_jobs
        self.ovcollect = build / "bin" / "ovcollect"
        self.serial = itertools.count()
        self.output = folder  # Where the profiler of the last wrapped command writes.
        self.gperftools = next(
            iter(glob.glob("/usr/lib*/**/libprofiler.so.0") + glob.glob("/usr/lib*/libprofiler.so.0")), ""
        )
        self.environment = {
            **os.environ,
            "OMP_NUM_THREADS": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            # Shared memory only: probing for networks would be most of an empty job.
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
            "OMPI_MCA_ess_singleton_isolated": "1",
            "HWLOC_COMPONENTS": "-gl,-opencl,-pci",
        }

    def program(self, name: str) -> Path:
        return self.build / "benchmarks" / name

    def new_path(self) -> Path:
        return self.folder / f"output-{next(self.serial)}"

    def start(self, command: Command, output: Any) -> "subprocess.Popen[str]":
        """Leading NAME=VALUE words go to the environment, as in a shell."""
        words = [str(word) for word in command]
        settings = itertools.takewhile(is_setting, words)
        line = list(itertools.dropwhile(is_setting, words))
        environment = self.environment | dict(setting.split("=", 1) for setting in settings)
        with open(self.folder / "errors", "w") as errors:
            return subprocess.Popen(
                line,
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                text=True,
            )

    def finish(self, process: "subprocess.Popen[str]") -> int:
        """Returns the peak memory of the largest process."""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors = (self.folder / "errors").read_text().strip()[-400:]
            raise Unavailable(f"{process.args!r} ended with status {process.returncode}: {errors}")
        return int(usage.ru_maxrss) * 1024

    def run(self, command: Command) -> Outcome:
        with open(self.folder / "output", "w+") as output:
            start = time.perf_counter()
            peak = self.finish(self.start(command, output))
            seconds = time.perf_counter() - start
            output.seek(0)
            return Outcome(seconds, peak, output.read())

    @functools.cached_property
    def peers(self) -> list[str]:
        """The other profilers that work here."""
        found = []
        for peer in ["perf dwarf", "gperftools", "hpcrun"]:
            try:
                self.run(self.wrap(peer, ["/bin/true"]))
                found.append(peer)
            except Unavailable as reason:
                print(f"{peer} is left out: {reason}", file=sys.stderr)
        return found

    def wrap(self, tool: str, command: Command, rate: int | None = 200) -> list[object]:
        """The command under a peer, one of our engines, "ovcollect", "preloaded", or "none".

        With no rate, ovcollect and hpcrun have their default settings.
        """
        out = self.output = self.new_path()
        prefix: list[object] = []
        if tool in ("perf dwarf", "interrupt"):
            prefix = [need("perf"), "record", "-q", "-N", "-e", "task-clock:u", "-F", rate, "-o", out]
            prefix += ["--call-graph", "dwarf", "--"] if tool == "perf dwarf" else ["--no-bpf-event", "--"]
        elif tool == "gperftools":
            if not self.gperftools:
                raise Unavailable("libprofiler.so.0 is not installed")
            prefix = [f"LD_PRELOAD={self.gperftools}", f"CPUPROFILE={out}", f"CPUPROFILE_FREQUENCY={rate}"]
        elif tool == "empty handler":
            prefix = [f"LD_PRELOAD={self.program('libempty_handler.so')}", f"RATE={rate}"]
        elif tool == "hpcrun":
            prefix = [need("hpcrun"), "-o", out, *(["-e", f"cpu-clock@f{rate}"] if rate else [])]
        elif tool == "preloaded":
            prefix = [f"LD_PRELOAD={self.build / 'lib' / 'libovcollect.so'}", f"OVCOLLECT_XP={out}"]
        elif tool != "none":
            engine = tool if tool in ENGINES else "auto"
            fixed: list[object] = ["-F", rate] if rate else []
            prefix = [self.ovcollect, "-q", "-o", out, "--engine", engine, *fixed, "--"]
        return [*prefix, *command]

    def wrap_ranks(self, tool: str, ranks: int, command: Command, rate: int = 200) -> list[object]:
        """An MPI job under a tool. Ours ends with its summary."""
        launcher = [need("mpirun"), "--oversubscribe", "-n", ranks]
        if tool in ("gperftools", "hpcrun"):
            return [*launcher, "env", *self.wrap(tool, command, rate)]
        line = self.wrap(tool, [*launcher, *command], rate)
        return [word for word in line if word != "-q"] if tool == "ovcollect" else line

    def compare(self, tools: Iterable[str], trial: Callable[[str], float], rounds: int) -> dict[str, Figure]:
        return interleave({tool: functools.partial(trial, tool) for tool in tools}, rounds)

    def report(self, experiment: Path, *options: object) -> Outcome:
        return self.run([self.ovcollect, "report", experiment, *options, "-o", self.folder / "report"])

    def quality(self, experiment: Path) -> dict[str, Any]:
        self.report(experiment, "--format", "json")
        return dict(json.loads((self.folder / "report").read_text())["quality"])

    def lammps(self, ranks: int, seconds: float) -> list[object]:
        """The command of each rank, for a run of about that length."""
        return self.lammps_steps(round(seconds * ranks * self.lammps_rate))

    def lammps_steps(self, steps: int) -> list[object]:
        return [need("lmp"), "-log", "none", "-var", "steps", steps, "-in", PROGRAMS / "in.liquid"]

    @functools.cached_property
    def lammps_rate(self) -> float:
        return 200 / loop_time(self.run(self.lammps_steps(200)))

    @functools.cached_property
    def real_experiment(self) -> Path:
        """A run of LAMMPS with as many samples in a rank as five minutes give at the default rate."""
        self.run(self.wrap_ranks("ovcollect", 2, self.lammps(2, 4), 10_000))
        return self.output

    def jobs(self) -> list[tuple[str, list[str]]]:
        return [(Path(words[-1]).name, list(words)) for words in map(shlex.split, self.extra_jobs)]


def loop_time(lammps: Outcome) -> float:
    return float(lammps.output.split("Loop time of ")[1].split()[0])
