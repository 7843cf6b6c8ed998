"""Nothing in the signal handler allocates through libc, or waits on a lock that the application can hold.

Here that is shown on the system calls of a run. test_library_audit.py shows it on the built objects, and the
`hooks` program of test_hazards.py by interposition.
"""

import re

import harness
from hazards import assignments, preloading, with_plugins


def test_the_handler_makes_only_system_calls_that_take_no_memory(ov, build):
    harness.need_engine("perf")
    environment, _ = preloading(ov, rate=3000)
    settings = assignments(environment, "--env=")
    program = with_plugins(build, "hazard_loader.c", "")
    ov.run([harness.need("strace"), "-o", "trace", *settings, program, "own_libraries"])

    handlers = re.findall(r"^--- SIGURG (.*)\n((?:.*\n)*?)rt_sigreturn", (ov.dir / "trace").read_text(), re.M)
    # Mapping a perf event, once, is the one way in which the handler takes memory.
    lines = [line for _, body in handlers for line in body.splitlines() if "MAP_SHARED" not in line]
    clocks = {"clock_gettime", "getcpu", "timer_settime"}
    misses = {"gettid", "process_vm_readv", "rt_sigprocmask", "getcwd", "msync", "openat", "pread64"}
    opening = {"perf_event_open", "ioctl", "fcntl", "close", "munmap"}
    misses |= {"getrusage", "mincore", "kill"}  # For the samples of page faults.
    assert {"process_vm_readv"} <= {line.split("(")[0] for line in lines} <= clocks | misses | opening
    samples = [body for origin, body in handlers if "SI_TIMER" not in origin]
    assert len(samples) > 50
    # Under strace each signal switches the thread out, so each sample has to read the CPU clock.
    cached = [body for body in samples if {line.split("(")[0] for line in body.splitlines()} <= clocks]
    assert len(cached) > len(samples) / 3, "a sample whose rules are cached only reads clocks"
