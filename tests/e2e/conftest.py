"""Fixtures for the end-to-end tests. harness.py and cluster.py have the classes behind them.

    def test_split(ov, build, engine):
        run = ov.collect([build("split.c"), 2], engine=engine)
        assert run.report()["functions"][0]["name"] == "sixty"
"""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "cluster", "hazards", "html_reports", "mpi_checks")

import cluster  # noqa: E402
import harness  # noqa: E402
from browser import Chromium, Firefox  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def ordinary_signals():
    """Under nohup or `&` some signals are ignored, and programs inherit that. A handler ends at exec."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def scratch():
    """A folder for the session that the unprivileged user can read, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp(prefix="ovtest-"))
    folder.chmod(0o755)
    yield folder
    if os.environ.get("OVCOLLECT_KEEP"):
        print(f"\nkept {folder}")
    else:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def tree(scratch):
    """A copy of the built bin/ and lib/, since the checkout may be out of the unprivileged user's reach."""
    return harness.stage_tree(scratch / "tree")


@pytest.fixture(scope="session")
def build(scratch):
    """build("name.c", ...) compiles from tests/programs, once per session. See harness.Compiler."""
    return harness.Compiler(scratch / "programs")


@pytest.fixture(scope="session")
def new_ov(scratch, tree):
    """Makes a harness.Session in a new folder, for fixtures that share one run between tests."""
    sessions = []

    def make(name="shared"):
        sessions.append(harness.Session(tree, Path(tempfile.mkdtemp(prefix=name + "-", dir=scratch))))
        return sessions[-1]

    yield make
    for session in sessions:
        session.close()


@pytest.fixture
def ov(new_ov):
    """A harness.Session of this test's own."""
    session = new_ov("test")
    yield session
    session.close()


@pytest.fixture(params=harness.ENGINES)
def engine(request):
    """Runs the test once under each engine."""
    harness.need_engine(request.param)
    return request.param


@pytest.fixture(scope="session")
def hosts(new_ov):
    """A cluster.Cluster: the hosts login, node1, node2 and node3."""
    return cluster.Cluster(new_ov("cluster"))


@pytest.fixture
def on_cluster(hosts, ov):
    """A session on the cluster's login host, from which Open MPI and `hosts.ssh` reach the others."""
    return hosts.enter(ov)


@pytest.fixture(scope="session")
def slurm(hosts):
    """A cluster.Slurm whose nodes are node1 and node2, with four CPUs each."""
    return cluster.Slurm(hosts)


@pytest.fixture
def on_slurm(slurm, ov):
    """A session on the login host, where srun and sbatch work. Its jobs are cancelled when the test ends."""
    yield slurm.enter(ov)
    slurm.cancel_all()


@pytest.fixture(scope="session")
def browsers():
    """Gives the browser of a name, which is started when it is first wanted."""
    started = {}

    def get(name):
        if name not in started:
            started[name] = {"chromium": Chromium, "firefox": Firefox}[name]()
        return started[name]

    yield get
    for each in started.values():
        each.driver.quit()


@pytest.fixture
def browser(browsers, request):
    """A browser.Browser: Chromium, unless the test has the indirect parameter (name, width)."""
    name, width = getattr(request, "param", ("chromium", 1366))
    opened = browsers(name)
    opened.resize(width, 768)
    yield opened
    assert opened.complaints() == []
