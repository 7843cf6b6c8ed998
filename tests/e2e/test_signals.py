"""The signals that carry samples: how many there are, and that nothing but the profiler notices them."""

import os
import re
import subprocess

import harness
import pytest
from hazards import about, assignments, each_setup, ms_in, preloading, profile
from tolerance import TICK_MS, at_random, period_ms


@pytest.fixture
def scenario(build):
    return lambda name: [build("hazard_interruptions.c", flags="-Wl,-z,now"), name]


@pytest.fixture(scope="session")
def go_program(scratch):
    folder = scratch / "go"
    folder.mkdir()
    command = [harness.need("go"), "build", "-o", folder / "preemption", harness.PROGRAMS / "preemption.go"]
    settings = {"GOCACHE": str(folder / "cache"), "GO111MODULE": "off"}
    subprocess.run(command, check=True, env={**os.environ, **settings})
    harness.make_readable(folder)
    return folder / "preemption"


@each_setup
def test_go_gets_every_signal_that_preempts_a_goroutine(ov, build, go_program, setup):
    run = profile(ov, build, setup, [go_program, 0.7], timeout=30)
    assert run.stdout == "done\n"
    assert run.report()["quality"]["samples"] > 30


def test_own_signals_and_waits_hold_while_the_process_is_stopped_and_continued(ov, build, engine):
    assert profile(ov, build, engine, [build("soak_signals.c"), 0.7], timeout=60).stdout == "done\n"


def test_a_program_that_resets_every_signal_past_libc_runs_on(ov, build, scenario, engine):
    run = profile(ov, build, engine, scenario("reset_past_libc"))
    assert run.stdout == "done\n"
    stacks = run.stacks()
    # The time after the reset has no samples, and must not pass for that before it.
    # Nor can the samples be scaled to the clock, so on a busy machine some of the first part is unknown too.
    assert 50 < ms_in(stacks, "work") < 170
    assert sum(stacks.values()) / 1000 == about(300, run)


def test_a_debugger_that_attaches_late_is_not_stopped(ov, build, engine):
    harness.need_root()  # Users may be allowed to trace only their own children.
    line, _ = ov.collect_command(["sh", "-c", f"echo $$; exec {build('busy.c')} 2500"], engine)
    job = ov.start(line)
    pid = job.stdout.readline().strip()
    harness.wait_until(lambda: open(f"/proc/{pid}/comm").read() == "busy\n", "the program")
    gdb = [harness.need("gdb"), "-nx", "-batch", "-readnever"]
    debugger = ov.run([*gdb, "-p", pid, "-ex", "continue"], root=True)
    assert "exited normally" in debugger.stdout
    ov.finish(job)


@pytest.mark.parametrize("rate", [40, 193])
def test_a_thread_that_only_computes_gets_little_more_than_one_signal_a_sample(ov, scenario, engine, rate):
    """At 40 Hz, several ticks pass in each period on any kernel.

    strace's own stops are kernel time. A tick that finds the thread in one brings back a signal on every tick
    for a while, so a run that is over the limit is tried again. A timer that never relaxes fails every try.
    """

    def count_signals():
        environment, experiment = preloading(ov, rate=rate, engine=engine)
        tracing = [harness.need("strace"), "-f", "--seccomp-bpf", "--trace=none", "-o", "trace"]
        ov.run([*tracing, *assignments(environment, "--env="), *scenario("computing")])
        [process] = harness.processes(ov.report(experiment))
        return len(re.findall(rf"^{process['pid']} +--- SIGURG", (ov.dir / "trace").read_text(), re.M))

    periods = 1500 / period_ms(rate, engine)
    # A thread starts with the timer on every tick, for 15 ms or until the first sample after that.
    at_start = (15 + period_ms(rate, engine)) / TICK_MS
    # Rare page faults are each sampled, for the memory view. This program has some at its start and exit.
    faults = 32 if engine == "perf" else 0
    assert any(0.7 * periods < count_signals() <= 1.2 * periods + at_start + faults for _ in range(4))


def test_a_long_system_call_after_much_computing_keeps_its_caller(ov, build, engine):
    run = ov.collect([build("known_answers.c", flags="-D_GNU_SOURCE"), "long_read"], engine=engine)
    truth = float(run.stdout.split()[1])
    assert ms_in(run.stacks(), "read", "[kernel]") == about(truth, run)


def test_a_burst_of_events_after_a_sleep_is_counted_whole(ov, build):
    harness.need_engine("perf")
    command = [build("known_answers.c", flags="-D_GNU_SOURCE"), "sleep_then_split"]
    report = ov.collect(command, options=["-e", "task-clock@100000"]).report()
    counts = [harness.function(report, name)["events"]["task-clock"] / 1e6 for name in ("sixty", "thirty")]
    assert counts == [at_random(600, 1), at_random(300, 1)]
    assert report["quality"]["lost_samples"] == 0


@pytest.mark.parametrize("setup, timer", [("perf", "off"), ("old", "none")])
def test_no_cpu_timer_restarts_the_tick_of_a_tickless_host(ov, build, scenario, setup, timer):
    """A stand-in for nohz_full: only its file in /sys is there."""
    cpus = "/sys/devices/system/cpu"
    mount = f"mount -t tmpfs none {cpus} && echo 0-1 | tee {cpus}/nohz_full >{cpus}/online"
    unshare = [harness.need("unshare"), "--map-root-user", "--mount"]
    stand_in = [*unshare, "sh", "-c", mount + ' && exec "$@"', "-"]
    run = profile(ov, build, setup, scenario("print_timer"), rate=None, before=stand_in)
    assert run.stdout.split()[0] == timer
    assert ms_in(run.stacks(), "work") == about(150, run)
