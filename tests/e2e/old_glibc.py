"""libovcollect.so and the application on glibc 2.28. scripts/test-old-glibc builds the library and runs this.

The accuracy tests, and others whose programs need only glibc, run again with `tree` and `build` replaced.
The collector is this host's own build.
"""

import os
import re
import shutil
from pathlib import Path

import harness
import pytest
from test_accuracy import *  # noqa: F401, F403
from test_io import (  # noqa: F401
    hostile,
    test_a_descriptor_that_was_closed_unseen_is_looked_at_again,
    test_a_library_may_use_files_before_profiling_starts,
    test_kinds_of_file_are_told_apart_and_paths_stay_text,
    test_posix_calls_and_c_streams_agree_with_strace,
    test_short_processes_are_added_up,
    test_signal_handlers_may_use_files_and_jump_out_of_calls,
    test_threads_lose_no_count_and_can_be_cancelled,
)
from test_memory import holders, test_the_call_paths_hold_what_the_program_knows  # noqa: F401
from test_named_regions import (  # noqa: F401
    program,
    test_ill_matched_calls_get_one_warning_and_lose_nothing,
    test_regions_survive_sigkill,
)
from test_now import (  # noqa: F401
    test_a_cycle_of_locks_is_a_hang,
    test_each_sleeping_thread_has_its_whole_stack_and_is_not_woken,
    threads,
)

FOLDER = Path(os.environ["OVCOLLECT_OLD_GLIBC"])
LIBRARY = FOLDER / "build/lib/libovcollect.so"
GLIBC = FOLDER / "tools/x86_64-conda-linux-gnu/sysroot/lib64"


@pytest.fixture(scope="session")
def tree(scratch):
    staged = harness.stage_tree(scratch / "tree")
    for library in LIBRARY.parent.glob("*.so"):
        shutil.copy(library, staged / "lib")
    return staged


@pytest.fixture(scope="session")
def build(scratch):
    compile_program = harness.Compiler(scratch / "programs")
    old = f"-Wl,--dynamic-linker={GLIBC}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={GLIBC}"
    compiler = str(FOLDER / "tools/bin/x86_64-conda-linux-gnu-gcc")

    def build_old(source, flags=()):
        words = flags.split() if isinstance(flags, str) else flags
        return compile_program(source, flags=[*words, old, "-lrt", "-lutil"], compiler=compiler)

    return build_old


def test_the_libraries_ask_for_nothing_newer(ov):
    dynamic = ov.run(["readelf", "--dynamic", "--version-info", *LIBRARY.parent.glob("*.so")]).stdout
    assert max(int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+) +Flags", dynamic)) <= 28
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
