"""Loads every library in a folder, and works in each for a moment."""

import ctypes
import pathlib
import sys

for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    ctypes.CDLL(str(path)).work(3000)
