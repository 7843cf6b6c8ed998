// Like mpi4py, it ends MPI in a tail call, which hides who the caller is.
#include <mpi.h>

int start(void) {
  return MPI_Init(0, 0) != MPI_SUCCESS;
}

int stop(void) {
  return MPI_Finalize();
}

int is_stopped(void) {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag;
}
