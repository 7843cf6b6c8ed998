"""MPI jobs on one host: the ways to collect, and who is a rank."""

import re
import shutil

import pytest

import harness
from harness import mpirun


@pytest.fixture
def program(build):
    return build("busy_ranks.c", flags="-fopenmp", mpi="openmpi")


@pytest.fixture(autouse=True)
def one_thread(ov):
    ov.env |= {"OMP_NUM_THREADS": 1, "OMPI_MCA_mpi_yield_when_idle": 1}


def rank_numbers(report):
    assert report["quality"]["missing_ranks"] == []
    return [rank for rank, _ in harness.ranks(report)]


def test_around_mpirun_gives_one_summary_and_only_the_ranks(ov, program):
    run = ov.cli(*mpirun(2), program, 100)
    (folder,) = ov.dir.glob("ovcollect-busy_ranks-*")
    assert sorted(line.split()[0] for line in run.stdout.splitlines()) == ["0", "1"]
    assert "rank_work" in run.stderr and run.messages == []
    report = ov.report(folder)
    assert rank_numbers(report) == [0, 1] and len(harness.processes(report)) == 2


def test_lprofs_command_line(ov, program):
    launcher = " ".join(mpirun(2))
    ov.cli("xp=old", f"--mpi-command={launcher}", "--collect-topology", "tpp=1", "-ldi=on", "--", program, 30)
    assert rank_numbers(ov.report("old")) == [0, 1]
    assert launcher in ov.text("old", "--view", "topology")


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_inside_a_launcher_ranks_agree_on_a_folder_and_print_one_line(ov, build, mpi):
    command = [*mpirun(4, mpi), ov.ovcollect, "--", build("busy_ranks.c", flags="-fopenmp", mpi=mpi), 20]
    for _ in range(2):
        (line,) = ov.run(command).stderr.splitlines()
        folder = re.fullmatch(r"ovcollect: .* ovcollect report (ovcollect-busy_ranks-\w+)", line)[1]
        assert rank_numbers(ov.report(folder)) == [0, 1, 2, 3]
    assert len(list(ov.dir.glob("ovcollect-*"))) == 2


def test_preload_alone_ranks_agree_on_a_folder(ov, program):
    ov.run([*mpirun(3), "-x", f"LD_PRELOAD={ov.library}", program, 20])
    (folder,) = ov.dir.glob("ovcollect-*")
    assert rank_numbers(ov.report(folder)) == [0, 1, 2]


def test_two_jobs_never_mix_and_racing_ranks_replace_once(ov, program):
    def job(ranks, *options):
        return [*mpirun(ranks), ov.ovcollect, "-o", "run", *options, "--", program, 10]

    racing = [ov.start(job(ranks)) for ranks in [2, 3]]
    first, second = sorted((ov.finish(each, check=False) for each in racing), key=lambda run: run.returncode)
    assert first.returncode == 0 and second.returncode != 0 and second.stdout == ""
    (line,) = second.messages
    assert "--replace" in line
    assert len(rank_numbers(ov.report("run"))) == len(first.stdout.splitlines())

    assert len(ov.run(job(8, "--replace")).messages) == 1
    assert rank_numbers(ov.report("run")) == list(range(8))


def test_inside_a_launcher_a_missing_program_is_reported_once(ov):
    run = ov.run([*mpirun(4, "mpich"), ov.ovcollect, "--", "./absent"], check=False)
    assert run.returncode == 127 and len(run.messages) == 1


def test_80_ranks_of_2_threads_are_each_in_the_topology_once(ov, program):
    run = ov.collect([*mpirun(80), program, 5], env={"OMP_NUM_THREADS": 2}, timeout=300)
    report = run.report()
    assert rank_numbers(report) == list(range(80))
    for process in harness.processes(report):
        assert sorted(
            each["omp_thread"] for each in process["threads"] if each["omp_thread"] is not None
        ) == [0, 1]
    labels = re.findall(r"OMP # (\d+\.\d+)", run.text("--view", "topology"))
    assert sorted(labels) == sorted(f"{rank}.{thread}" for rank in range(80) for thread in range(2))


def test_the_rank_behind_a_wrapper_script_is_the_process_that_uses_mpi(ov, build, program):
    wrapper = ov.script("wrapper", f'{build("busy.c")} 200\n"$@"\necho done')
    report = ov.collect([*mpirun(2), "bash", wrapper, program, 30]).report()
    assert rank_numbers(report) == [0, 1]
    ranks = [process for process in harness.processes(report) if process["rank"] is not None]
    assert all(len(rank["threads"]) > 1 for rank in ranks), "only MPI starts helper threads"
    assert len(harness.processes(report)) >= 4
    assert harness.function(report, "first_work") and harness.function(report, "rank_work")


def test_ranks_under_python(ov):
    if ov.run([harness.PYTHON, "-c", "import mpi4py"], check=False).returncode != 0:
        harness.lacking("mpi4py")
    code = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(sum(range(10**7))))"
    run = ov.collect([*mpirun(2), harness.PYTHON, "-c", code])
    assert run.stdout.count("99999990000000") == 2
    assert rank_numbers(run.report()) == [0, 1]


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_several_launches_in_one_script_keep_their_ranks_apart(ov, build, mpi):
    program = build("busy_ranks.c", flags="-fopenmp", mpi=mpi)
    lines = [" ".join([*mpirun(ranks, mpi), str(program), "10"]) for ranks in [2, 2]]
    script = ov.script("job", "\n".join([*lines, f"{build('busy.c')} 100"]))
    report = ov.collect([script]).report()
    assert rank_numbers(report) == [0, 0, 1, 1]
    assert harness.function(report, "first_work"), "a serial step after the launches is profiled too"


def test_spawned_ranks_are_a_world_of_their_own(ov, program):
    report = ov.collect(
        [*mpirun(2), program, 10, "spawn"],
        env={"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"},
    ).report()
    assert rank_numbers(report) == [0, 0, 1, 1]


def test_sample_ranks_leaves_the_others_out_but_not_missing(ov, program):
    run = ov.collect([*mpirun(4), program, 200], options=["--sample-ranks", "1-2"], rate=1000)
    quality = run.report()["quality"]
    assert (quality["missing_ranks"], quality["unsampled_ranks"]) == ([], [0, 3])
    work = sum(weight for stack, weight in run.stacks().items() if "rank_work" in stack)
    assert work == pytest.approx(400_000, rel=0.2)


@pytest.mark.parametrize("how", ["variable", "option", "file"])
def test_the_users_fork_agent_still_runs(ov, program, how):
    agent = "/usr/bin/env AGENT=ran"
    options = ["--mca", "orte_fork_agent", agent] * (how == "option")
    if how == "file":
        (ov.mkdir(".openmpi") / "mca-params.conf").write_text(f"# mine\norte_fork_agent = {agent}\n")
    env = {"OMPI_MCA_orte_fork_agent": agent if how == "variable" else None}
    run = ov.collect([*mpirun(1), *options, program, 10, "AGENT"], env=env)
    assert run.stdout.split()[2] == "ran"
    assert rank_numbers(run.report()) == [0]


def test_mpirun_still_finds_a_program_in_the_working_folder(ov, program):
    shutil.copy(program, ov.dir / "a.out")
    assert rank_numbers(ov.collect([*mpirun(1), "a.out", 10]).report()) == [0]


@pytest.mark.parametrize("mpi, way", [("openmpi", "around"), ("mpich", "around"), ("openmpi", "inside")])
def test_ranks_in_containers_of_their_own(ov, build, mpi, way):
    """As under Apptainer: own mounts and process ids, and a program that exists only there."""
    inside = ov.mkdir("inside")
    container = [harness.need("bwrap"), "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc"]
    if ov.run([*container, "true"], check=False).returncode != 0:
        harness.lacking("user namespaces")
    program = build("busy_ranks.c", flags="-fopenmp", mpi=mpi)
    script = f"cp {program} {inside}/solver && exec {inside}/solver 150"
    launcher = [*mpirun(2, mpi), *container, "--tmpfs", inside]
    ovcollect = [ov.ovcollect, "-q", "-o", "run", "--"]
    command = [*ovcollect, *launcher] if way == "around" else [*launcher, *ovcollect]
    env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "UCX_TLS": "self,sysv"}
    assert ov.run([*command, "sh", "-c", script], env=env).messages == []
    report = ov.report("run")
    assert list(inside.iterdir()) == []
    assert rank_numbers(report) == [0, 1]
    assert harness.function(report, "rank_work")["module"] == "solver"
    assert report["quality"]["unfinished_processes"] == 0


def test_the_examples_imbalance_shows_and_its_fix_keeps_the_answer(ov, build):
    heat = build(harness.ROOT / "examples" / "heat.c", flags="-fopenmp", mpi="openmpi")
    # A rank that yields while it waits takes few samples there, if the machine is busy.
    ov.env["OMPI_MCA_mpi_yield_when_idle"] = 0
    runs = [ov.collect([*mpirun(2), heat, *fix, 300]) for fix in [[], ["--balanced"]]]
    assert runs[0].stdout.split()[2] == runs[1].stdout.split()[2]
    before, after = (run.report()["efficiency"]["rank_balance"] for run in runs)
    assert before < 0.7 and after > before
