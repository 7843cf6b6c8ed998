// Faults of MPI jobs.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

static void* await_message(void* unused) {
  for (int arrived = 0; fixed && !arrived; usleep(5000))
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &arrived, MPI_STATUS_IGNORE);
  MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  note_cpu_waits();
  return unused;
}

// The helper has to share the worker's CPU.
static void work_beside_helper(void) {
  pthread_t helper;
  bind_to(0);
  pthread_create(&helper, 0, await_message, 0);
  relax_grid(250);
  MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  pthread_join(helper, 0);
}

// The alarm stands for a batch system's time limit.
__attribute__((noinline)) void swap_edges(int other) {
  double own = 1, theirs;
  MPI_Barrier(MPI_COMM_WORLD);
  if (fixed) {
    MPI_Sendrecv(&own, 1, MPI_DOUBLE, other, 0, &theirs, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return;
  }
  alarm(4);
  MPI_Recv(&theirs, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @receive
  MPI_Send(&own, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  int rank, provided;
  if (is_pair("late_start") && !fixed) usleep(1200000);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is_pair("late_start")) relax_grid(150);
  if (is_pair("receive_first")) swap_edges(1 - rank);
  if (is_pair("polling_helper")) work_beside_helper();
  for (int step = 0; is_pair("uneven_ranks") && step < 2; ++step) {
    relax_grid(fixed ? 120 : rank == 0 ? 40 : 200);
    MPI_Barrier(MPI_COMM_WORLD);  // @barrier
  }
  for (int step = 0; is_pair("ranks_by_turns") && step < 4; ++step) {
    relax_grid(fixed ? 50 : step % 2 == rank ? 100 : 0);
    MPI_Bcast(&provided, 1, MPI_INT, step % 2, MPI_COMM_WORLD);  // @broadcast
  }
  MPI_Finalize();
  return 0;
}
