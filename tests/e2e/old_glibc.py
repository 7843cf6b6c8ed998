"""libovcollect.so and the application on glibc 2.28. scripts/test-old-glibc builds the library and runs this.

The accuracy tests run again, with `tree` and `build` replaced. The collector is this host's own build.
"""

import os
import re
import shutil
from pathlib import Path

import harness
import pytest
from test_accuracy import *  # noqa: F401, F403

FOLDER = Path(os.environ["OVCOLLECT_OLD_GLIBC"])
LIBRARY = FOLDER / "build/lib/libovcollect.so"
GLIBC = FOLDER / "tools/x86_64-conda-linux-gnu/sysroot/lib64"


@pytest.fixture(scope="session")
def tree(scratch):
    staged = harness.stage_tree(scratch / "tree")
    shutil.copy(LIBRARY, staged / "lib")
    return staged


@pytest.fixture(scope="session")
def build(scratch):
    compile_program = harness.Compiler(scratch / "programs")
    old = f"-Wl,--dynamic-linker={GLIBC}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={GLIBC}"
    compiler = str(FOLDER / "tools/bin/x86_64-conda-linux-gnu-gcc")
    return lambda source, flags="": compile_program(source, flags=f"{flags} {old}", compiler=compiler)


def test_the_library_asks_for_nothing_newer(ov):
    dynamic = ov.run(["readelf", "--dynamic", "--version-info", LIBRARY]).stdout
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", dynamic)) <= 28
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
    assert needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}


def test_the_programs_run_on_that_glibc_alone(ov, build):
    source = ov.dir / "maps.c"
    source.write_text(
        '#include <stdio.h>\nint main(void) { FILE* maps = fopen("/proc/self/maps", "r");'
        "for (int c; (c = getc(maps)) != EOF;) putchar(c); }"
    )
    mapped = set(re.findall(r"/\S+", ov.collect([build(source)]).stdout))
    assert {Path(path).name for path in mapped if re.search(r"/(libc|ld)[-.]", path)} == {
        "libc-2.28.so",
        "ld-2.28.so",
    }
