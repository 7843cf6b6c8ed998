"""Python functions and lines among the native frames."""

import gzip
import json
import operator
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import harness
import pytest
import pythons
import tolerance
from html_reports import unpacked
from pythons import PERIOD_MS, RATE, line_ms, ms_through, ms_under


@pytest.fixture(scope="module", params=pythons.ALL, ids=pythons.label)
def python(request):
    harness.need_engine("perf")
    return harness.need(request.param)


def about(ms, stretches=1):
    """Kernel time is placed by ticks, so one of those is allowed too."""
    bound = tolerance.in_stretches(ms, PERIOD_MS, stretches).tolerance
    return pytest.approx(ms, abs=bound + tolerance.TICK_MS)


def test_offsets_are_those_of_the_headers(ov, build, python):
    include = pythons.settings(python)["INCLUDEPY"]
    flags = [f"-I{include}", f"-I{include}/internal", f"-I{include}/internal/mimalloc", "-c", "-fPIC"]
    headers = build("python/header_offsets.c", flags=flags)
    flags = ["-shared", "-std=c++20", "-O0", f"-I{harness.ROOT}", headers]
    check = build("python/check_layout.cc", flags=flags)
    run = ov.run([python, "-c", f"import ctypes; ctypes.PyDLL('{check}').check_layout()"])
    assert re.fullmatch(r"(\d\d) of \1 fields checked\n", run.stdout), run.stdout


@pytest.fixture(scope="module")
def shapes(new_ov, build, python):
    script = build("python/shapes.py")
    library = build("python/native.c", flags="-shared -fopenmp")
    ov = new_ov()
    run = ov.collect([python, script, library], rate=RATE, env={"OMP_WAIT_POLICY": "passive"})
    return SimpleNamespace(ov=ov, run=run, script=script, spent=json.loads(run.stdout), stacks=run.stacks())


@pytest.mark.parametrize(
    "part, callers",
    [
        ("constructor", ["<module>", "main", "construct", "Solver.__init__"]),
        ("nested", ["main", "Solver.Grid.refine", "Solver.Grid.refine.<locals>.locally"]),
        ("generator", ["main", "relay", "produce"]),
        ("coroutine", ["Handle._run", "fetch"]),
        ("unicode", ["main", "größe_λ"]),
        ("thread", ["Thread.run", "in_thread"]),
        ("child", ["BaseProcess.run", "in_child"]),
    ],
)
def test_functions_have_their_callers(shapes, part, callers):
    assert ms_under(shapes.stacks, *callers, "spin") == about(shapes.spent[part])


def test_python_and_native_frames_alternate(shapes):
    outer = ["<module>", "main", "call_back", "called_back"]
    assert ms_through(shapes.stacks, *outer, "spin") == about(shapes.spent["callback"])
    assert ms_through(shapes.stacks, *outer, "burn_natively") == about(40)
    assert ms_under(shapes.stacks, "main", "call_back") == about(40 + shapes.spent["callback"])


def test_native_code_that_released_the_gil_keeps_its_python_callers(shapes):
    assert ms_under(shapes.stacks, "Thread.run", "in_thread", "burn_natively") == about(40)


def test_openmp_workers_stand_under_the_python_caller(shapes):
    assert ms_through(shapes.stacks, "<module>", "main", "open_region", "burn_natively") == about(80, 2)


def test_deep_recursion_reaches_the_root(shapes):
    assert ms_through(shapes.stacks, "_start", "<module>", "main", "descend", "spin") == about(
        shapes.spent["recursion"]
    )
    assert shapes.run.report()["quality"]["complete_stacks_pct"] > 99.5


def test_lines_get_their_time(shapes):
    source = shapes.run.report("--view", "source")
    for name in ["first line", "second line"]:
        # Most of it is page faults, which the ticks place.
        ticks = tolerance.at_random(shapes.spent[name], tolerance.TICK_MS)
        assert line_ms(source, shapes.script, f"# {name}") == ticks
    waiting = shapes.run.report("--view", "source", "--clock", "wall")
    blocked = ms_through(shapes.run.stacks("--clock", "wall"), "doze", "[blocked]")
    assert line_ms(waiting, shapes.script, "# asleep") == about(blocked)
    assert 30 < blocked < shapes.spent["asleep"] + 1


def test_python_functions_are_rows_of_the_table(shapes):
    report = shapes.run.report()
    assert report["warnings"] == []
    # two_lines does a fixed amount of work, which takes longer than spin where page faults are slow.
    assert "spin" in [function["name"] for function in report["functions"][:2]]
    spin = harness.function(report, "spin")
    assert spin["file"] == str(shapes.script)
    assert spin["categories_pct"]["Python"] > 90
    assert harness.function(report, "burn_natively")["categories_pct"]["Python"] == 0


def test_a_reused_code_object_keeps_its_own_name(ov, build, python):
    run = ov.collect([python, build("python/reuse.py")], rate=RATE)
    assert int(run.stdout) < 30, "the functions were to share addresses"
    calls = {
        (int(caller[5:]), callee)
        for stack in run.stacks()
        for caller, callee in zip(stack, stack[1:])
        if caller.startswith("made_") and callee in ("even", "odd")
    }
    assert len(calls) > 100
    assert [(number, callee) for number, callee in calls if callee != ["even", "odd"][number % 2]] == []


def test_waiting_for_the_gil_is_told_from_running(ov, build, python):
    run = ov.collect([python, build("python/contend.py")], rate=RATE)
    running = float(run.stdout)
    assert ms_under(run.stacks(), "compete") == about(running, 60)
    waiting = ms_under(run.stacks("--clock", "wall"), "compete", "[waiting for the GIL]")
    if pythons.settings(python).get("Py_GIL_DISABLED"):
        assert waiting == 0
    else:  # Each waits while the other runs, until one ends, and for longer on a busy machine.
        assert waiting > 0.6 * running


def check_embedded(run):
    stacks = run.stacks()
    in_step = ms_through(stacks, "run_script", "<module>", "step")
    in_kernel = ms_through(stacks, "run_script", "<module>", "step", "host_kernel")
    assert in_kernel == ms_under(stacks, "host_kernel") > 10 and in_step - in_kernel > 10
    assert run.report()["warnings"] == []


@pytest.mark.parametrize("how", ["linked", "loaded", "fortran"])
def test_an_embedded_shared_interpreter(ov, build, python, how):
    library, include = pythons.shared_library(python), "-I" + pythons.settings(python)["INCLUDEPY"]
    linked = [include, library, f"-Wl,-rpath,{library.parent}"]
    if how == "fortran":
        program = build("python/embed.f90", "python/embed.cc", flags=[*linked, "-DNO_MAIN", "-lstdc++"])
    else:
        program = build("python/embed.cc", flags=linked if how == "linked" else [include, "-DLOAD_LATER"])
    check_embedded(ov.collect([program, library], rate=RATE, env={"PYTHONHOME": Path(python).parents[1]}))


@pytest.mark.parametrize("exports", [["-rdynamic"], []], ids=["exported", "hidden"])
def test_an_embedded_static_interpreter(ov, build, exports):
    found = pythons.settings(harness.PYTHON)
    archive = Path(found["LIBPL"], found["LIBRARY"])
    flags = [f"-I{found['INCLUDEPY']}", "-no-pie", archive, "-lexpat", "-lz", *exports]
    run = ov.collect([build("python/embed.cc", flags=flags)], rate=RATE)
    stacks = run.stacks()
    # Without exports, the collector finds the interpreter a few milliseconds after the program's start.
    named = ms_through(stacks, "run_script", "step", "host_kernel")
    assert named > 0.45 * ms_under(stacks, "host_kernel") > 5


def test_a_stripped_interpreter(ov, build, python):
    stripped = shutil.copy(python, ov.dir / "python3")
    ov.run([harness.need("strip"), stripped], root=True)
    home = Path(python).parents[1]
    environment = {"PYTHONHOME": home, "LD_LIBRARY_PATH": home / "lib"}
    stacks = ov.collect([stripped, build("python/reuse.py")], rate=RATE, env=environment).stacks()
    assert ms_through(stacks, "<module>", "even") == ms_under(stacks, "even") > 10


def test_an_unknown_version_says_why_it_has_no_names(ov, build):
    run = ov.collect([build("python/future_version.c", flags="-rdynamic", name="python3")], rate=RATE)
    (warning,) = run.report()["warnings"]
    assert "Python 3.99" in warning and "3.9 to 3.14" in warning
    stacks = run.stacks()
    assert ms_under(stacks, "[Python]") > 0.9 * sum(stacks.values()) / 1000


@pytest.mark.parametrize("kind, least, most", [("scalar_", 0, 0.2), ("array_", 0.7, 1.1)])
def test_numpy_scalars_are_python_and_arrays_are_math(ov, build, kind, least, most):
    pythons.need_module(harness.PYTHON, "numpy")
    command = [harness.PYTHON, build("python/arrays.py"), kind]
    report = ov.collect(command, rate=RATE, env={"OPENBLAS_NUM_THREADS": 1}).report()
    rows = [row for row in report["functions"] if re.fullmatch(kind + "[a-z]+", row["name"])]
    in_math = report["categories_pct"]["Math"] / sum(row["with_callees_pct"] for row in rows)
    assert least <= in_math < most


def test_a_stripped_numpy_and_the_import_system_are_one_frame_each(ov, build):
    pythons.need_module(harness.PYTHON, "numpy")
    command = [harness.PYTHON, build("python/arrays.py"), "array_sort"]
    run = ov.collect(command, rate=RATE, env={"OPENBLAS_NUM_THREADS": 1})
    stacks = run.stacks("--fold")
    assert ms_through(stacks, "array_sort", "[NumPy]") > 0.7 * ms_under(stacks, "array_sort") > 0
    assert ms_under(stacks, "<module>", "[import]", "<module>") > 0
    assert ms_under(stacks, "_find_and_load") == 0
    assert not [stack for stack in stacks if "array_sort" in stack and "-gnu.so+0x" in "".join(stack)]
    assert "_multiarray_umath" in ov.text(run.experiment, "--view", "functions", "--unfold")


@pytest.mark.parametrize("export", ["speedscope", "pprof", "perfetto", "html", "csv"])
def test_python_functions_are_in_every_format(shapes, export):
    path = shapes.ov.dir / f"shapes.{export}"
    shapes.ov.cli("report", shapes.run.experiment, "-o", path, "--threshold", 0)
    data = unpacked(path).encode() if export == "html" else path.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    for name in ("Solver.Grid.refine.<locals>.locally", "größe_λ", "in_child", "burn_natively"):
        assert name.encode() in data


def test_memory_and_files_have_python_lines_as_their_sites(ov, build, python):
    script = build("python/sites.py")
    run = ov.collect([python, script, 8])
    place = operator.itemgetter("name", "file", "line")
    site = run.report("--view", "memory")["memory_sites"][0]
    assert place(site) == ("keep", str(script), pythons.line_of(script, "# keeps"))
    (file,) = [each for each in run.report("--view", "io")["files"] if "/result." in each["path"]]
    sites = [place(site) for site in file["sites"] if site["writes"]]
    assert sites == [("save", str(script), pythons.line_of(script, "# writes"))]


def test_the_mpi4py_example(ov):
    pythons.need_module(harness.PYTHON, "numpy, mpi4py")
    script = shutil.copy(harness.ROOT / "examples" / "norms.py", ov.dir)
    command = [*harness.mpirun(2), harness.PYTHON, script, 12]
    run = ov.collect(command, rate=1000, env={"OPENBLAS_NUM_THREADS": 1})
    times = re.findall(r"([\d.]+) s in norm, ([\d.]+) s in exchange", run.stdout)
    norm, exchange = (1000 * sum(map(float, column)) for column in zip(*times))
    source = run.report("--view", "source")
    five_points = 50 * source["total_time_s"]
    in_loop = line_ms(source, script, "total += x * x") + line_ms(source, script, "for x in values")
    in_exchange = line_ms(source, script, "world.sendrecv") + line_ms(source, script, "rows = list")
    assert in_loop == pytest.approx(norm, abs=five_points)
    assert ms_under(run.stacks(), "main", "exchange") == pytest.approx(exchange, abs=five_points)
    assert in_exchange > 0.8 * exchange and ms_under(run.stacks(), "exchange", "[mpi4py]") > 0.5 * exchange
    assert re.search(r"^\[mpi4py\] +\d", ov.text(run.experiment), re.M), "the summary names the pickling"

    names = ["MPI_Isend", "MPI_Mprobe", "MPI_Mrecv"]
    calls = [call for call in run.report()["mpi_calls"] if call["name"] in names]
    sites = {(site["file"], site["line"]) for call in calls for site in call["sites"]}
    assert sites == {(script, pythons.line_of(script, "world.sendrecv"))}


def test_frames_that_come_and_go_harm_nothing(ov, build, python):
    run = ov.collect([python, build("python/soak.py"), 0.5], rate=10_000)
    assert (run.stdout, run.stderr) == ("done\n", "")
    assert ms_through(run.stacks(), "without_the_gil", "descend") > 0
