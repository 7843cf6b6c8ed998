"""Code that a program generates as it runs gets the name that the program publishes."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("way", ["perf-map", "jitdump", "gdb", "unpublished"])
def test_generated_code_is_named(ov, build, way):
    loop = build("generated_code.c", flags="-c -DONLY_LOOP", name="loop.o")
    run = ov.collect([build("generated_code.c"), way, loop], rate=2000)
    if way == "perf-map":
        Path(run.stdout.strip()).unlink()
    name = "[generated code]" if way == "unpublished" else "generated_loop"
    stacks = run.stacks()
    named = sum(time for stack, time in stacks.items() if stack[-2:] == ("main", name))
    assert named > 0.85 * sum(stacks.values())
    if way == "jitdump":
        hottest = run.report("--view", "source")["lines"][0]
        assert (hottest["file"], hottest["line"]) == ("/src/job.jl", 17)
