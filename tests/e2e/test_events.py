"""Events beside time: known counts, presets, and what can't be counted."""

import errno
import json
import platform
import re
import shutil

import pytest

import harness
import tolerance

PAGES = 8000
FAULT_PERIOD = 23  # The default. The one fault that maps a function's code may end a period.
INTEL = {0x03C7: 1, 0x04C7: 2, 0x18C7: 4, 0x60C7: 8, 0x80C7: 16}
ARM = {0x80C1: 1}
FLOP_WEIGHTS = {
    "x86_64": {
        **{pmu: INTEL for pmu in ["skl", "skx", "clx", "icl", "icx", "spr"]},
        **{pmu: {0x03C7: 1, 0x04C7: 2, 0x18C7: 4, 0x20C7: 8} for pmu in ["bdw", "bdw_ep"]},
        "amd64_fam17h_zen1": {0x0F03: 1, 0xF003: 1},
        **{f"amd64_fam{pmu}": {0x0F03: 1} for pmu in ["17h_zen2", "19h_zen3", "19h_zen4"]},
    },
    "aarch64": {pmu: ARM for pmu in ["arm_n2", "arm_v1", "arm_v2", "arm_a64fx"]},
}[platform.machine()]


@pytest.fixture
def program(build):
    harness.need_engine("perf")
    return build("events.c")


def need_counter(ov, event, program):
    """The one thing that may be missing in CI too. A guest's counters may open but not interrupt."""
    record = ["perf", "record", "-e", f"{event}:u", "-c", 1_000_000, "-o", "perf.data", program, 2, 50]
    done = shutil.which("perf") and ov.run(record, check=False)
    if not done or not re.search(r"\(\d\d+ samples\)", done.stderr):
        pytest.skip(f"needs hardware counters: `perf record -e {event}:u` takes no samples")


def listing(ov, *arguments, **options):
    return json.loads(ov.cli("events", "--format", "json", *arguments, **options).stdout)


def test_page_faults_go_to_their_functions_loops_and_threads(ov, program, engine):
    run = ov.collect(
        [program, PAGES, 20], engine=engine, options=["-e", "page-faults", "-e", "minor-faults@7"]
    )
    report = run.report()
    assert run.messages == []
    for name, pages in [("touch_all", PAGES), ("touch_half", PAGES / 2)]:
        function = harness.function(report, name)
        for event in ["page-faults", "minor-faults"]:
            assert function["events"][event] == pytest.approx(pages, rel=0.05)
            assert function["loops"][0]["events"][event] == pytest.approx(pages, rel=0.05)
    assert harness.threads(report)[1]["events"]["page-faults"] == pytest.approx(PAGES / 2, rel=0.05)
    assert harness.function(report, "arithmetic")["events"]["page-faults"] <= FAULT_PERIOD


def test_an_event_does_not_distort_time(ov, build, program):
    run = ov.collect([build("scaling.c"), 300, 100], rate=1000, options=["-e", "task-clock@300000"])
    report = run.report()
    for name, ms in [("shared_work", 300), ("repeated_work", 100)]:
        # At this rate, delivering the signals takes about 7% of the time, in the kernel. Ticks sample that.
        error = tolerance.at_random(0.07 * ms, tolerance.TICK_MS).tolerance
        assert 1000 * harness.function(report, name)["with_callees_s"] == pytest.approx(ms, abs=error)


def test_what_cannot_be_counted_is_said_once_and_is_unknown(ov, build, program):
    job = [*harness.mpirun(2), build("scaling.c", flags="-DWITH_MPI", mpi="openmpi"), 200, 0]
    run = ov.collect(job, options=["-e", "context-switches,page-faults"], quiet=False)
    assert run.stderr.count("cannot count context-switches") == 1
    work = harness.function(run.report(), "shared_work")
    assert work["events"]["context-switches"] is None and work["events"]["page-faults"] <= 2 * FAULT_PERIOD
    assert work["coverage_pct"] > 20


def test_flops_are_unknown_where_perf_events_are_refused(ov, build):
    deny = [build("deny_calls.c", flags="-lseccomp"), errno.EPERM, "perf_event_open"]
    line = [ov.ovcollect, "-q", "-o", "xp", "--with-FLOPS", "-p", "ipc", "--"]
    run = ov.run([*deny, *line, build("scaling.c"), 100, 0], experiment="xp")
    assert " ".join(run.stderr.split()).count("perf events are refused") == 1
    report = run.report()
    work = harness.function(report, "shared_work")
    assert [report["gflops"], report["ipc"], work["gflops"], work["ipc"]] == [None] * 4
    assert work["coverage_pct"] > 80


@pytest.mark.parametrize(
    "options, hint",
    [
        (["-e", "page-fualts"], "page-faults"),
        (["-e", "instrucions@1000"], "instructions"),
        (["-e", "page-faults@ten"], "whole number"),
        (["-e", "IPC"], "-p IPC"),
        (["-p", "NEON_SVE_FLOPS"], "mean NEON_SVE_FLOP?"),
    ],
)
def test_a_slip_is_refused_before_the_job(ov, options, hint):
    run = ov.collect(["touch", "ran"], options=options, check=False)
    (line,) = run.messages
    assert run.returncode == 2 and hint.lower() in line.lower()
    assert list(ov.dir.iterdir()) == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs libpfm4's tables for x86-64")
def test_an_event_of_the_compute_nodes_passes_on_another_processor(ov):
    intel_and_amd = "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE,RETIRED_SSE_AVX_FLOPS:ANY"
    assert ov.collect(["true"], options=["-e", intel_and_amd]).returncode == 0
    run = ov.collect(["true"], options=["-e", "FP_ARITH_INST_RETIRED:SCALAR_DUBLE"], check=False)
    assert "mean FP_ARITH_INST_RETIRED:SCALAR_DOUBLE" in run.stderr


def test_the_list_has_what_this_host_counts(ov, program):
    events = {event["name"]: event for event in listing(ov)["events"]}
    assert events["page-faults"]["countable"] and "context-switches" not in events
    assert "NEON_SVE_FLOP" in ov.cli("events").stdout


@pytest.mark.parametrize("pmu", FLOP_WEIGHTS)
def test_every_preset_encodes(ov, pmu):
    forced = {"LIBPFM_FORCE_PMU": pmu}
    listed = listing(ov, env=forced)
    assert listed["processor"] == [pmu]
    foreign = "NEON_SVE_FLOP" if platform.machine() == "x86_64" else "SSE_AVX_FLOP"
    assert all(bool(row["encodings"]) != (row["preset"] == foreign) for row in listed["presets"])
    flops = [row for row in listed["presets"] if row["preset"] == "FLOPS"]
    weights = {int(row["encodings"][0].split(":")[1], 16): row["flops"] for row in flops}
    assert weights.items() >= FLOP_WEIGHTS[pmu].items()
    # A preset has its own codes for processors that libpfm4 lacks. With the PMU named, only libpfm4 passes.
    ov.collect(["true"], options=["-e", ",".join(f"{pmu}::{row['name']}" for row in flops)], env=forced)


def test_hardware_counts_instructions_under_multiplexing(ov, program):
    need_counter(ov, "instructions", program)

    def instructions(*options):
        run = ov.collect([program, 2, 500], options=["-p", "IPC", *options])
        function = harness.function(run.report(), "arithmetic")
        assert 0.1 < function["ipc"] < 10
        return function["events"]["instructions"]

    alone = instructions()
    assert 3 * 500e6 * 0.9 < alone < 8 * 500e6
    more = "L1-dcache-loads,L1-dcache-load-misses,L1-icache-load-misses,dTLB-load-misses,iTLB-load-misses"
    assert instructions("-p", "CACHE,BRANCH", "-e", more) == pytest.approx(alone, rel=0.15)


def test_hardware_counts_flops(ov, program):
    rows = [row for row in listing(ov)["presets"] if row["preset"] == "FLOPS"]
    if not rows or not all(row["countable"] for row in rows):
        pytest.skip("needs hardware counters for floating-point operations")
    need_counter(ov, "r" + rows[0]["encodings"][0].split(":")[1].removeprefix("0x"), program)
    function = harness.function(
        ov.collect([program, 2, 500], options=["--with-FLOPS"]).report(), "arithmetic"
    )
    assert function["gflops"] * function["max_inclusive_s"] == pytest.approx(1, rel=0.1)
