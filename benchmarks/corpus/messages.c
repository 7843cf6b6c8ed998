// Faults in how ranks exchange messages.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <mpi.h>

enum { values = 1500000, grid_bytes = 32 << 20, halo_bytes = 16 << 10 };

static int rank;

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

__attribute__((noipa)) void refine_cells(double ms) {
  use_cpu(ms + 1e-9);
}

// The ranks take turns to refine, so their totals are equal.
static void refine_by_turns(void) {
  for (int step = 0, mine = 0, theirs; step < 8; ++step) {
    relax_grid(10);
    refine_cells(fixed ? 25 : step % 2 == rank ? 50 : 0);
    MPI_Sendrecv(&mine, 1, MPI_INT, 1 - rank, 0, &theirs, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

// To the rank itself, so that the time doesn't depend on whether both ranks have a CPU at the same moment.
__attribute__((noinline)) void send_values(const float* from, float* to) {
  const int at_once = fixed ? values : 1;
  for (int i = 0; i < values; i += at_once) {
    MPI_Request request;
    MPI_Irecv(to + i, at_once, MPI_FLOAT, rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(from + i, at_once, MPI_FLOAT, rank, 0, MPI_COMM_WORLD);  // @values
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

__attribute__((noinline)) int swap_halo(const char* from, char* to) {
  const int n = fixed ? halo_bytes : grid_bytes;
  MPI_Status status;
  MPI_Sendrecv(from, n, MPI_BYTE, rank, 0, to, n, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &status);  // @halo
  return status.MPI_TAG;
}

int main(int argc, char** argv) {
  char* const from = memset(malloc(2 * grid_bytes), 1, is_pair("late_sender") ? 0 : 2 * grid_bytes);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is_pair("late_sender")) refine_by_turns();
  if (is_pair("value_by_value")) {
    relax_grid(120);
    send_values((float*)from, (float*)(from + grid_bytes));
  }
  for (int step = 0; is_pair("whole_array") && step < 60; ++step) {
    relax_grid(2);
    swap_halo(from, from + grid_bytes);
  }
  MPI_Finalize();
  return 0;
}
