"""Compiles test programs, and runs them bare or under ovcollect, as a user without privileges."""

import contextlib
import ctypes
import functools
import itertools
import json
import os
import platform
import pwd
import shlex
import shutil
import signal
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import tolerance

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("OVCOLLECT_BUILD", ROOT / "build")).resolve()
ENGINES = ["perf", "timer"]
IN_CI = os.environ.get("CI") == "true"
IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else None
PYTHON = "/usr/bin/python3"  # The one that has the distribution's modules.


def lacking(what):
    """Skips the test on a user's machine. CI has everything, so there it fails."""
    if IN_CI:
        pytest.fail(f"needs {what}", pytrace=False)
    pytest.skip(f"needs {what}")


def need(*tools):
    """Returns the first tool's path, if they are all there."""
    search = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
    paths = [shutil.which(tool, path=search) for tool in tools]
    for tool, path in zip(tools, paths):
        if path is None:
            lacking(tool)
    return paths[0]


def need_root():
    if not IS_ROOT:
        lacking("root")


@functools.cache
def perf_events_allowed():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        return False
    software, task_clock, disabled_and_user_only = 1, 1, 0b1100001
    event = struct.pack("IIQQQQQ", software, 64, task_clock, 0, 0, 0, disabled_and_user_only).ljust(64, b"\0")
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    descriptor = ctypes.CDLL(None).syscall(number, event, 0, -1, -1, ctypes.c_ulong(0))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def need_engine(engine):
    if engine.startswith("perf") and not perf_events_allowed():
        lacking("perf events")


def mpirun(ranks, mpi="openmpi"):
    """The start of a command that runs `ranks` ranks on this host, however few cores it has."""
    if mpi == "mpich":
        return [need("mpiexec.mpich"), "-n", str(ranks)]
    return [need("mpirun.openmpi"), "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]


def wait_until(condition, what, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def make_readable(folder):
    for path in [folder, *folder.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def stage_tree(folder):
    if not (BUILD / "bin" / "ovcollect").exists():
        pytest.exit(f"{BUILD} has no bin/ovcollect: run scripts/build, or set OVCOLLECT_BUILD", 2)
    for part in ["bin", "lib"]:
        shutil.copytree(BUILD / part, folder / part, symlinks=True)
    make_readable(folder)
    return folder


class Compiler:
    COMPILERS = {".c": "gcc", ".cc": "g++", ".S": "gcc", ".f90": "gfortran", ".F90": "gfortran"}
    WRAPPERS = {"gcc": "mpicc", "g++": "mpicxx", "gfortran": "mpif90"}

    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def __call__(self, *sources, flags=(), mpi=None, compiler=None, name=None):
        """Returns the path of the program made from `sources`, which are under tests/programs, or absolute.

        `flags` come after the sources and after `-O2 -g -pthread`. `mpi` is "openmpi" or "mpich". With
        `-shared` the result is libNAME.so. A .py or .sh file is only copied to where the user can read it.
        """
        flags = shlex.split(flags) if isinstance(flags, str) else [str(flag) for flag in flags]
        key = (sources, tuple(flags), mpi, compiler, name)
        if key not in self.built:
            self.built[key] = self.compile(
                [PROGRAMS / source for source in sources], flags, mpi, compiler, name
            )
        return self.built[key]

    def compile(self, sources, flags, mpi, compiler, name):
        first = sources[0]
        folder = self.folder / str(len(self.built))
        folder.mkdir(parents=True, exist_ok=True)
        if first.suffix in (".py", ".sh"):
            output = Path(shutil.copy(first, folder / (name or first.name)))
            output.chmod(0o755)
        else:
            compiler = compiler or self.COMPILERS[first.suffix]
            shared = "-shared" in flags
            output = folder / (name or (f"lib{first.stem}.so" if shared else first.stem))
            command = [need(f"{self.WRAPPERS[compiler]}.{mpi}" if mpi else compiler), "-O2", "-g", "-pthread"]
            command += [f"-I{PROGRAMS}", f"-I{BUILD / 'include'}", *["-fPIC"] * shared, "-o", output]
            done = subprocess.run(
                [*command, *sources, *flags, "-lm"], cwd=folder, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
        make_readable(self.folder)
        return output


@dataclass
class Result:
    session: "Session"
    args: list
    returncode: int  # Negative for a fatal signal.
    stdout: str
    stderr: str
    experiment: Path = None

    @property
    def messages(self):
        """The lines of standard error that are ovcollect's."""
        return [line for line in self.stderr.splitlines() if line.startswith("ovcollect:")]

    @property
    def period_ms(self):
        """The time that one sample stands for, from the options that the run was given."""
        given = dict(zip(self.args, self.args[1:]))
        return tolerance.period_ms(float(given.get("--rate", 0)), given.get("--engine", "perf"))

    def report(self, *options):
        return self.session.report(self.experiment, *options)

    def text(self, *options):
        return self.session.text(self.experiment, *options)

    def stacks(self, *options):
        return self.session.stacks(self.experiment, *options)


class Session:
    """A working folder, `ov.dir`, and commands that run in it.

    Every method that starts a command takes `env` (added to a clean environment; None removes a
    variable), `cwd`, and `root=True` to keep root's privileges. Other keywords go to subprocess.Popen.
    """

    def __init__(self, tree, folder):
        self.tree = tree
        self.ovcollect = tree / "bin" / "ovcollect"
        self.library = tree / "lib" / "libovcollect.so"
        self.dir = self.give(folder)
        self.dir.chmod(0o755)
        self.prefix = []  # Put before every command by a test cluster, to enter it.
        self.started = []
        self.serial = itertools.count(1)
        self.env = {
            "PATH": os.environ.get("PATH", "/usr/bin:/bin")
            if not IS_ROOT
            else "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            # Shared memory only: probing for networks is most of MPI_Init, and a test needs none.
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_orte_tmpdir_base": str(folder),
            "UCX_TLS": "self,sysv,posix",
            "HWLOC_COMPONENTS": "-gl,-opencl,-pci",
        }

    @staticmethod
    def give(path):
        """Makes a file or folder the unprivileged user's own."""
        if USER:
            os.chown(path, USER.pw_uid, USER.pw_gid)
        return path

    def mkdir(self, name):
        (self.dir / name).mkdir()
        return self.give(self.dir / name)

    def script(self, name, text):
        """Writes a shell script into the working folder."""
        path = self.dir / name
        path.write_text("#!/bin/sh\n" + text + "\n")
        path.chmod(0o755)
        return self.give(path)

    def start(self, command, env=None, cwd=None, root=False, **popen):
        """Starts a command in a process group of its own, which is killed when the test ends."""
        environment = {
            name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None
        }
        command = [str(word) for word in command]
        if self.prefix:
            ids = [f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]
            command = ["env", "-C", str(cwd or self.dir), *command]
            command = [*self.prefix, *([] if root else ["setpriv", *ids]), *command]
        elif USER and not root:
            popen = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": [], **popen}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        popen = {**pipes, "encoding": "utf-8", "errors": "replace", "start_new_session": True, **popen}
        self.started.append(subprocess.Popen(command, env=environment, cwd=cwd or self.dir, **popen))
        return self.started[-1]

    def finish(self, process, check=True, timeout=120, input=None, experiment=None):
        """Waits for what `start` returned. `check` asserts that it succeeded."""
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as hang:
            self.close()
            pytest.fail(f"{shlex.join(process.args)} hung. Its standard error:\n{hang.stderr}")
        self.started.remove(process)
        if check and process.returncode != 0:
            pytest.fail(f"{shlex.join(process.args)}\nended with {process.returncode}\n{stdout}\n{stderr}")
        return Result(self, process.args, process.returncode, stdout, stderr, experiment)

    def run(self, command, check=True, timeout=120, input=None, experiment=None, **options):
        """Runs a command bare."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(command, **options), check, timeout, input, experiment)

    def cli(self, *arguments, **options):
        """Runs ovcollect with exactly these arguments."""
        return self.run([self.ovcollect, *arguments], **options)

    def collect_command(self, command, engine=None, rate=None, options=(), quiet=True):
        """Returns the command line that profiles `command`, and the new folder that it names."""
        experiment = self.dir / f"experiment-{next(self.serial)}"
        line = [self.ovcollect, "-o", experiment, *["-q"] * quiet, *options]
        line += (["--engine", engine] if engine else []) + (["--rate", rate] if rate else [])
        return [*line, "--", *command], experiment

    def collect(self, command, engine=None, rate=None, options=(), quiet=True, **run_options):
        """Runs a command under ovcollect."""
        line, experiment = self.collect_command(command, engine, rate, options, quiet)
        return self.run(line, experiment=experiment, **run_options)

    def text(self, experiment, *options):
        return self.cli("report", experiment, *options).stdout

    def report(self, experiment, *options):
        """The parsed output of `report --format json`."""
        return json.loads(self.text(experiment, "--format", "json", *options))

    def stacks(self, experiment, *options):
        """The folded report, as {(root, ..., leaf): microseconds}."""
        lines = [
            line.rsplit(" ", 1) for line in self.text(experiment, "--format", "folded", *options).splitlines()
        ]
        return {tuple(stack.split(";")): int(weight) for stack, weight in lines}

    def close(self):
        while self.started:
            process = self.started.pop()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()


def processes(report):
    """Every process of a JSON report, each with its host's name added."""
    return [{**process, "host": host["name"]} for host in report["hosts"] for process in host["processes"]]


def threads(report):
    return [thread for process in processes(report) for thread in process["threads"]]


def function(report, name):
    """The one function of that name in a JSON report."""
    found = [entry for entry in report["functions"] if entry["name"] == name]
    assert (
        len(found) == 1
    ), f"{name} is not once among {[entry['name'] for entry in report['functions'][:20]]}"
    return found[0]


def names_in(report, module):
    """The names of the functions whose module has `module` in its name. Some, like [kernel], have none."""
    return {entry["name"] for entry in report["functions"] if module in (entry["module"] or "")}


def ranks(report):
    """(rank, host) of every process that is a rank, in order."""
    return sorted((each["rank"], each["host"]) for each in processes(report) if each["rank"] is not None)
