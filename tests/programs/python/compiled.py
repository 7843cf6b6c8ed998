"""A function that Numba compiles. Prints the CPU milliseconds that it ran for."""

import time

import numba


@numba.njit
def harmonic(count):
    total = 0.0
    for i in range(1, count):
        total += 1 / i
    return total


def drive():
    harmonic(400_000_000)


harmonic(2)
start = time.thread_time()
drive()
print(1000 * (time.thread_time() - start))
