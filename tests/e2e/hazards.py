"""What the tests of hostile programs share."""

import errno
import functools
import shutil
from pathlib import Path

import harness
import pytest
import tolerance

# "old" stands for an old kernel in a strict container: a timer on user time, and no newer calls.
SETUPS = [*harness.ENGINES, "old"]
NEWER_CALLS = "pidfd_open,close_range,process_vm_readv,madvise"

# At twice this, a slow host takes a whole period to deliver a sample, and then no time is exact.
RATE = 5000

each_setup = pytest.mark.parametrize("setup", SETUPS)


def denying(build, error, calls):
    return [build("deny_calls.c", flags="-lseccomp"), error, calls]


def profile_line(ov, build, setup, command, rate=RATE, options=()):
    """The command line that profiles `command` in one of the SETUPS, and the folder that it names."""
    if setup != "old":
        harness.need_engine(setup)
        return ov.collect_command(command, setup, rate, options)
    harness.need_engine("perf")
    line, experiment = ov.collect_command(command, None, rate, options)
    old = [harness.need("setarch"), "--uname-2.6", *denying(build, errno.ENOSYS, NEWER_CALLS)]
    return old + line, experiment


def profile(ov, build, setup, command, rate=RATE, options=(), before=(), **run_options):
    line, experiment = profile_line(ov, build, setup, command, rate, options)
    run = ov.run([*before, *line], experiment=experiment, **run_options)
    run.setup = setup
    return run


def preloading(ov, **settings):
    """The environment that collects with no ovcollect command, and the folder that it names."""
    experiment = ov.dir / f"experiment-{next(ov.serial)}"
    variables = {f"OVCOLLECT_{name.upper()}": value for name, value in settings.items()}
    return {"LD_PRELOAD": ov.library, "OVCOLLECT_XP": experiment, **variables}, experiment


def assignments(environment, prefix=""):
    return [f"{prefix}{name}={value}" for name, value in environment.items()]


def ms_in(stacks, *names):
    """The time of the stacks that hold all of these functions."""
    return sum(time for stack, time in stacks.items() if set(names) <= set(stack)) / 1000


def shares_cpu(run):
    threads = harness.threads(run.report())
    return sum(each["preempted_s"] or 0 for each in threads) > 0.1 * sum(each["time_s"] for each in threads)


def about(ms, run=None, stretches=1):
    """`stretches` is the number of unbroken pieces of the work. Without a run, the rate is the default.

    On a shared CPU the timer's samples may be refused, and their time then shows as [unknown]. That much may
    be missing: up to half under the timer engine, and under perf the tick with which each thread starts.
    """
    if run is None:
        return tolerance.in_stretches(ms, tolerance.period_ms(), stretches)
    error = tolerance.in_stretches(ms, run.period_ms, stretches).tolerance
    # Kernel time that no tick saw is shared among the thread's samples, if it is under two ticks.
    extra = 2 * tolerance.TICK_MS
    stacks = run.stacks()
    is_timer = run.period_ms >= tolerance.TICK_MS
    if is_timer and shares_cpu(run):  # Each tick is then a draw.
        error = max(error, tolerance.at_random(ms, run.period_ms, sum(stacks.values()) / 1000).tolerance)
    missing = min(ms_in(stacks, "[unknown]"), ms / 2 if is_timer else stretches * tolerance.TICK_MS)
    no_caller = stacks.get(("[kernel]",), 0) / 1000
    is_old = getattr(run, "setup", None) == "old"
    if run.period_ms == tolerance.SHORTEST_PERIOD_MS:
        # On a slow host, delivering a sample takes about as long as this period.
        missing += min(no_caller, 0.75 * ms)
    elif is_old or (no_caller > 0 and shares_cpu(run)):
        # Delivering samples has no caller on an old kernel. Nor do switches and interrupts on a shared CPU.
        missing += min(no_caller, 0.1 * ms)
    missing += extra if is_old else 0
    return pytest.approx(ms + (extra - missing) / 2, abs=error + (extra + missing) / 2)


@functools.cache
def with_plugins(build, source, flags=""):
    """Builds a program of hazard_plugins.h, with the plugins beside it."""
    program = build(source, flags=f"-Wl,--enable-new-dtags,-rpath,$ORIGIN {flags}")
    first = build("hazard_plugin.c", flags="-shared -DNAME=in_first -DPAD=8")
    copies = {
        "libsecond.so": build("hazard_plugin.c", flags="-shared -DNAME=in_second -DPAD=72"),
        "libthrower.so": build("hazard_thrower.cc", flags="-shared"),
        "libfirst.so": first,
    }
    if source == "hazard_loader.c":
        names = ["libunwind-x86_64.so.8", "libunwind.so.8", "liblzma.so.5", "libhwloc.so.15"]
        copies |= dict.fromkeys(names + [f"libcopy{number}.so" for number in range(100)], first)
    for name, library in copies.items():
        shutil.copy(library, program.parent / name)
    return program


def collectors(ov):
    """The ids of the running collectors that the commands of `ov` started."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            is_collector = (folder / "exe").readlink() == ov.tree / "lib/ovcollect/ovcollect-collector"
            if is_collector and f"OVCOLLECT_XP={ov.dir}/".encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found
