"""Finds the lines that test programs mark with a comment such as `// @write`."""

from harness import PROGRAMS


def line_of(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f" @{mark}")]
    return number
