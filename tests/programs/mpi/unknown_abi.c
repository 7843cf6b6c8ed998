// With -DLIBRARY, an MPI of a binary interface that nobody knows. Otherwise a program that uses it.
#include <stdlib.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Send(const void* from, int count, int type, int to, int tag, int group);
int MPI_Finalize(void);

#ifdef LIBRARY
#define DEFINE(name, parameters, result) \
  int PMPI_##name parameters {           \
    return result;                       \
  }                                      \
  int MPI_##name parameters __attribute__((weak, alias("PMPI_" #name)));

DEFINE(Init, (int* argc, char*** argv), 0)
DEFINE(Finalize, (void), 0)
DEFINE(Send, (const void* from, int count, int type, int to, int tag, int group),
       count + type + to + tag + group - 15)
// Nothing may be asked of it.
DEFINE(Comm_rank, (void), (abort(), 1))
DEFINE(Type_size_x, (void), (abort(), 2))
DEFINE(Get_processor_name, (void), (abort(), 3))
#else
int main(int argc, char** argv) {
  int errors = MPI_Init(&argc, &argv);
  for (int i = 0; i < 6; ++i) errors |= MPI_Send(argv, 1, 2, 3, 4, 5);
  return errors | MPI_Finalize();
}
#endif
