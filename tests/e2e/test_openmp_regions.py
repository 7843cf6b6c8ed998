"""Regions are found and named by their own directive. Where they can't be found, the report says why."""

import harness
import pytest
from hazards import ms_in

PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def line_of(mark):
    lines = (harness.PROGRAMS / "constructs.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def regions_of(run):
    return run.report("--view", "openmp")["openmp_regions"]


def constructs(build, compiler="gcc", flags=""):
    return build("constructs.c", flags=f"-fopenmp -w {flags}", compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_regions_are_named_by_their_directive_and_tasks_are_tasks(ov, build, compiler):
    run = ov.collect([constructs(build, compiler)], rate=2000, env=PASSIVE)
    names = {region["name"] for region in regions_of(run)}
    assert names == {f"{name} [OpenMP line {line_of(name)}]" for name in ["factor", "sweep"]}
    stacks = run.stacks()
    assert ms_in(stacks, "main", f"factor [OpenMP task line {line_of('tile')}]", "tile") > 70
    assert ms_in(stacks, "main", f"sweep [OpenMP task line {line_of('strip')}]", "tile") > 70
    assert not [name for stack in stacks for name in stack if "omp_outlined" in name]
    assert run.report()["warnings"] == []


def test_plugins_that_take_turns_at_one_address_have_a_region_each(ov, build):
    one, two = (build("loaded.c", flags=f"-shared -fopenmp -DKERNEL={name}") for name in ["one", "two"])
    program = build("loading.c", flags="-Wl,--no-as-needed -lgomp")
    run = ov.collect([program, "plain", one, two, one], rate=1000, env=PASSIVE)
    assert {region["name"].split()[0]: region["count"] for region in regions_of(run)} == {"one": 2, "two": 1}


@pytest.mark.parametrize("depth, unrecorded", [(40, 0), (43, 3)])
def test_deeply_nested_regions(ov, build, depth, unrecorded):
    run = ov.collect([constructs(build), depth], rate=1000)
    assert ms_in(run.stacks(), "main", "nest") > 50
    warnings = run.report()["warnings"]
    assert [warning.split()[0] for warning in warnings] == [str(unrecorded)] * (unrecorded > 0)
    assert all("nested in 40 others" in warning for warning in warnings)


def check_unknown(run, reason):
    [warning] = run.report()["warnings"]
    assert "OpenMP regions that could not be followed" in warning and reason in warning
    assert regions_of(run) == []


def test_a_static_libgomp(ov, build):
    program = constructs(build, flags="-Wl,-Bstatic -lgomp -Wl,-Bdynamic")
    check_unknown(ov.collect([program], rate=1000, env=PASSIVE), "linked statically")


def test_libomp_with_its_tool_interface_off(ov, build):
    run = ov.collect([constructs(build, "clang")], rate=1000, env={**PASSIVE, "OMP_TOOL": "disabled"})
    check_unknown(run, "OMP_TOOL")


def test_a_stand_in_for_nvhpc(ov, build):
    runtime = build("silent_openmp.c", flags="-shared -DRUNTIME", name="libnvomp.so")
    check_unknown(ov.collect([build("silent_openmp.c", flags=[runtime])], rate=1000), "-mp=ompt")
