// A solver that brings stubs in place of MPI, as sequential MUMPS does.
#include <stdio.h>

int MPI_Init(int* argc, char*** argv) {
  return puts("stub init") < 0;
}

int MPI_Initialized(int* flag) {
  return *flag = 0;
}

int MPI_Finalize(void) {
  return puts("stub finalize") < 0;
}

void solve(void) {
  int flag;
  MPI_Initialized(&flag);
  MPI_Init(NULL, NULL);
  MPI_Finalize();
  fflush(stdout);
}
