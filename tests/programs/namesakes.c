// namesakes: functions that are hard to link to. Compile it twice, once with -DSECOND, and link both: each
// half has a static function `step`. Each rank runs both, an inlined function, and a region in which threads
// sleep. A named region, an array and a file give every page of the report something to show.
#include <mpi.h>
#include <ovcollect.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "busy.h"

#ifdef SECOND
__attribute__((noipa)) static void step(void) {
  use_cpu(30);
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

void second_half(void) {
  step();
}
#else
void second_half(void);

__attribute__((noipa)) static void step(double ms) {
  use_cpu(ms);
}

__attribute__((always_inline)) static inline void prepare(double ms) {
  step(ms);
}

__attribute__((noipa)) static void doze(void) {
#pragma omp parallel num_threads(2)
  usleep(60000);
  usleep(1);
}

__attribute__((noipa)) static void save(void) {
  static char field[8 << 20];
  memset(field, 1, sizeof field);
  FILE* file = fopen("field", "w");
  fwrite(field, 1, 1 << 16, file);
  fclose(file);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ovcollect_begin("output");
  save();
  ovcollect_end("output");
  prepare(rank == 0 ? 160 : 60);
  second_half();
  doze();
  MPI_Finalize();
  return 0;
}
#endif
