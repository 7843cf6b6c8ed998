"""Resident memory: the call paths that hold it, its growth, its limit, and pages that processes share."""

import csv
import glob
import json
import re
import subprocess

import pytest

import harness

MIB = 1 << 20


def memory_of(run):
    return run.report("--view", "memory")


def line_of(source, mark):
    lines = (harness.PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"@{mark}"))


def held_mib(report, key="name"):
    held = {}
    for site in report["memory_sites"]:
        held[site[key]] = held.get(site[key], 0) + site["live_bytes"] / MIB
    return held


def check_holders(run):
    """Each function holds what the program says, within 20%, and the rows add up to the peak."""
    report = memory_of(run)
    held = held_mib(report)
    truth = {name: int(size) for name, size in re.findall(r"holds (\w+) (\d+)", run.stdout)}
    assert truth and {name: held.get(name) for name in truth} == pytest.approx(truth, rel=0.2), held
    [process] = report["memory_use"][0]["processes"]
    assert sum(held.values()) * MIB == pytest.approx(process["peak_bytes"])
    others = sum(size for name, size in held.items() if name not in truth)
    assert others < 0.25 * sum(truth.values()), held
    return report


@pytest.fixture
def holders(build):
    harness.need_engine("perf")
    return build("memory/holders.c")


@pytest.mark.parametrize(
    "scenario",
    ["arrays", "huge", "huge_after_small", "reused", "between", "interleaved", "sparse", "read", "realloc"],
)
def test_the_call_paths_hold_what_the_program_knows(ov, holders, scenario):
    check_holders(ov.collect([holders, scenario]))


@pytest.mark.parametrize(
    "scenario",
    ["large_from_scratch", "small_from_scratch", "small_from_large_scratch", "larger_than_scratch"],
)
def test_a_block_that_is_cut_from_a_freed_one_belongs_to_its_new_owner(ov, holders, scenario):
    check_holders(ov.collect([holders, scenario]))


@pytest.mark.parametrize("ending", ["kill", "free"])
def test_the_peak_is_known_after_the_memory_is_gone(ov, holders, ending):
    check_holders(ov.collect([holders, "reused", ending], check=ending != "kill"))


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_any_allocator_will_do(ov, holders, allocator):
    libraries = glob.glob(f"/usr/lib*/**/{allocator}") or harness.lacking(allocator)
    check_holders(ov.collect([holders, "reused"], env={"LD_PRELOAD": libraries[0]}))


@pytest.mark.parametrize("source, sizes", [("arrays.f90", (120, 60)), ("arrays.py", (300, 200))])
def test_fortran_and_numpy_arrays_are_on_their_lines(ov, build, source, sizes):
    harness.need_engine("perf")
    source = f"memory/{source}"
    command = [harness.PYTHON] * source.endswith(".py") + [build(source)]
    report = memory_of(ov.collect(command, env={"OPENBLAS_NUM_THREADS": 1}))
    report["memory_sites"] = [site for site in report["memory_sites"] if "/arrays." in (site["file"] or "")]
    held = held_mib(report, "line")
    lines = [line_of(source, mark) for mark in ("pressure", "density")]
    assert [held.get(line) for line in lines] == pytest.approx(sizes, rel=0.2)


def test_without_perf_events_only_the_call_paths_are_unknown(ov, build):
    run = ov.collect([build("memory/growth.c"), "leak"], engine="timer")
    report = memory_of(run)
    assert [site["name"] for site in report["memory_sites"]] == ["[not placed]"]
    [host] = report["memory_use"]
    assert 96 <= host["peak_bytes"] / MIB <= 110 and host["limit_bytes"] > host["peak_bytes"]
    sizes = [point["resident_bytes"] for point in host["processes"][0]["over_time"]]
    assert len(sizes) >= 5 and sizes[0] < sizes[-1] / 2
    [growth] = report["memory_growth"]
    assert growth["site"] is None and growth["bytes_per_s"] == pytest.approx(float(run.stdout), rel=0.4)
    assert "No call path is known" in run.text("--view", "memory")
    rows = list(csv.reader(run.text("--view", "memory", "--format", "csv").splitlines()))
    assert any("[not placed]" in row for row in rows)


@pytest.mark.parametrize("way", ["one_array", "temporary"])
def test_memory_that_is_allocated_once_or_given_back_does_not_grow(ov, build, way):
    assert memory_of(ov.collect([build("memory/growth.c"), way]))["memory_growth"] == []


def test_a_job_that_is_killed_at_its_limit_says_so_first(ov, build):
    """The control groups are stand-ins: plain files, in a mount namespace of this test's own."""
    harness.need_root()
    harness.need_engine("perf")
    groups = ov.mkdir("groups")
    mounts = [line.split() for line in open("/proc/self/mountinfo") if " - cgroup" in line]
    mounts = [words for words in mounts if "memory" in words[-1].split(",")] or mounts
    (groups / "memory.limit_in_bytes").write_text(f"{104 * MIB}\n")
    (groups / "memory.max").write_text(f"{104 * MIB}\n")
    (groups / "memory.events").write_text("oom 0\noom_kill 0\n")
    (groups / "memory.oom_control").symlink_to("memory.events")
    kills = ov.give(groups / "memory.events")
    script = 'mount --bind "$0" "$1" && shift && exec "$@"'
    ov.prefix = [harness.need("unshare", "setpriv"), "--mount", "sh", "-c", script, str(groups), mounts[0][4]]
    run = ov.collect([build("memory/growth.c"), "leak", kills], check=False)
    ov.prefix = []

    summary = run.report()
    opening = r"This job ran out of memory: .* limit of 104.0 MiB\. .* fill \(growth.c:"
    assert re.match(opening, summary["verdict"]["text"])
    assert "out of memory" in run.text().splitlines()[0]
    report = memory_of(run)
    [process] = report["memory_use"][0]["processes"]
    assert (process["ending"], process["limit_kind"]) == ("killed", "cgroup")
    assert process["limit_bytes"] == 104 * MIB


@pytest.mark.parametrize("way", ["mapping", "fork"])
def test_shared_pages_count_once_for_the_host(ov, build, way):
    command, experiment = ov.collect_command([build("memory/sharing.c"), way])
    job = ov.start(command, stdin=subprocess.PIPE)

    def host_once_all_is_held():
        done = ov.cli("report", experiment, "--view", "memory", "--format", "json", check=False)
        hosts = json.loads(done.stdout)["memory_use"] if done.returncode == 0 else []
        curves = [each["over_time"] for host in hosts for each in host["processes"]]
        sizes = [curve[-1]["resident_bytes"] for curve in curves if curve]
        return len(sizes) == 3 and min(sizes) >= 128 * MIB

    harness.wait_until(host_once_all_is_held, "three processes with all their memory")
    [host] = memory_of(ov.finish(job, experiment=experiment))["memory_use"]
    assert host["peak_bytes"] / MIB == pytest.approx(96 + 3 * 32, rel=0.15)
