// Each mode has one performance fault between two ranks. Usage: faults_mpi MODE
// A comment that starts with @ names its line for the tests.
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "busy.h"

// By the clock on the wall, so that the ranks keep their ratio on a busy machine.
__attribute__((noinline)) void work_for(double seconds) {
  for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) use_cpu(0.01);
}

static void* await_message(void* unused) {
  MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return unused;
}

int main(int argc, char** argv) {
  const char* mode = argv[argc - 1];
  int rank, provided;
  if (!strcmp(mode, "late")) usleep(1200000);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; !strcmp(mode, "uneven") && step < 3; ++step) {
    work_for(rank == 0 ? 0.2 : 0.6);
    MPI_Barrier(MPI_COMM_WORLD);  // @barrier
  }
  for (int step = 0; !strcmp(mode, "by_turns") && step < 4; ++step) {
    if (step % 2 == rank) work_for(0.2);
    MPI_Bcast(&provided, 1, MPI_INT, step % 2, MPI_COMM_WORLD);
  }
  if (!strcmp(mode, "helper")) {
    pthread_t helper;
    pthread_create(&helper, 0, await_message, 0);
    use_cpu(500);
    MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    pthread_join(helper, 0);
  }
  MPI_Finalize();
  return 0;
}
