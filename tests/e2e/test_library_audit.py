"""What libovcollect.so brings into an application, read from the built files."""

import re
import subprocess

import harness

LIBRARY = harness.BUILD / "lib/libovcollect.so"
# The library has copies of its own of these, so that no sanitizer or application can stand in front of them.
OWN_COPIES = {"memcpy", "memmove", "memset", "memcmp", "bcmp"}
# Safe in a handler: strlen by POSIX, and the rest are made by the linker or the compiler.
ALLOWED = re.compile(r"strlen|_GLOBAL_OFFSET_TABLE_|__stack_chk_(fail|guard)|__aarch64_(cas|swp|ld)\w+")


def output_of(*command):
    return subprocess.check_output([harness.need(command[0]), *command[1:]], text=True)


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


def test_it_needs_only_glibc_and_binds_at_load():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert needed and all(re.match(r"lib(c|dl|pthread)\.so|ld-linux", name) for name in needed)
    assert "NOW" in dynamic


def test_it_exports_no_cpp_name_and_makes_no_namespace():
    names = symbols(LIBRARY, "--dynamic")
    assert not [name for name in names if name.startswith(("_Z", "_Unwind", "dlmopen"))]
