"""An experiment that a released ovcollect stored opens whole in this one. Never regenerate these fixtures."""

import shutil

import pytest
from harness import ROOT, make_readable, processes


def test_format_1(ov):
    """examples/heat.c for 400 steps, on 2 ranks of 2 threads, with -e page-faults."""
    experiment = shutil.copytree(ROOT / "tests/fixtures/format-1", ov.dir / "stored")
    make_readable(experiment)
    report = ov.report(experiment)

    assert report["warnings"] == []
    assert report["command"] == ["mpirun", "--bind-to", "none", "-n", "2", "./heat", "400"]
    assert (report["wall_time_s"], report["total_time_s"]) == (1.177998, 1.73385)
    assert (report["quality"]["samples"], report["quality"]["complete_stacks_pct"]) == (334, 100)
    assert report["efficiency"]["rank_balance"] == pytest.approx(0.529, abs=0.001)
    assert [(event["name"], event["count"]) for event in report["events"]] == [("page-faults", 4255)]
    assert [
        (process["rank"], process["peak_rss_bytes"], [thread["omp_thread"] for thread in process["threads"]])
        for process in processes(report)
    ] == [(0, 19890176, [0, 1, None, None]), (1, 18968576, [0, 1, None, None])]

    hottest = report["functions"][0]
    assert (hottest["name"], hottest["time_s"]) == ("react [OpenMP line 84]", 0.758471)
    assert (hottest["loops"][0]["first_line"], hottest["loops"][0]["last_line"]) == (86, 91)
    assert report["mpi_calls"][0]["name"] == "MPI_Sendrecv"
    assert report["openmp_regions"][0]["wall_s"] == 0.384547
