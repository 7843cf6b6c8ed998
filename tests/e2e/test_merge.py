"""ovcollect-merge: any number of ranks and threads gives the report that the files themselves give."""

import os
import shutil

import pytest

import harness

QUICK_FAILURE = ["--mca", "odls_base_sigkill_timeout", 0]
VIEWS = [["--format", "json"], ["--format", "json", "--view", "tree"], ["--format", "folded"], []]


@pytest.fixture(scope="module")
def original(new_ov, hosts, build):
    """An experiment of five ranks on three hosts."""
    program = build("busy_ranks.c", flags="-fopenmp", mpi="openmpi")
    launch = [harness.need("mpirun.openmpi"), "--host", "node1:2,node2:2,node3", "-n", 5, program, 40]
    return hosts.enter(new_ov()).collect(launch, rate=2000, env={"OMP_NUM_THREADS": 2}).experiment


@pytest.fixture
def experiment(original, on_cluster):
    on_cluster.run(["cp", "-a", original, "run"])
    return on_cluster.dir / "run"


def merge(session, *arguments, ranks=None, **options):
    launcher = [harness.need("mpirun.openmpi"), "--host", "node1:3,node2:3,node3:2", "--map-by", "node"]
    program = session.tree / "bin" / "ovcollect-merge"
    return session.run([*launcher, *QUICK_FAILURE, "-n", ranks or 1, program, *arguments], **options)


def reports(session, experiment):
    return [session.text(experiment, *view) for view in VIEWS]


def blank_unnoticed(experiment):
    """Empties the process files, but leaves the sizes and times by which a change is told."""
    for path in experiment.glob("host-*/*.ovp"):
        before = path.stat()
        path.write_bytes(bytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("ranks, threads", [(1, 3), (2, 1), (8, 2)])
def test_reports_are_identical(on_cluster, experiment, ranks, threads):
    expected = reports(on_cluster, experiment)
    assert "rank_work" in expected[0]
    assert "merged 5 processes" in merge(on_cluster, "--threads", threads, experiment, ranks=ranks).stderr
    blank_unnoticed(experiment)
    assert reports(on_cluster, experiment) == expected


def test_a_killed_jobs_addresses_are_named_and_the_wall_clock_has_its_own_result(on_cluster, experiment):
    for path in experiment.glob("host-*/*.ovc"):
        path.unlink()
    expected = on_cluster.stacks(experiment, "--clock", "wall")
    (stored,) = experiment.glob("host-*/names.ovc")
    stored.unlink()
    merge(on_cluster, "--clock=wall", experiment, ranks=2)
    blank_unnoticed(experiment)
    assert on_cluster.stacks(experiment, "--clock", "wall") == expected
    assert any("rank_work" in stack for stack in expected)
    assert [path.name for path in experiment.glob("*.ovs")] == ["merged-wall.ovs"]


def test_a_stale_or_damaged_result_is_not_used(on_cluster, experiment):
    merge(on_cluster, experiment)
    assert harness.ranks(on_cluster.report(experiment, "--rank", 4)) == [(4, "node3")]
    result = experiment / "merged-cpu.ovs"
    whole = result.read_bytes()
    result.write_bytes(whole[:-1])
    assert "merged-cpu.ovs is damaged" in on_cluster.cli("report", experiment, "--format", "json").stderr
    assert len(harness.ranks(on_cluster.report(experiment))) == 5

    result.write_bytes(whole)
    shutil.rmtree(experiment / "host-node3")
    assert "merged-cpu.ovs is out of date" in on_cluster.cli("report", experiment, "--format", "json").stderr
    assert on_cluster.report(experiment)["quality"]["missing_ranks"] == [4]

    on_cluster.cli("-q", "--replace", "-o", experiment, "--", "true")
    assert not result.exists()


def test_a_file_that_a_rank_cannot_read_leaves_no_result(on_cluster, experiment):
    next(experiment.glob("host-node3/*.ovp")).chmod(0)
    run = merge(on_cluster, experiment, ranks=2, check=False)
    assert run.returncode == 1 and "Every rank must be able to read" in run.stderr
    assert not list(experiment.glob("*.ovs"))


@pytest.mark.parametrize(
    "arguments, status, cause",
    [(["nowhere"], 1, "is no experiment"), (["--clock", "x", "."], 2, "cpu or wall")],
)
def test_bad_input_is_said_once(ov, arguments, status, cause):
    program = ov.tree / "bin" / "ovcollect-merge"
    run = ov.run([*harness.mpirun(2), *QUICK_FAILURE, program, *arguments], check=False)
    assert run.returncode == status and run.stderr.count(cause) == 1
