"""What counting the calls on files costs."""

import os
from typing import Iterator

from bench import Bench, Figure, row


def file_calls(bench: Bench) -> Iterator[list[str]]:
    """the time added to a call on a file, beside Darshan if DARSHAN_LIBRARY names its libdarshan.so"""
    tools: dict[str, list[object]] = {}
    tools["ovcollect"] = [bench.ovcollect, "-q", "--replace", "-o", "files", "--"]
    if library := os.environ.get("DARSHAN_LIBRARY"):
        log = bench.folder / "darshan.log"
        tools["Darshan"] = [f"LD_PRELOAD={library}", "DARSHAN_ENABLE_NONMPI=1", f"DARSHAN_LOGFILE={log}"]
    times: dict[str, dict[str, Figure]] = {}
    for _ in range(9):
        for tool, prefix in tools.items():
            (bench.folder / "darshan.log").unlink(missing_ok=True)
            for line in bench.run([*prefix, bench.program("file_calls")]).output.splitlines():
                calls, *found = line.split()
                for name, time in zip(["none", tool], found):
                    times.setdefault(calls, {}).setdefault(name, Figure([])).values.append(float(time))
    for calls, added in times.items():
        bare = added.pop("none")
        names = " and ".join(f"`{name}`" for name in calls.rstrip("*").split("+"))
        file = "4,000 files in turn" if calls.endswith("*") else "a file"
        what = f"Added to {names} on {file} ({bare.median:,.0f} ns bare)"
        yield row(what, added.pop("ovcollect"), "ns", 60 if calls == "pwrite" else None, added)
