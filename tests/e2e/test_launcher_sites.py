"""Launchers and tools that sites have. Those that don't run here are stand-ins."""

import shutil
import time

import harness


def test_a_copy_of_the_command_alone_finds_its_installation(ov, build):
    # PALS copies the executable to a folder on each node, and puts that folder first on the PATH.
    copy = shutil.copy(ov.ovcollect, ov.mkdir("files"))
    rank = {"PALS_APID": "a-1", "PALS_RANKID": 0, "PMI_SIZE": 1}
    path = f"{ov.dir / 'files'}:{ov.ovcollect.parent}:{ov.env['PATH']}"
    run = ov.run([copy, "-q", "-o", "run", "--", build("busy.c"), 100], env={**rank, "PATH": path})
    assert run.stderr == ""
    assert ov.report("run")["functions"][0]["name"] == "first_work"


def test_flux_jobs_with_one_id_in_two_instances_are_two_experiments(ov, build):
    for instance in ["fA", "fB"]:
        job = {"FLUX_JOB_ID": "f2", "FLUX_JOB_ID_PATH": f"/{instance}/f2", "FLUX_JOB_SIZE": 2}
        ov.cli("-q", "--", build("busy.c"), 20, env={**job, "FLUX_TASK_RANK": 0})
    assert len(list(ov.dir.glob("ovcollect-busy-*"))) == 2


def test_the_ranks_of_aprun_are_no_helpers(ov, build):
    aprun = ov.script("aprun", 'for pe in 0 1; do ALPS_APP_ID=7 ALPS_APP_PE=$pe "$@" & done; wait')
    assert [rank for rank, _ in harness.ranks(ov.collect([aprun, build("busy.c")]).report())] == [0, 1]


def test_mpi_gives_the_ranks_of_a_launcher_whose_variables_are_unknown(ov, build):
    # The ranks start with MPICH's variables under other names, and put them back before MPI_Init.
    program = build("busy_ranks.c", "renamed_variables.c", flags="-fopenmp", mpi="mpich")
    hide = ov.script("hide", 'export SITE_RANK=$PMI_RANK; unset PMI_RANK; exec "$@"')
    mpiexec = " ".join(harness.mpirun(2, "mpich"))
    launch = f"{mpiexec} -genv LD_PRELOAD '' {hide} env LD_PRELOAD={ov.library}"
    job = ov.script("job", f"{launch} {program} 50; {launch} {program} 50")
    report = ov.collect([job], env={"OMP_NUM_THREADS": 1}).report()
    assert [rank for rank, _ in harness.ranks(report)] == [0, 0, 1, 1]
    assert report["quality"]["missing_ranks"] == []


def test_valgrind_runs_around_the_command(ov, build):
    line, experiment = ov.collect_command([build("busy.c"), 100])
    run = ov.run([harness.need("valgrind"), "-q", "--tool=none", *line], experiment=experiment)
    assert run.stderr == ""
    assert run.report()["functions"][0]["name"] == "first_work"


def test_a_program_under_valgrind_runs_and_the_reason_for_no_samples_is_true(ov):
    run = ov.collect([harness.need("valgrind"), "-q", "--tool=none", "/bin/echo", "ran"])
    assert run.stdout == "ran\n"
    assert "under Valgrind" in run.messages[0] and "ulimit" not in run.stderr


def test_doctor_gives_the_tick_rate_and_the_cpus_without_a_tick(ov):
    coarse_clock = 6
    assert f"tick rate           {round(1 / time.clock_getres(coarse_clock))} Hz" in ov.cli("doctor").stdout
    cpus = "/sys/devices/system/cpu"
    script = ov.script("tickless", f'mount -t tmpfs cpus {cpus} && echo 2-63 > {cpus}/nohz_full && exec "$@"')
    unshare = [harness.need("unshare"), "--map-root-user", "--mount"]
    text = ov.run([*unshare, script, ov.ovcollect, "doctor"]).stdout
    assert "nohz_full           CPUs 2-63" in text and "caller" in text.split("nohz_full")[1]
