// All ranks write one file through MPI-IO, and each writes one of its own.
#include <mpi.h>
#include <stdio.h>

static char data[1000];

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (int i = 0; i < 10; ++i)
    MPI_File_write_at(file, (10 * rank + i) * 1000, data, 1000, MPI_CHAR, MPI_STATUS_IGNORE);  // @write
  MPI_File_close(&file);

  char name[32];
  snprintf(name, sizeof name, "run7.rank%d.h5", rank);
  FILE* const own = fopen(name, "w");
  fputs("own", own);
  fclose(own);
  return MPI_Finalize();
}
