// Usage: named_regions CASE. Prints what its own clock says of some regions, as "NAME SECONDS".
#include <ovcollect.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "busy.h"

#ifdef WITH_MPI
#include <mpi.h>
#endif

#define FUNCTION __attribute__((noinline)) void

static volatile int after_call;  // Keeps a last call from becoming a jump.

FUNCTION usual_work(double ms) {
  use_cpu(ms);
}

FUNCTION rare_work(double ms) {
  use_cpu(ms);
}

FUNCTION start_timer(const char* name) {
  ovcollect_begin(name);
  after_call = 0;
}

FUNCTION team_work(void) {
#pragma omp parallel num_threads(2)
  {
    usual_work(40);
    ovcollect_begin("member");
    rare_work(20);
    ovcollect_end("member");
  }
  after_call = 0;
}

FUNCTION nest(void) {
  const double before = wall_s();
  ovcollect_begin("outer");
  const double begun = wall_s();
  use_cpu(40);
  start_timer("inner");
  usual_work(40);
  ovcollect_end("inner");
  ovcollect_begin("team");
  team_work();
  ovcollect_end("team");
  const double ending = wall_s();
  ovcollect_end("outer");
  printf("least %.9f\nmost %.9f\n", ending - begun, wall_s() - before);
  rare_work(30);
  after_call = 0;
}

FUNCTION recurse(int depth) {
  ovcollect_begin("level");
  if (depth > 1) recurse(depth - 1);
  if (depth == 1) {
    ovcollect_begin("leaf");
    ovcollect_end(NULL);
    usual_work(40);
  }
  ovcollect_end("level");
}

static void* forget_end(void* unused) {
  ovcollect_begin("never ended");
  usual_work(20);
  return unused;
}

FUNCTION mismatch(void) {
  ovcollect_end("never begun");
  ovcollect_begin("first");
  ovcollect_begin("second");
  ovcollect_end("first");
  rare_work(30);
  ovcollect_end("second");
  for (int i = 0; i < 5000; ++i) {
    ovcollect_begin("step");
    ovcollect_begin("returns early");
    ovcollect_end("step");
  }
  pthread_t thread;
  pthread_create(&thread, NULL, forget_end, NULL);
  pthread_join(thread, NULL);
  usual_work(30);
  after_call = 0;
}

FUNCTION repeat(long count) {
  char name[32];
  for (long i = 0; i < count; ++i) {
    strcpy(name, i % 2 == 0 ? "even" : "odd <b>&\"");
    ovcollect_begin(name);
    if (i == 776) rare_work(100);
    ovcollect_end(name);
  }
}

FUNCTION number_names(void) {
  char name[32];
  for (int i = 0; i < 10000; ++i) {
    sprintf(name, "step %d", i);
    ovcollect_begin(name);
    ovcollect_end(name);
  }
  usual_work(30);
}

FUNCTION pause_in_region(void) {
  ovcollect_begin("around");
  usual_work(20);
  ovcollect_pause();
  const double paused = wall_s();
  ovcollect_begin("unseen");
  usual_work(50);
  ovcollect_end("unseen");
  printf("paused %.9f\n", wall_s() - paused);
  ovcollect_resume();
  ovcollect_end("around");
}

int main(int argc, char** argv) {
  const double start = wall_s();
#ifdef WITH_MPI
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 2; ++i) {
    ovcollect_begin(i == 0 ? "uneven" : "even");
    if (i == 0) usual_work(rank == 1 ? 300 : 1);
    ovcollect_end(NULL);
    ovcollect_begin(i == 0 ? "first wait" : "second wait");
    MPI_Barrier(MPI_COMM_WORLD);
    ovcollect_end(NULL);
  }
  MPI_Finalize();
  return 0;
#endif
  if (strcmp(argv[1], "nest") == 0) nest();
  if (strcmp(argv[1], "recurse") == 0) recurse(1000);
  if (strcmp(argv[1], "mismatch") == 0) mismatch();
  if (strcmp(argv[1], "repeat") == 0) repeat(atol(argv[argc - 1]));
  if (strcmp(argv[1], "number") == 0) number_names();
  if (strcmp(argv[1], "pause") == 0) pause_in_region();
  if (strcmp(argv[1], "kill") == 0) {
    repeat(1000);
    ovcollect_begin("last");
    usual_work(50);
    raise(SIGKILL);
  }
  if (strcmp(argv[1], "kill_asleep") == 0) {
    if (fork() == 0) usleep(300000), kill(getppid(), SIGKILL), _exit(0);
    ovcollect_begin("last");
    waitpid(-1, NULL, 0);
  }
  printf("all %.9f\n", wall_s() - start);
}
