"""Each finding ranks first in a program that has its fault, and a healthy program gets none."""

import os

import pytest

import harness
from marks import line_of

ENVIRONMENT = {"OMP_WAIT_POLICY": "passive"}


def findings(report):
    """Less the one that other programs on a busy machine cause."""
    return [finding for finding in report["findings"] if finding["id"] != "oversubscribed"]


def assert_first(report, expected, evidence):
    first = findings(report)[0]
    assert first["id"] == expected, report["findings"]
    assert evidence in first["evidence"]


def run_fault(ov, build, mode, flags=""):
    program = build("faults.c", flags=f"-fopenmp {flags}")
    return ov.collect([program, mode], rate=1000, env=ENVIRONMENT)


def run_ranks(ov, build, ranks, mode, mpi="openmpi"):
    return ov.collect([*harness.mpirun(ranks, mpi), build("faults_mpi.c", mpi=mpi), mode], rate=1000)


def test_a_healthy_program_gets_none(ov, build):
    assert findings(run_fault(ov, build, "healthy").report()) == []


@pytest.mark.parametrize(
    "mode, flags, expected, evidence",
    [
        ("serial", "", "serial_section", "prepare"),
        ("uneven", "", "thread_imbalance", "thread 1 works for"),
        ("one_core", "", "shared_cores", "2 busy threads"),
        ("restless", "", "migrations", "moved"),
        ("scalar", "", "scalar_loop", f"recurrence (faults.c:{line_of('faults.c', 'recurrence')})"),
        ("faults", "", "kernel_time", f"faults.c:{line_of('faults.c', 'touch')}"),
        ("sleepy", "", "sleeping", "usleep"),
        ("healthy", "-O0", "unoptimised", "work"),
        ("healthy", "-g0", "no_debug_info", "faults"),
        ("brief", "", "few_samples", "Samples taken"),
    ],
)
def test_a_fault_in_one_process_ranks_first(ov, build, mode, flags, expected, evidence):
    if mode in ("one_core", "restless") and len(os.sched_getaffinity(0)) < 2:
        harness.lacking("two CPUs")
    assert_first(run_fault(ov, build, mode, flags).report(), expected, evidence)


@pytest.mark.parametrize(
    "ranks, mode, expected, evidence",
    [
        (2, "by_turns", "mpi_wait", "MPI_Bcast, called from main"),
        (1, "late", "slow_startup", "before a rank calls it"),
        (1, "helper", "busy_helper", "mostly in MPI"),
    ],
)
def test_a_fault_in_an_mpi_job_ranks_first(ov, build, ranks, mode, expected, evidence):
    assert_first(run_ranks(ov, build, ranks, mode).report(), expected, evidence)


def test_a_slow_pipe_is_io_bound_at_the_right_line(ov, build):
    run = run_fault(ov, build, "pipe")
    report = run.report()
    assert_first(report, "blocked_io", f"faults.c:{line_of('faults.c', 'write')})")
    [writer] = [thread for thread in harness.threads(report) if thread["time_s"] > 0.3]
    if writer["preempted_s"] < 1:
        assert report["verdict"]["bound"] == "io"
    stacks = run.stacks("--clock", "wall")
    blocked = sum(time for stack, time in stacks.items() if stack[-2:] == ("write", "[blocked]"))
    assert blocked == pytest.approx(1e6 * writer["blocked_s"], rel=0.2)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_ranks_that_work_one_to_three_wait_at_their_barrier(ov, build, mpi):
    run = run_ranks(ov, build, 2, "uneven", mpi)
    report = run.report()
    place = f"MPI_Barrier, called from main (faults_mpi.c:{line_of('faults_mpi.c', 'barrier')})"
    assert_first(report, "rank_imbalance", place)
    # A rank that waits may yield its CPU to other programs, which hides part of the wait.
    preempted = max(thread["preempted_s"] for thread in harness.threads(report)) / report["window_s"]
    assert report["efficiency"]["rank_balance"] == pytest.approx(2 / 3, abs=0.03 + preempted / 4)
    [barrier] = [call for call in report["mpi_calls"] if call["name"] == "MPI_Barrier"]
    assert (barrier["min_rank"], barrier["max_rank"]) == (1, 0)
