"""What the tests of MPI's counts share, for every MPI library."""

import harness

RANKS = 3
# For tests/programs/mpi/traffic.c: calls and bytes sent, over its three ranks.
TRAFFIC = {
    "MPI_Irecv": (3, 0),
    "MPI_Isend": (3, 3 * 80),
    "MPI_Waitall": (3 * 5, 0),
    "MPI_Barrier": (6, 0),
    "MPI_Ssend": (1, 12),
    "MPI_Recv": (2, 0),
    "MPI_Send": (3, 0),
    "MPI_Send_init": (3, 0),
    "MPI_Startall": (3 * 4, 3 * 4 * 40),
    "MPI_Sendrecv": (3 * 2, 64 + 128),
    "MPI_Comm_split": (3 * 3, 0),
    "MPI_Bcast": (3, 3 * 28),
    "MPI_Allreduce": (3, 3 * 16),
    "MPI_Gather": (3, 3 * 16),
    "MPI_Scatterv": (3, 24),
    "MPI_Allgatherv": (3, 48),
    "MPI_Alltoall": (3, 3 * 24),
    "MPI_Alltoallv": (3, 3 * 24),
    "MPI_Alltoallw": (3, 3 * 7),
    "MPI_Reduce_scatter": (3, 3 * 48),
    "MPI_Iallreduce": (3, 3 * 48),
    "MPI_Neighbor_alltoall": (3, 4 * 12),
    "MPI_Reduce": (3, 40),
    "MPI_Issend": (1, 9),
    "MPI_Wait": (4, 0),
    "MPI_Put": (3, 3 * 32),
    "MPI_Get": (3, 0),
    "MPI_Get_accumulate": (3, 3 * 16),
    "MPI_Win_fence": (3 * 2, 0),
    "MPI_File_write_at_all": (3, 3 * 800),
    "MPI_File_read_at": (3, 0),
    "MPI_Sendrecv_replace": (3 * 1500, 3 * 1500 * 4),
    "MPI_Bsend": (3, 0),
    "MPI_Iprobe": (3, 0),
}
VERSION_4 = {"MPI_Scan_c": (3, 3 * 88), "MPI_Exscan_init": (3, 0), "MPI_Start": (3 * 2, 3 * 2 * 24)}
RECEIVED = {"MPI_Recv": 12 + 9, "MPI_Get": 3 * 48, "MPI_File_read_at": 3 * 400, "MPI_Irecv": None}
MESSAGES = {
    **{(rank, rank): (1500, 6000) for rank in range(3)},
    (0, 1): (1 + 1, 80 + 128),
    (0, 2): (1 + 4 + 1 + 1, 12 + 160 + 64 + 9),
    (1, 0): (4, 160),
    (1, 2): (1, 80),
    (2, 0): (1, 80),
    (2, 1): (4, 160),
}


def calls_of(report):
    return {call["name"]: call for call in report["mpi_calls"]}


def marked_line(source, mark):
    lines = (harness.PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f" @{mark}"))


def assert_traffic(run):
    calls = calls_of(run.report("--view", "mpi"))
    expected = TRAFFIC | (VERSION_4 if "version 4" in run.stdout else {})
    assert {name: (calls[name]["calls"], calls[name]["bytes_sent"]) for name in expected} == expected
    assert {name: calls[name]["bytes_received"] for name in RECEIVED} == RECEIVED
    assert calls["MPI_Sendrecv"]["sizes"] == [
        {"max_bytes": 0, "calls": 2},
        {"max_bytes": 64, "calls": 2},
        {"max_bytes": 128, "calls": 2},
    ]
    for name in expected:
        assert sum(site["calls"] or 0 for site in calls[name]["sites"]) == calls[name]["calls"]
        assert all(site["file"].endswith("traffic.c") for site in calls[name]["sites"])

    report = run.report("--view", "messages")
    assert {(row["from"], row["to"]): (row["count"], row["bytes"]) for row in report["messages"]} == MESSAGES
    assert report["message_totals"]["on_host_bytes_pct"] == 100
