"""NumPy arrays of 300 and 200 MiB, which it asks huge pages for, after one that is given back."""

import time

import numpy


def load():
    return numpy.ones(131072 * 100).sum()


def build():
    pressure = numpy.ones(131072 * 300)  # @pressure
    density = numpy.full(131072 * 200, 2.0)  # @density
    return pressure, density


while time.process_time() < 0.3:
    pass
load()
arrays = build()
