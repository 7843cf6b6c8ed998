"""What a whole job loses, with every process of the profiler counted."""

import time
from typing import Iterator

from bench import Bench, Command, Figure, need, row

RATE, HIGH_RATE = 193, 2000
LONG_JOB_S = 300


def lost_percent(bench: Bench, tool: str, rate: int | None, seconds: float) -> float:
    return bench.run(bench.wrap(tool, [bench.program("full_node"), seconds], rate)).numbers()["lost"]


def shares(bench: Bench, rate: int, seconds: float, rounds: int) -> tuple[Figure, dict[str, Figure], Figure]:
    """Ours and each peer's, less the bare run's, which comes last. hpcrun also runs on its default timer."""
    peers = [peer for peer in bench.peers if peer != "gperftools"]
    peers += ["hpcrun's default"] if "hpcrun" in peers and rate == RATE else []

    def trial(tool: str) -> float:
        if tool == "hpcrun's default":
            return lost_percent(bench, "hpcrun", None, seconds)
        return lost_percent(bench, tool, rate, seconds)

    found = bench.compare(["none", "ovcollect", *peers], trial, rounds)
    bare = found["none"]
    return found["ovcollect"] - bare, {peer: found[peer] - bare for peer in peers}, bare


def least(peers: dict[str, Figure], divisor: int = 1) -> float | None:
    return round(min(peer.median for peer in peers.values()) / divisor, 3) if peers else None


def node(bench: Bench) -> Iterator[list[str]]:
    """the share of a full node, at a fixed rate"""
    ours, peers, _ = shares(bench, RATE, 2, 5)
    yield row(f"Share of a full node, at a fixed {RATE} Hz", ours, "%", least(peers), peers)
    ours, peers, _ = shares(bench, HIGH_RATE, 1, 3)
    scaled = {name: peer * (RATE / HIGH_RATE) for name, peer in peers.items()}
    yield row(f"… measured at {HIGH_RATE:,} Hz, and scaled", ours * (RATE / HIGH_RATE), "%", peers=scaled)


def long_job(bench: Bench) -> Iterator[list[str]]:
    """the same at default settings, over five minutes"""
    fixed, peers, bare = shares(bench, RATE, 2, 5)
    ours = Figure([lost_percent(bench, "ovcollect", None, LONG_JOB_S) - bare.median])
    rate = bench.quality(bench.output)["rate_hz"]
    yield row("Share of a full node, at default settings, over 5 minutes", ours, "%", least(peers, 3), peers)
    yield row("… predicted from the fixed rate and the number of samples", fixed * (rate / RATE), "%")
    yield row("… samples of each thread", Figure([rate * LONG_JOB_S]), "")


def short_processes(bench: Bench) -> Iterator[list[str]]:
    """the time added to each of 5,000 short processes"""

    def trial(tool: str) -> float:
        return bench.run(bench.wrap(tool, [bench.program("spawns")], None)).numbers()["process"] / 1e6

    found = bench.compare(["none", "ovcollect"], trial, 3)
    yield row("Added to each of 5,000 short processes", found["ovcollect"] - found["none"], "ms", 0.3)


def jobs(bench: Bench) -> Iterator[list[str]]:
    """the slowdown of LAMMPS and of any --job, at default settings"""
    lammps: list[object] = [need("mpirun"), "--oversubscribe", "-n", 2, *bench.lammps(2, 2)]
    commands: list[tuple[str, Command]] = [("LAMMPS", lammps), *bench.jobs()]
    for name, job in commands:

        def trial(tool: str) -> float:
            time.sleep(0.05)  # The last trial's collector ends meanwhile.
            return bench.run(bench.wrap(tool, job, None)).seconds

        found = bench.compare(["none", "ovcollect"], trial, 5)
        what = f"Slowdown of {name}, a job of {found['none'].median:.1f} s, start and exit included"
        yield row(what, (found["ovcollect"] - found["none"]) / found["none"] * 100, "%")
