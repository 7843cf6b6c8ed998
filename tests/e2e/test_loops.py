"""Hot loops: their trips, strides and rates against kernels that know them, and the views that show them."""

import csv
import functools
import io
import json
import shutil
import struct
import subprocess

import pytest

import harness
from loops import kernels

RATE = 1000
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@pytest.fixture(scope="module")
def profile_kernels(new_ov, build):
    """Profiles some kernels of one build, once."""

    @functools.cache
    def profile(source="kernels.c", compiler="gcc", flags="-O2", names=(), seconds=0.12):
        harness.need_engine("perf")
        program = build(kernels.FOLDER / source, flags=flags, compiler=compiler)
        return new_ov("loops").collect([program, seconds, *names], rate=RATE)

    return profile


def outcomes(run, source="kernels.c"):
    return kernels.judge(source, run.stdout, run.report("--view", "loops")["loops"])


def loop_in(run, function, *options, **how):
    report = run.session.cli("report", run.experiment, "--view", "loops", "--format", "json", *options, **how)
    return next(each for each in json.loads(report.stdout)["loops"] if each["function"] == function)


def need_analyser(run):
    if not (run.session.tree / "lib" / "ovcollect" / "ovcollect-analyser").exists():
        harness.lacking("the analyser")
    if run.report("--view", "loops")["processor"]["model"] is None:
        pytest.skip("LLVM has no model of this processor")


@pytest.mark.parametrize("source, compiler, flags", kernels.BUILDS)
def test_counts_are_exact_and_rates_are_right_or_unknown(profile_kernels, source, compiler, flags):
    found = outcomes(profile_kernels(source, compiler, flags), source)
    assert [error for each in found for error in each.errors()] == []
    assert sum(each.rate is not None for each in found) >= len(found) / 4
    assert sum(each.is_exact() for each in found) >= len(found) / 2


def test_four_kernels_in_five_get_a_rate(profile_kernels):
    """The runs above are far shorter than a user's, so as many as are needed get a longer one."""
    found = [(each, how) for how in kernels.BUILDS for each in outcomes(profile_kernels(*how), how[0])]
    unknown = [(each.kernel.name, how) for each, how in found if each.rate is None]
    for name, how in list(unknown):
        if len(unknown) <= len(found) / 5:
            break
        [again] = outcomes(profile_kernels(*how, names=(name,), seconds=0.6), how[0])
        assert again.errors() == []
        if again.rate is not None:
            unknown.remove((name, how))
    assert len(found) >= 80 and len(unknown) <= len(found) / 5, unknown


def test_the_timer_engines_even_samples_give_no_wrong_rate(ov, build):
    command = [build(kernels.FOLDER / "kernels.c"), 0.3, "triad", "columns", "recurrence"]
    run = ov.collect(command, engine="timer", rate=RATE)
    assert [error for each in outcomes(run) for error in each.errors()] == []


def test_a_loop_that_its_caller_reaches_only_now_and_then_has_no_wrong_rate(ov, build):
    run = ov.collect([build("loop_traps.c")], rate=RATE)
    for name, iterations in (line.split() for line in run.stdout.splitlines()):
        loops = run.report("--view", "loops", "--filter", name)["loops"]
        loop = next(each for each in loops if each["kind"] in ("single", "innermost"))
        rate = loop["iterations_per_s"]
        assert rate is None or rate * loop["time_s"] == pytest.approx(float(iterations), rel=0.1), name


def test_a_counter_at_the_top_of_a_large_frame_gives_a_rate(ov, build):
    harness.need_engine("perf")
    run = ov.collect([build("loop_large_frame.c")], rate=RATE)
    loop = loop_in(run, "sum_often")
    assert loop["iterations_per_s"] * loop["time_s"] == pytest.approx(float(run.stdout), rel=0.1)


def test_a_loops_work_and_limit_are_those_of_its_source(profile_kernels):
    run = profile_kernels()
    need_analyser(run)
    names = ["triad", "dot", "divide", "roots", "gather"]
    triad, dot, divide, roots, gather = (loop_in(run, name) for name in names)
    work = [triad["per_iteration"][key] for key in ["flops", "bytes_loaded", "bytes_stored", "calls"]]
    assert work == [2, 16, 8, 0]
    assert [each["footprint_bytes"] for each in triad["accesses"]] == [8 << 21] * 3
    assert sorted(each["store"] for each in triad["accesses"]) == [False, False, True]
    [table] = [each for each in gather["accesses"] if each["indirect"]]
    assert table["footprint_bytes"] is None or table["footprint_bytes"] == pytest.approx(8 * 4096, rel=0.3)
    assert (divide["per_iteration"]["divisions"], roots["per_iteration"]["square_roots"]) == (1, 1)
    assert (dot["limit"], divide["limit"]) == ("dependency chain", "division")
    assert dot["bound_cycles_per_iteration"] == dot["bound"]["chain_cycles"] >= 1.5
    assert dot["what_if"]["fully_vectorised"] <= dot["bound_cycles_per_iteration"] / 2
    assert loop_in(run, "columns")["limit"] == "strided access"


def test_a_chain_runs_at_its_bound(profile_kernels):
    """Nothing but the clock decides its speed, so this checks the clock, the rate and the model together."""
    run = profile_kernels(names=("recurrence",), seconds=0.6)
    need_analyser(run)
    loop = loop_in(run, "recurrence")
    assert loop["cycles_per_iteration"] == pytest.approx(loop["bound_cycles_per_iteration"], rel=0.5)


def test_without_the_analyser_only_the_bounds_are_unknown(profile_kernels):
    run = profile_kernels()
    whole, bare = loop_in(run, "triad"), loop_in(run, "triad", env={"OVCOLLECT_ANALYSER": "/nonexistent"})
    assert bare["bound_cycles_per_iteration"] is None and set(bare["what_if"].values()) == {None}
    for key in ["trip_count", "iterations_per_s", "accesses", "per_iteration"]:
        assert bare[key] == whole[key]


def test_a_crash_of_the_analyser_loses_only_that_instruction(profile_kernels):
    run = profile_kernels()
    need_analyser(run)
    analyser = run.session.tree / "lib" / "ovcollect" / "ovcollect-analyser"
    whole = f'"{analyser}" "$@"'
    once = run.session.script("crashes-once", f"if mkdir crashed; then {whole} | head -n 3; else {whole}; fi")
    assert loop_in(run, "dot", env={"OVCOLLECT_ANALYSER": once})["bound"] == loop_in(run, "dot")["bound"]


def test_the_assembly_is_objdumps_and_outlives_the_binary(ov, build):
    program = ov.give(shutil.copy(build(kernels.FOLDER / "kernels.c"), ov.dir / "kernels"))
    run = ov.collect([program, 0.1, "dot"], rate=RATE)
    listing = ov.run([harness.need("objdump"), "-d", "--no-show-raw-insn", program]).stdout.splitlines()
    mnemonics = {int(line.split(":")[0], 16): line.split()[1] for line in listing if ":\t" in line}
    program.unlink()
    instructions = run.report("--view", "assembly", "--filter", "dot")["instructions"]
    ours = [each["text"].split()[0] for each in instructions if not each["text"].startswith(("j", "b"))]
    assert len(ours) >= 3
    assert ours == [mnemonics[each["address"]] for each in instructions if each["text"][0] not in "jb"]
    in_instructions = sum(each["coverage_pct"] for each in instructions)
    assert in_instructions == pytest.approx(loop_in(run, "dot")["coverage_pct"])
    assert "sum += x[i] * y[i]" in run.text("--view", "assembly")
    assert run.report("--view", "assembly", "--no-source")["instructions"] == []
    assert ours[0] not in run.text("--view", "assembly", "--no-source")


def test_a_stripped_program_has_the_same_counts(ov, build):
    run = ov.collect([build(kernels.FOLDER / "kernels.c", flags="-s"), 0.1, "columns"], rate=RATE)
    # Filling the arrays, with its page faults, may take longer.
    loop = next(each for each in run.report("--view", "loops")["loops"] if each["kind"] == "innermost")
    assert (loop["file"], loop["trip_count"], loop["accesses"][0]["stride_bytes"]) == (None, 1024, 8192)


def test_each_thread_has_its_own_trip_count_and_short_regions_have_a_rate(ov, build):
    harness.need_engine("perf")
    program = build("loop_threads.c", flags="-fopenmp")
    run = ov.collect([program], rate=4000, env={"OMP_WAIT_POLICY": "passive"})
    assert [loop_in(run, "sum_own", "--thread", thread)["trip_count"] for thread in (0, 1)] == [1000, 3000]
    loop = run.report("--view", "loops", "--filter", "relax [")["loops"][0]
    assert loop["rate_source"] == "regions"
    assert loop["iterations_per_s"] * loop["time_s"] == pytest.approx(float(run.stdout), rel=0.02)


def test_no_registers_value_reaches_a_file(ov, build):
    """The program holds a secret in a register and on its stack, in a loop that is measured."""
    secret = 0x5EC2E75EC2E71234
    run = ov.collect([build("loop_secret.c"), hex(secret)], rate=RATE)
    assert loop_in(run, "mix")["trip_count"] == 100_000_000
    as_varint = bytes((secret >> shift & 0x7F) | 0x80 for shift in range(0, 49, 7))
    for path in run.experiment.rglob("*.ov?"):
        data = path.read_bytes()
        for frame in data.split(ZSTD_MAGIC)[1:]:
            unpack = [harness.need("zstd"), "-dcq"]
            data += subprocess.run(unpack, input=ZSTD_MAGIC + frame, capture_output=True).stdout
        assert struct.pack("<Q", secret) not in data and as_varint not in data
        assert path.suffix != ".ovc" or b"loop_secret.c" in data, "the file was not unpacked"


def test_csv_has_a_row_for_each_loop_and_each_access(profile_kernels):
    run = profile_kernels()
    rows = csv.DictReader(io.StringIO(run.text("--view", "loops", "--format", "csv", "--filter", "triad")))
    assert [row["stride_bytes"] for row in rows][:5] == ["", "8", "8", "8", ""]


def test_roofs_say_where_they_come_from_and_no_loop_is_above_them(profile_kernels):
    run = profile_kernels()
    need_analyser(run)
    modelled, measured = (run.report("--view", "loops", *options) for options in [[], ["--measure-roofs"]])
    assert {each["source"] for each in modelled["roofs"]} == {"model"}
    assert {each["source"] for each in measured["roofs"]} == {"measurement"}
    roofs = {each["name"]: each.get("gflops") or each["gbytes_per_s"] for each in measured["roofs"]}
    assert roofs["L1"] > roofs["memory"] and roofs["vector FMA"] > 1.5 * roofs["scalar FMA"]
    assert max(each["gflops"] or 0 for each in modelled["loops"]) < modelled["roofs"][0]["gflops"]


def test_the_global_figures_follow_from_the_loops(profile_kernels):
    run = profile_kernels()
    need_analyser(run)
    report = run.report("--view", "loops")
    figures = report["global"]
    assert 85 < figures["in_innermost_loops_pct"] <= figures["in_loops_pct"] <= 100
    assert figures["missing_options"] == ["-O3", "-march=native"] and figures["good_options_pct"] == 0
    gains = [
        each["coverage_pct"] * (1 - each["what_if"]["fully_vectorised"] / each["bound_cycles_per_iteration"])
        for each in report["loops"]
        if each["bound_cycles_per_iteration"]
    ]
    assert figures["fully_vectorised_speedup"] == pytest.approx(100 / (100 - sum(gains)), rel=0.02)
    assert 0.8 * sum(gains) <= sum(sorted(gains, reverse=True)[: figures["fully_vectorised_loops"]]) * 1.02
    assert figures["perfect_balance_speedup"] == pytest.approx(1 / run.report()["efficiency"]["parallel"])
