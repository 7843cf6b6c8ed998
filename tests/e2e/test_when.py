"""--from, --to, --under and --region on real runs, and the timeline's phases in a browser."""

import re
import shutil

import harness
import pytest
import tolerance
from browser import number
from html_reports import ENTER, MISPRINT, PAGES, made_up, write_report

RATE = 1000
SOURCE = (harness.PROGRAMS / "phases.c").read_text().splitlines()
FIRST, LATER = (1 + [line.endswith(mark) for line in SOURCE].index(True) for mark in ["FIRST", "LATER"])


@pytest.fixture(scope="module")
def shared(new_ov):
    return new_ov("when")


@pytest.fixture(scope="module")
def run(shared, build):
    program = build("phases.c", flags="-fopenmp")
    return shared.collect([program], rate=RATE, env={"OMP_WAIT_POLICY": "passive"})


@pytest.fixture(scope="module")
def moments(run):
    """One before the steps began, and one after the set-up ended, however long main took to start."""
    middle, end = map(float, run.stdout.split())
    excerpt = run.report("--from", 0)["excerpt"]
    # A sample's time reaches back by its weight, and a span's end moves to a slice's edge.
    margin = 2 * excerpt["slice_s"] + 0.02
    return middle - margin, middle + (excerpt["run_s"] - end) + margin


@pytest.fixture(scope="module")
def page(shared, run):
    return write_report(shared, run.experiment, with_json=False).path


def names(report):
    return {function["name"] for function in report["functions"]}


def hot_lines(run, *options):
    lines = run.report("--view", "source", *options)["lines"]
    return {line["line"] for line in lines if line["time_s"] > 0} & {FIRST, LATER}


def test_a_span_has_only_its_own_functions_and_lines(run, moments):
    before, after = moments
    assert hot_lines(run) == {FIRST, LATER}
    assert hot_lines(run, "--to", before) == {FIRST}
    assert hot_lines(run, "--from", after) == {LATER}
    assert "step" not in names(run.report("--to", before))
    assert "setup" not in names(run.report("--from", after))


def test_two_spans_add_up_to_the_run_and_say_where_they_meet(run, moments):
    whole, early, late = run.report(), run.report("--to", moments[0]), run.report("--from", moments[0])
    assert early["total_time_s"] + late["total_time_s"] == pytest.approx(whole["total_time_s"], abs=2e-6)
    assert early["quality"]["samples"] + late["quality"]["samples"] == whole["quality"]["samples"]
    meeting = early["excerpt"]["to_s"]
    assert meeting == late["excerpt"]["from_s"] == early["wall_time_s"]
    assert meeting == pytest.approx(moments[0], abs=early["excerpt"]["slice_s"])
    assert f"only from 0.000 s to {meeting:.3f} s" in run.text("--to", moments[0])
    rows = run.session.cli("report", run.experiment, "--format", "csv", "--to", moments[0])
    assert f"to {meeting:.3f} s" in rows.stderr


def test_a_function_covers_its_workers_and_combines_with_other_scopes(run, moments):
    def total_ms(*options):
        return 1000 * run.report(*options)["total_time_s"]

    assert total_ms("--under", "setup") == tolerance.in_stretches(200, run.period_ms, 2)
    assert hot_lines(run, "--under", "step") == {LATER}
    in_steps = harness.function(run.report(), "step")["with_callees_s"]
    assert total_ms("--under", "step") == pytest.approx(1000 * in_steps)
    assert total_ms("--under", "step", "--thread", 1) == tolerance.in_stretches(200, run.period_ms, 10)
    assert total_ms("--under", "setup", "--from", moments[1]) == 0
    assert total_ms("--under", "sweep", "--thread", 1, "--from", 0) == pytest.approx(
        total_ms("--under", "sweep", "--thread", 1), rel=0.01
    )


def test_a_region_covers_its_workers(run, moments):
    late = run.report("--region", "late")
    assert 1000 * late["total_time_s"] == tolerance.in_stretches(160, run.period_ms, 8)
    assert harness.function(late, "sweep")["threads"] == 2
    assert hot_lines(run, "--region", "late", "--under", "sweep") == {LATER}
    assert run.report("--region", "late", "--to", moments[0])["total_time_s"] == 0


def test_mpi_counts_narrow_by_function_and_are_unknown_in_a_span(ov, build):
    job = ov.collect([*harness.mpirun(2), build("phases.c", flags="-DWITH_MPI", mpi="openmpi")])

    def barriers(*options):
        calls = job.report("--view", "mpi", *options)["mpi_calls"]
        return [call["calls"] for call in calls if call["name"] == "MPI_Barrier"]

    expected = job.report("--under", "step")
    assert (barriers(), barriers("--under", "setup")) == ([26], [6])
    assert barriers("--under", "step", "--rank", 1) == [10]
    assert barriers("--region", "late") == [8]
    span = job.report("--from", 0)
    assert {call["calls"] for call in span["mpi_calls"]} == {None}
    assert span["findings"] is span["delays"] is span["efficiency"]["parallel"] is None
    assert {process["peak_rss_bytes"] for process in harness.processes(span)} == {None}

    ov.run([ov.tree / "bin" / "ovcollect-merge", job.experiment])
    assert job.report("--under", "step") == expected
    assert job.report("--from", 0) == span


def test_two_runs_are_compared_within_the_part(shared, run):
    study = shared.report(run.experiment, run.experiment, "--under", "setup")
    assert "step" not in names(study) and "sweep" in names(study)
    assert [(each["wall_time_s"], each["speedup"]) for each in study["runs"]] == [(None, 1)] * 2
    assert "only under setup" in shared.text(run.experiment, run.experiment, "--under", "setup")


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--under", "stetup"], 1, "Did you mean 'setup'?"),
        (["--region", "step"], 1, "It is a function: use --under"),
        (["--under", ""], 2, "the name is empty"),
        (["--from", 2, "--to", 1], 2, "the span ends at 1 s, which is not after its start at 2 s"),
        (["--to", 0], 2, "not after its start"),
        (["--from", "1e5"], 1, "whose processes end after"),
        (["--from=-1"], 2, "not a number of seconds"),
        (["--to", "nan"], 2, "not a number of seconds"),
        (["--under", "step", "--fail-if-slower", 5], 1, "judges whole runs"),
    ],
)
def test_what_cannot_be_meant_is_refused(shared, run, options, status, message):
    result = shared.cli("report", run.experiment, *options, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_span_of_format_1_has_functions_but_no_lines(ov):
    experiment = shutil.copytree(harness.ROOT / "tests/fixtures/format-1", ov.dir / "stored")
    harness.make_readable(experiment)
    report = ov.report(experiment, "--from", 0)
    assert report["total_time_s"] == 1.73385
    assert (report["functions"][0]["name"], report["functions"][0]["loops"]) == ("react [OpenMP line 84]", [])
    assert report["events"][0]["count"] is None
    assert "lines, loops, inlined calls and events are unknown" in report["warnings"][0]
    assert ov.report(experiment, "--from", 0, "--view", "source")["lines"] == []
    assert ov.report(experiment, "--under", "react", "--view", "source")["lines"] != []


def legend(browser):
    """The names and their shares, largest first."""
    shares = {name: number(share) for name, share in browser.figures("#phases").items()}
    return dict(sorted(shares.items(), key=lambda each: -each[1]))


def selected(browser):
    return tuple(map(int, re.search(r"span=(\d+)-(\d+)", browser.view).groups()))


def test_the_timeline_shows_the_phases_and_each_can_be_clicked(browser, run, page):
    browser.open(page, "timeline")
    share = harness.function(run.report(), "step")["with_callees_pct"]
    assert list(legend(browser))[:2] == ["step", "setup"]
    assert legend(browser)["step"] == pytest.approx(share, abs=0.5)

    browser.click("#phases [data-key=setup]")
    options = browser.text("#span-functions header .muted").split()
    (swept,) = [row for row in browser.table("span") if row["name"] == "sweep"]
    assert number(swept["time_s"]) == pytest.approx(
        harness.function(run.report(*options), "sweep")["time_s"], abs=0.002
    )

    # On a busy host the set-up may be several phases, with no CPU between them.
    first, last = selected(browser)
    browser.open(page, f"timeline?span={first}-{first}")
    browser.find("#time-chart").send_keys(ENTER)
    assert selected(browser)[0] == first and selected(browser)[1] <= last

    browser.choose("depth", "1")
    assert "depth=1" in browser.view and "main" in legend(browser) and "step" not in legend(browser)
    browser.choose("colour", "region")
    assert list(legend(browser)) == ["in no region", "late"]
    browser.choose("colour", "category")
    assert "colour=category" in browser.view and "Exe" in browser.text(".keys")


def test_a_click_selects_the_whole_phase(browser, ov):
    report = write_report(ov, made_up(ov, "job", 1, 1, 4), with_json=False)
    browser.open(report.path, "timeline")
    browser.point_at("#time-chart", 0.5, 60).click().perform()
    harness.wait_until(lambda: "span=" in browser.view, "the selection")
    first, last = selected(browser)
    functions = browser.table("span")
    assert number(functions[0]["coverage_pct"]) > 95

    for outside in [first - 2, last + 2]:
        browser.open(report.path, f"timeline?span={outside}-{outside}")
        assert browser.table("span")[0]["name"] != functions[0]["name"]


def test_a_narrowed_page_shows_no_figure_of_the_whole_run(browser, shared, run, moments):
    path = write_report(shared, run.experiment, options=["--from", moments[1]], with_json=False).path
    for name in PAGES:
        browser.open(path, name)
        text = browser.text("main")
        assert not MISPRINT.search(text) and "could not be drawn" not in text, name
        assert "only from" in browser.text("body")
        if name in ["summary", "workers", "timings"]:
            assert "measured only for the whole run" in text
    browser.open(path, "timeline")
    assert "setup" not in legend(browser)
