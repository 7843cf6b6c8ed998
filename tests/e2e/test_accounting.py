"""The report's CPU total is the kernel's count for the job, and what can't be placed is a row of its own."""

import os
import signal
import subprocess

import harness
import pytest
from hazards import collectors, ms_in


@pytest.fixture
def spawner(build):
    return build("spawner.c")


def expect_kernels_total(run):
    """For a command that ends with `spawner` printing the kernel's count. Returns the report."""
    report = run.report()
    assert report["total_time_s"] == pytest.approx(float(run.stdout.split()[-1]), rel=0.02)
    return report


def program_of(process):
    return os.path.basename(process["command"][0])


def seconds_by_program(report):
    seconds = {}
    for process in harness.processes(report):
        name = program_of(process)
        seconds[name] = seconds.get(name, 0) + sum(thread["time_s"] for thread in process["threads"])
    return seconds


@pytest.mark.parametrize("how", ["fork", "spawn"])
def test_short_processes_add_up_by_program(ov, build, spawner, how):
    run = ov.collect([spawner, how, 500, build("busy.c"), 0.8])
    report = expect_kernels_total(run)
    seconds = seconds_by_program(report)
    assert seconds["busy"] >= 500 * 0.0008 and "[not sampled]" not in seconds
    assert len(list(run.experiment.glob("*/*.ovp"))) <= 5
    stacks = run.stacks()
    assert min(ms_in(stacks, name) for name in ["first_work", "[process start]", "[process exit]"]) > 0
    assert report["verdict"]["bound"] not in ("sleep", "io")


def test_a_script_of_empty_commands_spends_its_time_starting_them(ov, spawner):
    parts = ov.collect([spawner, "spawn", 300, "true"]).report()["time_parts_pct"]
    assert parts["process_start"] > max(parts["compute"], parts["kernel"], parts["sleep"])


def test_a_parallel_make_of_short_commands(ov, build, spawner):
    targets = " ".join(f"t{number}" for number in range(300))
    (ov.dir / "Makefile").write_text(f"all: {targets}\n{targets}:\n\t@{build('busy.c')} 0.8; true\n")
    report = expect_kernels_total(ov.collect([spawner, "spawn", 1, harness.need("make"), "-j2"]))
    assert seconds_by_program(report)["busy"] >= 300 * 0.0008
    assert report["verdict"]["bound"] not in ("sleep", "io")


@pytest.mark.parametrize("how", ["fork", "spawn", "system"])
def test_static_children_are_a_row_and_no_verdict_rests_on_them(ov, build, spawner, how):
    run = ov.collect([spawner, how, 4, build("busy.c", flags="-static")])
    report = expect_kernels_total(run)
    assert ms_in(run.stacks(), "[not sampled]") == pytest.approx(4 * 60, abs=15)
    assert any("could not be sampled" in warning for warning in report["warnings"])
    assert report["verdict"]["bound"] == "unknown"


def test_programs_under_a_static_parent_count_once(ov, build, spawner):
    static = build("spawner.c", flags="-static")
    run = ov.collect([spawner, "spawn", 1, static, "spawn", 3, build("busy.c"), 100])
    assert seconds_by_program(expect_kernels_total(run))["busy"] >= 0.3


def test_programs_in_a_container_count_once(ov, build, spawner):
    container = [harness.need("unshare"), "--map-current-user", "--pid", "--fork", "--mount-proc", "--net"]
    run = ov.collect([spawner, "spawn", 1, *container, build("busy.c"), 500])
    assert ms_in(run.stacks(), "[not sampled]") < 100
    assert run.report()["total_time_s"] <= 1.02 * float(run.stdout)


def test_a_launcher_is_not_missing_time(ov, build, spawner):
    busy = build("busy.c")
    mpirun = ov.script("mpirun", f"{busy} 100; OMPI_COMM_WORLD_RANK=0 {busy} 0 100; true")
    stacks = ov.collect([spawner, "spawn", 1, mpirun]).stacks()
    assert ms_in(stacks, "second_work") > 0 == ms_in(stacks, "[not sampled]") + ms_in(stacks, "first_work")


def test_five_thousand_threads_at_once(ov, build, spawner):
    run = ov.collect([spawner, "spawn", 1, build("unsampled_time.c"), "threads", 5000, 0.1])
    report = expect_kernels_total(run)
    assert max(len(process["threads"]) for process in harness.processes(report)) in (5001, 5002)
    assert not any("thread" in warning for warning in report["warnings"])


def test_a_thread_that_libc_did_not_start(ov, build, spawner):
    expect_kernels_total(ov.collect([spawner, "spawn", 1, build("unsampled_time.c"), "raw", 300]))


def test_freeing_the_memory_at_exit(ov, build, spawner):
    run = ov.collect([spawner, "spawn", 1, build("unsampled_time.c"), "memory", 500])
    expect_kernels_total(run)
    assert ms_in(run.stacks(), "[process exit]") > 0


def test_a_long_command_and_a_long_variable_are_marked_where_they_are_cut(ov, build):
    words = ["x" * 100_000] * 8
    variables = {f"OMP_LONG_{number}": "y" * 100_000 for number in range(7)}
    run = ov.collect([build("busy.c"), 60, 0, *words], env=variables)
    (process,) = harness.processes(run.report())
    assert "the rest is left out" in str(process["command"])
    assert "[too long to store]" in run.text("--format", "json", "--view", "topology")


def test_a_collector_stopped_during_thousands_of_processes_gives_one_warning(ov, spawner):
    line, _ = ov.collect_command(["sh", "-c", f"echo; read go; {spawner} spawn 4300 true; true"])
    process = ov.start(line, stdin=subprocess.PIPE)
    process.stdout.readline()
    (collector,) = harness.wait_until(lambda: collectors(ov), "the collector")
    os.kill(collector, signal.SIGSTOP)
    try:
        run = ov.finish(process, input="go\n")
    finally:
        os.kill(collector, signal.SIGKILL)
    assert len(run.stderr.splitlines()) == 1 and "collector" in run.stderr, run.stderr


def test_a_disk_that_is_full_for_a_second_loses_nothing(ov, build):
    disk, busy = ov.mkdir("disk"), build("busy.c")
    fill = f"head -c 2000000 /dev/zero > {disk}/filler 2> /dev/null"
    job = ov.script("job", f"{fill}; {busy} 200; sleep 1; rm {disk}/filler; {busy} 0 200")
    report = f"{ov.ovcollect} report {disk}/out --format folded"
    script = f"mount -t tmpfs -o size=1m small {disk} && {ov.ovcollect} -q -o {disk}/out -- {job} && {report}"
    run = ov.run([harness.need("unshare"), "--map-root-user", "--mount", "sh", "-c", script])
    assert run.stderr == "" and "first_work" in run.stdout and "second_work" in run.stdout


def test_two_jobs_that_replace_one_folder_at_once_never_mix(ov, build):
    programs = [build("busy.c", name=name) for name in ("one", "two")]
    for _ in range(10):
        jobs = [ov.start([ov.ovcollect, "-q", "--replace", "-o", "run", "--", each, 20]) for each in programs]
        for job in jobs:
            ov.finish(job)
        report = ov.report("run")
        (process,) = harness.processes(report)
        assert f"/{program_of(process)}" in str(report["command"])


def test_ranks_that_exit_before_mpi_finalize_are_named(ov, build):
    program = build("endings.c", flags="-DWITH_MPI", mpi="mpich")
    run = ov.collect([*harness.mpirun(1, "mpich"), program, "_exit"], check=False)
    assert any("before MPI_Finalize" in warning for warning in run.report()["warnings"])
