"""The data survives the job, and the job survives the profiler."""

import os
import shutil
import signal
import subprocess
import time

import harness
import pytest
from hazards import (
    about,
    assignments,
    collectors,
    each_setup,
    ms_in,
    preloading,
    profile,
    profile_line,
    with_plugins,
)

ENDINGS = {
    "_exit": 7,
    "quick_exit": 7,
    "pthread_exit": 0,
    "handler": signal.SIGUSR1,
    "abort": -signal.SIGABRT,
    "segfault": -signal.SIGSEGV,
    "overflow": -signal.SIGSEGV,
    "trap": -signal.SIGTRAP,
    "kill": -signal.SIGKILL,
}


@pytest.fixture
def endings(build):
    return build("endings.c")


def start_waiting(ov, line, **options):
    """Starts a command that runs `endings wait` or `spin`, and returns it once both threads have worked."""
    process = ov.start(line, stdin=subprocess.PIPE, **options)
    process.program_pid = int(process.stdout.readline())
    return process


def await_checkpoint(ov, experiment):
    def has_all_work():
        folded = ov.cli("report", experiment, "--format", "folded", check=False).stdout
        return "work_then_sleep" in folded and ms_in(ov.stacks(experiment), "work") == about(200)

    harness.wait_until(lambda: list(experiment.glob("*/process-*")) and has_all_work(), "a checkpoint")


def expect_whole(run, ms=200):
    assert ms_in(run.stacks(), "work") == about(ms)
    assert run.report()["quality"]["unfinished_processes"] == 0
    harness.wait_until(lambda: not collectors(run.session), "the collector to end")


@each_setup
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_profile_is_whole_however_the_program_ends(ov, build, endings, setup, ending):
    run = profile(ov, build, setup, [endings, ending], rate=None, check=False)
    assert run.returncode == ENDINGS[ending] == ov.run([endings, ending], check=False).returncode
    expect_whole(run)


@each_setup
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_job(ov, build, endings, setup, number):
    line, experiment = profile_line(ov, build, setup, [endings, "wait"], rate=None)
    process = start_waiting(ov, line)
    # A batch system finds the collector too.
    for collector in collectors(ov):
        os.kill(collector, number)
    os.killpg(process.pid, number)
    run = ov.finish(process, check=False, experiment=experiment)
    assert run.returncode == -number
    expect_whole(run)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpi_abort(ov, build, mpi):
    program = build("endings.c", flags="-DWITH_MPI", mpi=mpi)
    run = ov.collect([*harness.mpirun(2, mpi), program, "MPI_Abort"], check=False)
    assert run.returncode == 7
    assert [rank for rank, _ in harness.ranks(run.report())] == [0, 1]
    expect_whole(run, 400)


def test_a_short_program_exits_only_when_all_is_saved(ov, build):
    # Everything in a PID namespace is killed when its first process ends, as Slurm kills a step.
    environment, experiment = preloading(ov)
    settings = assignments(environment)
    alone = [harness.need("unshare"), "--map-current-user", "--pid", "--fork", "--mount-proc"]
    ov.run([*alone, "env", *settings, build("busy.c"), 150])
    assert list(experiment.glob("*/collector-*"))
    assert ms_in(ov.stacks(experiment), "first_work") == about(150)


def test_killing_everything_loses_at_most_a_second(ov, build, endings, engine):
    line, experiment = ov.collect_command([endings, "spin"], engine)
    process = start_waiting(ov, line)
    # Seconds of CPU time, so that a busy machine, where the collector is late too, is no harder.
    while (used := float(process.stdout.readline())) < 1.5:
        continue
    for pid in [*collectors(ov), process.pid, process.program_pid]:
        os.kill(pid, signal.SIGKILL)
    run = ov.finish(process, check=False, experiment=experiment)

    report, stacks = run.report(), run.stacks()
    assert report["quality"]["unfinished_processes"] == 1
    assert ms_in(stacks, "main") / 1000 >= used - 1
    assert ms_in(stacks, "work_then_sleep") == about(100)
    assert str(process.program_pid) in run.text()


def test_a_running_job_reports_what_is_unfinished_and_missing(ov, endings):
    rank = {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 3, "OMPI_MCA_ess_base_jobid": 5}
    environment, experiment = preloading(ov)
    process = start_waiting(ov, [endings, "wait"], env=environment | rank)
    harness.wait_until(lambda: list(experiment.glob("*/rank1-*")), "a checkpoint")
    harness.wait_until(lambda: ms_in(ov.stacks(experiment), "work") == about(200), "the sleepers' samples")
    quality = ov.report(experiment)["quality"]
    assert (quality["unfinished_processes"], quality["missing_ranks"]) == (1, [0, 2])
    assert ov.finish(process, check=False).returncode == 7
    assert ov.report(experiment)["quality"]["unfinished_processes"] == 0


def test_the_report_is_the_same_after_a_move_and_a_rebuild(ov, build):
    program = shutil.copy(build("busy.c"), ov.dir / "app")
    run = ov.collect([program, 60, 30])
    before = run.stacks(), run.report()["functions"]
    assert ms_in(before[0], "first_work") == about(60)
    moved = run.experiment.rename(ov.dir / "moved")
    shutil.copy(build("endings.c"), program)
    assert (ov.stacks(moved), ov.report(moved)["functions"]) == before
    program.unlink()
    assert (ov.stacks(moved), ov.report(moved)["functions"]) == before


def test_a_program_deleted_while_it_runs_keeps_its_names(ov, endings):
    program = shutil.copy(endings, ov.dir / "app")
    line, experiment = ov.collect_command([program, "wait"])
    process = start_waiting(ov, line)
    program.unlink()
    expect_whole(ov.finish(process, check=False, experiment=experiment))


def test_a_large_binary_that_is_named_as_it_runs_keeps_every_name_and_line(ov, build):
    program = shutil.copy(build("busy.c", "debug_padding.c"), ov.dir / "app")
    run = ov.collect([program, 300, 100])
    program.unlink()
    report, stacks = run.report(), run.stacks()
    assert (ms_in(stacks, "first_work"), ms_in(stacks, "second_work")) == (about(300), about(100))
    assert not [name for name in harness.names_in(report, "app") if "0x" in name]
    for name in ["first_work", "second_work"]:
        assert harness.function(report, name)["file"].endswith("busy.c")
    harness.wait_until(lambda: not collectors(ov), "the collector and its children to end")


def test_a_changed_binary_gives_addresses_where_no_names_were_stored(ov, build, endings):
    program = shutil.copy(endings, ov.dir / "app")
    environment, experiment = preloading(ov)
    process = start_waiting(ov, [program, "wait"], env=environment)
    # Not by running `report`, which would store the names.
    harness.wait_until(lambda: list(experiment.glob("*/process-*.ovp")), "a checkpoint")
    for pid in [*collectors(ov), process.pid]:
        os.kill(pid, signal.SIGKILL)
    ov.finish(process, check=False)

    shutil.copy(build("endings.c", flags="-O1"), program)
    names = harness.names_in(ov.report(experiment), "app")
    assert names and all("0x" in name for name in names)
    summary = ov.cli("report", experiment)
    assert "changed" in summary.stdout + summary.stderr


def test_only_variables_that_describe_the_run_are_stored(ov, build):
    secrets = dict.fromkeys(["API_TOKEN", "SLURM_JWT", "OMPI_MCA_key"], "hunter2")
    run = ov.collect([build("busy.c")], env={"OMP_PLACES": "cores", **secrets})
    assert "OMP_PLACES" in run.text("--view", "topology")
    for path in [path for path in run.experiment.rglob("*") if path.is_file()]:
        stored = path.read_bytes()
        frames = [stored[at:] for at in range(len(stored)) if stored.startswith(b"\x28\xb5\x2f\xfd", at)]
        unpack = [harness.need("zstd"), "--decompress", "--stdout"]
        stored += b"".join(subprocess.run(unpack, input=one, capture_output=True).stdout for one in frames)
        assert b"hunter2" not in stored
        assert b"OMP_PLACES" in stored or not path.name.startswith("process-")


@pytest.mark.parametrize("seed", range(int(os.environ.get("OVCOLLECT_SCRIBBLES", 8))))
def test_scribbling_on_the_shared_memory_crashes_nothing(ov, endings, seed):
    engine = harness.ENGINES[seed % len(harness.ENGINES)]
    harness.need_engine(engine)
    run = ov.collect([endings, "scribble", seed], engine=engine, rate=5000, check=False)
    assert (run.returncode, run.messages) == (7, [])
    # The collector's last file shows that it lived to the end.
    assert list(run.experiment.glob("*/collector-*"))
    report = run.report()
    assert sum(thread["time_s"] for thread in harness.threads(report)) <= 3 * report["wall_time_s"] < 60


def expect_one_warning(run, *causes):
    assert run.returncode == 7
    assert len(run.stderr.splitlines()) == 1, run.stderr
    assert run.messages and any(cause in run.stderr for cause in causes)


@pytest.fixture(params=["command", "preload"])
def way(request, ov):
    """Turns a command into (line, environment, experiment), for either way of collecting."""

    def collecting(command):
        if request.param == "preload":
            return command, *preloading(ov)
        line, experiment = ov.collect_command(command)
        return line, {}, experiment

    return collecting


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_the_job_outlives_its_collector(ov, endings, way, number):
    line, environment, experiment = way([endings, "wait"])
    process = start_waiting(ov, line, env=environment)
    await_checkpoint(ov, experiment)
    (collector,) = collectors(ov)
    os.kill(collector, number)
    try:
        start = time.monotonic()
        run = ov.finish(process, check=False)
        assert time.monotonic() - start < 4.5, "it waited out the time that a live collector is given"
    finally:
        if number == signal.SIGSTOP:
            os.kill(collector, signal.SIGKILL)
    expect_one_warning(run, "collector")
    assert ms_in(ov.stacks(experiment), "work") == about(200)


@pytest.mark.parametrize("fate", ["removed", "read-only"])
def test_the_job_outlives_its_folder(ov, endings, way, fate):
    line, environment, experiment = way([endings, "wait"])
    process = start_waiting(ov, line, env=environment)
    await_checkpoint(ov, experiment)
    folders = [experiment, *[path for path in experiment.iterdir() if path.is_dir()]]
    if fate == "removed":
        shutil.rmtree(experiment)
    else:
        [folder.chmod(0o555) for folder in folders]
    run = ov.finish(process, check=False)
    [folder.chmod(0o755) for folder in folders if folder.exists()]
    expect_one_warning(run, "removed", "Permission denied")


@pytest.mark.parametrize("ending, status", [("_exit", 7), ("abort", 134)])
def test_the_job_outlives_a_full_disk(ov, endings, engine, ending, status):
    disk = ov.mkdir("disk")
    line = [ov.ovcollect, "-q", "-o", disk / "out", "--engine", engine, "--", endings, ending]
    script = ov.script("small", f'mount -t tmpfs -o size=4k small {disk} && exec "$@"')
    run = ov.run([harness.need("unshare"), "--map-root-user", "--mount", script, *line], check=False)
    assert run.returncode in (status, 128 - status)
    assert len(run.messages) == 1 and "No space left" in run.stderr, run.stderr


@pytest.mark.parametrize("limit", ["fsize=1000", "nofile=4", *[f"as={mb}000000" for mb in (5, 7, 9, 13)]])
def test_limits_that_leave_no_room_for_the_profiler(ov, build, limit):
    environment, experiment = preloading(ov)
    settings = assignments(environment)
    run = ov.run([harness.need("prlimit"), f"--{limit}", "env", *settings, build("busy.c"), 150])
    assert len(run.stderr.splitlines()) == len(run.messages) <= 1, run.stderr
    assert run.messages or ms_in(ov.stacks(experiment), "first_work") == about(150)


@each_setup
def test_a_short_soak(ov, build, setup):
    run = profile(ov, build, setup, [with_plugins(build, "soak.c"), 0.7], timeout=60)
    assert (run.stdout, run.stderr) == ("done\n", "")
    assert ms_in(run.stacks(), "churn") > 0
