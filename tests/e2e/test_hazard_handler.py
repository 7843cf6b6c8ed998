"""Nothing in the signal handler allocates through libc, or waits on a lock that the application can hold.

Here that is shown on the built objects, and on the system calls of a run. The `hooks` program of
test_hazards.py shows it by interposition.
"""

import re
import subprocess

import harness
from hazards import assignments, preloading, with_plugins


def output_of(tool, *arguments):
    return subprocess.check_output([harness.need(tool), *arguments], text=True, env={"LC_ALL": "C"})


def symbols(path, *options):
    lines = output_of("nm", "--format=posix", *options, path).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if line and not line.endswith(":")}


def test_the_sampler_calls_nothing_outside_itself(ov):
    archive = harness.BUILD / "sampler" / "libov_sampler.a"
    needed = symbols(archive, "--undefined-only") - symbols(archive, "--defined-only")
    copying = {"memcpy", "memmove", "memset", "memcmp", "bcmp"}
    from_compiler = {"_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail", "__stack_chk_guard"}
    assert {name for name in needed if not name.startswith("__aarch64_")} <= copying | from_compiler
    assert not copying & symbols(ov.library, "--dynamic"), "the library must use copies of its own"


def test_the_library_needs_only_libc_and_never_calls_the_loader_lazily(ov):
    dynamic = output_of("readelf", "--dynamic", ov.library)
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert all(re.match(r"(libc|libdl|libpthread|ld-linux[-\w]*)\.so", name) for name in libraries), libraries
    assert "BIND_NOW" in dynamic
    assert "__tls_get_addr" not in symbols(ov.library, "--dynamic")
    # Profiling starts before such a constructor would run, which would then undo it.
    assert "_GLOBAL__sub_I" not in output_of("nm", ov.library)
    assert not re.search("TLSDESC|DTPMOD", output_of("readelf", "--relocs", "--wide", ov.library))


def test_the_library_exports_only_wrappers(ov):
    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    own = symbols(ov.library, "--dynamic", "--defined-only") - symbols(libc, "--dynamic", "--defined-only")
    own -= {"ompt_start_tool", "__asan_default_options"}
    pattern = r"P?MPI_(Init|Init_thread|Finalize|Pcontrol)|GOMP_parallel\w*|GOMP_\d\.\d|GLIBC_2\.34"
    assert "MPI_Init" in own
    assert [name for name in own if not re.fullmatch(pattern, name)] == []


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
    misses = {"gettid", "process_vm_readv", "rt_sigprocmask", "getcwd", "msync"}
    opening = {"perf_event_open", "ioctl", "fcntl", "close"}
    assert {"process_vm_readv"} <= {line.split("(")[0] for line in lines} <= clocks | misses | opening
    samples = [body for origin, body in handlers if "SI_TIMER" not in origin]
    assert len(samples) > 50
    # Under strace each signal switches the thread out, so each sample has to read the CPU clock.
    cached = [body for body in samples if {line.split("(")[0] for line in body.splitlines()} <= clocks]
    assert len(cached) > len(samples) / 3, "a sample whose rules are cached only reads clocks"
