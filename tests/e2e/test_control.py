"""--delay, and pause and resume from inside the program."""

import harness
import pytest
from hazards import about, each_setup, ms_in, profile

HEADER = f"-I{harness.BUILD / 'include'}"


def life_s(run):
    """The longest life of a process, pauses included."""
    return max(host["timings_us"]["inherit_sampler"]["RUN"] for host in run.report()["hosts"]) / 1e6


def expect_the_pause_left_out(run, workers):
    stacks = run.stacks("--clock", "wall")
    assert ms_in(stacks, "unwanted") == 0
    threads = sorted(harness.threads(run.report()), key=lambda thread: -thread["time_s"])[:workers]
    for thread in threads:
        # The pause holds 100 ms of work and 100 ms of sleep.
        assert thread["elapsed_s"] <= life_s(run) - 0.2
    assert ms_in(run.stacks(), "work") == about(160 * workers, run, 2 * workers)
    return threads


def test_the_header_does_nothing_without_the_profiler(ov, build):
    assert ov.run([build("pauses.c", flags=HEADER)]).stdout == "0\n"


@each_setup
def test_the_header_pauses_all_threads_and_their_children(ov, build, setup):
    run = profile(ov, build, setup, [build("pauses.c", flags=HEADER)], rate=1000, env={"FORK": 1})
    assert run.stdout == "3\n"
    threads = expect_the_pause_left_out(run, 2)
    assert [thread["time_s"] * 1000 for thread in threads] == [about(160, run)] * 2


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpi_pcontrol(ov, build, mpi):
    run = ov.collect([*harness.mpirun(2, mpi), build("pauses.c", flags="-DWITH_MPI", mpi=mpi)], rate=1000)
    assert run.stdout == "3\n3\n"
    expect_the_pause_left_out(run, 4)


@each_setup
def test_a_delay_leaves_out_the_start(ov, build, setup):
    run = profile(ov, build, setup, [build("busy.c"), 20, 500], rate=1000, options=["--delay", "0.3"])
    (thread,) = harness.threads(run.report())
    assert 0.1 < life_s(run) - thread["elapsed_s"] < 0.31
    assert 0.2 <= thread["time_s"] <= min(thread["elapsed_s"], 0.51)
    stacks = run.stacks()
    assert (ms_in(stacks, "first_work"), ms_in(stacks, "second_work")) == (0, about(thread["time_s"] * 1000))


@pytest.mark.parametrize("event", ["pause", "kill"])
def test_a_region_that_holds_a_pause_or_never_closes_keeps_its_time(ov, build, event):
    run = ov.collect([build("long_region.c", flags=f"{HEADER} -fopenmp"), event], rate=1000, check=False)
    report = run.report("--view", "openmp")
    [region] = report["openmp_regions"]
    assert 0.1 <= region["wall_s"] <= max(thread["elapsed_s"] for thread in harness.threads(run.report()))


def test_pauses_shorter_than_a_tick_are_exact_for_their_caller(ov, build):
    run = ov.collect([build("long_region.c", flags=f"{HEADER} -fopenmp"), "flicker"])
    (thread,) = harness.threads(run.report())
    assert thread["time_s"] * 1000 == pytest.approx(float(run.stdout), rel=0.1)
