"""Slurm on two nodes: srun on either side of ovcollect, batch scripts, and a cancelled job."""

import re

import pytest

import harness

PLACES = [(0, "node1"), (1, "node1"), (2, "node2"), (3, "node2")]
SRUN = ["srun", "--nodes=2", "--ntasks-per-node=2"]


@pytest.fixture
def program(build):
    return build("busy_ranks.c", flags="-fopenmp", mpi="openmpi")


def assert_whole(report, places=PLACES):
    assert harness.ranks(report) == places
    assert report["quality"]["missing_ranks"] == [] and report["quality"]["unfinished_processes"] == 0


def submit(session, text):
    script = session.script("job.sh", f"#SBATCH --nodes=2 --ntasks-per-node=2 --output=job.out\n{text}")
    return session.run(["sbatch", "--parsable", script]).stdout.strip()


def test_around_srun(hosts, on_slurm, program):
    run = on_slurm.collect([*SRUN, "--mpi=pmix", program, 50], quiet=False)
    report = run.report()
    assert_whole(report)
    assert len(harness.processes(report)) == 4
    assert "rank_work" in run.stderr and run.messages == []
    harness.wait_until(lambda: not hosts.leftovers(), "our processes to end", timeout=20)


@pytest.mark.parametrize("interface", ["none", "pmi2", "pmix"])
def test_inside_srun(on_slurm, build, interface):
    run = on_slurm.run([*SRUN, f"--mpi={interface}", on_slurm.ovcollect, "--", build("busy.c")])
    (line,) = run.messages
    report = on_slurm.report(line.split()[-1])
    assert_whole(report)
    assert report["functions"][0]["name"] == "first_work"


def test_a_launcher_that_drops_the_environment_gets_a_word_why(on_slurm, build):
    (line,) = on_slurm.collect([*SRUN, "--export=NONE", build("busy.c")]).messages
    assert "no samples" in line and "srun ovcollect" in line


def test_the_batch_script_of_the_manual(slurm, on_slurm, program):
    manual = (harness.ROOT / "docs" / "batch-jobs.md").read_text()
    (on_slurm.dir / "job.sh").write_text(re.search(r"```sh\n(#!/bin/bash\n.*?)```", manual, re.DOTALL)[1])
    on_slurm.script("app", f"exec {program} 50")
    size = ["--nodes=2", "--ntasks-per-node=2", "--cpus-per-task=2", "--output=job.out"]
    env = {"PATH": f"{on_slurm.ovcollect.parent}:{on_slurm.env['PATH']}", "SLURM_MPI_TYPE": "pmix"}
    job = on_slurm.run(["sbatch", "--parsable", *size, "job.sh"], env=env).stdout.strip()
    slurm.await_empty_queue()
    assert "rank_work" in (on_slurm.dir / "job.out").read_text()
    report = on_slurm.report(f"profile-{job}")
    assert_whole(report)
    assert sum(thread["omp_thread"] == 1 for thread in harness.threads(report)) == 4


def test_steps_of_one_batch_job_are_separate_and_the_script_is_no_rank(slurm, on_slurm, build, program):
    ovcollect, busy = on_slurm.ovcollect, build("busy.c")
    lines = [
        f"{ovcollect} -o serial {busy}",
        f"{ovcollect} -o mpirun {harness.need('mpirun.openmpi')} {program} 30",
        f"SLURM_EXPORT_ENV=none {ovcollect} -o bare srun {busy}",
        f"SRUN_EXPORT_ENV=NONE {ovcollect} -o barer srun {busy}",
        f"SLURM_MPI_TYPE=pmix {ovcollect} -o hydra {harness.need('mpiexec.mpich')} -n 4 {busy}",
        f"srun --preserve-env --ntasks=2 --ntasks-per-node=1 {ovcollect} -o two {busy}",
        *[f"srun {ovcollect} {busy}"] * 2,
    ]
    submit(on_slurm, "\n".join(lines))
    slurm.await_empty_queue()
    assert harness.ranks(on_slurm.report("serial")) == []
    assert_whole(on_slurm.report("two"), [(0, "node1"), (1, "node2")])
    steps = list(on_slurm.dir.glob("ovcollect-busy-*"))
    assert len(steps) == 2
    for folder in ["mpirun", "bare", "barer", "hydra", *steps]:
        report = on_slurm.report(folder)
        assert_whole(report)
        assert len(harness.processes(report)) == 4


def test_a_cancelled_job_keeps_its_profile(hosts, slurm, on_slurm, build):
    rank = on_slurm.script("rank", f"{build('busy.c')} 0 200\necho started\nexec {build('busy.c')} 600000")
    job = submit(on_slurm, f"{on_slurm.ovcollect} -o run -- srun {rank}")
    output = on_slurm.dir / "job.out"
    harness.wait_until(lambda: output.exists() and output.read_text().count("started") == 4, "the ranks")
    harness.wait_until(lambda: "first_work" in on_slurm.text("run", "--view", "functions"), "a checkpoint")
    on_slurm.run(["scancel", job])
    slurm.await_empty_queue()
    assert harness.ranks(on_slurm.report("run")) == PLACES
    work = sum(weight for stack, weight in on_slurm.stacks("run").items() if "second_work" in stack)
    assert work == pytest.approx(800_000, rel=0.15)
    harness.wait_until(lambda: not hosts.leftovers(), "our processes to end", timeout=20)


def test_a_step_keeps_its_profile_when_an_earlier_step_on_its_node_ends(slurm, on_slurm, build):
    step = f"srun --overlap --nodes=1 --ntasks=1 --nodelist=node1 {build('step_cgroup.c', flags='-static')}"
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    early = on_slurm.script("early", f"touch first; {wait('second')}")
    # It works for 200 ms, and ends when its input does, which is after the other step has been killed.
    late = f"{wait('killed')} | {step} {build('endings.c')} wait > started"
    text = f"({step} {early}; touch killed) &\n{wait('first')}\n{late} &\n"
    text += "until [ -s started ]; do sleep 0.05; done; touch second; wait"
    submit(on_slurm, f"{on_slurm.ovcollect} -q -o run -- {on_slurm.script('steps', text)}")
    slurm.await_empty_queue()
    assert "ovcollect" not in (on_slurm.dir / "job.out").read_text()
    report = on_slurm.report("run")
    assert report["quality"]["unfinished_processes"] == 0
    (rank,) = [each for each in harness.processes(report) if each["command"][0].endswith("endings")]
    assert sum(thread["time_s"] for thread in rank["threads"]) >= 0.2
