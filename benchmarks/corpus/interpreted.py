#!/usr/bin/python3
"""A sum of squares, one element at a time or on the whole array. Usage: interpreted.py PAIR [fixed]"""

import sys
import time
from pathlib import Path
from typing import Any

START = time.monotonic()

import numpy as np  # noqa: E402


def sum_squares(values: Any) -> float:
    if "fixed" in sys.argv:
        return float(np.dot(values, values))
    total = 0.0
    for value in values:
        total += value * value  # @element
    return total


for _ in range(50):
    sum_squares(np.ones(100_000))
waited_ns = int(Path("/proc/self/schedstat").read_text().split()[1])
print(f"corpus: wall_s={time.monotonic() - START:.4f} cpu_wait_s={waited_ns / 1e9:.4f}")
