"""Programs with known answers, with default settings, under each engine.

The parts of each program run one after another, so a share is off by at most a sample at each boundary:
5 ms in a run of about 1 s.
"""

import collections
import os

import pytest
from harness import function, lacking, processes, threads
from hazards import ms_in, shares_cpu
from tolerance import at_random, in_stretches


@pytest.fixture
def known(ov, build, engine):
    """Runs one mode of the program. Returns the run, and the CPU seconds that it printed, by name."""

    def run_mode(mode):
        run = ov.collect([build("known_answers.c", flags="-D_GNU_SOURCE"), mode], engine=engine)
        truth = collections.Counter()
        for line in run.stdout.splitlines():
            name, milliseconds = line.split()
            truth[name] += float(milliseconds) / 1000
        return run, truth

    return run_mode


def share(stacks, accept):
    return 100 * sum(time for stack, time in stacks.items() if accept(stack)) / sum(stacks.values())


def unknown_share(run):
    """Only on a shared CPU may time have no call path. The timer engine's samples may be refused there, and
    under perf a few percent of a thread's clock go to switches and to other programs' interrupts."""
    if not shares_cpu(run):
        return 0
    unplaced = share(run.stacks(), lambda stack: len(stack) == 1)
    return unplaced if run.report()["quality"]["engine"] == "timer" else min(unplaced, 8)


def near(percent, points, run):
    unknown = unknown_share(run)
    return pytest.approx(percent - unknown / 2, abs=points + unknown / 2)


def test_a_60_30_10_split(known, engine):
    run, truth = known("split")
    report = run.report()
    assert report["quality"]["engine"] == engine
    for name, seconds in truth.items():
        expected = 100 * seconds / truth.total()
        assert share(run.stacks(), lambda stack: name in stack) == near(expected, 2, run)
    if unknown_share(run) > 1:
        return
    for name, seconds in truth.items():
        assert function(report, name)["with_callees_pct"] == near(100 * seconds / truth.total(), 2, run)
    assert [entry["name"] for entry in report["functions"][:3]] == ["sixty", "thirty", "ten"]
    # One sample may fall in the C runtime's destructor stubs, which have no unwind table.
    assert report["quality"]["complete_stacks_pct"] > 99.4
    assert report["quality"]["lost_samples"] == 0


def test_one_function_under_two_callers(known):
    run, truth = known("callers")
    stacks = run.stacks()
    for caller, seconds in truth.items():
        measured = share(stacks, lambda stack: f"main;{caller};shared" in ";".join(stack))
        assert measured == near(100 * seconds / truth.total(), 3, run)


def test_time_inside_read_is_kernel_time_under_its_caller(known):
    run, truth = known("read")
    measured = share(run.stacks(), lambda stack: stack[-4:] == ("main", "reads", "read", "[kernel]"))
    assert measured == near(100 * truth["reads"] / truth.total(), 5, run)


def test_the_rate_halves_after_ten_seconds_and_times_stay_right(ov, build):
    run = ov.collect([build("known_answers.c", flags="-D_GNU_SOURCE"), "ageing"])
    stacks = run.stacks()
    for name, ms in map(str.split, run.stdout.splitlines()):
        assert ms_in(stacks, name) == in_stretches(float(ms), 2 * run.period_ms)
    # 10 s at 193 Hz and 2.2 s at half that make 176 Hz.
    assert run.report()["quality"]["rate_hz"] == pytest.approx(176, abs=10)


def test_each_thread_has_its_own_clocks(known):
    run, truth = known("clocks")
    by_id = {str(thread["tid"]): thread for thread in threads(run.report())}
    assert len(by_id) == 4
    for tid, seconds in truth.items():
        thread = by_id[tid]
        # It ends a little after it has read and printed its clock.
        assert thread["time_s"] == pytest.approx(seconds, rel=0.02, abs=0.002)
        parts = thread["time_s"] + thread["blocked_s"] + thread["preempted_s"]
        assert parts == pytest.approx(thread["elapsed_s"], abs=1e-4)

    # On a busy machine it also waits for a CPU, which is no part of the known answer.
    sleeper = by_id[max(truth, key=truth.get)]
    active_pct = sleeper["active_pct"] / (1 - sleeper["preempted_s"] / sleeper["elapsed_s"])
    assert active_pct == pytest.approx(50, abs=3)


def test_threads_too_short_for_a_sample_each(known):
    run, _ = known("brief")
    stacks = {stack: time for stack, time in run.stacks().items() if "brief_thread" in stack}
    assert sum(stacks.values()) >= 0.8 * 400_000
    assert share(stacks, lambda stack: "brief_work" in stack) > 95
    assert len(threads(run.report())) == 401


def test_a_thread_that_yields_is_waiting_and_not_preempted(known):
    run, _ = known("yield")
    stacks = run.stacks("--clock", "wall")
    wait = ("yields", "sched_yield", "[blocked]")
    waited = sum(time for stack, time in stacks.items() if stack[-3:] == wait)
    waiter = min(threads(run.report()), key=lambda thread: thread["time_s"])
    assert waited / 1e6 > 0.7 * (waiter["elapsed_s"] - waiter["time_s"])


def test_migrations_affinity_and_peak_memory(known, engine):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        lacking("two CPUs")
    run, _ = known("moves")
    (process,) = processes(run.report())
    assert 64 << 20 < process["peak_rss_bytes"] < 80 << 20
    (thread,) = process["threads"]
    assert thread["affinity"] == [cpus[1]]
    if engine == "timer":
        assert thread["migrations"] is None and thread["max_same_cpu_s"] is None
    else:
        assert thread["migrations"] in (3, 4, 5)  # It may have moved before it was first bound.
        assert 0.1 <= thread["max_same_cpu_s"] <= thread["elapsed_s"] - 0.2
        assert 0 < thread["max_between_switches_s"] <= thread["max_same_cpu_s"]


def test_a_thread_that_runs_between_ticks_gets_right_shares_or_unknown_ones(ov, build, engine):
    run = ov.collect([build("between_ticks.c")], engine=engine, rate=1000)
    *lines, pid = run.stdout.splitlines()
    truth = {name: float(ms) for name, ms in map(str.split, lines)}
    stacks = run.stacks("--pid", pid)
    unplaced = sum(time for stack, time in stacks.items() if len(stack) == 1) / 1000
    for name, ms in truth.items():
        margin = at_random(ms, run.period_ms, sum(truth.values())).tolerance
        assert ms - unplaced - margin <= ms_in(stacks, name) <= ms + margin
    if engine == "perf":
        assert ms_in(stacks, "[unknown]") == 0
        assert ms_in(stacks, "long_part") == at_random(truth["long_part"], run.period_ms)
