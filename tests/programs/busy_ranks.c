// busy_ranks MS [spawn | VARIABLE...]: every OpenMP thread of every rank uses that much CPU time. Each rank
// first prints its number, its host and the variables. `spawn` starts two more ranks, as a world of their
// own.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "busy.h"

__attribute__((noipa)) void rank_work(double ms) {
  use_cpu(ms);
}

int main(int argc, char** argv) {
  int rank, provided;
  char host[256];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  gethostname(host, sizeof host);
  printf("%d %s", rank, host);
  for (int i = 2; i < argc; ++i) printf(" %s", getenv(argv[i]) ? getenv(argv[i]) : "unset");
  printf("\n");
  fflush(stdout);

  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  if (argc > 2 && strcmp(argv[2], "spawn") == 0) {
    char* arguments[] = {argv[1], NULL};
    MPI_Comm_spawn(argv[0], arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  }
#pragma omp parallel
  rank_work(atof(argv[1]));

  if (others != MPI_COMM_NULL) MPI_Comm_disconnect(&others);
  MPI_Finalize();
  return 0;
}
