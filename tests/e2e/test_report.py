"""`ovcollect report` on real experiments. tests/unit/report checks exact figures on made-up ones."""

import csv
import fcntl
import io
import json
import os
import pty
import resource
import shutil
import struct
import termios

import pytest

import harness

VIEWS = "summary functions tree mpi messages openmp io source topology workers memory timings".split()
FORMATS = ["text", "json", "csv", "folded", "pprof", "speedscope", "perfetto"]


@pytest.fixture(scope="module")
def program(build):
    return build("report_sample.c", flags="-fopenmp")


@pytest.fixture(scope="module")
def run(new_ov, program):
    return new_ov().collect([program], rate=1000, quiet=False, options=["--timings"])


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_run_ends_with_its_summary_and_commands_that_work(run):
    assert run.stdout == ""
    assert "crunch" in run.stderr and "complete stacks" in run.stderr and "--format html" in run.stderr
    assert "* [ovcollect] Info: Time spent in inherit_sampler (us) (host " in run.stderr
    more = next(line for line in run.stderr.splitlines() if line.startswith("More")).removeprefix("More")
    assert "report_sample" in run.session.run(["sh", "-c", f"{run.session.tree}/bin/{more.strip()}"]).stdout


def test_json_has_the_keys_that_scripts_rely_on(run):
    report = run.report()
    function = harness.function(report, "crunch")
    for found, keys in [
        (report, "command wall_time_s mpi_calls warnings"),
        (
            report["quality"],
            "engine samples lost_samples complete_stacks_pct missing_ranks unfinished_processes",
        ),
        (report["categories_pct"], "Exe MPI OMP Math System Pthread IO String Memory Others"),
        (report["efficiency"], "parallel thread_balance rank_balance communication"),
        (report["hosts"][0]["timings_us"]["inherit_sampler"], "RUN"),
        (harness.processes(report)[0], "pid rank peak_rss_bytes"),
        (harness.threads(report)[0], "tid omp_thread time_s elapsed_s active_pct start_s end_s blocked_s"),
        (harness.threads(report)[0], "preempted_s max_same_cpu_s max_between_switches_s"),
        (function, "module coverage_pct with_callees_pct events"),
        (function["loops"][0], "file first_line last_line coverage_pct loops"),
    ]:
        assert set(keys.split()) <= set(found)
    assert report["efficiency"]["rank_balance"] is None
    assert report["functions"][0] == function
    assert harness.function(report, "main")["with_callees_pct"] > 50


def test_csv_agrees_with_json_and_keeps_formulas_as_text(run):
    functions = [row for row in rows(run.text("--format", "csv")) if row["depth"] == "0"]
    assert [float(row["coverage_pct"]) for row in functions] == [
        function["coverage_pct"] for function in run.report()["functions"]
    ]
    assert sum(float(row["coverage_pct"]) for row in functions) == pytest.approx(100)
    assert "'=cmd()" in [row["name"] for row in functions]


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_comes_in_each_format(run, view):
    assert run.report("--view", view)["command"][0].endswith("report_sample")
    assert (
        len({len(row) for row in csv.reader(io.StringIO(run.text("--view", view, "--format", "csv")))}) == 1
    )
    lines = run.text("--view", view, "--width", 72).splitlines()
    assert lines[0].startswith("report_sample: ")
    assert all(len(line) <= 72 for line in lines if not line.startswith("* [") and "experiment" not in line)


def test_a_terminal_sets_the_width_and_gets_no_binary(run):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 64, 0, 0))
    run.session.cli("report", run.experiment, "--view", "topology", stdout=theirs)
    refused = run.session.cli("report", run.experiment, "--format", "pprof", stdout=theirs, check=False)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert 50 < max(len(line) for line in terminal.read(65536).decode().splitlines()) <= 64
    assert refused.returncode == 1 and "-o" in refused.stderr


def test_a_scope_narrows_every_figure(run):
    report = run.report("--thread", 1)
    assert [thread["omp_thread"] for thread in harness.threads(report)] == [1]
    assert report["total_time_s"] == pytest.approx(harness.threads(report)[0]["time_s"], abs=1e-5)
    assert not any("=cmd()" in stack for stack in run.stacks("--thread", 1))


def test_a_user_can_add_a_category(run):
    report = run.report("--category", "Mine=report_sample")
    assert report["categories_pct"]["Mine"] > 60


def test_sources_are_found_where_the_user_says(run):
    copy = run.session.mkdir("moved sources")
    shutil.copy(harness.PROGRAMS / "report_sample.c", copy)
    options = ["--view", "source", "--source-map", f"{harness.PROGRAMS}={copy}"]
    assert "hot_counter" in run.report(*options)["lines"][0]["text"]
    assert "hot_counter" in run.text(*options)
    assert "hot_counter" not in run.text(*options, "--no-source")


def test_warnings_reach_the_user_in_every_format(ov, program):
    killed = ov.collect([program, "kill"], check=False)
    with next(killed.experiment.glob("*/*.ovp")).open("ab") as file:
        file.write(b"a torn checkpoint")
    warnings = killed.report()["warnings"]
    assert len(warnings) >= 2
    for name in FORMATS:
        done = ov.cli("report", killed.experiment, "--format", name)
        for warning in warnings:
            assert warning in (done.stdout if name == "text" else done.stderr)


@pytest.mark.parametrize(
    "options, says",
    [
        (["--view", "flame"], "functions"),
        (["--rank", "-1"], "whole number"),
        (["--rank", "7"], "--view topology"),
        (["--threshold", "nan"], "0 to 100"),
        (["--view", "functions", "--sort", "speed"], "coverage_pct"),
        (["--category", "PETSc"], "NAME=PATTERN"),
        (["--format", "folded", "--limit", "3"], "whole profile"),
        (["-o", "/dev/full"], "No space left"),
        (["-o", "no/such/\x1b[2J"], "No such file"),
    ],
)
def test_a_mistake_gets_one_line(run, options, says):
    done = run.session.cli("report", run.experiment, *options, check=False)
    assert done.returncode in (1, 2) and done.stdout == ""
    assert done.stderr.count("\n") == 1 and says in done.stderr and "\x1b" not in done.stderr


def test_a_failed_write_keeps_the_earlier_report(run):
    folder = run.session.mkdir("reports")
    command = ["report", run.experiment, "-o", folder / "profile.json"]
    run.session.cli(*command)
    done = run.session.cli(
        *command, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert done.returncode == 1 and "File too large" in done.stderr
    assert [path.name for path in folder.iterdir()] == ["profile.json"]
    assert json.loads((folder / "profile.json").read_text()) == run.report()


def test_a_closed_pipe_ends_the_report_quietly(run):
    reader, writer = os.pipe()
    os.close(reader)
    assert run.session.cli("report", run.experiment, stdout=writer).stderr == ""
    os.close(writer)
