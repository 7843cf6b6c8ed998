"""ovcollect_begin and ovcollect_end, in each language and through Kokkos."""

import csv
import io
import shutil
import signal
from pathlib import Path

import harness
import pytest
import tolerance

RATE = 1000
INCLUDE = harness.BUILD / "include"


@pytest.fixture(scope="module")
def program(build):
    return build("named_regions.c", flags="-fopenmp")


def regions_of(run, *options):
    return {region["name"]: region for region in run.report("--view", "regions", *options)["regions"]}


def calls_of(run):
    return {name: region["calls"] for name, region in regions_of(run).items()}


def own_times(run):
    return {name: float(seconds) for name, seconds in map(str.split, run.stdout.splitlines())}


def under(stacks, *frames):
    """The stacks that have these frames in a row."""
    wanted = ";".join(["", *frames, ""])
    return {stack: time for stack, time in stacks.items() if wanted in ";".join(["", *stack, ""])}


def ms_under(stacks, *frames):
    return sum(under(stacks, *frames).values()) / 1000


def about(ms, stretches=1):
    return tolerance.in_stretches(ms, tolerance.period_ms(RATE), stretches)


@pytest.mark.parametrize("compiler, flags", [("gcc", "-fopenmp"), ("clang", "-fopenmp -fno-pie -no-pie")])
def test_regions_are_frames_that_nest_and_cover_openmp_workers(ov, build, compiler, flags):
    run = ov.collect([build("named_regions.c", flags=flags, compiler=compiler), "nest"], rate=RATE)
    stacks, report = run.stacks(), run.report()
    # The wrapper that began "inner" has returned, and is no part of the path.
    assert ms_under(stacks, "nest", "outer", "inner", "usual_work") == about(40)
    assert ms_under(stacks, "nest", "outer", "use_cpu") == about(40)
    assert ms_under(stacks, "nest", "rare_work") == about(30)
    in_team = under(stacks, "outer", "team", "team_work")
    assert ms_under(in_team, "usual_work") == about(80, 2)
    assert ms_under(in_team, "member", "rare_work") == about(40, 2)
    # A region takes no time from the function that began it.
    assert 1000 * harness.function(report, "nest")["time_s"] == about(40)
    assert harness.function(report, "outer")["time_s"] == 0

    regions = regions_of(run)
    assert {name: each["calls"] for name, each in regions.items()} == dict(outer=1, inner=1, team=1, member=2)
    assert own_times(run)["least"] <= regions["outer"]["total_s"] <= own_times(run)["most"]
    ran = {each["name"]: 1000 * each["time_s"] for each in regions["team"]["slowest"][0]["functions"]}
    assert (ran["usual_work"], ran["rare_work"]) == (about(80, 2), about(40, 2))
    for member in regions["member"]["slowest"]:
        assert 1000 * member["functions"][0]["time_s"] == about(20)
    assert not [warning for warning in report["warnings"] if "match" in warning]
    assert regions_of(run, "--thread", "1") == {}


def test_without_the_profiler_the_header_needs_nothing_and_does_nothing(ov, build, program):
    assert ov.run([program, "mismatch"]).stderr == ""
    source = ov.dir / "strict.c"
    source.write_text(
        "#include <ovcollect.h>\n"
        'int main(void) { errno = 7; ovcollect_begin("a"); ovcollect_end("a"); return errno != 7; }\n'
    )
    for compiler, language in [("gcc", "-std=c89"), ("g++", "-std=c++98"), ("clang", "-std=c11")]:
        strict = build(source, flags=f"{language} -pedantic -Wall -Wextra -Werror", compiler=compiler)
        ov.run([strict])
        ov.collect([strict])


def test_a_million_instances_in_one_buffer_are_exact_and_take_no_more_room(ov, program):
    few, many = [ov.collect([program, "repeat", count]) for count in (1000, 1_000_000)]
    regions = regions_of(many)
    assert calls_of(many) == {"even": 500_000, 'odd <b>&"': 500_000}
    even = regions["even"]
    assert even["min_s"] <= even["mean_s"] == pytest.approx(even["total_s"] / 500_000)
    assert 0.1 <= even["max_s"] == even["slowest"][0]["time_s"] < even["total_s"] < own_times(many)["all"]
    worked = [each for each in even["slowest"] if each["index"] == 388]
    assert worked[0]["functions"][0]["name"] == "rare_work" and worked[0]["rank"] is None

    def size(run):
        return sum(file.stat().st_size for file in run.experiment.rglob("*.ovp"))

    assert size(many) < size(few) + 3000
    rows = list(csv.reader(io.StringIO(many.text("--view", "regions", "--format", "csv"))))
    assert any('odd <b>&"' in row and "500000" in row for row in rows)
    assert "rare_work" in many.text("--view", "regions", "--filter", "even")


def test_ill_matched_calls_get_one_warning_and_lose_nothing(ov, program):
    run = ov.collect([program, "mismatch"], rate=RATE)
    once = dict.fromkeys(["first", "second", "never ended"], 1)
    assert calls_of(run) == {"never begun": 0, "step": 5000, "returns early": 5000, **once}
    regions = regions_of(run)
    assert regions["second"]["total_s"] >= 0.03 and regions["never ended"]["total_s"] >= 0.02
    assert regions["returns early"]["total_s"] <= regions["step"]["total_s"]
    stacks = run.stacks()
    assert ms_under(stacks, "mismatch", "second", "rare_work") == about(30)
    assert ms_under(stacks, "mismatch", "usual_work") == about(30)
    (warning,) = [each for each in run.report()["warnings"] if "ovcollect_begin" in each]
    assert warning.startswith("5003 calls") and "'second'" in warning


def test_recursion_counts_its_time_once(ov, program):
    run = ov.collect([program, "recurse"])
    level = regions_of(run)["level"]
    assert level["calls"] == 1000 and level["ill_matched"] == 0
    assert 0.04 <= level["total_s"] == level["max_s"] <= own_times(run)["all"]
    for stack in run.stacks():
        assert stack.count("level") <= 1 and not {"leaf", "usual_work"} <= set(stack)


def test_endless_new_names_share_one_row(ov, program):
    calls = calls_of(ov.collect([program, "number"]))
    assert len(calls) == 4096 and sum(calls.values()) == 10_000 and calls["[other regions]"] == 5905


def test_a_pause_is_left_out(ov, program):
    run = ov.collect([program, "pause"])
    regions, own = regions_of(run), own_times(run)
    assert list(regions) == ["around"]
    assert 0.02 <= regions["around"]["total_s"] <= own["all"] - own["paused"]


def test_regions_survive_sigkill(ov, program):
    run = ov.collect([program, "kill"], check=False)
    assert run.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert calls_of(run) == {"even": 500, 'odd <b>&"': 500, "last": 1}
    last = regions_of(run)["last"]
    assert last["total_s"] >= 0.05 and last["slowest"][0]["functions"][0]["name"] == "usual_work"


def test_a_wait_that_sigkill_ends_is_in_its_region(ov, program):
    run = ov.collect([program, "kill_asleep"], check=False)
    [instance] = regions_of(run)["last"]["slowest"]
    assert "wait4" in instance["functions"][0]["name"]
    assert instance["functions"][0]["time_s"] == pytest.approx(instance["time_s"], abs=0.02)


def test_short_processes_add_up(ov, program):
    run = ov.collect([ov.script("many.sh", f"for i in 1 2 3 4 5; do {program} recurse; done")])
    assert calls_of(run) == {"level": 5000, "leaf": 5}


def test_a_process_too_short_for_a_sample_has_its_regions(ov, program):
    assert calls_of(ov.collect([program, "repeat", 100])) == {"even": 50, 'odd <b>&"': 50}


def test_the_spread_over_ranks_and_mpi_calls_in_regions(ov, build):
    run = ov.collect([*harness.mpirun(2), build("named_regions.c", flags="-DWITH_MPI", mpi="openmpi")])
    regions = regions_of(run)
    uneven = regions["uneven"]
    assert (uneven["calls"], uneven["processes"], uneven["max_rank"], uneven["min_rank"]) == (2, 2, 1, 0)
    assert uneven["rank_max_s"] >= 0.3 and uneven["slowest"][0]["rank"] == 1
    assert uneven["total_s"] == pytest.approx(uneven["rank_max_s"] + uneven["rank_min_s"])
    assert regions["first wait"]["slowest"][0]["functions"][0]["name"] == "MPI_Barrier"
    assert regions_of(run, "--rank", "0")["uneven"]["total_s"] == uneven["rank_min_s"]


@pytest.mark.parametrize("language", ["fortran", "python"])
def test_other_languages(ov, build, language):
    if language == "fortran":
        sources = [INCLUDE / "ovcollect.f90", "named_regions.f90"]
        command = [build(*sources, flags="-std=f2008 -fno-inline", name="sweeps")]
    else:
        shutil.copy(INCLUDE / "ovcollect.py", ov.dir)
        command = [harness.PYTHON, "-B", shutil.copy(harness.PROGRAMS / "named_regions.py", ov.dir)]
    bare, run = ov.run(command), ov.collect(command, rate=RATE)
    assert (bare.stdout, bare.stderr) == (run.stdout, run.stderr) == ("done\n", "")
    only_in_python = {"whole": 1, "7": 1, "odd ?": 1} if language == "python" else {}
    assert calls_of(run) == {"sweep": 3, **only_in_python}
    frames = ("sweep", "relax") if language == "fortran" else ("whole", "sweeps", "sweep", "relax")
    assert ms_under(run.stacks(), *frames) >= 45


@pytest.fixture(scope="module")
def kokkos_program(build):
    if not Path("/usr/include/trilinos/Kokkos_Core.hpp").exists():
        harness.lacking("Kokkos")
    return build("kokkos_kernels.cc", flags="-O0 -isystem /usr/include/trilinos -ltrilinos_kokkoscore")


def test_kokkos_kernels_and_regions_need_no_change(ov, kokkos_program):
    bare, run = ov.run([kokkos_program]), ov.collect([kokkos_program], rate=RATE)
    assert (run.stdout, run.stderr) == (bare.stdout, bare.stderr) == ("sum 4950\n", "")
    assert calls_of(run) == {"time loop": 1, "advance": 3, "norm": 3}
    in_loop = under(run.stacks(), "main", "time loop")
    assert ms_under(in_loop, "advance") == about(60, 3)


@pytest.mark.parametrize("chosen_by", ["variable", "option", "callback"])
def test_the_users_own_kokkos_tool_stays(ov, build, kokkos_program, chosen_by):
    tool = build("kokkos_other_tool.c", flags="-shared")
    arguments = {"variable": [], "option": [f"--kokkos-tools-library={tool}"], "callback": ["own-callback"]}
    command = [kokkos_program, *arguments[chosen_by]]
    env = {"KOKKOS_PROFILE_LIBRARY": tool} if chosen_by == "variable" else {}
    bare, run = ov.run(command, env=env), ov.collect(command, env=env)
    assert "time loop" in bare.stdout and (run.stdout, run.stderr) == (bare.stdout, bare.stderr)
    assert calls_of(run) == {}
