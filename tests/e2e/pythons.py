"""The interpreters that the Python tests run on: the system's, or those that scripts/test-python lists."""

import functools
import json
import os
import subprocess
from pathlib import Path

import harness

ALL = os.environ.get("OVCOLLECT_PYTHONS", harness.PYTHON).split(":")
RATE = 2000
PERIOD_MS = 1000 / RATE


def label(python):
    return Path(python).parents[1].name


@functools.cache
def settings(python):
    """The interpreter's build settings. Needs its headers."""
    script = "import json, sysconfig; print(json.dumps(sysconfig.get_config_vars()))"
    found = json.loads(subprocess.check_output([python, "-c", script]))
    if not Path(found["INCLUDEPY"], "Python.h").exists():
        harness.lacking("Python's headers")
    return found


def shared_library(python):
    return Path(settings(python)["LIBDIR"], f"libpython{settings(python)['LDVERSION']}.so")


def need_module(python, name):
    if subprocess.run([python, "-c", f"import {name}"], capture_output=True).returncode != 0:
        harness.lacking(name)


def is_subsequence(names, stack):
    rest = iter(stack)
    return all(name in rest for name in names)


def has_run(names, stack):
    return any(stack[start : start + len(names)] == names for start in range(len(stack)))  # noqa: E203


def ms_under(stacks, *names):
    """The time of the stacks in which these frames follow each other directly."""
    return sum(time for stack, time in stacks.items() if has_run(names, stack)) / 1000


def ms_through(stacks, *names):
    """The same, with any frames between them."""
    return sum(time for stack, time in stacks.items() if is_subsequence(names, stack)) / 1000


def line_of(path, text):
    (number,) = [n for n, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line]
    return number


def line_ms(report, path, text):
    """The time of the one source line that holds `text`, with its callees, in a report of the source view."""
    place = (str(path), line_of(path, text))
    shares = [row["with_callees_pct"] for row in report["lines"] if (row["file"], row["line"]) == place]
    return max(shares, default=0) * report["total_time_s"] * 10
