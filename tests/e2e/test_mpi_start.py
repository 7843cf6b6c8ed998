"""MPI's start and end are found however the program reaches them."""

import harness
import pytest
from mpi_checks import calls_of

STATIC_MPICH = "-Wl,-Bstatic -lmpich -Wl,-Bdynamic -lhwloc -lucp -lucs -luct"


def linked_statically(build, flags=""):
    return build("mpi/late_start.c", flags=f"{flags} {STATIC_MPICH}", mpi="mpich")


def reaching_mpi(build, way):
    if way == "static":
        return [linked_statically(build)]
    if way == "static sessions":
        return [linked_statically(build, "-DSESSIONS")]
    if way == "deepbind":
        return [build("mpi/loader.c"), "deepbind", build("mpi/late_start.c", flags="-shared", mpi="mpich")]
    flags = {"sessions": "-DSESSIONS", "bound at load": "-fno-plt -Wl,-z,now", "gprof": "-pg"}[way]
    return [build("mpi/late_start.c", flags=flags, mpi="mpich")]


@pytest.mark.parametrize(
    "way", ["sessions", "static", "static sessions", "deepbind", "bound at load", "gprof"]
)
def test_the_main_part_leaves_out_the_sleeps(ov, build, way):
    run = ov.collect([*harness.mpirun(2, "mpich"), *reaching_mpi(build, way)])
    (launch,) = run.report()["launches"]
    own_measure = max(float(line) for line in run.stdout.split())
    # Either sleep would add at least 0.3 s. Sessions make their communicator after MPI has started.
    assert own_measure - 0.01 <= launch["window_s"] <= own_measure + 0.25
    assert launch["startup_s"] >= 0.5 and launch["shutdown_s"] >= 0.3


def test_functions_taken_from_a_handle(ov, build):
    run = ov.collect([*harness.mpirun(2, "mpich"), build("mpi/loader.c"), "handle", "libmpich.so.12"])
    (launch,) = run.report()["launches"]
    assert launch["startup_s"] >= 0.5 and launch["shutdown_s"] is not None
    assert calls_of(run.report())["MPI_Barrier"]["calls"] == 14


def test_a_program_without_mpi_finds_none(ov, build):
    assert ov.collect([build("mpi/loader.c"), "probe"]).stdout == "no MPI\n"


def test_a_stripped_static_mpi_has_unknown_efficiencies(ov, build):
    report = ov.collect([*harness.mpirun(2, "mpich"), linked_statically(build, "-s")]).report()
    assert set(report["efficiency"].values()) == {None}
    assert any("MPI_Init was not seen" in warning for warning in report["warnings"])
