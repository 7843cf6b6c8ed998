"""Runs the commands of docs/tutorial.md as they stand, and checks what its text says of them."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, lacking, make_readable, need


def test_the_tutorial_finds_and_fixes_the_imbalance(ov):
    need("mpirun", "mpicc")
    if not (BUILD / "examples" / "heat").exists():
        lacking("the example, which needs MPI")
    build = ov.mkdir("build")
    (build / "bin").symlink_to(ov.tree / "bin")
    shutil.copy(BUILD / "examples" / "heat", ov.mkdir("build/examples"))
    shutil.copy(ROOT / "examples" / "heat.c", ov.mkdir("examples"))
    make_readable(ov.dir)

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    assert len(blocks) == 9
    run = ov.run(["bash", "-ec", "".join(blocks)], env={"OMPI_MCA_rmaps_base_oversubscribe": "1"})

    totals = re.findall(r"total heat (\S+) after 1500 steps", run.stdout)
    assert len(totals) == 3 and totals[0] == totals[1]
    assert float(totals[2]) == pytest.approx(float(totals[0]))
    before, after = ov.report(ov.dir / "before"), ov.report(ov.dir / "after")
    assert before["efficiency"]["rank_balance"] == pytest.approx(0.55, abs=0.12)
    assert after["efficiency"]["rank_balance"] > 0.8
    assert "rank_imbalance" in [finding["id"] for finding in before["findings"]]
    assert (before["mpi_calls"][0]["name"], before["mpi_calls"][0]["max_rank"]) == ("MPI_Sendrecv", 1)
    assert ov.report(ov.dir / "before", "--rank", "0")["functions"][0]["name"].startswith("react")
    assert ov.report(ov.dir / "before", "--view", "mpi")["delays"][0]["name"].startswith("react")
    hottest = ov.report(ov.dir / "after", "--view", "loops")["loops"]
    vectorised = ov.report(ov.dir / "native", "--view", "loops")["loops"]
    assert (hottest[0]["first_line"], hottest[0]["vector_pct"]) == (87, 0)
    assert next(loop for loop in vectorised if loop["function"].startswith("react"))["vector_pct"] > 90
    changes = ov.report(ov.dir / "before", ov.dir / "after")["functions"]
    # On a busy machine, the waiting in MPI can change more.
    first = next(each for each in changes if not each["name"].startswith("MPI_"))
    assert first["name"].startswith("react")
    assert first["slowest_thread_change_s"] < 0 and not first["within_sampling_error"]
    assert not [each for each in changes if each["name"].startswith("mca_")]
    assert (ov.dir / "before.html").read_text().lower().startswith("<!doctype html>")
    assert [each["name"] for each in ov.report(ov.dir / "study")["runs"]] == ["1x1", "2x1"]
