"""Loops, lines and OpenMP regions of real programs whose answers are known."""

import shutil

import pytest

import harness
from marks import line_of


def inner_loops(loops):
    for loop in loops:
        yield from inner_loops(loop["loops"]) if loop["loops"] else [loop]


@pytest.mark.parametrize("flags", ["-O2", "-O3 -march=native"])
@pytest.mark.parametrize("compiler", ["gcc", "clang", "gfortran"])
def test_loops_have_their_known_shares(ov, build, compiler, flags):
    source = "loop_shares.f90" if compiler == "gfortran" else "loop_shares.c"
    report = ov.collect([build(source, compiler=compiler, flags=flags)], rate=2000).report()
    loops = list(inner_loops(loop for function in report["functions"] for loop in function["loops"]))
    for mark, share in [("sixty", 60), ("thirty", 30), ("ten", 10)]:
        line = line_of(source, mark)
        found = sum(loop["coverage_pct"] for loop in loops if loop["last_line"] == line)
        assert found == pytest.approx(share, abs=3), loops


@pytest.mark.parametrize("policy", ["active", "passive"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_region_joins_the_tree_and_counts_its_waiting(ov, build, compiler, policy):
    program = build("faults.c", compiler=compiler, flags="-fopenmp")
    run = ov.collect([program, "uneven"], rate=1000, env={"OMP_WAIT_POLICY": policy})
    working = {stack: time for stack, time in run.stacks().items() if "work" in stack}
    assert all("main" in stack for stack in working)
    assert sum(working.values()) == pytest.approx(700e3, rel=0.1)

    [region] = run.report("--view", "openmp")["openmp_regions"]
    assert f"line {line_of('faults.c', 'team')}" in region["name"]
    light, heavy = region["threads"]
    assert light["waiting_s"] > 0.35  # The other has half a second more to do, however busy the machine is.
    assert heavy["waiting_s"] < 0.2 * region["wall_s"]
    assert region["imbalanced"]


@pytest.mark.parametrize(
    "mode, compiler, flags",
    [
        ("one_team", "clang", ""),
        ("two_teams", "clang", ""),
        ("after_nowait", "clang", ""),
        ("plain", "gcc", "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables"),
    ],
)
def test_unusual_regions_have_their_team_and_its_work(ov, build, mode, compiler, flags):
    program = build("regions.c", compiler=compiler, flags=f"-fopenmp {flags}")
    run = ov.collect([program, mode], rate=1000, env={"OMP_WAIT_POLICY": "passive"})
    [region] = run.report("--view", "openmp")["openmp_regions"]
    # Work includes the wait for a CPU, so a busy machine adds to it.
    heavy, light = (thread["work_s"] for thread in region["threads"])
    assert heavy > 0.17 and light > 0.03
    numbers = [thread["omp_thread"] for thread in harness.threads(run.report())]
    assert sorted(number for number in numbers if number is not None) == [0, 1]


def test_the_hottest_line_is_the_loop(ov, build):
    run = ov.collect([build("faults.c", flags="-fopenmp"), "scalar"])
    hottest = run.report("--view", "source")["lines"][0]
    assert hottest["line"] == line_of("faults.c", "recurrence")
    assert hottest["coverage_pct"] > 85


def test_names_that_no_collector_stored_are_stored_by_the_report(ov, build):
    program = ov.dir / "program"
    shutil.copy(build("faults.c", flags="-fopenmp"), program)
    run = ov.collect([program, "healthy"])
    for collection in run.experiment.glob("*/*.ovc"):
        collection.unlink()
    first = run.stacks()
    program.unlink()
    assert run.stacks() == first
    assert harness.function(run.report(), "work")["coverage_pct"] > 85
