"""An experiment that a released ovcollect stored opens whole in this one. Never regenerate these fixtures."""

import json
import shutil

import pytest
from harness import ROOT, make_readable, processes, threads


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


def pick(row, *keys):
    return {key: row[key] for key in keys}


def run_figures(report):
    hottest = report["functions"][:4]
    of_function = "name", "time_s", "kernel_s", "with_callees_s", "samples", "events"
    of_run = "wall_time_s", "window_s", "total_time_s", "rank_count", "thread_count", "workers"
    of_quality = "engine", "samples", "complete_stacks_pct", "unfinished_processes"
    efficiencies = "parallel", "thread_balance", "rank_balance", "communication"
    return {
        "run": pick(report, *of_run),
        "quality": pick(report["quality"], *of_quality),
        "efficiency": pick(report["efficiency"], *efficiencies),
        "events": {event["name"]: event["count"] for event in report["events"]},
        "functions": [pick(row, *of_function) for row in hottest],
        "loops": [pick(loop, "name", "time_s") for row in hottest for loop in row.get("loops", [])],
        "mpi": {call["name"]: call["time_s"] for call in report["mpi_calls"]},
        "regions": [pick(row, "name", "wall_s", "work_s", "count") for row in report["openmp_regions"]],
        "threads": [pick(thread, "time_s", "blocked_s", "samples") for thread in threads(report)],
        "timings": [host["timings_us"] for host in report["hosts"]],
    }


def study_figures(report):
    keys = "name", "workers", "wall_time_s", "speedup", "efficiency", "samples"
    return {"scaling": report["scaling"], "runs": [pick(run, *keys) for run in report["runs"]]}


def figures_of(name, report):
    """`report(FOLDER, OPTION...)` gives the JSON report of a folder inside the fixture."""
    if name == "study":
        return {"study": study_figures(report(".")), "2x1": run_figures(report("2x1"))}
    return {clock: run_figures(report(".", "--clock", clock)) for clock in ("cpu", "wall")}


def flatten(value, path=""):
    if not isinstance(value, (dict, list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flatten(item, f"{path}/{name}").items()}


@pytest.mark.parametrize("name", ["study", "killed", "events"])
def test_format_1_keeps_the_released_figures(ov, name):
    """Each is of examples/heat.c. Its .json file holds figures_of() the report of ovcollect 0.1.0."""
    experiment = shutil.copytree(ROOT / f"tests/fixtures/format-1-{name}", ov.dir / "stored")
    make_readable(experiment)
    released = json.loads((ROOT / f"tests/fixtures/format-1-{name}.json").read_text())

    figures = figures_of(name, lambda folder, *options: ov.report(experiment / folder, *options))

    # Rounding may move a sum by some microseconds.
    assert flatten(figures) == pytest.approx(flatten(released), abs=1e-4)
