"""The corpus in benchmarks/corpus: a faulty program gets its finding first, and loses it once fixed."""

import functools
import os
import re
import shlex

import pytest

import harness
import tolerance
from corpus import pairs

RATE = 1000
BY_NAME = {pair.name: pair for pair in pairs.PAIRS}
each_pair = pytest.mark.parametrize("name", BY_NAME)


@pytest.fixture(scope="module")
def corpus(new_ov, build):
    """corpus("slow_pipe", "faulty") profiles one side of a pair, once, and gives the run and its report."""

    @functools.cache
    def profile(name, side, mpi="openmpi"):
        pair, ov = BY_NAME[name], new_ov(name)
        variant = getattr(pair, side)
        if len(os.sched_getaffinity(0)) < pair.cpus:
            harness.lacking(f"{pair.cpus} CPUs")
        flags = pair.compiler_flags(variant)
        program = build(pairs.FOLDER / pair.source, flags=flags, mpi=mpi if pair.ranks else None)
        launcher = harness.mpirun(pair.ranks, mpi) if pair.ranks else []
        if variant.neighbour:
            ov.start(pairs.neighbour_command())
        options = variant.options.split()
        run = ov.collect(
            [*launcher, program, *pair.arguments(variant)],
            rate=None if "--rate" in options else RATE,
            options=options,
            env=pair.environment,
            check=not variant.is_killed,
        )
        ov.close()
        return run, run.report()

    return profile


def own_findings(run, report):
    """The findings, less a wait for a CPU that the program itself saw: the machine may be busy."""
    findings = report["findings"]
    for finding in findings:
        if finding["id"] == "oversubscribed":
            # The margin is for the part of the process's life that its own timers miss.
            assert finding["saving_s"] <= 1.1 * pairs.timers(run.stdout).cpu_wait_s + 0.02, "a false alarm"
    return [finding for finding in findings if finding["id"] != "oversubscribed"]


def the_finding(corpus, name):
    run, report = corpus(name, "faulty")
    wanted = BY_NAME[name].finding
    others = own_findings(run, report)
    findings = report["findings"] if wanted == "oversubscribed" else others
    assert [finding["id"] for finding in findings[:1]] == [wanted], report["findings"]
    return findings[0]


@each_pair
def test_the_faulty_program_gets_its_finding_first(corpus, name):
    finding = the_finding(corpus, name)
    assert re.search(BY_NAME[name].evidence_pattern(), finding["evidence"])
    assert re.search(BY_NAME[name].advice, finding["advice"])
    assert (finding["saving_s"] is None) == (finding["saving_basis"] is None)


@each_pair
def test_the_fixed_program_does_not_get_it(corpus, name):
    assert BY_NAME[name].finding not in [finding["id"] for finding in own_findings(*corpus(name, "fixed"))]


@pytest.mark.parametrize(
    "name", ["busy_host", "no_optimiser", "fixed_delay", "serial_setup", "uneven_pthreads"]
)
def test_a_healthy_program_gets_none(corpus, name):
    assert own_findings(*corpus(name, "fixed")) == []


def test_every_kind_of_finding_has_a_pair():
    headers = "".join(path.read_text() for path in (harness.ROOT / "analysis").rglob("*.h"))
    kinds = set(re.findall(r'static constexpr std::string_view id = "(\w+)";', headers))
    assert kinds == {pair.finding for pair in pairs.PAIRS}


def words_of(text):
    """Its numbers, and its names with their dots, such as solver.c."""
    return set(re.findall(r"\d[\d,]*\d(?:\.\d+)?(?![\w.]\w)|[\w+]+(?:\.[\w+]+)*", text))


# A finding may use these as words, though the job has a function of that name or they look like one.
PLAIN_WORDS = {"MPI_Init", "MPI_Finalize", "wait", "time", "times", "read", "sleep"}


@each_pair
def test_every_number_and_name_in_a_finding_is_in_its_linked_view(corpus, name):
    run, report = corpus(name, "faulty")
    names = {each["name"] for part in ("functions", "modules", "hosts") for each in report[part]}
    for finding in report["findings"]:
        program, *arguments = shlex.split(finding["command"])
        assert program == "ovcollect" and arguments[arguments.index("--view") + 1] == finding["view"]
        shown = run.session.cli(*arguments, env={"COLUMNS": 80}).stdout
        # The summary holds the finding itself.
        shown_words = words_of(" ".join(shown.split()).replace(finding["evidence"], ""))
        cited = {
            word
            for word in words_of(f"{finding['title']}. {finding['evidence']}") - PLAIN_WORDS
            if word in names or re.search(r"[\d_.]", word)
        }
        assert cited and cited <= shown_words, f"{cited - shown_words} of\n{finding}\nare not in\n{shown}"
        assert not re.search(r"\d ?(%|[mu]?s\b)", finding["advice"])


@pytest.mark.parametrize(
    "name, saving_ms, basis",
    [
        ("uneven_ranks", 160, "estimated"),
        ("serial_setup", 150, "estimated"),
        ("serial_main", 150, "estimated"),
        ("uneven_pthreads", 140, "estimated"),
    ],
)
def test_a_saving_is_what_even_work_would_save(corpus, name, saving_ms, basis):
    """The programs count CPU time, so other programs on the machine do not change these."""
    finding = the_finding(corpus, name)
    assert finding["saving_basis"] == basis
    assert 1000 * finding["saving_s"] == tolerance.at_random(saving_ms, tolerance.period_ms(RATE))


@pytest.mark.parametrize("name", ["slow_pipe", "fixed_delay"])
def test_a_measured_wait_is_the_programs_own(corpus, name):
    """Both wait for 400 ms. A busy machine can lengthen that, up to all the time that was not computing."""
    run, _ = corpus(name, "faulty")
    finding = the_finding(corpus, name)
    assert finding["saving_basis"] == "measured"
    assert 0.38 <= finding["saving_s"] <= pairs.timers(run.stdout).wall_s - 0.14


def test_a_program_that_waits_for_a_pipe_is_io_bound(corpus):
    run, report = corpus("slow_pipe", "faulty")
    cpu_wait = pairs.timers(run.stdout).cpu_wait_s
    assert report["verdict"]["bound"] in (["io"] if cpu_wait < 0.35 else ["io", "cpu_contention"])


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_ranks_have_their_own_work_and_wait_at_their_barrier(corpus, mpi):
    run, report = corpus("uneven_ranks", "faulty", *[mpi] * (mpi != "openmpi"))
    [ranks] = report["rank_times"]
    assert (ranks["min_rank"], ranks["max_rank"]) == (0, 1)
    period = tolerance.period_ms(RATE)
    assert 1000 * ranks["max_s"] == tolerance.at_random(400, period)
    assert 1000 * ranks["min_s"] == tolerance.at_random(80, period)
    [barrier] = [call for call in report["mpi_calls"] if call["name"] == "MPI_Barrier"]
    assert (barrier["min_rank"], barrier["max_rank"]) == (1, 0)


@pytest.mark.parametrize(
    "block, count, kind, advice",
    [("1", 400_000, "small_io", "in one call"), ("1M", 8000, "kernel_time", "already large")],
)
def test_only_small_transfers_are_told_to_buffer(ov, block, count, kind, advice):
    run = ov.collect(["dd", "if=/dev/zero", "of=/dev/null", f"bs={block}", f"count={count}"], rate=RATE)
    findings = {finding["id"]: finding for finding in run.report()["findings"]}
    assert advice in findings[kind]["advice"]
    assert "no_debug_info" not in findings


def test_python_is_not_told_to_build_with_g(ov):
    script = "import decimal, time\nwhile time.process_time() < 0.3: decimal.Context(prec=3000).sqrt(2)"
    report = ov.collect([harness.PYTHON, "-c", script], rate=RATE).report()
    assert "no_debug_info" not in [finding["id"] for finding in report["findings"]]
