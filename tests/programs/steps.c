// Usage: steps CASE. A set-up, and 200 steps that each have an inner solver. Prints what its own clock says.
//   slow      five steps do far more work
//   starved   five steps share their CPU with a busy thread, and do no more work
//   drift     the steps grow longer
//   script    the steps are one command of ten, each of which ends in a reduction
//   late      the last steps all do more work
//   phases    the steps are two runs of one loop, with other work between them
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "busy.h"

#ifndef _OPENMP
#include <mpi.h>
#endif

#define FUNCTION __attribute__((noipa)) void

static volatile int after_call, is_starving;

FUNCTION work(double ms) {
  use_cpu(ms);
}

FUNCTION remesh(void) {
  use_cpu(50);
}

// Ends in a parallel region or a reduction.
#ifdef _OPENMP
#define WORK_TOGETHER(ms) _Pragma("omp parallel num_threads(2)") work(ms)
#else
#define WORK_TOGETHER(ms) \
  work(ms), MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD)
#endif

FUNCTION solve(int iterations) {
  for (int i = 0; i < iterations; ++i) {
    WORK_TOGETHER(0.1);
  }
}

FUNCTION finish_step(double ms) {
  WORK_TOGETHER(ms);
  after_call = 0;
}

FUNCTION write_output(void) {
  WORK_TOGETHER(0.1);
  after_call = 0;
}

static void* take_cpu(void* unused) {
  while (is_starving) continue;
  return unused;
}

// Lets another thread have this one's CPU for 60 ms, by a call that no wrapper sees.
FUNCTION starve(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t rival;
  is_starving = 1;
  pthread_create(&rival, NULL, take_cpu, NULL);
  for (const double end = wall_s() + 0.06; wall_s() < end;) syscall(SYS_sched_yield);
  is_starving = 0;
  pthread_join(rival, NULL);
}

FUNCTION run_steps(const char* how, int count) {
  for (int step = 0; step < count; ++step) {
    if (step % 37 == 36 && strcmp(how, "slow") == 0) remesh();
    if (step % 37 == 36 && strcmp(how, "starved") == 0) starve();
    if (step >= 360 && strcmp(how, "late") == 0) work(12);
    solve(2);
    finish_step(strcmp(how, "drift") == 0 ? 0.2 + step * 0.025 : 0.5);
    if (step % 10 == 9) write_output();
  }
}

FUNCTION run_script(void) {
  for (volatile int command = 0; command < 10; ++command) {
    if (command == 5) run_steps("", 200);
    WORK_TOGETHER(0);
  }
}

int main(int argc, char** argv) {
#ifndef _OPENMP
  MPI_Init(&argc, &argv);
#endif
  work(100);
  const double start = wall_s();
  const int runs = strcmp(argv[argc - 1], "phases") == 0 ? 2 : 1;
  for (volatile int run = 0; run < runs; ++run) {
    if (run > 0) work(150);
    if (strcmp(argv[argc - 1], "script") == 0) {
      run_script();
    } else {
      run_steps(argv[argc - 1], (strcmp(argv[argc - 1], "late") == 0 ? 400 : 200) / runs);
    }
  }
  printf("stepping %.6f\n", wall_s() - start);
#ifndef _OPENMP
  MPI_Finalize();
#endif
}
