"""What scripts/test-python runs besides test_python.py. CI has neither of these interpreters."""

import os

import pytest
from pythons import RATE, ms_through, ms_under


def test_a_version_that_is_too_old(ov, build):
    run = ov.collect([os.environ["OVCOLLECT_OLD_PYTHON"], build("python/reuse.py")], rate=RATE)
    (warning,) = run.report()["warnings"]
    assert "older than 3.9" in warning
    stacks = run.stacks()
    assert ms_under(stacks, "[Python]") > 0.9 * sum(stacks.values()) / 1000


def test_numba(ov, build):
    run = ov.collect([os.environ["OVCOLLECT_NUMBA_PYTHON"], build("python/compiled.py")], rate=1000)
    stacks = run.stacks()
    (name,) = {frame for stack in stacks for frame in stack if frame.startswith("__main__::harmonic")}
    named = ms_through(stacks, "_start", "<module>", "drive", name)
    assert named == pytest.approx(float(run.stdout), rel=0.05)
