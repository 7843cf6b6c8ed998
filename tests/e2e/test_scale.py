"""Scaling studies, and runs side by side. The programs use known CPU times, however busy the machine."""

import csv
import json
import signal
from pathlib import Path

import pytest

import harness

FAST = ["-F", "1000"]


@pytest.fixture
def serial(build):
    return build("scaling.c")


@pytest.fixture
def with_mpi(build):
    return build("scaling.c", flags="-DWITH_MPI", mpi="openmpi")


@pytest.fixture
def step(ov, serial):
    """A script that notes its argument in the file `ran`, and fails or waits while a file says so."""
    text = f'echo $1 >>ran; [ -e fail$1 ] && echo "no luck" && exit 3\n{serial} 20 0\n'
    return ov.script(
        "step", text + 'trap "exit 0" TERM; touch at$1; while [ -e hold$1 ]; do sleep 0.05; done'
    )


def efficiencies(report, name):
    return [run["efficiency"] for run in harness.function(report, name)["runs"]]


def work_limits(report):
    """Waiting and start-up depend on what else the machine does."""
    return [(each["name"], each["kind"]) for each in report["limits"] if each["name"].endswith("_work")]


def names(report):
    return [run["name"] for run in report["runs"]]


def ran(ov):
    return (ov.dir / "ran").read_text().split()


def test_a_part_that_every_rank_repeats(ov, with_mpi):
    job = [*harness.mpirun("{ranks}"), with_mpi, 600, 800]
    run = ov.cli("scale", "-o", "study", *FAST, "--ranks", "1,2", "--", *job)
    report = ov.report("study")
    assert [(each["name"], each["workers"]) for each in report["runs"]] == [("1x1", 1), ("2x1", 2)]
    assert efficiencies(report, "shared_work") == pytest.approx([1, 1], abs=0.1)
    assert efficiencies(report, "repeated_work") == pytest.approx([1, 0.5], abs=0.1)
    assert work_limits(report)[0] == ("repeated_work", "repeated")
    assert ". repeated_work loses" in run.stderr and "[2/2] 2x1" in run.stderr and run.stdout == ""

    one, two = report["runs"]
    assert two["speedup"] == pytest.approx(one["wall_time_s"] / two["wall_time_s"]) == 2 * two["efficiency"]
    assert (
        sum(two["categories_pct"].values()) == pytest.approx(100) and two["parallel_efficiency"]["parallel"]
    )
    repeated = harness.function(report, "repeated_work")
    assert repeated["runs"][1]["potential_speedup_pct"] == pytest.approx(40 / two["wall_time_s"], rel=0.2)
    assert repeated["loops"][0]["runs"][1]["efficiency"] == pytest.approx(0.5, abs=0.1)
    assert [each["threads"] for each in repeated["runs"]] == [1, 2]

    apart = ov.report("study/1x1", "study/2x1")
    assert apart["functions"] == report["functions"] and apart["runs"] == report["runs"]
    rows = csv.DictReader(ov.text("study", "--format", "csv").splitlines())
    row = next(row for row in rows if row["name"] == "repeated_work")
    assert float(row["runs.2x1.efficiency"]) == repeated["runs"][1]["efficiency"]
    assert ov.report("study", "--rank", "0")["runs"][1]["workers"] == 2
    assert "-n 2" in (ov.dir / "study/study.log").read_text()
    assert "2 workers share 600" in (ov.dir / "study/logs/2x1.log").read_text()


def test_a_weak_study_with_arguments_for_each_run(ov, with_mpi):
    job = [*harness.mpirun("{ranks}"), with_mpi, "{ranks*400}", "{table}"]
    ov.cli("scale", "-o", "study", *FAST, "--weak", "--ranks", "1,2", "--set", "table=250,500", "--", *job)
    report = ov.report("study")
    assert report["scaling"] == "weak" and report["runs"][1]["efficiency"] == report["runs"][1]["speedup"]
    assert efficiencies(report, "shared_work") == pytest.approx([1, 1], abs=0.1)
    assert efficiencies(report, "repeated_work") == pytest.approx([1, 0.5], abs=0.1)
    assert work_limits(report)[0][0] == "repeated_work"


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_serial_section(ov, build, policy):
    job = [build("scaling.c", flags="-fopenmp"), 600, 400]
    ov.cli("scale", "-o", "study", *FAST, "--threads", "1,2", "--", *job, env={"OMP_WAIT_POLICY": policy})
    report = ov.report("study")
    assert names(report) == ["1x1", "1x2"]
    assert efficiencies(report, "shared_work") == pytest.approx([1, 1], abs=0.1)
    assert efficiencies(report, "repeated_work") == pytest.approx([1, 0.5], abs=0.1)
    assert work_limits(report)[0] == ("repeated_work", "serial")


def test_lammps(ov):
    melt = Path("/usr/share/lammps/examples/melt/in.melt")
    if not melt.exists():
        harness.lacking("LAMMPS's examples")
    job = [*harness.mpirun("{ranks}"), harness.need("lmp"), "-in", melt, "-log", "none"]
    ov.cli("scale", "-o", "study", *FAST, "--ranks", "1,2", "--", *job)
    report = ov.report("study")
    forces = harness.function(report, "LAMMPS_NS::PairLJCut::compute(int, int)")
    assert [run["workers"] for run in report["runs"]] == [1, 2] and forces["runs"][0]["coverage_pct"] > 40
    first, second = forces["runs"]
    assert second["efficiency"] == pytest.approx(first["time_s"] / second["time_s"])
    assert forces["loops"][0]["runs"][1]["coverage_pct"] > 0


def test_before_and_after_a_rebuild(ov, build, serial):
    edited = ov.dir / "scaling.c"
    edited.write_text("\n" * 7 + (harness.PROGRAMS / "scaling.c").read_text())
    ov.cli("-q", "-o", "before", "--", serial, 400, 400)
    ov.cli("-q", "-o", "after", "--", build(edited, flags="-O1", name="tuned"), 400, 50)
    report = ov.report("before", "after")
    changed, steady = report["functions"][0], harness.function(report, "shared_work")
    assert changed["name"] == "repeated_work" and not changed["within_sampling_error"]
    assert changed["change_s"] == pytest.approx(-0.35, abs=0.07) and steady["within_sampling_error"]
    assert all(run["coverage_pct"] > 0 for run in steady["runs"] + steady["loops"][0]["runs"])
    assert "repeated_work changed most" in " ".join(ov.text("before", "after").split())


def test_a_failed_run_loses_no_other_and_is_tried_again(ov, step):
    (ov.dir / "fail2").touch()
    line = ["scale", "-o", "study", "--ranks", "1,2,3", "--", step, "{ranks}"]
    run = ov.cli(*line, check=False)
    assert run.returncode == 1 and "failed with status 3" in run.stderr and "no luck" in run.stderr
    report = ov.report("study")
    assert names(report) == ["1x1", "3x1"] and report["absent_runs"][0]["state"] == "failed"
    (ov.dir / "fail2").unlink()
    ov.cli(*line)
    assert ran(ov) == ["1", "2", "3", "2"] and names(ov.report("study")) == ["1x1", "2x1", "3x1"]

    refused = ov.cli(*line, "more", check=False)
    assert refused.returncode == 1 and "--replace" in refused.stderr and len(ran(ov)) == 4
    ov.cli("scale", "--replace", *line[1:], "more")
    assert len(ran(ov)) == 7


def test_an_interrupted_study_resumes_though_its_program_ended_with_zero(ov, step):
    (ov.dir / "hold2").touch()
    line = [ov.ovcollect, "scale", "--ranks", "1,2,3", "--", step, "{ranks}"]
    process = ov.start(line)
    harness.wait_until((ov.dir / "at2").exists, "the second run")
    (study,) = ov.dir.glob("ovcollect-scale-step-*")
    assert "another ovcollect scale" in ov.run(line, check=False).stderr
    process.terminate()
    assert ov.finish(process, check=False).returncode == -signal.SIGTERM
    assert [run["state"] for run in ov.report(study)["absent_runs"]] == ["unfinished", "not run"]
    (ov.dir / "hold2").unlink()
    ov.run(line)
    assert ran(ov) == ["1", "2", "2", "3"] and len(ov.report(study)["runs"]) == 3


def test_repeats_give_their_spread(ov, step):
    ov.cli(
        "scale",
        "-o",
        "study",
        "--ranks",
        "1,2",
        "--repeat",
        "3",
        "--names",
        "a b,../c",
        "--",
        step,
        "{ranks}",
    )
    report = ov.report("study")
    assert ran(ov) == ["1", "2"] * 3 and names(report) == ["a b", "../c"] and not (ov.dir / "c").exists()
    walls = sorted(ov.report(folder)["wall_time_s"] for folder in (ov.dir / "study").glob("a_b*"))
    first = report["runs"][0]
    assert [first["wall_time_min_s"], first["wall_time_s"], first["wall_time_max_s"]] == walls


def test_words_and_standard_input_reach_every_run_as_they_are(ov):
    (ov.dir / "input").write_text("data\n")
    words = ["$(touch x); 'a' {ranks}", "[1,2]", "{}", "${ranks}", "--"]
    job = ["sh", "-c", 'printf "%s|" "$@"; cat', "sh", *words]
    with (ov.dir / "input").open() as file:
        ov.cli("scale", "-o", "it's here", "--ranks", "1,2", "--", *job, stdin=file)
    assert (
        (ov.dir / "it's here/logs/2x1.log")
        .read_text()
        .startswith("$(touch x); 'a' 2|[1,2]|{}|${ranks}|--|data\n")
    )


def test_a_dry_run_prints_the_commands_and_writes_nothing(ov):
    lists = ["--ranks", "2,8", "--threads", "1,3", "--ranks-per-node", "3", "--submit", "sbatch -N {nodes}"]
    lines = ov.cli("scale", "--dry-run", *lists, "--", "srun", "-n", "{ranks}", "./app", "{workers}").stdout
    assert "8x3: OMP_NUM_THREADS=3 srun -n 8 ./app 24\n  queued by: sbatch -N 3 /" in lines
    assert lines.count("queued by") == 4 and list(ov.dir.iterdir()) == []


@pytest.mark.parametrize(
    "line, hint",
    [
        ("--ranks 1,two -- app {ranks}", "'two'"),
        ("--ranks 1,2 -- app {rank}", "mean {ranks}"),
        ("--ranks 1,2 -- app", "Put {ranks}"),
        ("--ranks 1,2 --set n=1,2,3 -- app {n}", "3 values for 2 runs"),
        ("--ranks 1,2 --names a,a -- app {ranks}", "two runs are named"),
        ("--threads 1,2 -e page-fualts -- app", "no event"),
        ("--threads 1,2 --rte 5 -- app", "--rate"),
        ("--threads 1,2 -o .. -- app", "not a study"),
        ("--threads 1,2 app", "after --"),
        ("-c nowhere.json", "No such file"),
    ],
)
def test_a_slip_is_refused_before_any_run(ov, line, hint):
    run = ov.cli("scale", *line.split(), check=False)
    (message,) = run.messages
    assert run.returncode != 0 and hint in message and list(ov.dir.iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_people_save_it(ov, serial, encoding):
    ov.mkdir("my data")
    ov.script("my app", f'echo "$@ $OMP_NUM_THREADS $A $B in ${{PWD##*/}}" >>{ov.dir}/ran; {serial} 20 0')
    config = {
        "#__executable": "ONE View's comment",
        "executable": "./my app",
        "run_command": "<executable> <number_nodes>",
        "mpi_command": "env RANKS=<number_processes>",
        "number_processes": "1",
        "dataset": "my data",
        "run_directory": "<dataset>",
        "envv_OMP_NUM_THREADS": "1",
        "environment_variables": [{"name": "A", "value": "é"}, {"name": "B", "value": 0.50}],
        "base_run_name": "first",
        "repetitions": "1",
        "decan_threshold": 500,
        "multiruns_params": [
            {"number_processes": "4", "number_tasks_nodes": 2, "envv_OMP_NUM_THREADS": 2, "unset_envv": "B"},
            {"name": "last", "run_command": "<executable> big", "environment_variables": {"A": "z"}},
        ],
    }
    text = json.dumps({"config": config}, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (ov.dir / "config.json").write_bytes(text.encode(encoding))
    run = ov.cli("scale", "-c", "config.json", "-o", "study")
    assert run.messages[0].endswith("ignored: decan_threshold")
    assert names(ov.report("study")) == ["first", "4x2", "last"]
    lines = ["1 1 é 0.5 in my data", "2 2 é  in my data", "big 1 z 0.5 in my data"]
    assert (ov.dir / "ran").read_text().splitlines() == lines


@pytest.mark.parametrize(
    "third_line, cause",
    [
        ('"number_processes": 2,', "Remove the comma"),
        ('"number_processes": 2.5', "'2.5' is not a whole number"),
        ('"number_processes": 2', "mpi_command"),
        ('"executable": "b"', "twice"),
        ('"run_command": "<executable> <size>"', "<size>"),
        ('"multiruns_params": [3]', "must be an object"),
        ('"envv_A;B": 1', "variable"),
        ('"x": ' + "[" * 10_000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_config_gets_its_line_and_cause(ov, third_line, cause):
    ending = "}}" if third_line.endswith(",") else "\r\n}}"
    (ov.dir / "config.json").write_bytes(
        f'{{"config": {{\r\n"executable": "a",\r\n{third_line}{ending}'.encode()
    )
    (message,) = ov.cli("scale", "-c", "config.json", check=False).messages
    assert "config.json, line 3: " in message and cause in message


def test_a_config_with_keys_and_variables_as_people_type_them(ov):
    tools = ov.mkdir("my tools")
    ov.script("my tools/tool", f'echo "$@ $A $B" >>{ov.dir}/ran')
    config = {
        "Executable": "tool",
        "Run-Command": "<Executable> <number-processes> <Number Nodes> <B>",
        "ENVV_PATH": f"{tools}:$PATH",
        "envv_B": "$HOME",
        "envv_A": "${B}/x:\\$B:$(false):$ORIGIN",
    }
    (ov.dir / "config.json").write_text(json.dumps({"Config": config}))
    ov.cli("scale", "-c", "config.json", "-o", "study")
    home = str(ov.dir)
    assert ran(ov) == ["1", "1", home, home + "/x:$B:$(false):${ORIGIN}", home]


@pytest.mark.parametrize(
    "more, cause",
    [
        ({"run_command": "<executable> " * 300_000}, "128 KiB"),
        ({"run_command": "<executable> " * 2_000, "executable": "x" * 100_000}, "128 KiB"),
        ({"run_command": "x" * 3_000_000, "multiruns_params": [{}] * 999}, "128 KiB"),
        ({"run_command": "x" * 100_000, "multiruns_params": [{}] * 999}, "32 MiB"),
        ({"environment_variables": [{"name": "A", "value": "x$A$A"}] * 99}, "128 KiB"),
    ],
    ids=["tags", "long tags", "command", "runs", "variable"],
)
def test_an_oversized_config_is_refused_in_little_time_and_memory(ov, more, cause):
    (ov.dir / "config.json").write_text(json.dumps({"executable": "true", **more}))
    limited = ["sh", "-c", 'ulimit -t 10; ulimit -v 1000000; exec "$@"', "sh"]
    (message,) = ov.run([*limited, ov.ovcollect, "scale", "-c", "config.json"], check=False).messages
    assert cause in message


def test_a_runs_variables_reach_other_hosts(on_cluster, build):
    job = [harness.need("mpirun.openmpi"), "--host", "node1,node2", "--bind-to", "none"]
    program = build("busy_ranks.c", flags="-fopenmp", mpi="openmpi")
    on_cluster.cli("scale", "-o", "study", "--threads", "3", "--", *job, program, 20)
    assert on_cluster.report("study")["runs"][0]["workers"] == 6


def test_each_run_is_a_job_and_the_report_has_those_that_finished(on_slurm, serial):
    def states():
        run = on_slurm.cli("report", "study", "--format", "json", check=False)
        return run.returncode == 0 and [each["state"] for each in json.loads(run.stdout)["absent_runs"]]

    submit = ["--submit", "sbatch --parsable -N {nodes} -n {ranks} {when}", "--set", "when=-Jnow,--hold"]
    line = [
        "scale",
        "-o",
        "study",
        "--ranks",
        "1,2",
        "--ranks-per-node",
        "1",
        *submit,
        "--",
        "srun",
        serial,
        50,
        0,
    ]
    first, second = on_slurm.cli(*line).stdout.split()
    harness.wait_until(lambda: states() == ["queued"], "the first job")
    assert on_slurm.cli(*line).stdout == ""
    on_slurm.run(["scontrol", "release", second])
    harness.wait_until(lambda: states() == [], "the second job")
    runs = on_slurm.report("study")["runs"]
    assert [(run["name"], run["workers"], run["hosts"]) for run in runs] == [("1x1", 1, 1), ("2x1", 2, 2)]
