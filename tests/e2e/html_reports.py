"""Writes HTML reports for the browser tests, and compares what they show with the JSON report."""

import base64
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import harness
import pytest
from browser import number

PAGES = ["summary", "functions", "flame", "timeline", "topology", "parallel", "workers", "loops"]
PAGES += ["regions", "memory", "io", "timings"]
HOSTILE = "</script><img src=x onerror=console.error(1)><!--"
MISPRINT = re.compile(r"(?<![A-Za-z_])(NaN|undefined|Infinity)(?![A-Za-z_])|\[object")
# WebDriver's codes for keys.
ENTER, SHIFT, ESCAPE, END, UP, RIGHT, DOWN = "\ue007\ue008\ue00c\ue010\ue013\ue014\ue015"


@dataclass
class Report:
    folders: list
    path: Path
    json: dict


def write_report(ov, *folders, options=(), with_json=True):
    path = ov.dir / f"report-{next(ov.serial)}.html"
    ov.cli("report", *folders, "--format", "html", "-o", path, *options)
    return Report(folders, path, ov.report(*folders, "--fold", *options) if with_json else {})


def made_up(ov, name, *shape):
    """See tests/support/made_up_job_main.cc."""
    program = harness.BUILD / "tests" / "made-up-job"
    if not program.exists():
        harness.lacking("a build with OVCOLLECT_TESTS")
    ov.run([program, ov.dir / name, *shape], root=True)
    harness.make_readable(ov.dir / name)
    return ov.dir / name


def unpacked(path):
    """All the data in a report file, as text."""
    parts = re.findall(r'id="part-[^"]*">([^<]*)<', path.read_text())
    return "".join(zlib.decompress(base64.b64decode(part)).decode() for part in parts)


def micros(text):
    value, unit = re.search(r"([\d.,]+) (µs|ms|s)\b", text).groups()
    return number(value) * {"µs": 1, "ms": 1e3, "s": 1e6}[unit]


def assert_same(shown, expected):
    """Compares each figure of a row with the JSON's, to the digits that are shown."""
    compared = 0
    for key, text in shown.items():
        value = expected
        for step in key.split("."):
            value = value.get(step, "absent") if isinstance(value, dict) else "absent"
        if value is None:
            assert text in ("?", "unknown"), key
        elif type(value) in (int, float) and "bytes" not in key:
            digits = len(text.split()[0].rstrip("%").partition(".")[2])
            assert number(text) == pytest.approx(value, abs=0.51 * 10**-digits), key
            compared += 1
    assert compared > 0, shown


def assert_rows(rows, expected):
    assert [row["name"] for row in rows] == [each["name"] for each in expected]
    assert rows
    for row, each in zip(rows, expected):
        assert_same(row, each)


def outermost(rows):
    return [row for row in rows if row["level"] == 1]
