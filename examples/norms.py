"""An mpi4py program with two common faults. docs/python.md profiles it.

    mpirun -n 2 python3 norms.py [STEPS] [--fixed]
"""

import sys
import time

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

Array = NDArray[np.float64]

world = MPI.COMM_WORLD
right, left = (world.rank + 1) % world.size, (world.rank - 1) % world.size


def norm(values: Array) -> float:
    total = 0.0
    for x in values:
        total += x * x  # One element at a time, in the interpreter.
    return total


def exchange(values: Array) -> None:
    rows = list(enumerate(values[:50_000].tolist()))
    world.sendrecv(rows, dest=right, source=left)  # Pickles each row.


def norm_fixed(values: Array) -> float:
    return float(values @ values)


def exchange_fixed(values: Array) -> None:
    world.Sendrecv_replace(values[:50_000].copy(), dest=right, source=left)


def main() -> None:
    is_fixed = "--fixed" in sys.argv
    steps = next((int(word) for word in sys.argv[1:] if word.isdigit()), 40)
    values = np.random.rand(400_000)
    in_norm = in_exchange = 0.0
    for _ in range(steps):
        start = time.thread_time()
        (norm_fixed if is_fixed else norm)(values)
        middle = time.thread_time()
        (exchange_fixed if is_fixed else exchange)(values)
        in_norm += middle - start
        in_exchange += time.thread_time() - middle
    sys.stdout.write(f"rank {world.rank}: {in_norm:.3f} s in norm, {in_exchange:.3f} s in exchange\n")


main()
