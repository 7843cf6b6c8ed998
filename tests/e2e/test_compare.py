"""Two runs of a program that was changed or rebuilt, and --fail-if-slower."""

import json
import os
import re
import shutil

import harness
import pytest
import tolerance

RATE = 1000


def profile(ov, *command, **options):
    return ov.collect(command, rate=RATE, **options).experiment


def sampled(ms):
    return tolerance.in_stretches(ms, tolerance.period_ms(RATE), stretches=20)


def times_ms(row):
    return [1000 * run["scaling_time_s"] for run in row["runs"]]


@pytest.mark.parametrize(
    "first, second",
    [
        ({}, {"flags": "-O3 -DINLINE"}),
        ({"flags": "-O0"}, {"flags": "-flto -DINLINE"}),
        ({}, {"flags": "-DINLINE -Wno-unknown-attributes", "compiler": "clang"}),
    ],
    ids=["inlined", "lto", "clang"],
)
def test_a_function_keeps_its_row_and_its_loop_in_another_build(ov, build, first, second):
    before, after = build("rebuilt.c", **first), build("rebuilt.c", **second)
    report = ov.report(profile(ov, before, 20), profile(ov, after, 8))
    solve = report["functions"][0]
    assert solve["name"] == "solve" and times_ms(solve) == [sampled(200), sampled(80)]
    assert "solve changed most" in report["verdict"]
    assert times_ms(solve["loops"][0]) == [sampled(200), sampled(80)]
    unchanged = [row for row in report["functions"] if row["name"] in ("main", "setup")]
    assert all(row["within_sampling_error"] for row in unchanged)


def test_a_function_keeps_its_row_when_openmp_is_switched_on(ov, build):
    parallel = profile(ov, build("rebuilt.c", flags="-fopenmp"), env={"OMP_NUM_THREADS": 2})
    report = ov.report(profile(ov, build("rebuilt.c")), parallel)
    assert times_ms(harness.function(report, "solve")) == [sampled(200), sampled(100)]
    limits = [each["name"] for each in report["limits"] if each["kind"] in ("serial", "function")]
    assert limits == ["setup"]
    assert not [row for row in report["functions"] if "+0x" in row["name"] and "gomp" in row["name"]]


def test_a_longer_sleep_is_named(ov, build):
    runs = [profile(ov, build("rebuilt.c"), 1, sleep) for sleep in (1000, 400_000)]
    report = ov.report(*runs)
    assert "usleep changed most" in report["verdict"] and report["clock"] == "wall"
    assert report["runs"][1]["blocked_s"] - report["runs"][0]["blocked_s"] == pytest.approx(0.4, abs=0.1)
    assert ov.report(*runs, "--clock", "cpu")["clock"] == "cpu"


def gate(ov, *folders, limit=10):
    run = ov.cli("report", *folders, "--fail-if-slower", limit, "--format", "json", check=False)
    return run.returncode, json.loads(run.stdout)["gate"], run.stderr


def test_the_gate_passes_a_run_that_shared_its_cpu_and_fails_a_slower_one(ov, build):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    program = build("rebuilt.c")
    reference, slower = profile(ov, program, 30), profile(ov, program, 38)
    rival = ov.start([*one_cpu, program, 1000])
    crowded = profile(ov, *one_cpu, program, 30)
    rival.kill()

    status, verdict, _ = gate(ov, reference, crowded)
    assert (status, verdict["passed"]) == (0, True), verdict
    status, verdict, message = gate(ov, reference, slower)
    assert status == 3 and verdict["slowdown_pct"] == pytest.approx(20, abs=8) and "over the limit" in message
    assert gate(ov, reference, slower, limit="50%")[0] == 0


@pytest.mark.parametrize(
    "script, reason",
    [
        ("{} 1; exit 4", "exit status 4"),
        ("{} 1; exit 255", "exit status 255"),
        ("exec timeout --preserve-status 0.1 {} 500", "killed by signal 15"),
        ("timeout -s KILL 1 {} 500; true", "was killed"),
    ],
    ids=["failed", "negative", "killed", "hidden"],
)
def test_the_gate_fails_a_run_that_did_not_end_well(ov, build, script, reason):
    program = build("rebuilt.c")
    good, bad = profile(ov, program, 1), profile(ov, "sh", "-c", script.format(program), check=False)
    status, verdict, _ = gate(ov, good, bad, limit=10_000)
    assert status == 3 and reason in verdict["reason"] and verdict["slowdown_pct"] is None
    refused = ov.cli("report", bad, good, "--fail-if-slower", 10, check=False)
    assert refused.returncode == 1 and "reference" in refused.stderr


def test_the_gate_sees_a_failure_behind_a_script(ov, build):
    busy, program = build("busy.c"), build("exchanges.c", mpi="openmpi")
    solver = ov.script("solver", "")
    shutil.copy(shutil.which("sh"), solver)
    work = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"
    good, crashed = (
        profile(ov, "sh", "-c", f"{busy} 30; {solver} -c '{body}'; true") for body in (work, "kill -SEGV $$")
    )
    assert "did not end well: solver" in gate(ov, good, crashed)[1]["reason"]
    assert gate(ov, crashed, crashed)[0] == 0

    launch = " ".join(map(str, [*harness.mpirun(2), program]))
    good, quit, meshed = (
        profile(ov, "sh", "-c", script)
        for script in (f"{launch} 9 8 0 | cat", f"{launch} 9 8 0 quit | cat", f"{busy} 900; {launch} 9 8 0")
    )
    assert "did not end well: rank" in gate(ov, good, quit)[1]["reason"]
    assert gate(ov, good, meshed, limit=100)[0] == 3
    assert ov.report(good, meshed)["runs"][1]["cpu_time_s"] > 0.9


def test_two_builds_take_turns_in_one_study(ov, build):
    study = ["scale", "-q", "-o", "gate", "--repeat", 2, "--set", "ms=50,150", "--", build("busy.c"), "{ms}"]
    ov.cli(*study)
    started = re.findall(r"\] (\d+) \(repeat \d\):", (ov.dir / "gate/study.log").read_text())
    assert started == ["50", "150", "50", "150"]
    status, verdict, _ = gate(ov, "gate")
    assert status == 3 and verdict["reason"].startswith("150 is")
    assert "nothing was run" in ov.cli(*study).stderr


def test_a_study_keeps_its_reference_when_a_run_is_repeated(ov, build):
    job = [build("busy.c"), 9]
    for threads, repeats in [("1,2", 1), ("1", 2)]:
        ov.cli("scale", "-q", "-o", "study", "--threads", threads, "--repeat", repeats, "--", *job)
    assert [(run["name"], run["repeats"]) for run in ov.report("study")["runs"]] == [("1x1", 2), ("1x2", 1)]


def test_the_gate_takes_two_runs_or_two_studies(ov, build):
    for name, script in {"good": "true", "bad": "false"}.items():
        job = ["sh", "-c", f"{build('busy.c')} 20; {script}"]
        ov.cli("scale", "-o", name, "--repeat", 2, "--", *job, check=False)
    status, verdict, _ = gate(ov, "good", "bad")
    assert status == 3 and verdict["reason"].startswith("bad failed with status 1")
    assert gate(ov, "good", "good")[0] == 0
    assert "compares two runs" in ov.cli("report", "good", "--fail-if-slower", 10, check=False).stderr
    assert ov.cli("report", "good", "good", "--fail-if-slower", "nan", check=False).returncode == 2
    assert "scaling" not in ov.text("good") + ov.text("good", "good", "good")


def compared(ov, *runs):
    figures = ov.report(*runs)["figures"]
    return {(each["name"], each["figure"]): [run["value"] for run in each["runs"]] for each in figures}


def test_messages_and_memory_are_compared(ov, build):
    program = build("exchanges.c", mpi="openmpi")
    runs = [profile(ov, *harness.mpirun(2), program, *sizes) for sizes in [(1000, 8, 0), (10, 800, 64)]]
    figures = compared(ov, *runs)
    assert figures["MPI_Send", "calls"] == figures["all messages", "count"] == [1000, 10]
    assert figures["all messages", "bytes"] == [8000, 8000]
    before, after = figures["the largest process", "peak_rss_bytes"]
    assert after - before == pytest.approx(64 << 20, rel=0.1)
    assert re.search(r"MPI_Send +Calls +1,000 +10 +-99.00", ov.text(*runs, "--view", "mpi"))
    assert "Other figures" in ov.text(*runs)

    one_rank = profile(ov, *harness.mpirun(2), program, 1000, 8, 0, options=["--sample-ranks", 0])
    sums = [each for each in ov.report(runs[0], one_rank)["figures"] if each["view"] == "mpi"]
    assert sums and all(each["change_pct"] is None for each in sums)


def test_openmp_regions_are_compared(ov, build):
    moved = ov.dir / "rebuilt.c"
    moved.write_text("\n" * 9 + (harness.PROGRAMS / "rebuilt.c").read_text())
    shutil.copy(harness.PROGRAMS / "busy.h", ov.dir)
    first, second = build("rebuilt.c", flags="-fopenmp"), build(moved, flags="-fopenmp")
    jobs = (f"{first} 2", f"{second} 2; {second} 2")
    runs = [profile(ov, "sh", "-c", job, env={"OMP_NUM_THREADS": 2}) for job in jobs]
    figures = compared(ov, *runs)
    assert [runs for (name, key), runs in figures.items() if "[OpenMP" in name and key == "count"] == [[1, 2]]


def test_named_regions_are_compared(ov, build):
    program = build("named_regions.c", flags="-fopenmp")
    runs = [profile(ov, "sh", "-c", f"{program} nest; " * times) for times in (1, 2)]
    calls = [values for (_, key), values in compared(ov, *runs).items() if key == "calls"]
    assert calls and all(after == 2 * before > 0 for before, after in calls)


def test_memory_and_files_are_compared(ov, build):
    runs = [profile(ov, harness.PYTHON, build("python/sites.py"), steps) for steps in (4, 12)]
    figures = compared(ov, *runs)
    assert figures["keep", "live_bytes"] == pytest.approx([32 << 20, 96 << 20], rel=0.25)
    written = [runs for (name, key), runs in figures.items() if "result." in name and key == "bytes_written"]
    assert written == [[4 << 20, 12 << 20]]
    assert re.search(r"keep +Live", ov.text(*runs))


def test_a_loops_rate_is_compared_though_its_lines_moved(ov, build):
    moved = ov.dir / "stream.c"
    moved.write_text("\n" * 9 + (harness.PROGRAMS / "stream.c").read_text())
    runs = [profile(ov, build("stream.c", flags="-O1")), profile(ov, build(moved, flags="-O3"))]
    figures = ov.report(*runs, "--view", "loops")["figures"]
    (rate,) = [each for each in figures if each["figure"] == "iterations_per_s" and "c:9-10" in each["name"]]
    alone = [ov.report(run, "--view", "loops")["loops"][0]["iterations_per_s"] for run in runs]
    assert [run["value"] for run in rate["runs"]] == alone and any(alone)
