"""Stacks are whole, and hold the right callers, whatever unwind information the code has."""

import platform

import harness
import pytest

NO_EH_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
BUILDS = {
    "eh_frame": "",
    "debug_frame": NO_EH_FRAME,
    "compressed_debug_frame": f"{NO_EH_FRAME} -gz -fno-omit-frame-pointer",
    "frame_pointers": f"{NO_EH_FRAME} -g0 -fno-omit-frame-pointer",
    "no_index": "-Wl,--no-eh-frame-hdr -fno-omit-frame-pointer",
    "nothing": f"{NO_EH_FRAME} -g0",
}


def stacks_of(ov, command, leaf):
    """The stacks that end in `leaf`, which must have most of the time."""
    stacks = ov.collect(command, rate=2000).stacks()
    found = [stack for stack in stacks if stack[-1] == leaf]
    assert sum(stacks[stack] for stack in found) > 0.5 * sum(stacks.values()), stacks
    return found


def from_main(stack):
    assert "main" in stack and "[truncated]" not in stack, stack
    return stack[stack.index("main"):]


@pytest.mark.parametrize("kind", [kind for kind in BUILDS if kind != "nothing"])
def test_realigned_frames_under_a_signal_handler(ov, build, kind):
    for stack in stacks_of(ov, [build("frames.c", flags=BUILDS[kind]), "shapes"], "leaf"):
        assert from_main(stack)[:3] == ("main", "shapes", "interrupted")
        assert stack[-5:] == ("handler", "checked", "realigned", "spin", "leaf")


@pytest.mark.parametrize("kind", BUILDS)
def test_functions_that_never_return(ov, build, kind):
    for stack in stacks_of(ov, [build("frames.c", flags=BUILDS[kind]), "no_return"], "leaf"):
        if kind == "nothing":  # Nothing says where the frame ends. No caller may be made up.
            assert stack[-4:] == ("[truncated]", "last", "spin", "leaf")
        else:
            assert from_main(stack) == ("main", "no_return", "last", "spin", "leaf")


def test_code_with_no_tables_and_no_frame_pointers(ov, build):
    for stack in stacks_of(ov, [build("frames.c", flags=BUILDS["nothing"]), "long_cycles"], "leaf"):
        assert from_main(stack)[:4] == ("main", "long_cycles", "cycle", "outer")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is x86-64")
def test_generated_code_has_its_callers_and_callees(ov, build):
    stacks = ov.collect([build("frames.c"), "generated"], rate=2000).stacks()
    inside = {from_main(stack) for stack in stacks if "[generated code]" in stack}
    path = ("main", "generated", "[generated code]")
    assert {path, (*path, "leaf")} <= inside and all(stack[:3] == path for stack in inside)


def test_two_thousand_frames_of_recursion_through_forty_functions(ov, build):
    for stack in stacks_of(ov, [build("frames.c"), "long_cycles"], "leaf"):
        assert from_main(stack)[:3] == ("main", "long_cycles", "cycle") and len(stack) < 100


def test_stacks_stay_whole_while_another_thread_forks(ov, build):
    stacks = ov.collect([build("frames.c"), "forks"], rate=10_000).stacks()
    assert any("sampled_beside_forks" in stack for stack in stacks)
    assert not [stack for stack in stacks if "[truncated]" in stack]


def test_go_functions_have_their_names_and_callers(ov, build):
    program = build.folder / "goroutines"
    build.folder.mkdir(exist_ok=True)
    command = [harness.need("go"), "build", "-o", program, harness.PROGRAMS / "goroutines.go"]
    ov.run(command, root=True, env={"GOCACHE": build.folder / "go-cache", "CGO_ENABLED": 1})
    stacks = ov.collect([program], rate=1000).stacks()
    in_go = [stack for stack in stacks if stack[-1] == "main.(*grid).relax"]
    in_c = [stack for stack in stacks if "in_c" in stack]
    assert in_go and in_c, stacks
    assert all("runtime.goexit" in stack and stack[-2] == "main.solve" for stack in in_go), in_go
    assert all({"runtime.goexit", "main.main"} <= set(stack) for stack in in_c), in_c
    assert not [stack for stack in in_go + in_c if "[truncated]" in stack]
