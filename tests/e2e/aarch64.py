"""The AArch64 build, under emulation. scripts/test-aarch64 builds it and runs this file.

qemu-aarch64 runs it on this host's kernel, with the timer engine. qemu-system-aarch64 boots a real AArch64
kernel, which has the perf engine, the vDSO and the signal trampoline. This host's build makes the reports.
"""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import tolerance
from harness import ENGINES, ROOT, Result, function, make_readable, need
from loops import kernels
from mpi_checks import calls_of as mpi_calls_of
from test_io import files_of
from test_memory import check_holders
from test_named_regions import calls_of, ms_under, under

CROSS = ROOT / "build-aarch64"
SYSROOT = CROSS / "root"
COMPILER = "aarch64-linux-gnu-gcc"
# The emulator's own signatures are far cheaper to compute than the architecture's.
PROCESSOR = "max,pauth-impdef=on,sve-default-vector-length=32"
FRAMES_FLAGS = "-march=armv8.2-a+sve -mbranch-protection=standard -fomit-frame-pointer"
LIBOMP = SYSROOT / "usr/lib/llvm-14/lib/libomp.so.5"
CROSS_OPENMP = ["--target=aarch64-linux-gnu", "-Xclang", "-fopenmp", LIBOMP]
# The innermost frames of each part of aarch64_frames.c.
FRAMES = {
    "calls_leaf": "main;calls_leaf;leaf",
    "calls_handwritten": "main;calls_handwritten;handwritten",
    "calls_scalable": "main;calls_scalable;scalable;",
    "in_thread": "in_thread;leaf",
}
MPICH = SYSROOT / "usr/lib/aarch64-linux-gnu/libmpich.so.12"
KERNEL_FRAMES = {"calls_vdso": "main;calls_vdso;", "handler": "main;raises;"}


@pytest.fixture(scope="module")
def guest(scratch, build):
    """A root folder with glibc and the other libraries, ovcollect in /usr/local, and the test programs."""
    root = scratch / "guest"
    for part in ["bin", "lib"]:
        shutil.copytree(CROSS / part, root / "usr/local" / part)
    unused = shutil.ignore_patterns("*.a", "gconv", "*perl*", "cmake", "systemd", "libicu*", "lib*san.*")
    for part in ["lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib/python3.11"]:
        shutil.copytree(SYSROOT / part, root / part, symlinks=True, ignore=unused)
    (root / "lib/ld-linux-aarch64.so.1").symlink_to("aarch64-linux-gnu/ld-linux-aarch64.so.1")
    shutil.copy(LIBOMP, root / "lib/aarch64-linux-gnu")
    (root / "bin").mkdir()
    (root / "usr/bin").mkdir()
    shutil.copy(SYSROOT / "usr/bin/python3.11", root / "usr/bin")
    (mpich_headers,) = Path("/usr/include").glob("*/mpich")
    with_mpich = [f"-I{mpich_headers}", MPICH, "-Wl,--allow-shlib-undefined"]
    for program in [
        SYSROOT / "bin/busybox",
        CROSS / "tests/sampler_test",
        build("known_answers.c", flags="-D_GNU_SOURCE", compiler=COMPILER),
        build(
            "aarch64_frames.c",
            flags=[
                *FRAMES_FLAGS.split(),
                f"-ffile-prefix-map={ROOT}=/src",
                f"-ffile-prefix-map={scratch}=/src",
            ],
            compiler=COMPILER,
        ),
        build("regions.c", flags=CROSS_OPENMP, compiler="clang"),
        build("qemu_user_gaps.c", flags="-shared", compiler=COMPILER),
        build("mpi/sites.c", flags=with_mpich, compiler=COMPILER),
        *[build(source, flags="-fopenmp", compiler=COMPILER) for source in ["named_regions.c", "stuck.c"]],
        *[
            build(source, compiler=COMPILER)
            for source in ["memory/holders.c", "sample_signals.c", kernels.FOLDER / "kernels.c"]
        ],
        build("io/lines.py"),
    ]:
        shutil.copy(program, root / "bin")
    # A program in /bin would count as a system tool, whose calls on files have no call paths.
    (root / "app").mkdir()
    shutil.copy(build("io/calls.c", compiler=COMPILER), root / "app")
    make_readable(root)
    return root


def emulated(guest, *command):
    return [need("qemu-aarch64"), "-cpu", PROCESSOR, "-L", guest, *command]


@pytest.fixture
def profile_emulated(ov, guest):
    """Profiles a program under qemu-aarch64. A script puts the emulator before the collector too."""
    library = ov.mkdir("lib")
    (library / "ovcollect").mkdir()
    shutil.copy(guest / "usr/local/lib/libovcollect.so", library)
    collector = emulated(guest, guest / "usr/local/lib/ovcollect/ovcollect-collector")
    gaps = guest / "bin/libqemu_user_gaps.so"
    ov.script(
        "lib/ovcollect/ovcollect-collector",
        f"QEMU_SET_ENV=LD_PRELOAD={gaps} exec " + " ".join(map(str, collector)),
    )

    def profile(program, *arguments):
        preload = f"LD_PRELOAD={gaps}:{library}/libovcollect.so"
        command = emulated(guest, "-E", preload, guest / "bin" / program, *arguments)
        settings = {"OVCOLLECT_XP": ov.dir / "run", "OVCOLLECT_ENGINE": "timer"}
        return ov.run(command, env=settings, experiment=ov.dir / "run")

    return profile


def check_split(report, printed, engine):
    truth = {name: float(milliseconds) for name, milliseconds in map(str.split, printed.splitlines())}
    assert list(truth) == ["sixty", "thirty", "ten"]
    for name, milliseconds in truth.items():
        expected = 100 * milliseconds / sum(truth.values())
        assert function(report, name)["with_callees_pct"] == pytest.approx(expected, abs=5)
    assert report["quality"]["engine"] == engine
    assert report["quality"]["complete_stacks_pct"] > 99.4  # For that one tick, see check_frames.


def check_frames(stacks, frames):
    lines = {";".join(stack): time for stack, time in stacks.items()}
    # One tick may fall in the unwinder's own namespace, as its libraries are unloaded at exit.
    assert sum(time for line, time in lines.items() if "[truncated]" in line) <= 10_000, lines
    for part, path in frames.items():
        assert sum(time for line, time in lines.items() if part in line and path in line) > 150_000, lines
    # A leaf's caller is the frame that a walk by frame records loses.
    callers = {stack[stack.index("leaf") - 1] for stack in stacks if "leaf" in stack}
    assert callers <= {"calls_leaf", "scalable", "uses_vectors", "in_thread", "handler"}


def test_user_mode_unit_tests(ov, guest):
    # The emulator's signal trampoline is in no module, and it has no process_vm_writev to make one copy with.
    left_out = "--gtest_filter=-*ThroughASignalHandler:*TakesAtMostOneCopy"
    run = ov.run(emulated(guest, guest / "bin/sampler_test", left_out))
    assert "[       OK ] Unwinding.AgreesWithLibgccOnFramesOfEveryShape" in run.stdout


def test_user_mode_split(profile_emulated):
    run = profile_emulated("known_answers", "split")
    check_split(run.report(), run.stdout, "timer")


def test_user_mode_frames(profile_emulated):
    check_frames(profile_emulated("aarch64_frames", "user").stacks(), FRAMES)


def test_user_mode_region_under_libomp(profile_emulated):
    run = profile_emulated("regions", "plain")
    working = {stack: time for stack, time in run.stacks().items() if "work" in stack}
    assert all("main" in stack and "[truncated]" not in stack for stack in working), working
    assert sum(working.values()) == pytest.approx(250e3, rel=0.2)


def test_user_mode_reports_on_this_hosts_experiment(ov, guest, build):
    run = ov.collect([build("known_answers.c", flags="-D_GNU_SOURCE"), "split"])
    reporter = emulated(guest, guest / "usr/local/lib/ovcollect/ovcollect-report")
    there = json.loads(ov.run([*reporter, "report", run.experiment, "--format", "json"]).stdout)
    check_split(there, run.stdout, run.report()["quality"]["engine"])
    assert [each["name"] for each in there["functions"]] == [
        each["name"] for each in run.report()["functions"]
    ]


# What the booted system profiles, each in a folder of its own: ovcollect's arguments, and what follows them.
RUNS = {
    **{f"split-{engine}": f"--engine {engine} -- known_answers split" for engine in ENGINES},
    **{f"frames-{engine}": f"--engine {engine} -- aarch64_frames" for engine in ENGINES},
    "files": "-- /app/calls",
    "memory": "-- holders arrays",
    "regions": "--rate 1000 -- named_regions nest",
    "mpi": "-- sites 1000",
    "python": "-- /usr/bin/python3.11 -B /bin/lines.py",
    "loops": "--rate 1000 -- kernels 1 axpy dot backwards move_points",
    "hang": "-- stuck locks & sleep 6; kill $!; wait",
}
SIGNALS_MS = {"computes": 9000, "half": 3000}  # The rate first falls at 10 s.
SIGNAL_RUNS = {
    f"{work}-{engine}": f"--engine {engine} -- sample_signals {work} {ms}"
    for work, ms in SIGNALS_MS.items()
    for engine in ENGINES
}
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/usr/local/bin
mkdir -p /proc /sys /dev /etc /runs
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mkdir -m 1777 /dev/shm
echo nobody:x:65534:65534::/runs:/bin/sh >/etc/passwd
hostname arm1
chown 65534 /runs
cd /runs
su nobody -c '
  export PATH=/bin:/usr/local/bin UCX_TLS=self,posix
  grep -m 1 KernelPageSize /proc/self/smaps
  {commands}'
echo RESULTS; tar cz *.txt */run | base64; echo RESULTS
poweroff -f
"""


def boot(guest, folder, first, runs, shift):
    """Runs the command `first` and then `runs` without privileges, and puts their files in `folder`.

    An instruction takes 2 ** `shift` nanoseconds.
    """
    jobs = [f"(mkdir {run}; cd {run}; ovcollect -q -o run {rest}) >{run}.txt" for run, rest in runs.items()]
    (guest / "init").write_text(INIT.format(commands="\n".join([first, *jobs])))
    (guest / "init").chmod(0o755)
    subprocess.run(
        f"find . | {need('cpio')} --quiet -o -H newc >../initrd", shell=True, cwd=guest, check=True
    )
    kernel = os.environ.get("OVCOLLECT_AARCH64_KERNEL") or next(SYSROOT.glob("boot/vmlinuz-*"))
    # Debian's own default refuses perf events to users.
    options = "console=ttyAMA0 quiet panic=-1 sysctl.kernel.perf_event_paranoid=2"
    machine = [
        "-M",
        "virt",
        "-cpu",
        "max,pauth-impdef=on",
        "-m",
        "3G",
        "-nographic",
        "-nic",
        "none",
        "-no-reboot",
    ]
    # The guest's clock counts instructions, so that a busy host changes no answer.
    machine += ["-icount", f"shift={shift},sleep=off"]
    command = [
        need("qemu-system-aarch64"),
        *machine,
        "-kernel",
        kernel,
        "-initrd",
        guest.parent / "initrd",
        "-append",
        options,
    ]
    console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=900).stdout
    log, *results = console.decode(errors="replace").split("RESULTS")
    print(log)
    assert results
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[0]))) as archive:
        archive.extractall(folder)
    make_readable(folder)
    return folder


@pytest.fixture(scope="module")
def booted(scratch, guest):
    return boot(guest, scratch / "runs", "sampler_test >unit.txt", RUNS, shift=3)


@pytest.fixture(scope="module")
def counted(scratch, guest):
    """On the slower processor of `booted`, delivering the signals would itself be 1% of kernel time."""
    return boot(guest, scratch / "signals", "ovcollect doctor >doctor.txt", SIGNAL_RUNS, shift=1)


def result_in(ov, folder, name):
    return Result(ov, [], 0, (folder / f"{name}.txt").read_text(), "", folder / name / "run")


def test_system_unit_tests(booted):
    output = (booted / "unit.txt").read_text()
    assert "[  PASSED  ]" in output and "FAILED" not in output, output


@pytest.fixture
def ran(ov, booted):
    """The harness.Result of one of RUNS."""
    return lambda name: result_in(ov, booted, name)


@pytest.mark.parametrize("name", ENGINES)
def test_system_split(ran, name):
    run = ran(f"split-{name}")
    check_split(run.report(), run.stdout, name)


@pytest.mark.parametrize("name", ENGINES)
def test_system_frames(ran, name):
    check_frames(ran(f"frames-{name}").stacks(), FRAMES | KERNEL_FRAMES)


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("work", SIGNALS_MS)
def test_signals(ov, counted, work, name):
    """With -s, it prints the figures of docs/performance.md."""
    run = result_in(ov, counted, f"{work}-{name}")
    ms = SIGNALS_MS[work]
    own = {key: float(value) for key, value in map(str.split, run.stdout.splitlines())}
    samples, stacks = run.report()["quality"]["samples"], run.stacks()
    tick_rate = int(re.search(r"tick rate\W+(\d+) Hz", (counted / "doctor.txt").read_text())[1])
    rate = 1000 * own["signals"] / ms
    in_reads = 100 * ms_under(stacks, "main", "reads") / ms
    print(f"\n{tick_rate} Hz, {name}, {work}: {rate:.0f} signals/s, {own['signals'] / samples:.2f} a sample,")
    print(f"  {in_reads:.1f}% in reads, of a true {100 * own['reads'] / ms:.1f}%")
    if work == "computes":
        assert 0.95 * samples <= own["signals"] <= 1.2 * samples
    else:
        # Under perf, half the periods end in user mode, and 250 signals a second find the kernel's callers.
        # The timer engine takes at most two signals a period.
        assert rate <= 1.15 * (tolerance.DEFAULT_RATE / 2 + 250)
        assert in_reads == tolerance.share(100 * own["reads"] / ms, 125 * ms / 1000)


def test_system_file_calls(ran):
    files = files_of(ran("files"))
    put = next(site for site in files["/runs/files/posix"]["sites"] if site["name"] == "put")
    assert (put["writes"], put["bytes_written"], files["/runs/files/posix"]["stats"]) == (6, 5040, 4)
    assert any(site["writes"] > 0 and site["name"] != "put" for site in files["/runs/files/stream"]["sites"])


def test_system_memory(ran):
    check_holders(ran("memory"))


def test_system_named_regions_under_libgomp(ran):
    run = ran("regions")
    assert calls_of(run) == {"outer": 1, "inner": 1, "team": 1, "member": 2}
    in_team = under(run.stacks(), "outer", "team", "team_work")
    assert ms_under(in_team, "usual_work") == tolerance.in_stretches(80, tolerance.TICK_MS, 2)


def test_system_mpi_counts(ran):
    (site,) = mpi_calls_of(ran("mpi").report())["MPI_Allreduce"]["sites"]
    assert (site["name"], site["calls"]) == ("sum_all", 3000)
    assert {each["name"]: each["bytes_sent"] for each in site["callers"]} == {"norm": 16000, "dot": 32000}


def test_system_code_of_the_loader_has_its_module(ran):
    """MPI_Init spends much of its time there, loading libraries."""
    frames = {frame for stack in ran("mpi").stacks() for frame in stack}
    assert "[generated code]" not in frames and any(re.match("ld-linux|_dl_", frame) for frame in frames)


def test_system_python_frames(ran):
    run = ran("python")
    site = max(files_of(run)["/runs/python/lines"]["sites"], key=lambda site: site["writes"])
    assert (site["name"], site["line"], site["writes"]) == ("save", 4, 50)


def test_system_loops(ran):
    run = ran("loops")
    found = kernels.judge("kernels.c", run.stdout, run.report("--view", "loops")["loops"])
    assert [error for each in found for error in each.errors()] == []
    assert len(found) == 4 and all(each.rate is not None for each in found)


def test_system_hang(ran):
    view = ran("hang").report("--view", "now")
    assert view["hang"]["is_hung"]
    assert ["pthread_mutex_lock" in step["call"] for step in view["hang"]["cycle"]] == [True, True]
