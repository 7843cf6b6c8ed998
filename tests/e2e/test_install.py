"""Each way to install, outside the checkout: a user without privileges then profiles an MPI job."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, function, lacking, make_readable, mpirun, need, need_root, ranks

GLIBC = re.compile(r"ld-linux|linux-vdso|lib(c|m|dl|pthread|rt)\.so")


def build_step(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_setting(name):
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found[1] if found else ""


def built_files(root):
    """The programs, libraries and headers of a tree, apart from those that only some packages have."""
    found = [path for part in ["bin", "lib", "include"] for path in (root / part).rglob("*")]
    return {str(path.relative_to(root)) for path in found if re.match("(lib)?ovcollect(?!-merge)", path.name)}


def check_profiles_mpi(ov, build, ovcollect):
    ov.ovcollect = ovcollect
    assert ov.cli("--version").stdout == f"ovcollect {build_setting('CMAKE_PROJECT_VERSION')}\n"
    run = ov.collect([*mpirun(2), build("busy_ranks.c", mpi="openmpi"), 200], quiet=False)
    report = run.report()
    assert [rank for rank, _ in ranks(report)] == [0, 1]
    assert function(report, "rank_work")["with_callees_pct"] > 30
    assert report["quality"]["complete_stacks_pct"] > 90


@pytest.fixture(scope="module")
def prefix(scratch):
    """What `cmake --install` gives, moved afterwards."""
    build_step("cmake", "--install", BUILD, "--prefix", scratch / "first-place")
    make_readable(scratch / "first-place")
    return (scratch / "first-place").rename(scratch / "second place")


def package(scratch, generator, pattern):
    build_step("cpack", "-G", generator, "-B", scratch / generator, cwd=BUILD)
    return next((scratch / generator).glob(pattern))


@pytest.fixture(scope="module")
def unpacked(scratch):
    need("patchelf")
    (scratch / "unpacked").mkdir()
    build_step("tar", "-xf", package(scratch, "TGZ", "*.tar.gz"), "-C", scratch / "unpacked")
    return next((scratch / "unpacked").iterdir())


def test_a_moved_installation(ov, build, prefix):
    check_profiles_mpi(ov, build, prefix / "bin/ovcollect")
    assert (prefix / "include/ovcollect.h").is_file()
    assert built_files(prefix) == built_files(BUILD)


def test_a_host_that_lacks_a_library_is_told_so(ov, build, prefix):
    copy = shutil.copytree(prefix, ov.dir / "copy")
    build_step(need("patchelf"), "--add-needed", "libabsent.so.1", copy / "lib/ovcollect/ovcollect-collector")
    ov.ovcollect = copy / "bin/ovcollect"
    assert "ovcollect doctor" in ov.collect([build("busy.c"), 100]).stderr
    doctor = ov.cli("doctor", check=False)
    assert doctor.returncode == 1 and "libabsent.so.1 => not found" in doctor.stdout


@pytest.mark.parametrize("command", ["", "report", "scale", "events", "doctor"])
def test_a_man_page_has_every_option(ov, prefix, command):
    page = f"ovcollect-{command}".rstrip("-")
    shown = ov.run([need("man"), "--warnings", page], env={"PATH": f"{prefix}/bin:/usr/bin", "MANWIDTH": 200})
    assert shown.stderr == ""
    options = set(re.findall(r"--[\w-]+", ov.cli(*command.split(), "--help").stdout))
    assert options <= set(re.findall(r"--[\w-]+", shown.stdout))


COMPLETIONS = [
    ("rep", ["report"]),
    ("--sam", ["--sample-ranks"]),
    ("--engine p", ["perf"]),
    ("report --vie", ["--view"]),
    ("report --view to", ["topology"]),
    ("report --clock ", ["cpu", "wall"]),
]


@pytest.mark.parametrize("typed, expected", COMPLETIONS)
def test_bash_completes(ov, prefix, typed, expected):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ovcollect "$1"; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/ovcollect"
    assert (
        ov.run(["bash", "-c", script, completion, ov.ovcollect, *typed.split(" ")]).stdout.split() == expected
    )


@pytest.mark.parametrize("typed, expected", COMPLETIONS)
def test_zsh_completes(ov, prefix, typed, expected):
    # zsh has its own completion functions only at a terminal. These print what they would be offered.
    script = """setopt extendedglob; fpath=($1); shift; autoload _ovcollect
        compadd() { shift; print -l -- ${(M)@:#$PREFIX*} }
        _describe() { compadd -- ${${(P)2}%%:*} }; _files() { }
        words=("$@"); CURRENT=$#; PREFIX=$words[-1]; _ovcollect; true"""
    functions = prefix / "share/zsh/site-functions"
    run = ov.run([need("zsh"), "-fc", script, "zsh", functions, ov.ovcollect, *typed.split(" ")])
    assert run.stdout.split() == expected


def test_the_modulefile_finds_a_moved_tree_through_a_link(ov, prefix):
    link = ov.mkdir("modules") / "ovcollect"
    link.symlink_to(next((prefix / "share/modulefiles/ovcollect").iterdir()))
    script = (
        f'eval "$({need("modulecmd")} sh load ovcollect)"; command -v ovcollect; echo "[$LD_LIBRARY_PATH]"'
    )
    run = ov.run(["sh", "-c", script], env={"MODULEPATH": link.parent})
    assert run.stdout.splitlines() == [f"{prefix}/bin/ovcollect", "[]"]


def test_the_tarball(ov, build, unpacked):
    check_profiles_mpi(ov, build, unpacked / "bin/ovcollect")
    assert built_files(unpacked) == built_files(BUILD)


def test_the_tarball_needs_only_glibc(ov, unpacked):
    ours = [*unpacked.glob("lib/*.so"), *unpacked.glob("lib/ovcollect/ovcollect-*")]
    for file in [unpacked / "bin/ovcollect", *ours, *unpacked.glob("lib/ovcollect/bundled/*")]:
        for name, path in re.findall(r"(\S+) => (\S+)", ov.run(["ldd", file]).stdout):
            assert GLIBC.match(name) or Path(path).resolve().is_relative_to(unpacked), (file, name, path)


def test_the_application_never_gets_a_bundled_library(ov, unpacked):
    ov.ovcollect = unpacked / "bin/ovcollect"
    program = "import ctypes; ctypes.CDLL('liblzma.so.5'); ctypes.CDLL('libelf.so.1')\n"
    program += "print(open('/proc/self/maps').read())"
    mapped = {
        Path(path) for path in re.findall(r"/\S+", ov.collect(["/usr/bin/python3", "-c", program]).stdout)
    }
    ours = {re.match(r"\w*", path.name)[0] for path in mapped if path.parent.name == "bundled"}
    systems = {re.match(r"\w*", path.name)[0] for path in mapped if not path.is_relative_to(unpacked)}
    assert ours == set()
    assert {"liblzma", "libelf"} <= systems


def test_the_debian_package(ov, build, scratch):
    need_root()
    need("dpkg-shlibdeps", "file")
    deb = package(scratch, "DEB", "*.deb")
    assert {"libdw1", "libhwloc15"} <= set(
        re.split(r"[, ]+", build_step("dpkg-deb", "-f", deb, "Depends"))
    )
    assert built_files(BUILD) <= set(re.findall(r"\./usr/(\S*[^/\s])", build_step("dpkg-deb", "-c", deb)))
    # It is installed in a mount namespace, so the system itself is left alone.
    layers = ov.mkdir("layers")
    mounts = f"mount -t tmpfs none {layers}"
    for folder in ["/usr", "/var/lib/dpkg"]:
        layer = layers / Path(folder).name
        mounts += f" && mkdir {layer} {layer}.work"
        mounts += (
            f" && mount -t overlay -o lowerdir={folder},upperdir={layer},workdir={layer}.work none {folder}"
        )
    install = f"PATH=$PATH:/usr/sbin:/sbin dpkg --log=/dev/null --no-triggers -i {deb} >/dev/null"
    holder = ov.start(
        ["unshare", "--mount", "sh", "-c", f"{mounts} && {install} && echo ready && exec sleep 600"],
        root=True,
    )
    assert holder.stdout.readline() == "ready\n", holder.stderr.read()
    ov.prefix = ["nsenter", "--mount", f"--target={holder.pid}"]
    check_profiles_mpi(ov, build, "/usr/bin/ovcollect")


def test_a_fresh_clone_built_without_mpi(ov, build, scratch):
    need("git", "ninja")
    if not (ROOT / ".git").exists() or "ccache" not in build_setting("CMAKE_CXX_COMPILER_LAUNCHER"):
        lacking("a git checkout that was first built by scripts/test, with ccache")
    clone = scratch / "clone"
    build_step("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # With the main build's flags, every object is in the cache.
    same = [
        f"-D{name}={build_setting(name)}"
        for name in ["CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_COMPILE_WARNING_AS_ERROR"]
    ]
    steps = {"cwd": clone, "env": {**os.environ, "CCACHE_BASEDIR": str(clone)}}
    build_step("cmake", "-S.", "-Bbuild", "-GNinja", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", *same, **steps)
    build_step("cmake", "--build", "build", "--parallel", os.cpu_count(), **steps)
    build_step("cmake", "--install", "build", "--prefix", scratch / "from-clone", **steps)
    assert not (clone / "build/examples/heat").exists()
    shutil.rmtree(clone)
    make_readable(scratch / "from-clone")
    check_profiles_mpi(ov, build, scratch / "from-clone/bin/ovcollect")


def test_an_experiment_from_aarch64_reports_here(ov):
    """It is aarch64_frames.c with 64 KB pages: runs/frames-perf of aarch64.py, kept by OVCOLLECT_KEEP."""
    experiment = shutil.copytree(ROOT / "tests/fixtures/aarch64", ov.dir / "aarch64")
    make_readable(experiment)
    report = ov.report(experiment)
    assert report["quality"]["complete_stacks_pct"] == 100
    # Six parts of equal length, four of which are in `leaf`.
    assert function(report, "leaf")["coverage_pct"] == pytest.approx(100 * 4 / 6, abs=3)
    for name in ["calls_leaf", "calls_handwritten", "calls_scalable", "in_thread", "calls_vdso", "handler"]:
        assert function(report, name)["with_callees_pct"] == pytest.approx(100 / 6, abs=2)
    assert [loop["file"].endswith("aarch64_frames.c") for loop in function(report, "leaf")["loops"]] == [True]
    assert "calls_handwritten" in ov.text(experiment, "--view", "tree")
