// exchanges COUNT BYTES MIB: rank 0 sends COUNT messages of BYTES to rank 1, and each rank touches MIB of
// memory.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int bytes = atoi(argv[2]);
  const size_t size = bytes + ((size_t)atoi(argv[3]) << 20);
  char* buffer = memset(malloc(size), 1, size);
  for (int i = 0; i < atoi(argv[1]); ++i) {
    if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (argc <= 4) MPI_Finalize();  // A fourth argument makes it fail to.
  return 0;
}
