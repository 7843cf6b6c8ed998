"""Open MPI 5, MPICH 5 and Intel MPI. scripts/test-other-mpi fetches them, and runs this file."""

import os
from pathlib import Path

import pytest

import harness
from mpi_checks import RANKS, assert_traffic
from test_cluster import PLACES, assert_whole

FETCHED = Path(os.environ["OVCOLLECT_OTHER_MPI"])


def compile_against(build, prefix, headers):
    flags = ["-fopenmp", f"-I{headers}", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
    return build("busy_ranks.c", flags=[*flags, "-Wl,--allow-shlib-undefined"])


def open_mpi_5(hosts, session, build):
    prefix = FETCHED / "openmpi5"
    del session.env["OMPI_MCA_plm_rsh_agent"]
    session.env |= {
        "PRTE_MCA_plm_ssh_agent": hosts.ssh,
        "PRTE_MCA_plm_ssh_no_tree_spawn": 1,
        "PRTE_MCA_prte_do_not_resolve": 1,
        "PRTE_MCA_prte_if_include": "inside",
    }
    launcher = [prefix / "bin" / "mpirun", "--bind-to", "none", "--host", "node1:2,node2,node3", "-n", 4]
    return launcher, compile_against(build, prefix, prefix / "include")


def intel_mpi(hosts, session, build):
    prefix = FETCHED / "impi"
    session.env |= {"I_MPI_ROOT": prefix, "I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    session.env["PATH"] = f"{prefix}/bin:{session.env['PATH']}"
    (session.dir / "machines").write_text("node1:2\nnode2:1\nnode3:1\n")
    launcher = [
        "mpirun",
        "-bootstrap",
        "ssh",
        "-bootstrap-exec",
        hosts.ssh,
        "-machinefile",
        "machines",
        "-n",
        4,
    ]
    # The package has no headers, and Intel MPI has MPICH's binary interface.
    (headers,) = Path("/usr/include").glob("*/mpich")
    return launcher, compile_against(build, prefix, headers)


@pytest.fixture(params=[open_mpi_5, intel_mpi])
def launch(request, hosts, on_cluster, build):
    return request.param(hosts, on_cluster, build)


def test_around(hosts, on_cluster, launch):
    launcher, program = launch
    run = on_cluster.collect([*launcher, program, 100], engine="timer", quiet=False)
    report = run.report()
    assert_whole(report, PLACES)
    assert len(harness.processes(report)) == 4 and report["quality"]["engine"] == "timer"
    assert "MPI_Init_thread" in [call["name"] for call in report["mpi_calls"]]
    harness.wait_until(lambda: not hosts.leftovers(), "our processes to end", timeout=20)


def test_inside_twice(on_cluster, launch):
    launcher, program = launch
    for _ in range(2):
        (line,) = on_cluster.run([*launcher, on_cluster.ovcollect, "--", program, 50]).messages
        assert_whole(on_cluster.report(line.split()[-1]), PLACES)


def test_two_launches_in_a_script(on_cluster, launch):
    line = " ".join(str(word) for word in [*launch[0], launch[1], 50])
    assert_whole(
        on_cluster.collect([on_cluster.script("job", f"{line}\n{line}")]).report(), sorted(PLACES * 2)
    )


@pytest.mark.parametrize(
    "package, headers, library",
    [
        ("openmpi5", "openmpi5/include", "-lmpi"),
        ("mpich5", "mpich5/include", "-lmpi"),
        ("mpich5", "mpich5/include", "-DMPI_ABI -lmpi_abi"),
        ("impi", None, "-lmpi"),
    ],
)
def test_counts(ov, build, package, headers, library):
    prefix = FETCHED / package
    (headers,) = [FETCHED / headers] if headers else Path("/usr/include").glob("*/mpich")
    flags = f"-w -I{headers} -L{prefix}/lib -Wl,-rpath,{prefix}/lib {library} -Wl,--allow-shlib-undefined"
    environment = {"PATH": f"{prefix}/bin:{ov.env['PATH']}", "I_MPI_ROOT": prefix, "I_MPI_FABRICS": "shm"}
    launcher = ["mpirun", *["--oversubscribe"] * (package == "openmpi5"), "-n", RANKS]
    assert_traffic(ov.collect([*launcher, build("mpi/traffic.c", flags=flags)], env=environment))
