"""How often a job asks the file system about its experiment folder. A parallel file system feels each one."""

import re

import harness

CALL = re.compile(r"^\d+ +(\w+)\((.*)")


def metadata_operations(ov, program, ranks, milliseconds):
    """Every call that names a path in the experiment, from any process of a job."""
    trace = ov.dir / "trace"
    rank = 'OMPI_COMM_WORLD_RANK=$i OMPI_COMM_WORLD_SIZE=$1 "$2" $3 &'
    launcher = ov.script("ranks", f"for i in $(seq 0 $(($1 - 1))); do {rank} done; wait")
    line, experiment = ov.collect_command([launcher, ranks, program, milliseconds], engine="timer")
    ov.run([harness.need("strace"), "-f", "-qq", "--seccomp-bpf", "-e", "trace=%file", "-o", trace, *line])
    assert len(harness.ranks(ov.report(experiment))) == ranks
    calls = [call.groups() for call in map(CALL.match, trace.read_text().splitlines()) if call]
    # Whether the shell and its children get a sample, and so a file, is chance.
    return [(name, rest) for name, rest in calls if f'"{experiment}/' in rest and "/process-" not in rest]


def on_rank_files(operations):
    return [name for name, arguments in operations if "/rank" in arguments]


def test_a_rank_of_a_short_job_costs_at_most_six(ov, build):
    program = build("busy.c")
    few, many = (metadata_operations(ov, program, ranks, 30) for ranks in (2, 10))
    assert 10 <= len(on_rank_files(many)) <= 3 * 10
    assert len(many) - len(few) <= 6 * 8


def test_checkpoints_add_none(ov, build):
    # The file is made, and at the end a snapshot is made and renamed over it.
    assert len(on_rank_files(metadata_operations(ov, build("busy.c"), 1, 2500))) == 3
