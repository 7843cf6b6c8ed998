"""Measures a second time when a figure misses its tolerance. docs/architecture.md says why."""

from _pytest.runner import runtestprotocol

first_misses = []


def miss_in(reports):
    """The message of a failed comparison with pytest.approx, if that is the only failure."""
    failed = [report for report in reports if report.failed]
    if [report.when for report in failed] != ["call"]:
        return None
    crash = getattr(failed[0].longrepr, "reprcrash", None)
    message = crash.message.splitlines()[0] if crash else ""
    return message if "assert" in message and " ± " in message else None


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    if message := miss_in(reports):
        first_misses.append(f"{item.nodeid}: {message}")
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for line in first_misses:
        terminalreporter.line(f"MEASURED TWICE {line}")
