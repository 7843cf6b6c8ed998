"""The counts of calls on files: against strace, in each language, and in programs that try to break them."""

import collections
import csv
import io
import os
import re

import pytest

import harness

COUNTS = ["opens", "reads", "bytes_read", "writes", "bytes_written"]
TRACED = re.compile(r"^(\w+)\((.*)\) += (-?\d+)(?:<(.*)>)?")


def line_of(source, mark):
    lines = (harness.PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("@" + mark))


def files_of(run, *options):
    """By path, from the working folder where it is inside that."""
    files = run.report("--view", "io", *options)["files"]
    return {file["path"].removeprefix(f"{run.session.dir}/"): file for file in files}


def traced_counts(new_ov, command):
    """What strace sees the bare command do to each file of its working folder."""
    ov = new_ov("traced")
    traces = ov.mkdir("traces")
    ov.run([harness.need("strace"), "-ff", "-qq", "-y", "-s0", "-o", traces / "of", *command])
    counts = collections.defaultdict(collections.Counter)
    for line in (line for trace in traces.iterdir() for line in trace.read_text().splitlines()):
        if not (call := TRACED.match(line)):
            continue
        name, paths, moved = call[1], re.findall(r"\d<(.*?)>", call[2]), max(int(call[3]), 0)
        source, target = {"sendfile": (1, 0), "copy_file_range": (0, 1)}.get(name, (None, None))
        if re.fullmatch(r"p?read(64|v|v2)?", name) or source is not None:
            counts[paths[source or 0]].update(reads=1, bytes_read=moved)
        if re.fullmatch(r"p?write(64|v|v2)?", name) or target is not None:
            counts[paths[target or 0]].update(writes=1, bytes_written=moved)
        if name in ("open", "openat", "creat") and call[4]:
            counts[call[4]].update(opens=1)
        if name == "lseek":
            counts[paths[0]].update(seeks=1)
    inside = f"{ov.dir}/"
    return {path.removeprefix(inside): count for path, count in counts.items() if path.startswith(inside)}


def assert_agree(files, traced):
    assert traced
    keys = [*COUNTS, "seeks"]
    assert {path: {key: files[path][key] for key in keys} for path in traced} == {
        path: {key: count[key] for key in keys} for path, count in traced.items()
    }


@pytest.mark.parametrize("flags", ["", "-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"])
def test_posix_calls_and_c_streams_agree_with_strace(ov, new_ov, build, flags):
    program = build("io/calls.c", flags=flags)
    files, traced = files_of(ov.collect([program])), traced_counts(new_ov, [program])
    assert len(traced) == 15
    traced["raw"]["opens"] -= 1  # By syscall().
    assert_agree(files, traced)
    others = {"closes": 1, "stats": 4, "seeks": 1, "syncs": 2, "locks": 1, "changes": 1, "metadata_calls": 10}
    assert {key: files["posix"][key] for key in others} == others
    assert (files["folder/inner"]["stats"], files["copy"]["changes"]) == (1, 1)
    linked = [(files[path]["changes"], files[path]["stats"]) for path in ("attributes", "hard", "soft")]
    assert linked == [(7, 1), (1, 0), (1, 1)]
    assert (files["[pipe]"]["bytes_written"], files["[pipe]"]["bytes_read"]) == (32, 32)
    assert (files["[failed calls]"]["opens"], files["[failed calls]"]["stats"]) == (1, 1)

    put = next(site for site in files["posix"]["sites"] if site["name"] == "put")
    assert (put["line"], put["writes"], put["bytes_written"]) == (line_of("io/calls.c", "put"), 6, 5040)
    assert put["sizes"] == [{"max_bytes": 8, "calls": 5}, {"max_bytes": 8192, "calls": 1}]
    callers = {caller["line"]: caller["writes"] for caller in put["callers"]}
    assert callers == {line_of("io/calls.c", "small"): 5, line_of("io/calls.c", "large"): 1}
    assert any(site["line"] == line_of("io/calls.c", "printf") for site in files["stream"]["sites"])


def hdf5_flags(ov):
    found = ov.run([harness.need("pkg-config"), "--cflags", "--libs", "hdf5"], check=False)
    return found.stdout if found.returncode == 0 else harness.lacking("HDF5")


@pytest.mark.parametrize("source", ["streams.cc", "units.f90", "lines.py", "hdf5.c"])
def test_each_language_and_library_agrees_with_strace_and_shows_the_users_line(ov, new_ov, build, source):
    program = build(f"io/{source}", flags=hdf5_flags(ov) if source == "hdf5.c" else ())
    files = files_of(ov.collect([program]))
    assert_agree(files, traced_counts(new_ov, [program]))
    site = max(files["lines"]["sites"], key=lambda site: site["writes"])
    assert (os.path.basename(site["file"]), site["line"]) == (source, line_of(f"io/{source}", "write"))
    assert site["writes"] == 50
    assert source != "hdf5.c" or site["call"] == "H5Dwrite"


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_shared_file_is_told_from_a_file_for_each_rank(ov, build, mpi):
    run = ov.collect([*harness.mpirun(3, mpi), build("io/ranks.c", mpi=mpi)])
    files = files_of(run)
    keys = ["writes", "bytes_written", "file_count", "ranks", "ranks_per_file"]
    assert [files["shared"][key] for key in keys] == [30, 30_000, 1, 3, 3]
    assert [files["run7.rank*.h5"][key] for key in keys] == [3, 9, 3, 3, 1]
    (site,) = [site for site in files["shared"]["sites"] if site["writes"] > 0]
    assert (site["call"], site["line"]) == ("MPI_File_write_at", line_of("io/ranks.c", "write"))
    assert files_of(run, "--rank", "2")["run7.rank2.h5"]["bytes_written"] == 3


@pytest.fixture
def hostile(ov, build):
    return lambda *arguments, **options: ov.collect([build("io/hostile.c"), *arguments], **options)


def test_signal_handlers_may_use_files_and_jump_out_of_calls(hostile, engine):
    run = hostile("handlers", engine=engine, rate=2000)
    files = files_of(run)
    calls, handled = map(int, run.stdout.split())
    assert [files["file"]["writes"], files["other"]["writes"]] == [calls, handled]
    assert files["of_handler"]["opens"] == files["of_handler"]["closes"] == handled
    assert "put" in [site["name"] for site in files["after_jumps"]["sites"]]


def test_a_signal_handler_may_fork_and_return_in_the_child(hostile, engine):
    run = hostile("forks", engine=engine)
    calls, dead_children = map(int, run.stdout.split())
    assert dead_children == 0
    # Each of the 50 children of fork() is profiled, and may make the call that the signal came before.
    assert calls <= files_of(run)["/dev/null"]["writes"] <= calls + 50


def test_temporary_names_fold(hostile):
    files = files_of(hostile("temporary"))
    keys = ["file_count", "opens", "writes", "changes"]
    assert {path: [file[key] for key in keys] for path, file in files.items() if "work." in path} == {
        "work.*": [1, 0, 0, 1],
        "work.*/part*": [50] * 4,
        "work.*/mesh*.h5": [50] * 4,
        "work.result": [1, 1, 1, 0],
    }


def test_a_path_that_leads_to_another_file_counts_for_that(hostile):
    run = hostile("reuse")
    files = [file for file in run.report("--view", "io")["files"] if file["writes"] > 0]
    found = {(os.path.relpath(file["path"], run.session.dir), file["kind"]): file["opens"] for file in files}
    assert found == {
        ("path", "file"): 2,
        ("other", "file"): 22,
        ("folder/path", "file"): 1,
        ("folder/path", "pipe"): 1,
    }


def test_threads_lose_no_count_and_can_be_cancelled(hostile):
    assert files_of(hostile("threads"))["file"]["writes"] == 20_000


def test_kinds_of_file_are_told_apart_and_paths_stay_text(hostile):
    run = hostile("kinds")
    files = files_of(run)
    written = sorted((file["bytes_written"], file["kind"]) for file in files.values() if file["writes"] > 0)
    kinds = ["file", "socket", "terminal", "pipe", "device", "pipe"]
    assert written == [(1, "file"), *enumerate(kinds, 1)]
    assert files["[pipe: standard output]"]["bytes_written"] == 6
    deep = files["/".join(["d" * 250] * 8 + ["deep"])]
    assert (deep["writes"], deep["changes"]) == (1, 1)
    assert "\033" not in run.text("--view", "io", "--limit", "0")
    rows = csv.DictReader(io.StringIO(run.text("--view", "io", "--format", "csv")))
    assert sum('<b>"odd"' in row["path"] for row in rows) == 1


def test_many_files_take_few_rows_and_lose_no_call(hostile):
    run = hostile("many", 10_000)
    files = files_of(run)
    assert files["step*.dat"]["writes"] == 10_000
    # The estimate's standard deviation is 3%.
    assert files["step*.dat"]["file_count"] == pytest.approx(10_000, rel=0.2)
    assert sum(file["writes"] for path, file in files.items() if path.endswith(".tmp")) == 10_000
    assert files["result.dat"]["writes"] == 1 and len(files) < 270
    assert sum(path.stat().st_size for path in run.experiment.rglob("*") if path.is_file()) < 200_000


def test_counts_survive_sigkill(hostile):
    assert files_of(hostile("killed", check=False))["file"]["writes"] == 5000


def test_a_descriptor_that_was_closed_unseen_is_looked_at_again(hostile):
    files = files_of(hostile("unseen"))
    assert (files["file"]["writes"], files["other"]["writes"]) == (1, 5000)


def test_short_processes_are_added_up(hostile):
    run = hostile("processes")
    parts = files_of(run)["part*"]
    assert (parts["file_count"], parts["opens"], parts["writes"]) == (200, 200, 200)
    assert [site["writes"] for site in parts["sites"] if site["name"] == "put"] == [200]


def test_a_library_may_use_files_before_profiling_starts(ov, build):
    library = build("io/early.c", flags="-shared")
    run = ov.collect([build("busy.c", flags=["-Wl,--no-as-needed", library]), 30])
    assert files_of(run)["early"]["bytes_written"] == len((ov.dir / "early").read_text()) == 15


def test_a_wait_for_a_file_is_io_though_another_process_computes(hostile):
    run = hostile("lock")
    waited = files_of(run)["file"]["blocked_s"]
    workers = run.report("--view", "workers")["worker_times"]
    threads = [thread for host in workers for process in host["processes"] for thread in process["threads"]]
    assert max(thread["blocked_io_s"] for thread in threads) >= 0.9 * waited > 0


def test_with_no_io_counts_no_path_is_stored(hostile):
    run = hostile("threads", options=["--no-io-counts"])
    assert files_of(run) == {}
    assert "were not counted" in run.text("--view", "io")
