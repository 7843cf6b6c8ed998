"""Sets the saving that each finding promises beside what following its advice really saves."""

import contextlib
import functools
import json
import os
import subprocess
from typing import Iterator

from bench import Bench, Figure, interleave, need
from corpus import pairs

ROUNDS = 3
TARGET_PCT = 30


def command_of(bench: Bench, pair: pairs.Pair, variant: pairs.Variant) -> list[object]:
    """Builds one side of a pair, and gives the command that runs it."""
    program = source = pairs.FOLDER / pair.source
    if source.suffix != ".py":
        program = bench.new_path()
        compiler = need("mpicc" if pair.ranks else "gcc")
        flags = ["-O2", "-g", "-pthread", *pair.compiler_flags(variant), "-lm"]
        bench.run([compiler, "-o", program, source, *flags])
    command: list[object] = [program, *pair.arguments(variant)]
    if pair.ranks:
        return [need("mpirun"), "--oversubscribe", "--bind-to", "none", "-n", pair.ranks, *command]
    return command


@contextlib.contextmanager
def neighbour_of(variant: pairs.Variant) -> Iterator[None]:
    neighbour = subprocess.Popen(pairs.neighbour_command()) if variant.neighbour else None
    try:
        yield
    finally:
        if neighbour:
            neighbour.kill()
            neighbour.wait()


def compare_pair(bench: Bench, pair: pairs.Pair) -> list[str]:
    settings = [f"{name}={value}" for name, value in pair.environment.items()]
    faulty, fixed = (command_of(bench, pair, variant) for variant in (pair.faulty, pair.fixed))
    experiment = bench.new_path()
    with neighbour_of(pair.faulty):
        options = pair.faulty.options.split() or ["--rate", "1000"]
        bench.run([*settings, bench.ovcollect, "-q", "-o", experiment, *options, "--", *faulty])
    bench.report(experiment, "--format", "json")
    findings = json.loads((bench.folder / "report").read_text())["findings"]
    finding = next((each for each in findings if each["id"] == pair.finding), None)
    names = [f"`{pair.finding}`", pair.name.replace("_", " ")]
    if finding is None or finding["saving_s"] is None:
        return [*names, "none given" if finding else "**not found**", "", ""]

    def wall(variant: pairs.Variant, command: list[object]) -> float:
        with neighbour_of(variant):
            return pairs.timers(bench.run([*settings, *command]).output).wall_s

    trials = {
        "faulty": functools.partial(wall, pair.faulty, faulty),
        "fixed": functools.partial(wall, pair.fixed, fixed),
    }
    walls = interleave(trials, ROUNDS)
    real = (walls["faulty"] - walls["fixed"]) * 1000
    promised = Figure([1000 * finding["saving_s"]])
    error = 100 * (promised.median / real.median - 1)
    verdict = f"{error:+.0f}%" + (": **missed**" if abs(error) > TARGET_PCT else "")
    return [*names, f"{promised.show('ms')}, {finding['saving_basis']}", real.show("ms"), verdict]


def savings(bench: Bench) -> Iterator[list[str]]:
    """Each finding's promised saving, and the real one. CORPUS_PAIRS=a,b runs only those pairs."""
    yield ["Finding", "Program", "Promised saving", "Real saving", f"Error (target: within {TARGET_PCT}%)"]
    chosen = os.environ.get("CORPUS_PAIRS")
    for pair in pairs.PAIRS:
        if not pair.faulty.is_killed and (chosen is None or pair.name in chosen.split(",")):
            yield compare_pair(bench, pair)
