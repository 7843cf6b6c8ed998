// Reaches MPI only at run time. Usage: loader deepbind PLUGIN, loader handle LIBMPI, or loader probe.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern int MPI_Init(int*, char***) __attribute__((weak));

int main(int argc, char** argv) {
  if (strcmp(argv[1], "probe") == 0) {
    const int found = MPI_Init || dlsym(RTLD_DEFAULT, "PMPI_Init") || dlsym(RTLD_DEFAULT, "MPI_Send");
    return puts(found ? "MPI" : "no MPI") < 0;
  }
  if (strcmp(argv[1], "deepbind") == 0)
    return ((int (*)(void))dlsym(dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND), "run"))();

  const int mpich_world = 0x44000000;
  void* const mpi = dlopen(argv[2], RTLD_LAZY);
  int (*const barrier)(int) = dlsym(mpi, "MPI_Barrier");
  usleep(500000);
  ((int (*)(int*, char***))dlsym(mpi, "MPI_Init"))(&argc, &argv);
  for (int i = 0; i < 7; ++i) barrier(mpich_world);
  return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
