// scaling SHARED_MS REPEATED_MS: the workers divide the first, and each rank's main thread does the second
// whole. Built with -DWITH_MPI, or with -fopenmp, or neither.
#include <stdio.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

#include "busy.h"

__attribute__((noipa)) void shared_work(double ms) {
  use_cpu(ms);
}

__attribute__((noipa)) void repeated_work(double ms) {
  use_cpu(ms);
}

int main(int argc, char** argv) {
  int workers = 1;
  if (argc != 3) return 2;
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &workers);
#endif
#ifdef _OPENMP
  workers *= omp_get_max_threads();
#endif
  printf("%d workers share %s\n", workers, argv[1]);
#pragma omp parallel
  shared_work(atof(argv[1]) / workers);
  repeated_work(atof(argv[2]));
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
