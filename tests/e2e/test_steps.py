"""Steps that are found without annotations."""

import harness
import pytest
from html_reports import write_report

RATE = 1000
SLOW = [36, 73, 110, 147, 184]


def profile(ov, build, case, ranks=1):
    """With no ranks, the steps are OpenMP regions."""
    if ranks == 0:
        program = build("steps.c", flags="-fopenmp")
        return ov.collect([program, case], rate=RATE, env={"OMP_WAIT_POLICY": "passive"})
    return ov.collect([*harness.mpirun(ranks), build("steps.c", mpi="openmpi"), case], rate=RATE)


def slow_steps_finding(report):
    return next((finding for finding in report["findings"] if finding["id"] == "slow_steps"), None)


@pytest.fixture(scope="module")
def slow_run(new_ov, build):
    return profile(new_ov("steps"), build, "slow")


@pytest.mark.parametrize("ranks, marker", [(1, "MPI_Allreduce"), (0, "OpenMP region")])
def test_the_step_is_neither_the_solvers_iteration_nor_the_output(ov, build, slow_run, ranks, marker):
    run = slow_run if ranks == 1 else profile(ov, build, "slow", ranks)
    report = run.report("--view", "steps")
    steps = report["steps"]
    assert (steps["count"], steps["marker"], steps["slow_count"]) == (200, marker, 5)
    assert steps["function"].startswith("finish_step")
    # The first step, and the output after the last, are all that the two clocks can differ by.
    assert 0.25 + 199 * 0.0007 < 199 * steps["mean_s"] <= float(run.stdout.split()[1])
    assert steps["stepping_s"] == pytest.approx(199 * steps["mean_s"] + steps["typical_s"], abs=0.001)
    assert steps["setup_s"] + steps["typical_s"] >= 0.1

    slow = [step for step in report["slowest_steps"] if step["is_slow"]]
    assert sorted(step["index"] for step in slow) == SLOW
    assert {step["functions"][0]["name"] for step in slow} == {"remesh"}
    finding = slow_steps_finding(run.report())
    assert "5 of 200 steps" in finding["evidence"] and "36, 73, 110, 147, 184" in finding["evidence"]
    assert "remesh" in finding["evidence"] and "called from run_steps" in finding["evidence"]
    assert finding["saving_s"] == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_step_that_only_waited_for_a_cpu_is_not_slow(ov, build, ranks):
    report = profile(ov, build, "starved", ranks).report()
    assert (report["steps"]["count"], report["steps"]["slow_count"]) == (200, 0)
    assert report["slowest_steps"][0]["time_s"] >= 0.06
    assert slow_steps_finding(report) is None


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_losing_the_cpu_among_the_neighbours_makes_no_extra_step(ov, build, engine):
    harness.need_engine(engine)
    run = ov.collect([*harness.mpirun(1), build("mpi/halo.c", mpi="openmpi")], engine=engine)
    steps = run.report("--view", "steps")["steps"]
    # The CPU is lost within 37 loops. In the first two steps, the usual work between passes is not yet known.
    assert steps["marker"] == "MPI_Sendrecv" and 100 <= steps["count"] <= 102


def test_work_between_two_runs_of_the_loop_is_no_slow_step(ov, build):
    report = profile(ov, build, "phases").report()
    assert (report["steps"]["count"], report["steps"]["slow_count"]) == (200, 0)
    assert [step["time_s"] >= 0.15 for step in report["slowest_steps"] if step["index"] == 100] == [True]


def test_the_commands_of_an_input_script_are_no_steps(ov, build):
    steps = profile(ov, build, "script").report()["steps"]
    assert (steps["count"], steps["function"], steps["slow_count"]) == (200, "finish_step", 0)


def test_a_slower_phase_is_no_finding(ov, build):
    report = profile(ov, build, "late").report()
    assert report["steps"]["count"] == 400 and slow_steps_finding(report) is None


def test_drift(ov, build):
    report = profile(ov, build, "drift").report("--view", "steps")
    steps, blocks = report["steps"], report["step_times"]
    assert [(block["first"], block["count"]) for block in blocks] == [(1 + 8 * i, 8) for i in range(24)]
    assert all(block["mean_s"] >= (0.4 + 0.025 * block["first"]) / 1000 for block in blocks)
    assert steps["early_s"] == sorted(block["mean_s"] for block in blocks[:8])[3]
    assert steps["late_s"] == sorted(block["mean_s"] for block in blocks[-8:])[3] >= 0.004
    assert steps["drift_pct"] == pytest.approx(100 * (steps["late_s"] / steps["early_s"] - 1))
    assert steps["slow_count"] == 0


def test_a_program_with_no_steps(ov, build):
    run = ov.collect([build("named_regions.c", flags="-fopenmp"), "nest"])
    assert set(run.report("--view", "steps")["steps"].values()) == {None}
    assert "No steps are known" in run.text("--view", "steps")


def test_the_page_has_the_steps_and_the_regions(ov, build, slow_run, browser):
    browser.open(write_report(slow_run.session, slow_run.experiment).path, "regions")
    rows = browser.table("slowest-steps")
    assert sorted(int(row["index"]) for row in rows if "remesh" in row["what_ran"]) == SLOW
    run = ov.collect([build("named_regions.c", flags="-fopenmp"), "repeat", 1000])
    browser.open(write_report(ov, run.experiment).path, "regions")
    calls = {row["name"]: row["calls"] for row in browser.table("named-regions")}
    assert calls == {"even": "500", 'odd <b>&"': "500"}
