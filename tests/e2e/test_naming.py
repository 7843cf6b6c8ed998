"""Code has its own name and its callers, however it was linked, loaded or started."""

import re
import shutil

import harness
import pytest
from hazards import ms_in


def library(build, kernel="kernel", flags=""):
    return build("loaded.c", flags=f"-shared -DKERNEL={kernel} {flags}", name=f"lib{kernel}.so")


def check_named(run, *kernels):
    stacks = run.stacks()
    for kernel in kernels:
        inside = [stack for stack in stacks if kernel in stack]
        assert ms_in(stacks, kernel) > 40, stacks
        assert all(stack[stack.index("main"):][:3] == ("main", "entry", kernel) for stack in inside)
    assert run.report()["warnings"] == []


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("way", ["unlink", "memfd", "chdir", "dlmopen"])
def test_a_library_that_has_no_path_by_its_first_sample(ov, build, way, build_id):
    plugin = library(build, flags=f"-Wl,--build-id={build_id}")
    check_named(ov.collect([build("loading.c"), way, plugin], rate=1000), "kernel")


@pytest.mark.parametrize("way", ["unlink", "memfd"])
def test_libraries_that_take_turns_at_one_path(ov, build, way):
    plugins = [library(build, "first"), library(build, "second")]
    check_named(ov.collect([build("loading.c"), way, *plugins], rate=1000), "first", "second")


@pytest.mark.parametrize("flags", ["-Ttext-segment=0x2000000", "-z,max-page-size=0x200000"])
def test_a_library_with_an_unusual_layout(ov, build, flags):
    plugin = library(build, flags=f"-Wl,{flags}")
    check_named(ov.collect([build("loading.c"), "plain", plugin], rate=1000), "kernel")


def test_a_program_that_is_started_through_the_loader(ov, build):
    program = build("loading.c")
    loader = re.search(r"interpreter: (\S+)\]", ov.run(["readelf", "-l", program]).stdout)[1]
    run = ov.collect([loader, program, "plain", library(build)], rate=1000)
    check_named(run, "kernel")
    assert "loading" in harness.function(run.report(), "main")["module"]


def test_a_plugin_has_all_the_static_tls_that_it_has_bare(ov, build):
    def command(size):
        return [build("loading.c"), "plain", library(build, flags=f"-DSTATIC_TLS={size}")]

    sizes = (size for size in (1712, 1700, 1664, 1600) if ov.run(command(size), check=False).returncode == 0)
    ov.collect(command(next(sizes)))


def test_five_thousand_libraries_each_have_their_name(ov, build):
    """Each is a module of its own: a copy, at another path. Its region makes it one without a sample."""
    source = ov.dir / "opens_region.c"
    source.write_text("int n;\nvoid entry(void) {\n#pragma omp parallel num_threads(1)\n++n;\n}\n")
    plugin = build(source, flags="-shared -fopenmp -g0 -s")
    copies = [shutil.copy(plugin, ov.dir / f"{number}.so") for number in range(5000)]
    program = build("loading.c", flags="-Wl,--no-as-needed -lgomp")
    run = ov.collect([program, "plain", *(f"./{copy.name}" for copy in copies), library(build)], rate=1000)
    check_named(run, "kernel")
    assert sum(region["count"] for region in run.report("--view", "openmp")["openmp_regions"]) == 5000


@pytest.mark.parametrize("language", ["c", "c++"])
def test_folded_functions_are_named_after_both(ov, build, language):
    harness.need("ld.gold")
    flags = "-fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all"
    program = build("twins.c", flags=flags, compiler="gcc" if language == "c" else "g++")
    name = ov.collect([program], rate=1000).report()["functions"][0]["name"]
    assert re.sub(r"\(.*?\)", "", name) == "smooth_dye or smooth_pressure"
