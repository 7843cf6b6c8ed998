"""The ovcollect command around one program: options, refusals, streams, signals and exit status."""

import errno
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import harness


@pytest.fixture
def busy(build):
    return build("busy.c")


def hottest(report):
    return report["functions"][0]["name"]


def environment_under(ov, *arguments, **options):
    output = ov.cli("-q", *arguments, "env", "-0", **options).stdout
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


def test_default_folder_is_new_each_time_and_the_summary_names_it(ov, busy):
    runs = [ov.cli(busy, 100) for _ in range(2)]
    folders = [folder.name for folder in ov.dir.glob("ovcollect-busy-*")]
    assert len(folders) == 2
    for run in runs:
        assert run.stdout == ""
        assert "first_work" in run.stderr
        assert sum(f"ovcollect report {folder}" in run.stderr for folder in folders) == 1


def test_quiet_prints_nothing_and_timings_print_the_blocks(ov, busy):
    run = ov.collect([busy, 100])
    assert (run.stdout, run.stderr) == ("", "")
    report = run.report()
    assert report["command"] == [str(busy), "100"]
    assert report["wall_time_s"] >= 0.1
    timed = ov.collect([busy], options=["--timings"]).stderr
    assert "Time spent in inherit_sampler" in timed and "first_work" not in timed


def test_preload_alone_collects(ov, busy):
    ov.run([busy, 100], env={"LD_PRELOAD": ov.library, "OVCOLLECT_XP": "plain"})
    assert hottest(ov.report("plain")) == "first_work"


@pytest.mark.parametrize(
    "words, variable, value",
    [
        ("-F 500", "RATE", "500"),
        ("-F500", "RATE", "500"),
        ("--rate=97.5", "RATE", "97.5"),
        ("--engine timer", "ENGINE", "timer"),
        ("-e page-faults@10 --event context-switches", "EVENT", "page-faults@10,context-switches"),
        ("--delay 1.5", "DELAY", "1.5"),
        ("--sample-ranks 0,4-7", "SAMPLE_RANKS", "0,4-7"),
        ("tpp=4 -ldi=on --collect-topology --collect-CPU-time-intervals -F=300", "RATE", "300"),
    ],
)
def test_each_option_reaches_the_command_as_a_variable(ov, words, variable, value):
    environment = environment_under(ov, *words.split(), "--", env={"OVCOLLECT_RATE": "11"})
    assert environment[f"OVCOLLECT_{variable}"] == environment[f"OMPI_OVCOLLECT_{variable}"] == value


def test_variables_serve_as_options(ov, busy):
    variables = {"OVCOLLECT_XP": "chosen", "OVCOLLECT_QUIET": "1", "OVCOLLECT_ENGINE": "timer"}
    for replace in ["0", "yes"]:
        assert ov.cli(busy, env={**variables, "OVCOLLECT_REPLACE": replace}).stderr == ""
    report = ov.report("chosen")
    assert report["quality"]["engine"] == "timer"
    assert len(harness.processes(report)) == 1


def test_delay_leaves_out_the_start(ov, busy):
    # The first function ends within the delay even on a tenth of a core. The second always outlasts it.
    report = ov.collect([busy, 50, 900], options=["--delay", 0.6]).report()
    assert hottest(report) == "second_work"
    assert "first_work" not in [function["name"] for function in report["functions"]]
    assert harness.threads(report)[0]["elapsed_s"] < report["wall_time_s"] - 0.5
    assert "--delay" in ov.collect([busy], options=["--delay", 1000]).stderr


@pytest.mark.parametrize(
    "words, status, cause, remedy",
    [
        ("-- ./absent", 127, "No such file", "Check its path"),
        ("-- absent", 127, "not on the PATH", "Give its path"),
        ("-- here", 127, "not on the PATH", "./here"),
        ("-- ./text", 126, "not executable", "chmod +x"),
        ("-- ./orphan", 127, "No such file", "interpreter"),
        ("-- /usr", 126, "folder", "Name the program"),
        ("reprot x", 127, "reprot", "ovcollect report"),
        ("--mpi-command env -- ./absent", 127, "./absent", "Check its path"),
        ("--mpi-command 'x -- ./here", 2, "open quote", "mpirun -n 4"),
        ("--rat 5 -- ./here", 2, "unknown option --rat", "--rate"),
        ("--nonsense -- ./here", 2, "unknown option", "--help"),
        ("-F fast -- ./here", 2, "'fast'", "from 1 to 100000"),
        ("-F 0 -- ./here", 2, "'0'", "from 1 to 100000"),
        ("--delay 1,5 -- ./here", 2, "'1,5'", "2.5"),
        ("--engine pref -- ./here", 2, "'pref'", "perf"),
        ("--sample-ranks 7-4 -- ./here", 2, "'7-4'", "0,4-7"),
        ("-o -- ./here", 2, "needs a value", "--xp=DIR"),
        ("-q --", 2, "no command", "after --"),
        ("-o /proc/version/x -- ./here", 2, "can't write", "-o"),
        ("-o locked/x -- ./here", 2, "Permission denied", "-o"),
        ("-o text --replace -- ./here", 2, "not an experiment", "new or empty"),
        ("-o . --replace -- ./here", 2, "not an experiment", "new or empty"),
        ("report locked", 1, "no experiment", "Name the folder"),
    ],
)
def test_a_mistake_gets_one_line_and_starts_nothing(ov, words, status, cause, remedy):
    ov.script("here", "touch started")
    ov.script("orphan", "").write_text("#!/no/such/shell\n")
    (ov.dir / "text").write_text("precious")
    ov.mkdir("locked").chmod(0o555)
    run = ov.cli(*words.split(), check=False)
    assert (run.returncode, run.stdout) == (status, "")
    (line,) = run.stderr.splitlines()
    assert cause in line and remedy in line
    assert sorted(path.name for path in ov.dir.iterdir()) == ["here", "locked", "orphan", "text"]
    assert (ov.dir / "text").read_text() == "precious"


def test_messages_hold_no_control_codes(ov):
    run = ov.cli("--", "a\x1b[31m\nb\x9b", check=False)
    assert run.stderr.count("\n") == 1 and "\x1b" not in run.stderr and "\x9b" not in run.stderr


def test_replace_removes_only_the_experiments_own_files(ov, busy):
    ov.cli("-q", "-o", "run", busy, 100)
    (host,) = (ov.dir / "run").glob("host-*")
    mine = [ov.dir / "run" / "report.html", host / "notes.txt"]
    for path in mine:
        path.write_text("mine")
    refused = ov.cli("-o", "run", busy, check=False)
    assert refused.returncode == 2 and "--replace" in refused.stderr
    assert hottest(ov.report("run")) == "first_work"

    ov.cli("-q", "-o", "run", "--replace", busy, 0, 100)
    report = ov.report("run")
    assert hottest(report) == "second_work" and len(harness.processes(report)) == 1
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_replace_spares_a_job_that_began_later(ov, busy):
    script = f"echo ready; read line; {busy} 100"
    early = ov.start([ov.ovcollect, "-o", "run", "--replace", "sh", "-c", script], stdin=subprocess.PIPE)
    early.stdout.readline()
    ov.cli("-q", "-o", "run", "--replace", busy, 0, 200)
    ov.finish(early, input="go\n")
    report = ov.report("run")
    assert hottest(report) == "second_work" and len(harness.processes(report)) == 1


def test_each_command_of_a_script_can_have_its_own_folder(ov, busy):
    script = f"OVCOLLECT_XP=one {busy} 100; OVCOLLECT_XP=two {busy} 0 100; true"
    ov.run(["sh", "-c", script], env={"LD_PRELOAD": ov.library})
    assert [hottest(ov.report(folder)) for folder in ["one", "two"]] == ["first_work", "second_work"]


def test_a_command_that_failed_at_once_does_not_occupy_its_folder(ov, busy):
    assert "status 1" in ov.cli("--delay=1000", "-o", "run", "false", check=False).stderr
    ov.cli("-q", "-o", "run", busy)
    assert hottest(ov.report("run")) == "first_work"


def test_a_nested_ovcollect_joins_unless_it_names_its_own_folder(ov, busy):
    script = ov.script("both", f"{ov.ovcollect} {busy} 100; {ov.ovcollect} -o inner {busy} 0 100")
    outer = ov.collect([script]).report()
    assert hottest(outer) == "first_work" and hottest(ov.report("inner")) == "second_work"
    assert "second_work" not in [function["name"] for function in outer["functions"]]


def test_streams_and_arguments_pass_through(ov):
    script = ov.script("echoes", 'cat; printf "[%s]" "$@"; echo trouble >&2; ls /proc/self/fd >fds')
    arguments = ["", "two words", "--", "-q", "*"]
    bare = ov.run([script, *arguments], input="in\n")
    descriptors = (ov.dir / "fds").read_text()
    run = ov.collect([script, *arguments], input="in\n")
    assert run.stdout == bare.stdout == "in\n[][two words][--][-q][*]"
    assert run.stderr.startswith("trouble\n")
    assert (ov.dir / "fds").read_text() == descriptors


@pytest.mark.parametrize("ending", ["exit 0", "exit 42", "kill -SEGV $$", "kill -TERM $$", "kill -KILL $$"])
def test_the_exit_status_is_the_commands_own(ov, busy, ending):
    command = ["sh", "-c", f"ulimit -c 0; {busy}; {ending}"]
    run = ov.collect(command, check=False, quiet=False)
    assert run.returncode == ov.run(command, check=False).returncode
    assert "first_work" in run.stderr


def test_ignored_and_blocked_signals_are_inherited(ov):
    wrapper = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"]
    command = ["env", "--list-signal-handling", "sh", "-c", "exit 3"]
    bare = ov.run([*wrapper, *command], check=False)
    run = ov.run([*wrapper, *ov.collect_command(command)[0]], check=False)
    assert run.returncode == bare.returncode == 3
    assert "HUP" in bare.stderr and run.stderr.startswith(bare.stderr)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(ov, build, send):
    process = ov.start(ov.collect_command([build("count_signals.c")])[0])
    assert process.stdout.readline() == "ready\n"
    for number in [signal.SIGINT, signal.SIGUSR1, signal.SIGTERM]:
        send(process.pid, number)
        assert process.stdout.readline() == f"{number:d}\n"
    os.kill(process.pid, signal.SIGPWR)
    assert process.stdout.read() == ""
    ov.finish(process)


def test_ctrl_c_on_a_terminal_ends_the_command_and_still_gives_a_summary(ov, busy):
    ours, theirs = pty.openpty()
    command, experiment = ov.collect_command(
        ["sh", "-c", f"{busy}; echo ready; exec {busy} 60000"], quiet=False
    )
    process = ov.start(["setsid", "--ctty", *command], stdin=theirs, start_new_session=False)
    assert process.stdout.readline() == "ready\n"
    os.write(ours, b"\x03")
    run = ov.finish(process, check=False)
    os.close(ours)
    os.close(theirs)
    assert run.returncode == -signal.SIGINT
    assert "first_work" in run.stderr


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except OSError:
        return "Z"


def test_stop_continue_and_kill_reach_the_command(ov):
    command = ov.collect_command(["sh", "-c", "echo $$; exec sleep 600"])[0]
    # A group in its own session is orphaned, and the kernel would not stop it.
    process = ov.start(command, start_new_session=False, preexec_fn=os.setpgrp)
    child = int(process.stdout.readline())
    process.send_signal(signal.SIGTSTP)
    harness.wait_until(lambda: state(child) == state(process.pid) == "T", "both to stop")
    process.send_signal(signal.SIGCONT)
    harness.wait_until(lambda: state(child) == "S", "the command to continue")
    process.kill()
    harness.wait_until(lambda: state(child) == "Z", "the command to die")


def test_the_users_preload_is_kept(ov):
    environment = environment_under(ov, env={"LD_PRELOAD": "libm.so.6 libdl.so.2"})
    assert environment["LD_PRELOAD"] == f"{ov.library}:libm.so.6:libdl.so.2"


def test_a_program_built_with_address_sanitizer_starts(ov, build):
    command = ["setarch", "-R", build("busy.c", flags="-fsanitize=address"), 300]
    report = ov.collect(command, env={"ASAN_OPTIONS": "detect_leaks=1"}).report()
    assert hottest(report) == "first_work"


def test_a_static_program_runs_and_gets_a_word_why(ov, build):
    run = ov.collect([build("busy.c", flags="-static")])
    assert "statically linked" in run.messages[0]


def test_a_setuid_program_runs_and_gets_a_word_why(ov, busy):
    harness.need_root()
    program = Path(shutil.copy(busy, ov.dir))
    os.chown(program, 1, 1)
    program.chmod(0o4755)
    assert "setuid" in ov.collect([program]).messages[0]


@pytest.mark.parametrize("home", ["own", "none"])
def test_a_tree_moved_to_a_path_with_spaces_and_colons_works(ov, busy, home):
    tree = shutil.copytree(ov.tree, ov.dir / "my tools: 2", symlinks=True)
    scratch = ov.mkdir("scratch")
    env = {"TMPDIR": scratch, "HOME": ov.dir if home == "own" else "/nonexistent"}
    run = ov.run([tree / "bin" / "ovcollect", "-o", "my run", busy, 100], env=env)
    assert "first_work" in run.stderr and "'my run'" in run.stderr
    assert list(scratch.iterdir()) == []
    assert len(list(ov.dir.glob(".cache/ovcollect/*"))) == (home == "own")


def test_the_command_loads_no_heavy_library(ov):
    needed = subprocess.check_output([harness.need("readelf"), "-d", ov.ovcollect], text=True)
    names = [line.split("[")[1].split(".")[0] for line in needed.splitlines() if "NEEDED" in line]
    assert {name for name in names if not name.startswith("ld-")} <= {"libc", "libm", "libzstd"}


def test_help_and_version(ov):
    text = ov.cli("--help").stdout
    manual = (harness.ROOT / "docs" / "commands.md").read_text()
    options = [word for word in text.split() if word.startswith("--") and word[2:].replace("-", "").isalpha()]
    assert len(options) >= 14 and [option for option in options if option not in manual] == []
    assert ov.cli("--version").stdout.startswith("ovcollect 0.")
    assert ov.cli(check=False).returncode == 2


def doctor_line(text, subject):
    (line,) = [line for line in text.splitlines() if line.startswith(f"  {subject}  ")]
    return line.strip().removeprefix(subject).strip()


def test_doctor_names_the_engine_that_a_run_gets(ov, busy):
    text = ov.run(["prlimit", "--nofile=100", ov.ovcollect, "doctor"]).stdout
    assert doctor_line(text, "auto chooses") == ov.collect([busy, 400]).report()["quality"]["engine"]
    assert doctor_line(text, "open files") == "100" and "ulimit -n" in text
    assert "ready to profile" in text


def test_doctor_says_why_perf_events_are_refused(ov, build):
    deny = [build("deny_calls.c", flags="-lseccomp"), errno.EPERM, "perf_event_open"]
    text = ov.run([*deny, ov.ovcollect, "doctor"]).stdout
    assert "Operation not permitted" in doctor_line(text, "perf")
    assert doctor_line(text, "auto chooses") == "timer"
    assert "seccomp" in text or "perf_event_paranoid" in text
