"""Loops, lines and OpenMP regions of real programs whose answers are known."""

import shutil

import pytest

import harness
import tolerance
from corpus import pairs
from marks import line_of

RATE = 1000
PERIOD = tolerance.period_ms(RATE)


def inner_loops(loops):
    for loop in loops:
        yield from inner_loops(loop["loops"]) if loop["loops"] else [loop]


@pytest.mark.parametrize("flags", ["-O2", "-O3 -march=native"])
@pytest.mark.parametrize("compiler", ["gcc", "clang", "gfortran"])
def test_loops_have_their_known_shares(ov, build, compiler, flags):
    source = "loop_shares.f90" if compiler == "gfortran" else "loop_shares.c"
    report = ov.collect([build(source, compiler=compiler, flags=flags)], rate=2000).report()
    loops = list(inner_loops(loop for function in report["functions"] for loop in function["loops"]))
    samples = report["quality"]["samples"]
    for mark, share in [("sixty", 60), ("thirty", 30), ("ten", 10)]:
        line = line_of(source, mark)
        found = sum(loop["coverage_pct"] for loop in loops if loop["last_line"] == line)
        assert found == tolerance.share(share, samples), loops


def assert_work_of_200_and_50(run, region):
    """A region's work includes the wait for a CPU. The CPU time is known, and the program timed the rest.

    A thread's wait for a CPU is spread over all that it did, so its work can get any part of that wait.
    """
    threads = sorted(region["threads"], key=lambda thread: thread["omp_thread"])
    cpu_wait_ms = 1000 * pairs.timers(run.stdout).cpu_wait_s
    for thread, cpu_ms in zip(threads, [200, 50], strict=True):
        error = tolerance.in_stretches(cpu_ms, PERIOD, 4).tolerance
        assert cpu_ms - error <= 1000 * thread["work_s"] <= cpu_ms + cpu_wait_ms + error
    # On a busy machine those bounds are wide, but each thread's CPU time in work() is not.
    for number, cpu_ms in enumerate([200, 50]):
        work = harness.function(run.report("--view", "functions", "--thread", number), "work")
        assert 1000 * work["with_callees_s"] == tolerance.in_stretches(cpu_ms, PERIOD, 4)


@pytest.mark.parametrize("policy", ["active", "passive"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_region_joins_the_tree_and_counts_its_waiting(ov, build, compiler, policy):
    program = build("regions.c", compiler=compiler, flags="-fopenmp")
    run = ov.collect([program, "plain"], rate=RATE, env={"OMP_WAIT_POLICY": policy})
    assert all("main" in stack for stack in run.stacks() if "work" in stack)

    [region] = run.report("--view", "openmp")["openmp_regions"]
    assert f"line {line_of('regions.c', 'plain')}" in region["name"]
    assert_work_of_200_and_50(run, region)
    for thread in region["threads"]:
        assert thread["work_s"] + thread["waiting_s"] == pytest.approx(region["wall_s"], abs=1e-5)
    timers = pairs.timers(run.stdout)
    assert 0.2 <= region["wall_s"] <= timers.wall_s + 1e-4  # The program prints four decimals.
    # A wait for a CPU can count as the faster thread's work. A third of the 150 ms still leaves a clear gap.
    assert region["imbalanced"] or timers.cpu_wait_s > 0.05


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
    run = ov.collect([program, mode], rate=RATE, env={"OMP_WAIT_POLICY": "passive"})
    [region] = run.report("--view", "openmp")["openmp_regions"]
    assert_work_of_200_and_50(run, region)
    numbers = [thread["omp_thread"] for thread in harness.threads(run.report())]
    assert sorted(number for number in numbers if number is not None) == [0, 1]


def test_the_hottest_line_is_the_loop(ov, build):
    source = pairs.FOLDER / "hot_loops.c"
    report = ov.collect([build(source), "serial_sum"], rate=RATE).report("--view", "source")
    hottest = report["lines"][0]
    assert hottest["line"] == line_of(source, "sum")
    assert hottest["coverage_pct"] == tolerance.share(99, report["quality"]["samples"])


def test_names_that_no_collector_stored_are_stored_by_the_report(ov, build):
    program = ov.dir / "program"
    shutil.copy(build(pairs.FOLDER / "loops.c"), program)
    run = ov.collect([program, "count"])
    for collection in run.experiment.glob("*/*.ovc"):
        collection.unlink()
    first = run.stacks()
    program.unlink()
    assert run.stacks() == first
    assert run.report()["functions"][0]["name"] == "count_bits"
