"""The AArch64 build, under emulation. scripts/test-aarch64 builds it and runs this file.

qemu-aarch64 runs it on this host's kernel, with the timer engine. qemu-system-aarch64 boots a real AArch64
kernel, which has the perf engines, the vDSO and the signal trampoline. This host's build makes the reports.
"""

import base64
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import ENGINES, ROOT, function, make_readable, need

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
KERNEL_FRAMES = {"calls_vdso": "main;calls_vdso;", "handler": "main;raises;"}


@pytest.fixture(scope="module")
def guest(scratch, build):
    """A root folder with glibc and the other libraries, ovcollect in /usr/local, and the test programs."""
    root = scratch / "guest"
    for part in ["bin", "lib"]:
        shutil.copytree(CROSS / part, root / "usr/local" / part)
    headers_and_archives = shutil.ignore_patterns("*.a", "gconv", "perl*", "cmake", "systemd", "libicu*")
    for part in ["lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu"]:
        shutil.copytree(SYSROOT / part, root / part, symlinks=True, ignore=headers_and_archives)
    (root / "lib/ld-linux-aarch64.so.1").symlink_to("aarch64-linux-gnu/ld-linux-aarch64.so.1")
    shutil.copy(LIBOMP, root / "lib/aarch64-linux-gnu")
    (root / "bin").mkdir()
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
    ]:
        shutil.copy(program, root / "bin")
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
    # The emulator's signal trampoline is in no module.
    run = ov.run(emulated(guest, guest / "bin/sampler_test", "--gtest_filter=-*ThroughASignalHandler"))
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


INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/usr/local/bin
mkdir -p /proc /sys /dev /etc /runs
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
echo nobody:x:65534:65534::/runs:/bin/sh >/etc/passwd
hostname arm1
chown 65534 /runs
cd /runs
su nobody -c '
  PATH=/bin:/usr/local/bin
  grep -m 1 KernelPageSize /proc/self/smaps
  sampler_test >unit.txt
  for engine in {" ".join(ENGINES)}; do
    ovcollect -q --engine $engine -o split-$engine -- known_answers split >split-$engine.txt
    ovcollect -q --engine $engine -o frames-$engine -- aarch64_frames
  done'
echo RESULTS; tar cz . | base64; echo RESULTS
poweroff -f
"""


@pytest.fixture(scope="module")
def booted(scratch, guest):
    """Boots once, and returns the folder of what ran there as a user without privileges."""
    (guest / "init").write_text(INIT)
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
        "2G",
        "-nographic",
        "-nic",
        "none",
        "-no-reboot",
    ]
    # The guest's clock counts instructions, so that a busy host changes no answer.
    machine += ["-icount", "shift=3,sleep=off"]
    command = [
        need("qemu-system-aarch64"),
        *machine,
        "-kernel",
        kernel,
        "-initrd",
        scratch / "initrd",
        "-append",
        options,
    ]
    console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=900).stdout
    log, *results = console.decode(errors="replace").split("RESULTS")
    print(log)
    assert results
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[0]))) as archive:
        archive.extractall(scratch / "runs")
    make_readable(scratch / "runs")
    return Path(scratch / "runs")


def test_system_unit_tests(booted):
    output = (booted / "unit.txt").read_text()
    assert "[  PASSED  ]" in output and "FAILED" not in output, output


@pytest.mark.parametrize("name", ENGINES)
def test_system_split(ov, booted, name):
    check_split(ov.report(booted / f"split-{name}"), (booted / f"split-{name}.txt").read_text(), name)


@pytest.mark.parametrize("name", ENGINES)
def test_system_frames(ov, booted, name):
    check_frames(ov.stacks(booted / f"frames-{name}"), FRAMES | KERNEL_FRAMES)
