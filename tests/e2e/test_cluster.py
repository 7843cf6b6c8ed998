"""Open MPI and MPICH's Hydra across hosts, whose remote shells start with a clean environment."""

import shutil

import pytest

import harness

THREE_HOSTS = ["--host", "node1:2,node2,node3", "-n", "4"]
PLACES = [(0, "node1"), (1, "node1"), (2, "node2"), (3, "node3")]


@pytest.fixture
def program(build):
    return build("busy_ranks.c", flags="-fopenmp", mpi="openmpi")


@pytest.fixture
def mpirun():
    return harness.need("mpirun.openmpi")


def assert_whole(report, places):
    assert harness.ranks(report) == places
    assert report["quality"]["missing_ranks"] == [] and report["quality"]["unfinished_processes"] == 0
    assert harness.function(report, "rank_work")["coverage_pct"] > 0


def printed(run, column):
    return [line.split()[column] for line in sorted(run.stdout.splitlines())]


def test_open_mpi_on_three_hosts(hosts, on_cluster, mpirun, program):
    options = ["--engine", "timer", "--timings"]
    run = on_cluster.collect([mpirun, *THREE_HOSTS, program, 50], options=options, quiet=False)
    report = run.report()
    assert_whole(report, PLACES)
    assert len(harness.processes(report)) == 4, "mpirun, ssh and the daemons stay out"
    assert report["quality"]["engine"] == "timer", "options reach other hosts"
    for node in ["node1", "node2", "node3"]:
        assert f"Time spent in inherit_sampler (us) (host {node}," in run.stderr
    assert "rank_work" in run.stderr and run.messages == []
    harness.wait_until(lambda: not hosts.leftovers(), "our processes to end", timeout=20)


def test_the_users_own_exports_and_preload(on_cluster, mpirun, program):
    exports = ["-x", "MINE=kept", "-x", "LD_PRELOAD=libanl.so.1"]
    run = on_cluster.collect([mpirun, *THREE_HOSTS, *exports, program, 50, "MINE", "LD_PRELOAD"])
    assert printed(run, 2) == ["kept"] * 4
    assert printed(run, 3) == [f"{on_cluster.library}:libanl.so.1"] * 4
    assert_whole(run.report(), PLACES)


def test_two_programs_in_one_launch_from_a_script(on_cluster, mpirun, program):
    parts = [f"--host node1:2 -n 2 -x LD_PRELOAD {program} 50", f"--host node2,node3 -n 2 {program} 50"]
    run = on_cluster.collect([on_cluster.script("job", f"cd /\n{mpirun} {' : '.join(parts)}")])
    assert_whole(run.report(), PLACES)


def test_inside_open_mpi_on_three_hosts(on_cluster, mpirun, program):
    run = on_cluster.run([mpirun, *THREE_HOSTS, on_cluster.ovcollect, "--", program, 50])
    (line,) = run.messages
    assert_whole(on_cluster.report(line.split()[-1]), PLACES)


def test_paths_with_spaces_across_hosts(on_cluster, mpirun, program):
    tree = shutil.copytree(on_cluster.tree, on_cluster.dir / "my $tools: 2", symlinks=True)
    folder = on_cluster.mkdir("my work")
    shutil.copy(program, folder / "my solver")
    command = [tree / "bin" / "ovcollect", "-o", "my run", "--", mpirun, *THREE_HOSTS, "./my solver", 50]
    on_cluster.run(command, cwd=folder)
    assert_whole(on_cluster.report(folder / "my run"), PLACES)


def test_hosts_that_share_no_file_system(hosts, on_cluster, mpirun, program):
    folder = hosts.local / "run"
    launch = [mpirun, "--host", "login,node1,node2", "-n", 3, program, 50]
    run = on_cluster.cli("-o", folder, "--", *launch)
    assert on_cluster.report(folder)["quality"]["missing_ranks"] == [1, 2]
    assert "no data from 2 of 3 ranks" in run.stderr

    for node in ["node1", "node2"]:
        copy = [harness.need("rsync"), "-a", "--exclude", "manifest.ovm", f"{node}:{folder}/", f"{folder}/"]
        on_cluster.run(copy, env={"RSYNC_RSH": hosts.ssh})
    assert_whole(on_cluster.report(folder), [(0, "login"), (1, "node1"), (2, "node2")])


@pytest.mark.parametrize("way", ["around", "inside"])
def test_hydra_on_two_hosts(hosts, on_cluster, build, way):
    launcher = [harness.need("mpiexec.mpich"), "-launcher", "ssh", "-launcher-exec", hosts.ssh]
    launcher += ["-hosts", "node1:2,node2:1", "-n", 3]
    ovcollect = [on_cluster.ovcollect, "-q", "--"]
    program = [build("busy_ranks.c", flags="-fopenmp", mpi="mpich"), 50]
    command = [*ovcollect, *launcher] if way == "around" else [*launcher, *ovcollect]
    on_cluster.run([*command, *program], env={"UCX_TLS": "self,sysv"})
    (folder,) = on_cluster.dir.glob("ovcollect-busy_ranks-*")
    report = on_cluster.report(folder)
    assert_whole(report, PLACES[:3])
    assert len(harness.processes(report)) == 3, "mpiexec, ssh and the proxies stay out"
    harness.wait_until(lambda: not hosts.leftovers(), "our processes to end", timeout=20)
