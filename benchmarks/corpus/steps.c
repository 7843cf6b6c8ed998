// A time-stepping program that now and then rebuilds a table that it could keep.
#include <mpi.h>
#include "corpus.h"

__attribute__((noinline)) void advance(void) {
  use_cpu(3);
}

__attribute__((noinline)) void rebuild_table(void) {
  use_cpu(60);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int step = 0; step < 100; ++step) {
    if (step % 30 == 29 && !fixed) rebuild_table();
    advance();
    double change = 1, largest;
    MPI_Allreduce(&change, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
