"""What libovcollect.so brings into an application, read from the built files."""

import re
import subprocess

import harness

LIBRARY = harness.BUILD / "lib/libovcollect.so"
# The library has copies of its own of these, so that no sanitizer or application can stand in front of them.
OWN_COPIES = {"memcpy", "memmove", "memset", "memcmp", "bcmp"}
# Safe in a handler. POSIX says so of strlen and pthread_self. glibc's pthread_getspecific only reads the
# thread's descriptor, and of pthread_setspecific only the address is taken. The rest are the compiler's.
ALLOWED = re.compile(
    r"strlen|pthread_(self|getspecific|setspecific)"
    r"|_GLOBAL_OFFSET_TABLE_|__stack_chk_(fail|guard)|__aarch64_(cas|swp|ld)\w+"
)


def output_of(*command):
    return subprocess.check_output([harness.need(command[0]), *command[1:]], text=True, env={"LC_ALL": "C"})


def symbols(path, *options):
    lines = output_of("nm", "--format=posix", *options, path).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if line and not line.endswith(":")}


def test_the_handler_calls_nothing_outside_the_sampler():
    """So it takes no lock of libc's, allocates nothing, and leaves errno alone."""
    sampler = harness.BUILD / "sampler/libov_sampler.a"
    outside = symbols(sampler, "--undefined-only") - symbols(sampler, "--defined-only")
    assert "memcpy" in outside
    assert {name for name in outside - OWN_COPIES if not ALLOWED.fullmatch(name)} == set()
    assert not OWN_COPIES & symbols(LIBRARY, "--dynamic")


def test_it_needs_only_glibc_and_never_calls_the_loader_lazily():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert needed and all(re.match(r"lib(c|dl|pthread)\.so|ld-linux", name) for name in needed)
    assert "BIND_NOW" in dynamic
    assert not {"__tls_get_addr", "dlmopen"} & symbols(LIBRARY, "--dynamic")
    # Profiling starts before such a constructor would run, which would then undo it.
    assert "_GLOBAL__sub_I" not in output_of("nm", LIBRARY)
    assert not re.search("TLSDESC|DTPMOD", output_of("readelf", "--relocs", "--wide", LIBRARY))


def test_it_exports_only_wrappers():
    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    own = symbols(LIBRARY, "--dynamic", "--defined-only") - symbols(libc, "--dynamic", "--defined-only")
    assert "GOMP_parallel" in own
    hooks = r"ompt_start_tool|__asan_default_options|__gmon_start__|GOMP_[a-z_]+|omp_set_lock_?"
    assert [name for name in own if not re.fullmatch(rf"{hooks}|G?OMP_\d\.\d|GLIBC_2\.34", name)] == []
