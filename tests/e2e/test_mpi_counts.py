"""MPI's calls are counted exactly, under the user's own lines, and nothing else changes."""

import os

import harness
import pytest
from mpi_checks import RANKS, assert_traffic, calls_of, marked_line

each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])


def run_sites(ov, build, *arguments, mpi="mpich", **options):
    return ov.collect([*harness.mpirun(1, mpi), build("mpi/sites.c", mpi=mpi), *arguments], **options)


@each_mpi
def test_every_kind_of_call(ov, build, mpi):
    assert_traffic(ov.collect([*harness.mpirun(RANKS, mpi), build("mpi/traffic.c", flags="-w", mpi=mpi)]))


def test_a_site_unfolds_into_its_callers(ov, build):
    run = run_sites(ov, build, 1000)
    (site,) = calls_of(run.report())["MPI_Allreduce"]["sites"]

    def line(mark):
        return marked_line("mpi/sites.c", mark)

    def callers(row):
        return {(each["name"], each["line"]): (each["calls"], each["bytes_sent"]) for each in row["callers"]}

    # The call in the pause is not counted.
    assert (site["name"], site["line"], site["calls"]) == ("sum_all", line("wrapper"), 3000)
    assert site["wait_s"] + site["transfer_s"] == pytest.approx(site["elapsed_s"])
    assert callers(site) == {("norm", line("norm")): (2000, 16000), ("dot", line("dot")): (1000, 32000)}
    (norm,) = [caller for caller in site["callers"] if caller["name"] == "norm"]
    assert callers(norm) == {("main", line(mark)): (1000, 8000) for mark in ("first", "second")}
    text = ["--view", "mpi", "--threshold", "0"]
    assert "norm" not in run.text(*text) and "norm" in run.text(*text, "--depth", "3")


def test_counts_survive_sigkill_and_do_not_grow_the_file(ov, build):
    run = run_sites(ov, build, 300_000, "kill", check=False)
    harness.wait_until(lambda: list(run.experiment.glob("*/*.ovc")), "the collector to finish")
    report = run.report()
    assert calls_of(report)["MPI_Allreduce"]["calls"] == 900_000
    assert max(path.stat().st_size for path in run.experiment.glob("*/*.ovp")) < 30_000
    # Our wrapper takes about as long as this call, and is no work of the program's.
    in_call = calls_of(report)["MPI_Allreduce"]["coverage_pct"]
    assert harness.function(report, "sum_all")["coverage_pct"] < in_call / 3


@each_mpi
@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran_calls_are_counted_once_at_their_own_lines(ov, build, mpi, binding):
    program = build("mpi/bindings.F90", flags=f"-DBINDING={binding} -w", mpi=mpi)
    call = calls_of(ov.collect([*harness.mpirun(1, mpi), program]).report())["MPI_Sendrecv"]
    sites = {site["line"]: (site["calls"], site["bytes_sent"]) for site in call["sites"]}
    few, every = (marked_line("mpi/bindings.F90", mark) for mark in ("few", "all"))
    assert sites == {few: (5, 5 * 12), every: (5, 5 * 40)}


def test_coarrays_are_counted_at_the_users_line(ov, build):
    harness.need("caf.openmpi")
    program = build("mpi/images.f90", flags="-fcoarray=lib -lcaf_openmpi", mpi="openmpi")
    run = ov.collect([*harness.mpirun(2), program], env={"OMPI_MCA_osc": "sm,pt2pt"})
    sites = calls_of(run.report())["MPI_Allreduce"]["sites"]
    assert {site["line"]: site["calls"] for site in sites}[marked_line("mpi/images.f90", "sum")] == 10


def test_mpi4py(ov):
    script = ov.dir / "sums.py"
    script.write_text(
        """from mpi4py import MPI
def reduce(values):
    for _ in range(20):
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [values, MPI.BYTE], MPI.BOR)
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [values, 2, MPI.BYTE], MPI.BOR)
reduce(bytearray(24))
"""
    )
    call = calls_of(ov.collect([*harness.mpirun(1), harness.PYTHON, script]).report())["MPI_Allreduce"]
    sites = {(site["name"], site["line"]): (site["calls"], site["bytes_sent"]) for site in call["sites"]}
    assert sites == {("reduce", 4): (20, 20 * 24), ("reduce", 5): (20, 20 * 2)}


def test_another_pmpi_tool_keeps_its_calls(ov, build):
    tool = build("mpi/tool.c", flags="-shared", mpi="mpich")
    program = build("mpi/sites.c", flags=["-Wl,--no-as-needed", tool], mpi="mpich")
    run = ov.collect([*harness.mpirun(1, "mpich"), program, 10])
    assert run.stdout == "tool saw 31\n"
    (site,) = calls_of(run.report())["MPI_Allreduce"]["sites"]
    assert (site["name"], site["calls"]) == ("sum_all", 30)


def test_two_mpis_in_one_process(ov, build):
    modules = [build("mpi/module.c", flags="-shared", mpi=mpi) for mpi in ("mpich", "openmpi")]
    script = f"""from ctypes import CDLL
first, second = (CDLL(path, {os.RTLD_LOCAL}) for path in {[str(path) for path in modules]})
first.start(), second.start()
print(first.sum(3), second.sum(5))
first.stop(), second.stop()"""
    run = ov.collect([harness.PYTHON, "-c", script], env={"OMPI_MCA_ess_singleton_isolated": 1})
    call = calls_of(run.report())["MPI_Allreduce"]
    assert (run.stdout, call["calls"], call["bytes_sent"]) == ("3 5\n", 2, 8)


def test_an_unknown_binary_interface_gets_counts_and_times_only(ov, build):
    library = build("mpi/unknown_abi.c", flags="-shared -DLIBRARY", name="libmpi.so")
    run = ov.collect([build("mpi/unknown_abi.c", flags=[library])])
    call = calls_of(run.report())["MPI_Send"]
    assert call["calls"] == 6 and call["elapsed_s"] > 0
    assert [call[key] for key in ("bytes_sent", "wait_s", "transfer_s", "sizes")] == [None] * 4
    assert run.report("--view", "messages")["message_totals"]["count"] is None


def test_counting_can_be_turned_off(ov, build):
    report = run_sites(ov, build, 1_000_000, options=["--no-mpi-counts"], rate=2000).report()
    assert calls_of(report)["MPI_Allreduce"]["calls"] is None
    assert report["launches"][0]["startup_s"] > 0 and report["efficiency"]["serialisation"] is None
