"""Runtimes, tools and clocks that a profiled program brings with it."""

import os
import subprocess
from pathlib import Path

import harness
import pytest
from hazards import RATE, about, assignments, each_setup, ms_in, preloading, profile, with_plugins


def expect_openmp_times(run):
    """The program's 9 team members and 8 tasks are each a stretch of work."""
    stacks = run.stacks()
    assert ms_in(stacks, "teams", "work") == about(155, run, 9)
    assert ms_in(stacks, "plain_thread") == about(40, run)
    assert ms_in(stacks, "teams", "task_work") == about(80, run, 8)


@each_setup
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_nested_and_resized_teams_and_tasks(ov, build, setup, compiler):
    program = build("hazard_openmp.c", flags="-fopenmp -w", compiler=compiler)
    run = profile(ov, build, setup, [program, "teams"], env={"OMP_WAIT_POLICY": "passive"})
    expect_openmp_times(run)
    assert {thread["omp_thread"] for thread in harness.threads(run.report())} >= {0, 1, 2}


def test_a_stripped_libgomp_gives_no_time_to_its_nearest_export(ov, build):
    program = build("hazard_openmp.c", flags="-fopenmp -w", compiler="gcc")
    report = ov.collect([program, "teams"], rate=RATE, env={"OMP_WAIT_POLICY": "active"}).report()
    names = harness.names_in(report, "libgomp")
    # These are the exports that the program, or the runtime on its behalf, really calls.
    called = ("GOMP_parallel", "GOMP_task", "GOMP_single", "GOMP_barrier", "omp_set_max_active", "omp_get_")
    exported = {name for name in names if name.startswith(("GOMP_", "omp_", "acc_", "GOACC_"))}
    assert names - exported
    assert all(name.startswith(called) for name in exported)


@each_setup
def test_threads_and_regions_in_a_constructor(ov, build, setup):
    library = build("hazard_openmp.c", flags="-shared -fopenmp -DIN_CONSTRUCTOR")
    program = build("busy.c", flags=["-Wl,--no-as-needed", library])
    expect_openmp_times(profile(ov, build, setup, [program, 0], env={"OMP_WAIT_POLICY": "passive"}))


def test_a_library_keeps_its_libomp_in_a_program_that_has_libgomp(ov, build):
    library = build("hazard_openmp.c", flags="-shared -fopenmp -DIN_CONSTRUCTOR -l:libomp.so.5")
    program = build("busy.c", flags=["-Wl,--no-as-needed", "-lgomp", library])
    expect_openmp_times(ov.collect([program, 0], rate=RATE, env={"OMP_WAIT_POLICY": "passive"}))


@pytest.mark.parametrize("mode", [os.RTLD_LAZY, os.RTLD_NOW], ids=["lazy", "now"])
def test_regions_in_a_thread_that_a_plugins_constructor_waits_for(ov, build, mode):
    plugin = build("hazard_openmp.c", flags="-shared -fopenmp -DIN_CONSTRUCTORS_THREAD")
    command = [harness.PYTHON, "-c", f"import ctypes; ctypes.CDLL(None).dlopen(b'{plugin}', {mode})"]
    expect_openmp_times(ov.collect(command, rate=RATE, env={"OMP_WAIT_POLICY": "passive"}, timeout=60))


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.parametrize("binding, engine", [(77, "perf"), (90, "timer"), (2008, "perf")])
def test_fortran_bindings(ov, build, mpi, binding, engine):
    program = build("hazard_bindings.F90", flags=f"-DBINDING={binding} -fno-inline", mpi=mpi)
    environment = {"OMPI_MCA_mpi_yield_when_idle": 0}
    run = profile(ov, build, engine, [*harness.mpirun(2, mpi), program], rate=2000, env=environment)
    assert run.stdout == "done\n"
    report = run.report()
    assert [rank for rank, _ in harness.ranks(report)] == [0, 1]
    calls = {call["name"]: call["coverage_pct"] for call in report["mpi_calls"]}
    assert calls["MPI_Barrier"] > 1
    made = {"MPI_Init", "MPI_Comm_rank", "MPI_Pcontrol", "MPI_Barrier", "MPI_Finalize"}
    assert {name for name in calls if not name.startswith("[")} <= made
    # MPI_Pcontrol leaves out another 200 ms.
    stacks = run.stacks()
    assert ms_in(stacks, "work") + ms_in(stacks, "work_") == about(150, run, 2)


@pytest.mark.parametrize("mpi, mode", [("openmpi", os.RTLD_GLOBAL), ("mpich", os.RTLD_LOCAL)])
def test_a_real_mpi_and_a_librarys_stubs_each_get_their_own_calls(ov, build, mpi, mode):
    stubs = build("hazard_serial_mpi.c", flags="-shared")
    module = build("hazard_mpi_module.c", flags="-shared", mpi=mpi)
    script = f"""from ctypes import CDLL
stubs, mpi = CDLL('{stubs}'), CDLL('{module}', {mode})
mpi.start(), stubs.solve(), mpi.stop()
print(mpi.is_stopped())"""
    run = ov.collect([*harness.mpirun(1, mpi), harness.PYTHON, "-c", script])
    assert run.stdout.splitlines() == ["stub init", "stub finalize", "1"]


@each_setup
@pytest.mark.parametrize("flags", ["-fsanitize=address", "-fsanitize=thread", "-pg"])
def test_instrumented_programs(ov, build, setup, flags):
    program = build("hazard_processes.c", flags=flags)
    # ThreadSanitizer can't start where the kernel randomises more bits of an address than it expects.
    unrandomised = ["setarch", "-R", *["--uname-2.6"] * (setup == "old")]
    run = profile(ov, build, setup, [*unrandomised, program, "daemon_child"])
    assert (run.stdout, run.stderr) == ("done\n", "")
    assert ms_in(run.stacks(), "main", "work") == about(150, run)


def test_gprof_still_gets_its_own_samples(ov, build, engine):
    program = build("busy.c", flags="-pg")
    ov.collect([program, 200], engine=engine, rate=10_000)
    flat = ov.run([harness.need("gprof"), "-b", "-p", program]).stdout
    assert [float(line.split()[0]) for line in flat.splitlines() if line.endswith("first_work")][0] > 80


def test_address_sanitizer_starts_under_a_plain_preload(ov, build):
    environment, experiment = preloading(ov)
    assert ov.run([build("busy.c", flags="-fsanitize=address"), 100], env=environment).stderr == ""
    assert ms_in(ov.stacks(experiment), "first_work") == about(100)


MISSING_LIBRARY = "libabsent.so: cannot open shared object file: No such file or directory\n"


@pytest.fixture
def noisy_library(build):
    return build("hazard_allocation.c", flags="-shared -DLIBRARY")


def test_a_constructor_prints_the_loaders_error(ov, build, noisy_library):
    program = build("hazard_allocation.c", flags=["-Wl,--no-as-needed", noisy_library])
    assert ov.collect([program, noisy_library]).stdout == MISSING_LIBRARY


def test_glibcs_checking_allocator(ov, build, noisy_library):
    if "libc_malloc_debug" not in subprocess.check_output([harness.need("ldconfig"), "-p"], text=True):
        harness.lacking("libc_malloc_debug.so")
    environment = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": 3}
    run = ov.collect([build("hazard_allocation.c"), noisy_library], env=environment)
    assert (run.stdout, run.stderr) == (MISSING_LIBRARY, "")


def test_a_library_that_replaces_one_allocation_function(ov, build, noisy_library):
    source = ov.dir / "aligned.c"
    source.write_text(
        "#include <malloc.h>\n#include <unistd.h>\n"
        'void* aligned_alloc(size_t to, size_t size) { write(1, "own\\n", 4); return memalign(to, size); }'
    )
    environment = {"LD_PRELOAD": build(source, flags="-shared -w")}
    command = [build("hazard_allocation.c"), noisy_library]
    assert ov.collect(command, env=environment).stdout == ov.run(command, env=environment).stdout
    assert "own" in ov.run(command, env=environment).stdout


@pytest.mark.parametrize("sanitizer", ["address", "leak"])
def test_a_sanitizer_finds_the_leaks_that_it_finds_bare(ov, build, noisy_library, sanitizer):
    command = ["setarch", "-R", build("hazard_allocation.c", flags=f"-fsanitize={sanitizer}"), noisy_library]
    assert "65536 byte(s) leaked in 1 allocation" in ov.collect(command, check=False).stderr
    suppressions = ov.dir / "suppressions"
    suppressions.write_text("leak:forgets\n")
    environment = {"LSAN_OPTIONS": f"suppressions={suppressions}:print_suppressions=0"}
    assert ov.collect(command, env=environment).stderr == ""


def test_under_gdb(ov, build, engine):
    environment, experiment = preloading(ov, engine=engine, rate=1000)
    settings = assignments(environment, "-ex=set environment ")
    commands = [*settings, "-ex=break second_work", "-ex=run", "-ex=continue", "--args", build("busy.c"), 100]
    run = ov.run([harness.need("gdb"), "-nx", "-batch", "--readnever", *commands])
    assert "Breakpoint 1, " in run.stdout and "exited normally" in run.stdout
    assert ms_in(ov.stacks(experiment), "first_work") > 50


@each_setup
@pytest.mark.parametrize("allocator", ["libtcmalloc_minimal.so.4", "libjemalloc.so.2"])
def test_the_programs_own_preloaded_allocator(ov, build, setup, allocator):
    if allocator not in subprocess.check_output([harness.need("ldconfig"), "-p"], text=True):
        harness.lacking(allocator)
    command = [with_plugins(build, "hazard_loader.c", ""), "loader_locks"]
    run = profile(ov, build, setup, command, env={"LD_PRELOAD": allocator})
    assert (run.stdout, run.stderr) == ("done\n", "")
    assert ms_in(run.stacks(), "work") == about(150, run)


@each_setup
def test_ranks_whose_clocks_differ(ov, build, setup):
    if not Path("/proc/self/ns/time").exists():
        harness.lacking("time namespaces")
    shifted = [harness.need("unshare"), "--map-current-user", "--time", "--fork", "--monotonic"]
    busy = build("busy.c")
    script = ov.script("ranks", f'{busy} 100 & "$@" 86400 {busy} 100 & "$@" -20 {busy} 100; wait')
    report = profile(ov, build, setup, [script, *shifted]).report()
    workers = [thread for thread in harness.threads(report) if thread["time_s"] > 0.05]
    assert [thread["time_s"] * 1000 for thread in workers] == [about(100)] * 3
    for thread in workers:
        assert thread["start_s"] + thread["elapsed_s"] + thread["end_s"] <= report["wall_time_s"] < 20
        assert setup == "timer" or 0 < thread["max_between_switches_s"] <= thread["elapsed_s"]
