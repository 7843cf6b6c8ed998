"""--view now and the finding `hang`. A hang takes seconds to show, so a fixture starts its jobs at once."""

import contextlib
import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
from html_reports import write_report

LONG_ENOUGH_S = 3.5  # A little more than the shortest stall that counts.


@dataclass
class Job:
    ov: harness.Session
    process: object
    experiment: Path

    def now(self):
        """The view, or nothing while there is no experiment yet."""
        done = self.ov.cli("report", self.experiment, "--view", "now", "--format", "json", check=False)
        return json.loads(done.stdout) if done.returncode == 0 else {"now": [], "hang": {}}

    def wait_for(self, condition):
        return harness.wait_until(lambda: condition(view := self.now()) and view, "the view")

    def hung(self):
        return self.wait_for(lambda view: view["hang"].get("is_hung"))

    def has_waited_in(self, call, threads=1):
        return self.wait_for(
            lambda view: any(
                (plain(row["name"]), row["threads"]) == (call, threads) and row["for_s"] > LONG_ENOUGH_S
                for row in view["now"]
            )
        )

    def findings(self):
        return self.ov.report(self.experiment)["findings"]

    def pids(self):
        return [each["pid"] for each in harness.processes(self.ov.report(self.experiment))]

    def collector(self):
        return int(next(self.experiment.glob("host-*/now-*.ovn")).name.split("-")[1])

    def kill(self):
        """Ranks have process groups of their own."""
        if self.process.poll() is None:
            self.process.terminate()
        self.ov.finish(self.process, check=False)


def start(ov, command, **options):
    line, experiment = ov.collect_command(command)
    return Job(ov, ov.start(line, **options), experiment)


def row_under(view, function):
    [row] = [row for row in view["now"] if function in row["stack"]]
    return row


def plain(name):
    """libc's debug information gives its functions names such as __GI___libc_read."""
    return re.sub(r"^(_+(GI|libc|IO)_)*_*|@.*", "", name)


def places(view):
    """{innermost call: threads}."""
    return {plain(row["name"]): row["threads"] for row in view["now"]}


@pytest.fixture(scope="module")
def threads(new_ov, build):
    ov, program = new_ov("now"), build("stuck.c", flags="-fopenmp")
    passive = {"OMP_WAIT_POLICY": "passive"}
    cases = ["waits", "locks", "ticks", "jump", "input", "team", "region_end", "idle"]
    jobs = {case: start(ov, [program, case], env=passive) for case in cases}
    jobs["python"] = start(ov, [harness.PYTHON, build("python/stuck.py")])
    yield jobs
    ov.close()


def test_each_sleeping_thread_has_its_whole_stack_and_is_not_woken(threads):
    job = threads["waits"]
    callers = ["in_lock", "in_condition", "with_none", "in_stream", "in_write", "in_sleep", "in_futex"]
    job.wait_for(lambda view: {*callers, "compute"} <= {name for row in view["now"] for name in row["stack"]})
    [pid] = job.pids()

    def wakings():
        statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
        asleep = [status for status in statuses if "\nState:\tS" in status]
        return sorted(re.findall(r"\n(?:Pid|voluntary_ctxt_switches):\t(\d+)", each) for each in asleep)

    before = wakings()
    view = job.wait_for(lambda view: row_under(view, "main")["for_s"] > LONG_ENOUGH_S)
    assert len(before) == 9 and wakings() == before
    calls = ["pthread_mutex_lock", "pthread_cond_wait", "read", "fgets", "write", "sleep", "syscall"]
    for caller, call in zip(callers, calls):
        row = row_under(view, caller)
        assert call in map(plain, row["stack"]), row
        assert (row["state"], row["threads"]) == ("waiting", 2 if caller == "in_lock" else 1)
    assert row_under(view, "with_none")["stack"][-4:-1] == ["read_by_turns", "with_none", "in_read"]
    assert row_under(view, "compute")["state"] == "running"
    assert sum(row["threads"] for row in view["now"]) == 10
    assert not view["hang"]["is_hung"]
    job.kill()


def test_a_call_that_was_left_by_longjmp_is_forgotten(threads):
    [row] = threads["jump"].has_waited_in("compute")["now"]
    assert row["state"] == "running"
    assert "hang" not in [finding["id"] for finding in threads["jump"].findings()]
    threads["jump"].kill()


def test_many_short_calls_are_progress(threads):
    assert not threads["ticks"].has_waited_in("pthread_join")["hang"]["is_hung"]


def test_a_cycle_of_locks_is_a_hang(threads):
    view = threads["locks"].hung()
    assert [plain(step["call"]) for step in view["hang"]["cycle"]] == ["pthread_mutex_lock"] * 2
    [finding] = threads["locks"].findings()
    assert finding["id"] == "hang" and "one order" in finding["advice"]


def test_the_record_outlives_a_handler_that_exits(threads):
    job = threads["input"]
    job.hung()
    job.kill()
    view = job.now()
    assert view["hang"]["is_hung"] and view["now"][0]["stack"][-4:-1] == ["main", "with_none", "in_read"]


@pytest.mark.parametrize(
    "case, expected",
    [
        ("team", {"[OpenMP wait]": 1, "read": 1, "omp_set_lock": 1, "GOMP_barrier": 2}),
        ("region_end", {"[OpenMP wait]": 2, "read": 1}),
        ("idle", {"[OpenMP idle]": 2, "read": 1}),
    ],
)
def test_openmp_threads_that_sleep_are_under_their_region(threads, case, expected):
    view = threads[case].hung()
    assert places(view) == expected
    assert all("main" in row["stack"] for row in view["now"] if row["state"] != "idle")


def test_python_frames_survive_sigkill_of_the_job_and_its_collector(threads):
    job = threads["python"]
    alive = job.hung()
    for pid in [job.collector(), job.process.pid, *job.pids()]:
        os.kill(pid, signal.SIGKILL)
    view = job.now()
    assert [row["stack"] for row in view["now"]] == [row["stack"] for row in alive["now"]]
    stack = row_under(view, "take")["stack"]
    assert stack[stack.index("take") - 1] == "second_time"
    assert row_under(view, "listen")["sites"][0]["line"] == 20
    assert [finding["id"] for finding in job.findings()] == ["hang"]


def test_a_job_that_ends_well_leaves_no_record(ov):
    job = start(ov, ["head", "-n", "1"], stdin=subprocess.PIPE)
    job.wait_for(lambda view: view["now"] and not view["quality"]["missing_hosts"])
    ov.finish(job.process, input="done\n")
    assert job.now()["now"] == [] and not list(job.experiment.glob("*/*.ovn"))


@pytest.fixture(scope="module")
def ranks(new_ov, build):
    cases = [("mismatch", "openmpi"), ("long_step", "openmpi"), ("short_steps", "openmpi")]
    cases += [("wrong_tags", "openmpi"), ("wrong_tags", "mpich")]
    commands = {
        (case, mpi): [*harness.mpirun(3, mpi), build("mpi/stuck.c", mpi=mpi), case] for case, mpi in cases
    }
    # Launchers that start together would race to make one folder for their sessions.
    jobs = {key: start(new_ov("now-mpi"), command) for key, command in commands.items()}
    yield jobs
    for job in jobs.values():
        if job.process in job.ov.started:
            job.kill()


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_requests_name_their_peer_tag_and_communicator(ranks, mpi):
    job = ranks["wrong_tags", mpi]
    view = job.hung()
    job.kill()
    for call, rank, peer, state in [("MPI_Waitall", 1, 2, "waiting"), ("MPI_Test", 2, 1, "polling")]:
        row = row_under(view, call)
        assert (row["ranks"], row["state"], row["stack"][-2]) == ([rank], state, "wrong_tags")
        [awaited] = row["awaits"]
        assert (awaited["call"], awaited["peer"], awaited["tag"]) == ("MPI_Irecv", peer, 10 + rank)
        assert awaited["communicator"] == "a communicator of ranks 1-2"
    assert row_under(view, "MPI_Finalize")["awaits"][0]["missing_ranks"] == [1, 2]
    assert sorted(step["rank"] for step in view["hang"]["cycle"]) == [1, 2]


def test_ranks_that_wait_for_one_that_computes_have_not_hung(ranks):
    job = ranks["long_step", "openmpi"]
    view = job.has_waited_in("MPI_Barrier", 2)
    assert row_under(view, "MPI_Barrier")["awaits"][0]["missing_ranks"] == [0]
    assert not view["hang"]["is_hung"]
    job.kill()
    assert not job.now()["hang"]["is_hung"]


def test_many_short_mpi_calls_are_progress(ranks):
    job = ranks["short_steps", "openmpi"]
    view = job.wait_for(lambda view: any(row["for_s"] > LONG_ENOUGH_S + 1 for row in view["now"]))
    assert not view["hang"]["is_hung"]
    job.kill()


def test_a_killed_deadlock_is_explained_in_every_format(ranks, browser):
    job = ranks["mismatch", "openmpi"]
    job.hung()
    for process in harness.processes(job.ov.report(job.experiment)):
        with contextlib.suppress(ProcessLookupError):
            if process["rank"] is not None:
                os.kill(process["pid"], signal.SIGKILL)
    job.ov.finish(job.process, check=False)

    view = job.now()
    for rank, frames in enumerate([["mismatch", "MPI_Allreduce"], ["mismatch", "MPI_Recv"]]):
        row = row_under(view, frames[-1])
        assert (row["ranks"], row["threads"], row["stack"][-3:]) == ([rank], 1, ["main", *frames])
        assert row["since_s"] > 0 and 3 <= row["for_s"] <= view["wall_time_s"] - row["since_s"] + 0.1
    [awaited] = row_under(view, "MPI_Recv")["awaits"]
    assert (awaited["peer"], awaited["tag"], awaited["communicator"]) == (0, 7, "MPI_COMM_WORLD")
    assert row_under(view, "lock_twice")["ranks"] == [2]
    [finding] = job.findings()
    cycle = "Rank 0 waits in MPI_Allreduce for rank 1, which waits in MPI_Recv for rank 0."
    assert finding["id"] == "hang" and cycle in finding["evidence"]

    waits = "Rank 1 waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD."
    assert waits in job.ov.text(job.experiment, "--view", "now")
    assert "MPI_Recv,1,1,waiting" in job.ov.text(job.experiment, "--view", "now", "--format", "csv")
    one = job.ov.report(job.experiment, "--view", "now", "--rank", "1")
    assert {tuple(row["ranks"]) for row in one["now"]} == {(1,)}
    browser.open(write_report(job.ov, job.experiment, with_json=False).path, "now")
    assert cycle in browser.text("#hang") and waits in browser.text("main")
