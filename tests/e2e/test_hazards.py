"""Programs of the kinds that preloaded samplers have broken, at 5 kHz. Each checks its own behaviour, bare
and under each engine, and spends a known time in functions that the profile must then show."""

import errno
import platform
from dataclasses import dataclass, field
from typing import Callable

import harness
import pytest
from hazards import SETUPS, about, assignments, denying, each_setup, ms_in, preloading, profile, with_plugins


@dataclass
class Hazard:
    source: str
    scenario: str
    ms: dict = field(default_factory=lambda: {"work": 150})
    limits: str = ""  # For prlimit.
    stretches: int = 1  # The most unbroken pieces that the time of one of those functions comes in.
    check: Callable = None  # Takes the run and its stacks.

    def command(self, build):
        if self.source in ("loader", "hooks"):
            program = with_plugins(build, f"hazard_{self.source}.c", "-rdynamic" * (self.source == "hooks"))
        else:
            program = build(f"hazard_{self.source}.c", flags="-Wl,-z,now")
        return [program, self.scenario]

    def before(self):
        # The quota of signals is the user's, so in a namespace of its own no other test takes from it.
        alone = [harness.need("unshare"), "--map-current-user"] if "sigpending" in self.limits else []
        return [*alone, harness.need("prlimit"), *self.limits.split()]


def is_whole(stack):
    return stack[0] in ("_start", "clone", "clone3", "__clone", "__clone3", "start_thread")


def most_threads(report):
    """Of any one process. The rows for time outside the threads' clocks are no threads, and have no id."""
    return max(sum(each["tid"] != 0 for each in process["threads"]) for process in harness.processes(report))


def every_thread_is_listed(count):
    def check(run, _):
        assert most_threads(run.report()) == count

    return check


def false_tables_give_cut_stacks(run, stacks):
    for name in ["no_table", "wild_frame", "far_frame", "false_root", "wild_expression"]:
        assert ms_in(stacks, name) > 0
        assert not [stack for stack in stacks if name in stack and is_whole(stack) and "spin_in" not in stack]
    assert run.report()["quality"]["complete_stacks_pct"] < 70


def each_library_has_its_own_time(run, _):
    report = run.report()
    assert harness.function(report, "in_first")["module"].endswith("libfirst.so")
    assert harness.function(report, "in_second")["module"].endswith("libsecond.so")


def stacks_are_whole(run, _):
    assert run.report()["quality"]["complete_stacks_pct"] >= 98


def handler_has_its_caller(_, stacks):
    assert ms_in(stacks, "main", "raise", "work_in_handler") == ms_in(stacks, "work_in_handler") > 25


HAZARDS = [
    Hazard("loader", "loader_locks", check=stacks_are_whole),
    # Each of the 100 stretches of 1.5 ms runs on to the end of a turn of its loop.
    Hazard("loader", "many_libraries", {"in_first": 156}, limits="--nofile=64", stretches=100),
    Hazard("loader", "same_address", {"in_first": 150, "in_second": 75}, check=each_library_has_its_own_time),
    Hazard("loader", "own_libraries", {"run_each": 125}, stretches=5),
    Hazard("hooks", "hooks"),
    Hazard("stacks", "false_tables", {"work": 100}, check=false_tables_give_cut_stacks),
    Hazard("stacks", "other_stacks", {"work": 100, "on_heap_stack": 100, "jump_out": 100}),
    Hazard("stacks", "small_stacks", {"work": 160, "nearly_full": 60}),
    Hazard("stacks", "deep_stacks", {"recurse": 80, "huge_frames": 80}, check=stacks_are_whole),
    Hazard("signals", "interruptions"),
    Hazard("signals", "every_signal", {"work": 180}, stretches=3),
    Hazard("signals", "own_signals", check=handler_has_its_caller),
    Hazard("signals", "restored_masks"),
    Hazard("signals", "quiet_restarts", {}),
    Hazard("signals", "full_queue", limits="--sigpending=32"),
    Hazard("signals", "timer_quota", limits="--sigpending=32", check=every_thread_is_listed(42)),
    Hazard("signals", "exec_blocked", {"work": 300}),
    Hazard("interruptions", "handlers_end_waits"),
    Hazard("interruptions", "stop_and_continue"),
    Hazard("interruptions", "ignored_signals", stretches=2),
    Hazard("interruptions", "signals_between_threads", stretches=2),
    Hazard("interruptions", "blocked_signal", stretches=2),
    Hazard("interruptions", "suspended"),
    Hazard("interruptions", "chained_handlers"),
    Hazard("processes", "short_threads", check=every_thread_is_listed(2002)),
    Hazard("processes", "cancelled_threads", check=every_thread_is_listed(13)),
    Hazard("processes", "abandoned_mutex"),
    Hazard("processes", "slow_farewell", {"work": 60}, check=every_thread_is_listed(32)),
    Hazard("processes", "children", {"work": 150, "child_work": 120}),
    Hazard("processes", "daemon_child", {"work": 150, "child_work": 60}),
    Hazard("processes", "busy_at_exit"),
    Hazard("processes", "new_namespace"),
    Hazard("processes", "closed_files", {"work": 150, "child_work": 60}),
    Hazard("processes", "crowd", limits="--nofile=64 --memlock=0", check=every_thread_is_listed(202)),
    Hazard("processes", "crowd", limits=f"--as={64 << 20}"),
    Hazard("processes", "crowd", limits=f"--fsize={512 << 10}"),
]


@pytest.mark.parametrize("setup", ["bare", *SETUPS])
@pytest.mark.parametrize("hazard", HAZARDS, ids=lambda each: each.scenario + each.limits.split("=")[0])
def test_hazard(ov, build, hazard, setup):
    if hazard.scenario == "false_tables" and platform.machine() != "x86_64":
        pytest.skip("is written in x86-64 assembly")
    if setup == "bare":
        run = ov.run(hazard.before() + hazard.command(build), timeout=60)
    else:
        run = profile(ov, build, setup, hazard.command(build), before=hazard.before(), timeout=60)
    assert (run.stdout, run.stderr) == ("done\n", "")
    if setup == "bare":
        return
    stacks = run.stacks()
    expected = {name: about(ms, run, hazard.stretches) for name, ms in hazard.ms.items()}
    assert {name: ms_in(stacks, name) for name in expected} == expected
    assert all(is_whole(stack) for stack in stacks if "work" in stack)
    if hazard.check:
        hazard.check(run, stacks)


def test_an_old_kernel_gets_the_perf_engine_too(ov, build):
    assert profile(ov, build, "old", [build("busy.c"), 100]).report()["quality"]["engine"] == "perf"


@pytest.mark.parametrize("error", ["EPERM", "EACCES", "ENOSYS"])
def test_the_timer_takes_over_where_perf_events_are_refused(ov, build, error):
    line, experiment = ov.collect_command([build("busy.c"), 150, 50])
    run = ov.run([*denying(build, getattr(errno, error), "perf_event_open"), *line], experiment=experiment)
    assert run.report()["quality"]["engine"] == "timer"
    assert ms_in(run.stacks(), "first_work") == about(150)


def test_a_subreaper_does_not_inherit_the_collector(ov, build):
    program = build("hazard_processes.c", flags="-Wl,-z,now")
    environment, experiment = preloading(ov)
    ov.run([program, "env", *assignments(environment), program, "reaper"])
    assert ms_in(ov.stacks(experiment), "work") == about(150)


def test_a_shell_passes_on_the_mask_that_it_means_to(ov):
    command = ["sh", "-c", "/bin/true; exec env -u LD_PRELOAD grep SigBlk /proc/self/status"]
    assert ov.collect(command).stdout == ov.run(command).stdout


@each_setup
def test_a_rate_above_the_kernels_limit_keeps_the_times_right(ov, build, setup):
    run = profile(ov, build, setup, [build("busy.c"), 150, 75], rate=100_000)
    stacks = run.stacks()
    assert ms_in(stacks, "first_work") == about(150, run)
    assert ms_in(stacks, "second_work") == about(75, run)
    assert setup == "timer" or "rate was lowered" in run.text()


@pytest.mark.parametrize("period_ms", [1, 4, 5, 10])
def test_a_loop_with_a_round_period_is_not_sampled_in_step(ov, build, period_ms):
    run = profile(ov, build, "perf", [build("hazard_lockstep.c"), period_ms], rate=1000)
    # In step, the share would be 0%, or at least 20% at 5 ms. The bound is 4.5 sigma of 750 samples.
    share = harness.function(run.report(), "tenth")["with_callees_pct"]
    assert share == pytest.approx(float(run.stdout), abs=5)


def test_threads_that_are_held_up_borrow_one_descriptor_between_them(ov, build):
    harness.need_engine("perf")
    calls = "perf_event_open,openat"
    delaying = ["-f", "--seccomp-bpf", "-o", "trace", f"--trace={calls}", f"--inject={calls}:delay_exit=1ms"]
    environment, experiment = preloading(ov)
    command = [build("hazard_processes.c", flags="-Wl,-z,now"), "crowd"]
    strace = [harness.need("strace"), *delaying, *assignments(environment, "--env=")]
    assert ov.run([harness.need("prlimit"), "--nofile=64", *strace, *command]).stdout == "done\n"
    assert most_threads(ov.report(experiment)) == 202
