"""Each export is read back through its schema, and must hold the same stacks and times as the report."""

import gzip
import importlib
import json
import runpy
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import harness

PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
SPEEDSCOPE_SCHEMA = harness.ROOT / "tests/node_modules/speedscope/dist/release/file-format-schema.json"
PERFETTO_SCHEMA = Path(__file__).with_name("perfetto_subset.proto")

pytestmark = pytest.mark.parametrize("clock", ["cpu", "wall"])


@pytest.fixture(scope="module")
def run(new_ov, build):
    return new_ov().collect(
        [build("report_sample.c", flags="-fopenmp")], rate=1000, options=["-e", "page-faults@1"]
    )


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        harness.lacking(f"the Python module {name}")


def need_file(path):
    if not path.exists():
        harness.lacking(path.name)
    return path


def export(run, name, clock):
    path = run.session.dir / f"export.{name}"
    run.text("--clock", clock, "-o", path)
    return path.read_bytes()


def decode(schema, message, data, folder):
    """Parses `data`, which must hold no field that the schema lacks."""
    need_module("google.protobuf")
    protoc = [harness.need("protoc"), f"-I{schema.parent}", f"--python_out={folder}"]
    subprocess.run([*protoc, need_file(schema)], check=True)
    decoded = runpy.run_path(str(folder / f"{schema.stem}_pb2.py"))[message].FromString(data)
    size = decoded.ByteSize()
    decoded.DiscardUnknownFields()
    assert decoded.IsInitialized() and decoded.ByteSize() == size
    return decoded


def folded_stacks(run, clock):
    stacks = Counter()
    for line in export(run, "folded", clock).decode().splitlines():
        frames, microseconds = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(microseconds)
    return stacks


def test_folded_adds_up_to_the_report(run, clock):
    stacks = folded_stacks(run, clock)
    report = run.report("--clock", clock)
    assert stacks.total() == round(report["total_time_s"] * 1e6)
    under_formula = sum(time for stack, time in stacks.items() if "=cmd()" in stack)
    assert under_formula == round(harness.function(report, "=cmd()")["with_callees_s"] * 1e6)
    assert any(stack[-1] == "[blocked]" for stack in stacks) == (clock == "wall")


def test_pprof(run, clock, tmp_path):
    profile = decode(PPROF_SCHEMA, "Profile", gzip.decompress(export(run, "pprof", clock)), tmp_path)
    strings = profile.string_table
    assert strings[0] == ""
    assert [(strings[kind.type], strings[kind.unit]) for kind in profile.sample_type] == [
        ("samples", "count"),
        ("page-faults", "count"),
        (clock, "microseconds"),
    ]
    functions = {function.id: strings[function.name] for function in profile.function}
    names = {location.id: functions[location.line[0].function_id] for location in profile.location}
    stacks, categories = Counter(), Counter()
    for sample in profile.sample:
        stacks[tuple(names[location] for location in reversed(sample.location_id))] += sample.value[2]
        categories[strings[sample.label[0].str]] += sample.value[2]
    assert stacks == folded_stacks(run, clock)
    report = run.report("--clock", clock)
    assert sum(sample.value[0] for sample in profile.sample) == report["quality"]["samples"]
    assert sum(sample.value[1] for sample in profile.sample) == report["events"][0]["count"]
    assert 100 * categories["Exe"] / stacks.total() == pytest.approx(report["categories_pct"]["Exe"])


def test_speedscope(run, clock):
    document = json.loads(export(run, "speedscope", clock))
    need_module("jsonschema").validate(document, json.loads(need_file(SPEEDSCOPE_SCHEMA).read_text()))
    profile, event = document["profiles"]
    assert event["endValue"] == sum(event["weights"]) == run.report()["events"][0]["count"]
    stacks = Counter()
    for frames, weight in zip(profile["samples"], profile["weights"], strict=True):
        stacks[tuple(document["shared"]["frames"][frame]["name"] for frame in frames)] += weight
    assert stacks == folded_stacks(run, clock)
    assert (profile["unit"], profile["endValue"]) == ("microseconds", stacks.total())


def test_perfetto(run, clock, tmp_path):
    packets = decode(PERFETTO_SCHEMA, "Trace", export(run, "perfetto", clock), tmp_path).packet
    names = {name.iid: name.name for name in packets[0].interned_data.event_names}
    tracks = {packet.track_descriptor.uuid: packet.track_descriptor.name for packet in packets}
    open_frames, latest, stacks = defaultdict(list), Counter(), Counter()
    threads, areas = Counter(), Counter()
    for packet in filter(lambda packet: packet.HasField("track_event"), packets):
        event = packet.track_event
        assert packet.timestamp >= latest[event.track_uuid]
        areas[event.track_uuid] += threads[event.track_uuid] * (packet.timestamp - latest[event.track_uuid])
        latest[event.track_uuid] = packet.timestamp
        frames = open_frames[event.track_uuid]
        if event.type == event.SLICE_BEGIN:
            frames.append(names[event.name_iid])
            stacks[tuple(frames)] += sum(
                one.uint_value for one in event.debug_annotations if one.name == "self_us"
            )
        elif event.type == event.SLICE_END:
            frames.pop()
        else:
            threads[event.track_uuid] = event.double_counter_value
    assert not any(open_frames.values())
    assert stacks == folded_stacks(run, clock)
    # The job and its one process each have this counter. It is scaled to the process's time, not by thread.
    report = run.report("--clock", clock)
    exe_s = report["total_time_s"] * report["categories_pct"]["Exe"] / 100
    of_job, of_process = [area / 1e9 for track, area in areas.items() if tracks[track] == "Exe"]
    assert of_job == of_process == pytest.approx(exe_s, rel=0.2)
