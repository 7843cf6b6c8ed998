// A set-up and then steps, which share a solver. It prints when the set-up ended, and when the steps did, in
// seconds from the start of main. With -DWITH_MPI each of the two makes its own number of MPI calls.
#include <ovcollect.h>
#include <stdio.h>

#include "busy.h"

#ifdef WITH_MPI
#include <mpi.h>
#define SYNCHRONISE() MPI_Barrier(MPI_COMM_WORLD)
#else
#define SYNCHRONISE()
#endif

volatile int sink;

__attribute__((noipa)) void sweep(int is_first) {
  const double end = thread_cpu_ms() + (is_first ? 200 : 20);
  while (is_first && thread_cpu_ms() < end) {
    for (int i = 0; i < 200000; ++i) sink = i;  // FIRST
  }
  while (!is_first && thread_cpu_ms() < end) {
    for (int i = 0; i < 200000; ++i) sink += 2;  // LATER
  }
}

__attribute__((noipa)) void setup(void) {
  sweep(1);
  for (int i = 0; i < 3; ++i) SYNCHRONISE();
  sink = 0;
}

__attribute__((noipa)) void step(void) {
#pragma omp parallel num_threads(2)
  {
    sweep(0);
    sink = 0;
  }
  SYNCHRONISE();
  sink = 0;
}

int main(void) {
  const double start = wall_s();
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
#endif
  setup();
  const double middle = wall_s();
  for (int i = 0; i < 10; ++i) {
    if (i >= 6) ovcollect_begin("late");
    step();
    if (i >= 6) ovcollect_end("late");
  }
  printf("%f %f\n", middle - start, wall_s() - start);
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}
