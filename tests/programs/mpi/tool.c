// Another PMPI tool, which counts the calls that it gets.
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm group) {
  const int result = PMPI_Allreduce(from, to, count, type, operation, group);
  ++calls;
  return result;
}

int MPI_Pcontrol(int level, ...) {
  return MPI_SUCCESS;
}

int MPI_Finalize(void) {
  printf("tool saw %d\n", calls);
  return PMPI_Finalize();
}
