"""NumPy on scalars and on whole arrays. Runs the functions whose names start with its argument."""

import sys
import time

import numpy as np

values = np.random.rand(20_000)
many = np.random.rand(100_000)
out = np.empty_like(many)


def scalar_arithmetic():
    total = 0.0
    for x in values:
        total += x * x


def scalar_indexing():
    for i in range(1, len(values)):
        out[i] = values[i] - values[i - 1]


def scalar_functions():
    for x in values[:5000]:
        np.sqrt(x)


def array_arithmetic():
    np.divide(many, many, out=out)


def array_functions():
    np.sin(many, out=out)


def array_sort():
    np.sort(many)


def array_random():
    np.random.standard_normal(100_000)


for name, function in list(globals().items()):
    start = time.process_time()
    while name.startswith(sys.argv[1]) and time.process_time() - start < 0.08:
        function()
