"""How far a sampled figure may be from the truth, given how many samples it rests on.

A bound of 4.5 standard deviations fails by chance about once in 150,000 checks.
"""

import math
import time

import pytest

SIGMAS = 4.5
DEFAULT_RATE = 193
SHORTEST_PERIOD_MS = 0.05
TICK_MS = 1000 * time.clock_getres(6)  # CLOCK_MONOTONIC_COARSE advances once a tick.


def period_ms(rate=None, engine="perf"):
    """The time that one sample stands for. The timer engine can't sample faster than the kernel's tick."""
    return max(1000 / (rate or DEFAULT_RATE), TICK_MS if engine == "timer" else SHORTEST_PERIOD_MS)


def in_stretches(ms, period, stretches=1):
    """For work of `ms` that runs in a few unbroken stretches: each can be a sample out at each end.

    A thread starts on the timer, which adds a tick. Up to 3% of its time can be kernel time with no caller.
    """
    edges = min(2 * stretches, SIGMAS * math.sqrt(stretches / 2))
    return pytest.approx(ms, abs=edges * period + TICK_MS + 0.03 * ms)


def at_random(ms, period, total_ms=math.inf):
    """For work of `ms`, out of `total_ms`, in pieces shorter than a period: each sample is a draw."""
    return pytest.approx(ms, abs=SIGMAS * math.sqrt(ms * period * max(1 - ms / total_ms, 0)) + period)


def share(percent, samples):
    """For a percentage of `samples` independent samples."""
    part = percent / 100
    return pytest.approx(percent, abs=100 * (SIGMAS * math.sqrt(part * (1 - part) / samples) + 1 / samples))
