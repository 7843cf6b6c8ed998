"""Waiting in MPI is charged to the function and the ranks that caused it."""

import harness
import pytest
from mpi_checks import marked_line

DELAY_S = 8 * 0.030  # In all, for each rank that waits.


def run_delays(ov, build, pattern, ranks):
    command = [*harness.mpirun(ranks), build("mpi/delays.c", mpi="openmpi"), pattern]
    return ov.collect(command, env={"OMPI_MCA_mpi_yield_when_idle": 1}).report("--view", "mpi")


@pytest.mark.parametrize(
    "pattern, ranks, late",
    [
        ("last_rank", 3, [2]),
        ("by_turns", 3, [0, 1, 2]),
        ("once", 2, [1]),
        ("send_by_turns", 2, [0, 1]),
        ("poll_by_turns", 2, [0, 1]),
        ("chain", 4, [0]),
    ],
)
def test_a_planted_delay_is_named(ov, build, pattern, ranks, late):
    report = run_delays(ov, build, pattern, ranks)
    first, *others = report["delays"]
    assert (first["name"], first["line"]) == ("planted_delay", marked_line("mpi/delays.c", "delay"))
    assert first["ranks"] == late
    assert 0.8 * DELAY_S * (ranks - 1) <= first["wait_caused_s"] <= report["mpi"]["wait_s"] + 1e-5
    assert "shared_work" not in [delay["name"] for delay in others]


def test_ranks_that_take_turns_lose_their_time_to_serialisation(ov, build):
    report = run_delays(ov, build, "by_turns", 2)
    efficiency = report["efficiency"]
    assert efficiency["serialisation"] * efficiency["transfer"] == pytest.approx(efficiency["communication"])
    assert efficiency["transfer"] > 0.98 and efficiency["serialisation"] < 0.87
    assert report["mpi"]["transfer_s"] < 0.02 < 0.9 * DELAY_S < report["mpi"]["wait_s"]


def test_equal_ranks_are_not_blamed(ov, build):
    assert run_delays(ov, build, "none", 2)["delays"] == []
