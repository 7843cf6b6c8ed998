"""Finding one's way in the HTML report: links, addresses, Back, the keyboard, and narrow windows."""

import re
import shutil

import harness
import pytest
from browser import number
from html_reports import DOWN, ENTER, ESCAPE, MISPRINT, RIGHT, assert_same, made_up, outermost, write_report

everywhere = pytest.mark.parametrize(
    "browser",
    [(name, width) for name in ("chromium", "firefox") for width in (1280, 420)],
    ids="{0[0]}-{0[1]}".format,
    indirect=True,
)

# Each table of the page that the JSON report has too: its view, and its member there.
TABLES = {
    "functions": ("functions", "functions"),
    "calls": ("mpi", "mpi_calls"),
    "regions": ("openmp", "openmp_regions"),
    "launches": ("mpi", "launches"),
    "loops": ("loops", "loops"),
    "delay-rows": ("mpi", "delays"),
    "worker-times": ("workers", "worker_times"),
    "named-regions": ("regions", "regions"),
    "memory-sites": ("memory", "memory_sites"),
    "memory-use": ("memory", "memory_use"),
    "threads": ("topology", "hosts"),
    "io-files": ("io", "files"),
    "phases": ("timings", "timings"),
}

# The first and the last link of each card, which are of each kind that the card has.
SOME_LINKS = """
    const all = [...document.querySelectorAll('main a[href]')];
    return [...document.querySelectorAll('main .card')].flatMap((card) => {
      const own = [...card.querySelectorAll('a[href]')];
      return [...new Set([own[0], own.at(-1)])].filter(Boolean).map((link) => all.indexOf(link));
    });"""

FOLLOW_LINK = """
    const link = document.querySelectorAll('main a[href]')[arguments[0]];
    link.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}));
    return link.querySelector('.name')?.textContent;"""

# From now on, keeps the left and right edges of each time, such as "20 s", that is drawn on a canvas.
NOTE_TIME_LABELS = """
    window.timeLabels = {};
    const draw = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
      const half = this.measureText(text).width / 2;
      if (/^[\\d.]+ s$/.test(text)) timeLabels[text] = [x - half, x + half];
      draw.call(this, text, x, y);
    };"""

IS_IN_SIGHT = """
    const box = document.querySelector(arguments[0]).getBoundingClientRect();
    const [x, y] = [Math.max(box.left, 0) + 12, box.top + Math.min(box.height / 2, 12)];
    return Boolean(document.elementFromPoint(x, y)?.closest(arguments[0]));"""


@pytest.fixture(scope="module")
def shared(new_ov):
    return new_ov("navigation")


@pytest.fixture(scope="module")
def awkward(shared):
    return write_report(shared, made_up(shared, "awkward", 4, 2, 12, "--awkward"))


@pytest.fixture(scope="module")
def namesakes(shared, build):
    for name in ("busy.h", "namesakes.c"):
        shutil.copy(harness.PROGRAMS / name, shared.dir)
    second = shared.dir / "second.c"
    second.write_text("#define SECOND\n" + (shared.dir / "namesakes.c").read_text())
    program = build(shared.dir / "namesakes.c", second, mpi="openmpi", flags="-fopenmp")
    wrapper = shared.script("wrapper", f"{program}; true")
    run = shared.collect([*harness.mpirun(2), wrapper], rate=1000, env={"OMP_WAIT_POLICY": "passive"})
    return write_report(shared, run.experiment)


@pytest.fixture(scope="module")
def views(shared, namesakes):
    return {view: shared.report(*namesakes.folders, "--fold", "--view", view) for view, _ in TABLES.values()}


@pytest.fixture(scope="module")
def study(shared):
    folders = [made_up(shared, f"benchmark-on-{size}-ranks", size, 1, 4) for size in range(1, 17)]
    return write_report(shared, *folders, with_json=False)


def pages(browser):
    return [tab.get_attribute("id").removeprefix("tab-") for tab in browser.all("nav a")]


def check_page(browser):
    assert not browser.all(".notice"), browser.view
    assert browser.run("return document.documentElement.scrollWidth <= innerWidth"), browser.view
    slips = rf"{MISPRINT.pattern}|`|(?<![\w.,])1 (function|worker|thread|rank|run|CPU)s\b"
    assert not re.search(slips, browser.text("main"))


def check_link(browser, position):
    start = browser.view
    name = browser.run(FOLLOW_LINK, position)
    browser.settle()
    check_page(browser)
    if browser.view.startswith("functions?") and browser.view != "functions?unfold=1":
        # The function that opens a region stands for a body that is in no stack.
        opened = browser.text("#panel h2")
        assert name in (None, opened) or name.startswith(f"{opened} [OpenMP "), browser.view
        assert browser.run(IS_IN_SIGHT, ".named-line" if "line=" in browser.view else "[aria-selected=true]")
    elif re.search(r"[?&](call|region|thread|process)=", browser.view):
        assert browser.all("[aria-selected=true]"), browser.view
    if browser.view != start:
        browser.back()
    assert browser.view == start


@everywhere
def test_every_page_has_the_figures_of_the_json_and_links_that_lead_somewhere(browser, namesakes, views):
    browser.open(namesakes.path)
    compared = set()
    for page in pages(browser):
        browser.click(f"#tab-{page}")
        check_page(browser)
        for table, (view, member) in TABLES.items():
            for row, expected in zip(outermost(browser.table(table))[:4], views[view][member]):
                assert_same(row, expected)
                compared.add(table)
        for position in browser.run(SOME_LINKS):
            check_link(browser, position)
    assert compared >= set(TABLES) - {"delay-rows"}  # On a busy machine no rank need be late.


def test_a_call_site_opens_on_its_line_in_the_right_function(browser, namesakes):
    call = [each["name"] for each in namesakes.json["mpi_calls"]].index("MPI_Allreduce")
    browser.open(namesakes.path, f"parallel?call={call}")
    browser.click("#calls [aria-selected=true] + tr a")
    assert browser.text("#panel h2") == "step" and "second.c" in browser.text("#panel > p")
    assert "MPI_Allreduce(" in browser.text(".named-line") and browser.run(IS_IN_SIGHT, ".named-line")


def test_a_region_whose_threads_sleep_opens_on_its_line(browser, namesakes):
    browser.open(namesakes.path, "parallel")
    browser.click("#regions a")
    line = namesakes.json["openmp_regions"][0]["line"]
    assert browser.text("#panel h2").startswith("doze") and browser.all(f".named-line[data-line='{line}']")


def test_an_inlined_function_is_found_with_its_callers_and_callees(browser, namesakes):
    browser.open(namesakes.path, "functions?functions.search=prepare")
    browser.click("#functions tr[data-row] td")
    assert browser.text("#callers") == "main100.0%" and browser.text("#callees").startswith("step")
    browser.click("#callees a")
    assert "namesakes.c" in browser.text("#panel > p") and browser.text("#callers") == "prepare100.0%"


def test_the_runtimes_unfold_as_in_the_terminal(browser, shared, namesakes):
    def shown():
        return [row["name"] for row in outermost(browser.table("functions"))[:8]]

    def listed(option):
        return [row["name"] for row in shared.report(*namesakes.folders, option)["functions"][:8]]

    browser.open(namesakes.path, "functions?name=step")
    assert shown() == listed("--fold")
    browser.click("label[data-help^='Shows the functions inside'] input")
    harness.wait_until(lambda: "unfold=1" in browser.view, "the unfolded page")
    browser.settle()
    assert shown() == listed("--unfold") != listed("--fold") and browser.text("#panel h2") == "step"
    for page in ("summary", "parallel"):
        browser.click(f"#tab-{page}")
        for position in browser.run(SOME_LINKS):
            check_link(browser, position)


def test_a_link_keeps_the_steps_made_since_it_was_drawn(browser, namesakes):
    browser.open(namesakes.path, "functions?name=step")
    browser.click("label[data-help^='Also lists'] input")
    browser.click("#callers a")
    assert "callers=1" in browser.view and browser.text("#panel h2") != "step"


def test_another_run_opens_the_same_of_two_namesakes(browser, shared, namesakes):
    both = write_report(shared, *namesakes.folders * 2, with_json=False)
    for file in ("namesakes.c", "second.c"):
        browser.open(both.path, f"functions?name=step&file={file}&run=0")
        browser.click("#run option:last-child")
        harness.wait_until(lambda: "run=1" in browser.view, "the other run")
        browser.settle()
        assert file in browser.text("#panel > p")


def test_another_run_opens_the_same_loop_though_its_lines_moved(browser, ov, build):
    moved = ov.dir / "two_loops.c"
    moved.write_text("\n" * 9 + (harness.PROGRAMS / "two_loops.c").read_text())
    # The loop that is the hotter in one run is the colder in the other.
    jobs = [[build("two_loops.c"), 3, 1], [build(moved), 1, 3]]
    both = write_report(ov, *(ov.collect(job, rate=1000).experiment for job in jobs), with_json=False)
    for page, row in [("loops", "[data-row='1']"), ("functions", "[data-row='2']")]:
        browser.open(both.path, f"{page}?run=0" + "&name=main" * (page == "functions"))
        browser.click(f"#{page} tr{row} td:nth-child(2)")
        assert "two_loops.c:10" in browser.text(f"#{page} [aria-selected=true]")
        browser.click("#run option:last-child")
        harness.wait_until(lambda: "run=1" in browser.view, "the other run")
        browser.settle()
        assert "two_loops.c:19" in browser.text(f"#{page} [aria-selected=true]")


def test_each_hot_spot_opens_its_own_of_two_namesakes(browser, namesakes):
    browser.open(namesakes.path)
    rows = [row for row, each in enumerate(browser.table("hottest")) if each["name"] == "step"]
    for row, file in zip(rows, ["namesakes.c", "second.c"], strict=True):
        browser.click(f"#hottest-{row} a")
        assert file in browser.text("#panel > p")
        browser.back()


def test_all_of_many_callees_are_listed(browser, ov):
    report = write_report(ov, made_up(ov, "job", 1, 1, 400), with_json=False)
    browser.open(report.path, "functions?name=solve")
    assert len(browser.all("#callees a")) > 80


def test_every_page_says_that_a_rank_was_killed(browser, awkward):
    browser.open(awkward.path)
    for page in pages(browser):
        browser.click(f"#tab-{page}")
        assert "rank 3" in browser.text("#warnings"), page


def test_heat_maps_keep_scripts_and_helpers_apart_from_workers(browser, awkward):
    browser.open(awkward.path, "topology?heat=active")
    rank = next(each for each in harness.processes(awkward.json) if each["rank"] == 2)
    label, share = browser.tooltip_at("#heat", 0.19, 80).splitlines()
    assert label == "rank 2, thread 0"
    assert number(share) == pytest.approx(rank["threads"][0]["active_pct"], abs=0.06)
    assert browser.tooltip_at("#heat", 0.26, 80).startswith("rank 2, helper thread 0")


def test_cores_show_numa_nodes_hardware_threads_and_every_thread_of_a_cpu(browser, awkward):
    browser.open(awkward.path, "topology")
    assert len(browser.all("#host-map > .level")) == 2 and len(browser.all("#host-map .level .level")) == 4
    # Ranks 0 and 1 share core 0, and the other two have the hardware threads of a core each.
    assert len(browser.all("#host-map .doubled")) == 3
    assert browser.text("#cpu-0").startswith("CPU 0") and browser.text("#cpu-0").endswith("+23")
    browser.click("#cpu-0")
    assert len(browser.text("#cpu-threads").partition("here: ")[2].split(", ")) == 25


def test_back_undoes_one_step_and_each_address_shows_the_same_rows(browser, awkward):
    browser.open(awkward.path, "functions")
    states = []
    for step in (
        lambda: browser.find("#functions-search").send_keys("kernel"),
        lambda: browser.click("#functions [aria-expanded=false] .twisty"),
        lambda: browser.click("#functions [aria-expanded=false] td:nth-child(2)"),
        lambda: browser.click("#functions [aria-selected=true] .twisty"),
        lambda: browser.click("#functions [aria-expanded=false]:not([aria-selected=true]) td:nth-child(2)"),
        lambda: (browser.click(".chooser summary"), browser.click(".choices input")),
    ):
        states.append((browser.view, browser.table("functions")))
        step()
    last = (browser.view, browser.table("functions"))
    for state in reversed(states):
        browser.back()
        assert (browser.view, browser.table("functions")) == state
    browser.open(awkward.path, last[0])
    assert browser.table("functions") == last[1]


def test_the_keyboard_keeps_its_place(browser, awkward):
    browser.open(awkward.path, "summary")
    browser.find("#hottest").send_keys(DOWN, ENTER)
    browser.settle()
    assert browser.run("return document.activeElement.id") in ("panel", "calls", "openmp")
    browser.back()
    assert browser.run("return document.activeElement.id") == "hottest"

    browser.open(awkward.path, "functions?name=refine")
    browser.press(ESCAPE)
    assert not browser.all("#panel") and browser.run("return document.activeElement.id") == "functions"

    browser.open(awkward.path, "timeline")
    browser.find("#time-chart").send_keys(RIGHT * 5)
    browser.back()
    assert browser.view == "timeline"


def test_a_flame_search_matches_names_only_and_can_be_exact(browser, awkward):
    browser.open(awkward.path, "flame?find=app")
    assert browser.text("#flame-matched") == "0.0% in 0 functions"
    browser.open(awkward.path, 'flame?find="refine"')
    share = harness.function(awkward.json, "refine")["with_callees_pct"]
    assert browser.text("#flame-matched") == f"{share:.1f}% in 1 function"
    browser.open(awkward.path, 'flame?find="kernel"')
    assert number(browser.text("#flame-matched")) == 0


def test_a_long_name_keeps_its_openmp_suffix_in_sight(browser, ov):
    name = "relax_" * 30 + " [OpenMP line 42]"
    browser.open(write_report(ov, made_up(ov, "job", 1, 1, 4, name), with_json=False).path, "functions")
    browser.find("#functions-search").send_keys("relax")
    browser.click("#functions tr[data-row] td")
    assert browser.run(IS_IN_SIGHT, "#functions td .name > .clipped + span")


def test_a_pause_is_not_drawn_like_a_sleep(browser, ov, build):
    program = build("busy.c")
    job = ov.collect(["sh", "-c", f"exec {program} 500"], options=["--delay", "0.25"])
    browser.open(write_report(ov, job.experiment, with_json=False).path, "timeline")
    assert "paused" in browser.tooltip_at("#time-chart", 0.1, 185)
    job = ov.collect(["sh", "-c", f"{program} 20; sleep 0.3"])
    browser.open(write_report(ov, job.experiment, with_json=False).path, "timeline")
    assert "asleep" in browser.text(".keys") and "paused" not in browser.text(".keys")


def test_a_study_shows_what_decides_and_keeps_the_view_in_another_run(browser, study):
    browser.resize(1280, 768)
    browser.open(study.path)
    browser.centre("#objects")
    assert browser.run(IS_IN_SIGHT, "#objects th[data-key$='16-ranks.potential_speedup_pct']")
    labels = [each.get_property("textContent") for each in browser.all("#speedup > text")]
    assert labels[labels.index("Workers") - 1] == "16"
    assert [each.text for each in browser.all("#run-categories a")] == [f"…{size}…" for size in range(1, 17)]

    browser.open(study.path, "functions?functions.search=re")
    browser.click("#functions tr[data-row] td")
    name = browser.text("#panel h2")
    browser.choose("run", "…2…")
    harness.wait_until(lambda: "run=1" in browser.view, "the other run")
    browser.settle()
    assert browser.text("#panel h2") == name and "functions.search=re" in browser.view


@pytest.mark.parametrize("browser", [("chromium", 420), ("firefox", 420)], ids=str, indirect=True)
def test_a_narrow_window_keeps_menus_and_the_chosen_row_in_sight(browser, awkward):
    browser.open(awkward.path, "functions")
    browser.click(".chooser summary")
    box = browser.run("return document.querySelector('.chooser > div').getBoundingClientRect().toJSON()")
    assert 0 <= box["left"] < box["right"] <= 420
    browser.click(".chooser summary")
    browser.click("#functions tbody tr:nth-child(15) td")
    browser.find("#panel")
    assert browser.run(IS_IN_SIGHT, "#functions [aria-selected=true]")

    browser.run(NOTE_TIME_LABELS)
    browser.click("#tab-timeline")
    labels = sorted(browser.run("return Object.values(timeLabels)"))
    assert len(labels) >= 2 and all(left[1] + 4 < right[0] for left, right in zip(labels, labels[1:]))
