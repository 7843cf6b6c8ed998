// A plugin that brings its own MPI.
#include <mpi.h>

int start(void) {
  return MPI_Init(0, 0);
}

int sum(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

int stop(void) {
  return MPI_Finalize();
}
