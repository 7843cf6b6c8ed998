"""The HTML report in a browser: every page, against the JSON report of the same experiment."""

import json
import re
import shutil
from pathlib import Path

import harness
import pytest
from browser import number
from html_reports import DOWN, END, ENTER, ESCAPE, HOSTILE, MISPRINT, PAGES, RIGHT, SHIFT, UP
from html_reports import assert_rows, assert_same, made_up, micros, outermost, unpacked, write_report


@pytest.fixture(scope="module")
def shared(new_ov):
    return new_ov("html")


@pytest.fixture(scope="module")
def job(shared):
    return write_report(shared, made_up(shared, "job", 4, 2, 12))


@pytest.fixture(scope="module")
def real(shared, build):
    """A program that really ran, with its source where the report finds it."""
    source = Path(shutil.copy(harness.PROGRAMS / "busy_ranks.c", shared.dir))
    shutil.copy(harness.PROGRAMS / "busy.h", shared.dir)
    run = shared.collect(
        [*harness.mpirun(2), build(source, mpi="openmpi", flags="-fopenmp"), 150], env={"OMP_NUM_THREADS": 2}
    )
    return write_report(shared, run.experiment)


@pytest.fixture(scope="module")
def study(shared, job):
    return write_report(
        shared, made_up(shared, "one", 1, 2, 12), made_up(shared, "two", 2, 2, 12), *job.folders
    )


def test_summary_has_the_figures_of_the_json(browser, job):
    browser.open(job.path)
    assert browser.view == "summary"
    assert browser.text("#verdict") == job.json["verdict"]["text"]
    assert [each.text for each in browser.all("#findings h3")] == [
        each["title"] for each in job.json["findings"]
    ]
    assert_same(browser.figures(".hero"), job.json)
    assert_same(browser.figures("#categories"), job.json["categories_pct"])
    assert_same(browser.figures("#efficiency"), job.json["efficiency"])
    assert_same(browser.figures("#quality"), job.json["quality"])
    assert browser.figures("#setup")["command"] == "mpirun -n 4 ./app"


def test_summary_names_the_hot_spots_that_the_terminal_does(browser, shared, job):
    terminal = shared.cli("report", *job.folders).stdout
    browser.open(job.path)
    rows = browser.table("hottest")
    assert len(rows) >= 5
    for row in rows:
        assert re.search(
            f"{re.escape(row['name'])} +{re.escape(row['module'])} +{row['coverage_pct']}", terminal
        )
    place = [row["name"] for row in rows].index("MPI_Allreduce")
    browser.click(f"#hottest-{place} a")
    assert browser.text("#calls [aria-selected=true] td") == "MPI_Allreduce"
    browser.back()
    place, row = next(each for each in enumerate(rows) if each[1]["module"] == "app")
    browser.click(f"#hottest-{place} a")
    assert browser.text("#panel h2") == row["name"]


def test_each_finding_leads_to_its_evidence(browser, job):
    assert len(job.json["findings"]) >= 2
    browser.open(job.path)
    for place, finding in enumerate(job.json["findings"], 1):
        browser.click(f"#findings li:nth-child({place}) a")
        assert browser.view.partition("?")[0] == finding["address"][1:].partition("?")[0]
        shown = browser.text("main")
        for figure in re.findall(r"\d[\d,.]*\d", finding["evidence"]):
            assert figure in shown, finding
        browser.back()


def test_functions_sort_search_and_choose_columns(browser, job):
    functions = [each for each in job.json["functions"] if each["coverage_pct"] >= 0.01]
    browser.open(job.path, "functions")
    browser.click(".chooser summary")
    browser.click(".chooser button")
    rows = browser.table("functions")
    assert "deviation_coverage_pct" in rows[0]
    assert_rows(rows, functions[: len(rows)])

    browser.click("h2")
    browser.click("#functions th[data-key=coverage_pct] button")
    browser.click("#functions th[data-key=coverage_pct] button")
    least = min(each["coverage_pct"] for each in functions)
    assert number(browser.table("functions")[0]["coverage_pct"]) == pytest.approx(least, abs=0.006)
    browser.back()
    assert browser.table("functions")[0]["name"] == functions[0]["name"]

    browser.press("/")
    browser.press("ALLRED")
    assert [row["name"] for row in browser.table("functions")] == ["MPI_Allreduce"]
    browser.open(job.path, browser.view)
    (row,) = browser.table("functions")
    assert "deviation_coverage_pct" in row


def test_a_search_passes_over_hidden_columns(browser, job):
    browser.open(job.path, "functions?functions.search=src")
    assert len(browser.table("functions")) == 0
    browser.open(job.path, "functions?functions.search=src&functions.columns=name,file")
    assert browser.table("functions")


def test_links_tell_functions_of_like_names_apart(browser, shared, job):
    browser.open(job.path, "functions?name=kernel_1")
    browser.click("#panel header a")
    share = harness.function(job.json, "kernel_1")["with_callees_pct"]
    assert browser.text("#flame-matched") == f"{share:.1f}% in kernel_1"

    # A library has a hotter function of this name, which makes no MPI call.
    twins = write_report(shared, made_up(shared, "twins", 2, 1, 4, "exchange"), with_json=False)
    browser.open(twins.path, "parallel")
    browser.click("#calls a")
    assert browser.text("#panel > p").startswith("app")


def test_a_row_opens_its_loops_spread_and_callers(browser, job):
    kernel = next(each for each in job.json["functions"] if each["loops"])
    browser.open(job.path, f"functions?functions.search={kernel['name']}")
    browser.click("#functions tr[data-row] td")
    assert browser.text("#panel h2") == kernel["name"]
    assert_same(browser.figures("#panel .tiles"), kernel)
    assert_rows(browser.table("functions")[1:2], kernel["loops"])

    browser.open(job.path, "functions?name=refine")
    assert browser.tooltip_at("#spread", 0.25, 30).splitlines() == ["rank 0, thread 0", "1.00 s"]
    assert browser.text("#callers") == "main100.0%"
    browser.click("#callers a")
    assert browser.text("#panel h2") == "main"
    browser.back()
    assert browser.text("#panel h2") == "refine"


def test_source_is_annotated_unless_left_out(browser, shared, real):
    # On a busy machine, a line of the C library that MPI spins on may be hotter.
    lines = shared.report(*real.folders, "--view", "source")["lines"]
    hottest = next(line for line in lines if line["name"] == "rank_work")
    browser.open(real.path, f"functions?name={hottest['name']}")
    cells = browser.all(f"[aria-label='{Path(hottest['file']).name}'] [data-line='{hottest['line']}'] td")
    assert number(cells[0].get_property("textContent")) == pytest.approx(hottest["coverage_pct"], abs=0.006)
    assert cells[3].get_property("textContent") == hottest["text"]

    text = json.dumps(hottest["text"].strip())[1:-1]
    bare = write_report(shared, *real.folders, options=["--no-source"])
    assert text in unpacked(real.path)
    assert text not in unpacked(bare.path)
    browser.open(bare.path, browser.view)
    assert "--no-source" in browser.text("#panel")


def test_flame_graph_zooms_searches_turns_and_narrows(browser, shared, job):
    stacks = shared.stacks(*job.folders, "--fold")
    total = sum(stacks.values())
    browser.open(job.path, "flame")
    assert micros(browser.text("#flame-status > span")) == pytest.approx(total, rel=0.005)
    browser.point_at("#flame", 0.01, 30).click().perform()
    assert browser.text("#flame-status strong") == "main"
    under_main = sum(time for stack, time in stacks.items() if stack[0] == "main")
    assert micros(browser.text("#flame-status > span")) == pytest.approx(under_main, rel=0.005)
    browser.back()
    assert browser.text("#flame-status strong") == "the whole job"

    browser.find("#flame-search").send_keys("sweep_")
    in_sweeps = sum(time for stack, time in stacks.items() if any("sweep_" in frame for frame in stack))
    assert number(browser.text("#flame-matched")) == pytest.approx(100 * in_sweeps / total, abs=0.06)

    browser.choose("direction", "Bottom-up")
    hottest = job.json["functions"][0]
    assert f"{hottest['coverage_pct']:.1f}%" in browser.tooltip_at("#flame", 0.01, 30)

    browser.choose("lane", "rank 1")
    of_rank = sum(shared.stacks(*job.folders, "--rank", 1).values())
    assert micros(browser.text("#flame-status > span")) == pytest.approx(of_rank, rel=0.006)


def test_a_span_of_the_timeline_narrows_the_profile(browser, job):
    browser.open(job.path, "timeline")
    assert_rows(browser.table("span")[:5], job.json["functions"][:5])
    browser.point_at("#time-chart", 0.3, 60).click_and_hold().move_by_offset(-350, 0).release().perform()
    harness.wait_until(lambda: "span=0-" in browser.view, "the selection")
    early = {row["name"]: number(row["time_s"]) for row in browser.table("span")}
    whole = {each["name"]: each["time_s"] for each in job.json["functions"]}
    # The mesh is read at the start, and only then.
    assert early["read"] == pytest.approx(whole["read"], rel=0.01)
    assert micros(browser.text("#flame-status > span")) < 0.5e6 * job.json["total_time_s"]

    browser.open(job.path, "timeline?span=160-9999")
    assert "read" not in [row["name"] for row in browser.table("span")]


def test_the_timeline_scales_a_share_and_calls_no_blocked_thread_busy(browser, shared, job):
    browser.open(job.path, "timeline?category=1")
    assert "8.0 threads busy" in browser.tooltip_at("#time-chart", 0.1, 60)
    # Only one of a rank's two threads calls MPI.
    assert 50 <= number(browser.text(".heat-key").removeprefix("MPI 0%")) < 60
    browser.open(
        write_report(shared, *job.folders, options=["--clock", "wall"], with_json=False).path, "timeline"
    )
    assert "8.0 threads running or blocked" in browser.tooltip_at("#time-chart", 0.1, 60)


def test_topology_has_every_thread_and_marks_shared_cores(browser, job):
    browser.open(job.path, "topology")
    browser.click(".chooser summary")
    browser.click(".chooser button")
    rows = [row for row in browser.table("threads") if row["level"] == 3]
    assert len(rows) == 8
    for row, thread in zip(rows, harness.threads(job.json)):
        assert_same(row, thread)

    browser.choose("heat-figure", "Time on a CPU")
    place, time = browser.tooltip_at("#heat", 0.25, 55).splitlines()
    assert place == "rank 1, thread 0"
    assert micros(time) == pytest.approx(1e6 * harness.threads(job.json)[2]["time_s"], rel=0.005)
    assert [sorted(cpu.text.split()) for cpu in browser.all("#host-map .shared > span")] == [
        ["0.0", "1.0"],
        ["0.1", "1.1"],
    ]
    assert [each.text for each in browser.all("#host-map > .level > h4")] == ["Package 0", "Package 1"]


def test_mpi_openmp_and_timings(browser, job):
    browser.open(job.path, "parallel")
    calls, regions = browser.table("calls"), browser.table("regions")
    assert_rows(outermost(calls), job.json["mpi_calls"])
    assert_rows(calls[1:], job.json["mpi_calls"][0]["sites"])
    assert_rows(outermost(regions), job.json["openmp_regions"])
    assert_rows(regions[1:], job.json["openmp_regions"][0]["threads"])
    browser.click("#calls a")
    assert browser.text("#panel h2") == "exchange"
    browser.click("#tab-timings")
    assert_rows(browser.table("phases"), job.json["timings"])


def test_scalability(browser, study):
    browser.open(study.path)
    assert browser.view == "scaling"
    assert_rows(browser.table("runs"), study.json["runs"])
    for plot in ["speedup", "efficiency"]:
        labels = [each.get_property("textContent") for each in browser.all(f"#{plot} a text")]
        assert labels == [f"{run[plot]:.2f}" for run in study.json["runs"]]
    assert len(browser.all("#run-categories .split")) == 3
    row = next(each for each in browser.table("objects") if each["module"] == "app")
    function = harness.function(study.json, row["name"])
    runs = {run["name"]: figures for run, figures in zip(study.json["runs"], function["runs"])}
    assert_rows([row], [{**function, "runs": runs}])

    # Every rank repeats it: 1 s in the first run, and 4 s in the last.
    browser.find("#flame-search").send_keys("refine")
    assert number(browser.text("#flame-matched")) > 0
    assert re.search(r"[\d.]+ s in one, [\d.]+ s in job", browser.tooltip_at("#flame", 0.01, 30))

    browser.click("#runs tr[data-row='1'] a")
    assert browser.figures(".hero")["rank_count"] == "2"
    browser.choose("run", "one")
    assert browser.figures(".hero")["rank_count"] == "1"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_of_a_real_job_fits_a_laptop_and_explains_its_columns(browser, real, theme):
    scheme = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", scheme)
    browser.open(real.path)
    assert browser.run("return getComputedStyle(document.documentElement).colorScheme") == theme
    for page in PAGES:
        browser.click(f"#tab-{page}")
        assert browser.view == page
        assert browser.run("return document.documentElement.scrollWidth <= innerWidth"), page
        assert not browser.all("th:not([data-help]), th[data-help='']"), page
        assert not MISPRINT.search(browser.text("main")), page
    assert browser.tooltip_at("#phases th[data-key=median_us]") == "The median over hosts."
    for page in reversed(PAGES[:-1]):
        browser.back()
        assert browser.find("nav [aria-current]").get_attribute("id") == f"tab-{page}"


def test_keyboard(browser, job):
    browser.open(job.path)
    browser.press("2")
    browser.find("#functions").send_keys(DOWN, DOWN, ENTER)
    assert browser.text("#panel h2") == job.json["functions"][1]["name"]
    browser.press("3")
    browser.find("#flame").send_keys(DOWN, ENTER)
    assert browser.text("#flame-status strong") == "main"
    browser.press(ESCAPE)
    assert browser.text("#flame-status strong") == "the whole job"
    browser.press("4")
    browser.find("#time-chart").send_keys(RIGHT, RIGHT, SHIFT, RIGHT, RIGHT)
    assert browser.view == "timeline?span=1-3"


def test_the_flame_graph_scrolls_to_its_cursor(browser, job):
    browser.resize(1366, 240)
    try:
        browser.open(job.path, "flame")
        browser.find("#flame").send_keys(DOWN * 5)
        assert browser.run("return flame.getBoundingClientRect().top + 6 * 20 <= innerHeight")
        browser.press(UP * 5)
        assert browser.run(
            "return flame.getBoundingClientRect().top >= document.querySelector('.top').offsetHeight"
        )
    finally:
        browser.resize(1366, 768)


def test_back_keeps_the_theme(browser, job):
    browser.open(job.path, "summary?theme=light")
    browser.click("#tab-flame")
    browser.click("#theme")
    browser.back()
    assert browser.view == "summary?theme=dark"
    assert browser.run("return document.documentElement.dataset.theme") == "dark"


def test_a_mangled_address_still_draws_a_page(browser, study):
    nonsense = "run=9&fn=1e9&lane=-1&zoom=x.7&span=9-&heat=constructor"
    nonsense += "&host=7&category=99&threads.sort=no&against=0"
    browser.open(study.path, "no-such-page")
    for page in ["scaling", *PAGES]:
        browser.run("location.hash = arguments[0]", f"{page}?{nonsense}")
        browser.settle()
        assert browser.all("main .card"), page


def test_names_stay_text(browser, ov):
    folders = [made_up(ov, name, 2, 1, 4, HOSTILE) for name in ["<img src=x>", "=cmd()"]]
    report = write_report(ov, *folders, with_json=False)
    assert "onerror" not in report.path.read_text()
    browser.open(report.path)
    assert "<img src=x>" in browser.text("#runs")
    for page in PAGES:
        browser.click(f"#tab-{page}")
        assert not browser.all("img"), page
    assert browser.table("host-timings")[0]["host"] == f"{HOSTILE}node0"
    browser.click("#tab-summary")
    assert HOSTILE in browser.figures("#setup")["command"]
    browser.click("#tab-functions")
    browser.find("#functions-search").send_keys("onerror")
    browser.click("#functions tr[data-row] td")
    assert browser.text("#panel h2") == HOSTILE
    assert HOSTILE in browser.text("#panel h4")
    browser.click("#panel header a")
    assert number(browser.text("#flame-matched")) > 0
    assert not browser.all("img")


def test_a_job_with_no_samples(browser, ov):
    report = write_report(ov, ov.collect(["true"]).experiment)
    browser.open(report.path)
    for page in PAGES:
        browser.click(f"#tab-{page}")
        assert not MISPRINT.search(browser.text("main")), page
        assert not [
            table for table in browser.all(".scroller:not(:has(tr[data-row]))") if table.is_displayed()
        ]


def test_before_and_after(browser, shared, job):
    report = write_report(shared, *job.folders, made_up(shared, "renamed", 4, 2, 12, "polish"))
    browser.open(report.path)
    assert not browser.all("#speedup")
    changes = {row["name"]: row for row in browser.table("objects")}
    assert (changes["refine"]["change_s"], changes["polish"]["change_s"]) == ("-1.000", "1.000")
    assert "within the sampling error" in browser.tooltip_at("#flame", 0.01, 30)
    browser.find("#flame-search").send_keys("refine")
    assert number(browser.text("#flame-matched")) > 0
    browser.choose("widths", "renamed")
    assert number(browser.text("#flame-matched")) == 0


def test_merging_small_call_paths_keeps_the_total(browser, ov):
    folder = made_up(ov, "job", 1, 8, 12000)
    browser.open(write_report(ov, folder, with_json=False).path, "flame?find=small+calls")
    assert number(browser.text("#flame-matched")) > 0
    assert micros(browser.text("#flame-status > span")) == pytest.approx(
        sum(ov.stacks(folder).values()), rel=0.002
    )


def test_80_ranks_of_14_threads_fit_3_mb(browser, ov):
    report = write_report(ov, made_up(ov, "job", 80, 14, 200), with_json=False)
    assert report.path.stat().st_size <= 3e6
    browser.open(report.path, "topology?threads.search=79.13")
    assert browser.table("threads")[-1]["label"].startswith("MPI # 79 - OMP # 79.13")


def test_100000_threads_fit_20_mb_and_say_what_is_aggregated(browser, ov):
    report = write_report(ov, made_up(ov, "job", 1000, 100, 4), with_json=False)
    assert report.path.stat().st_size <= 20e6
    browser.open(report.path)
    assert "of 100,000 threads" in browser.text("#aggregated")
    for page in PAGES:
        browser.click(f"#tab-{page}")
        assert browser.run("return document.querySelectorAll('*').length") < 10_000, page
    browser.click("#tab-topology")
    browser.find("#threads").send_keys(END)
    assert browser.table("threads")[-1]["label"] == "Node node999"
