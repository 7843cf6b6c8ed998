// full_node SECONDS: spins on the clock with a thread on each CPU, and prints the percentage of their time
// that they lost, whether to an interrupt or to another process's turn.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

#include "timing.h"

enum { frames = 35, frames_of_others = 5, shortest_gap = 700 };

static uint64_t length;
static _Atomic uint64_t lost;

__attribute__((noinline)) static void spin(void) {
  outlast_start_up();
  uint64_t gaps = 0;
  const uint64_t start = now();
  for (uint64_t last = start; last - start < length;) {
    const uint64_t time = now();
    if (time - last > shortest_gap) gaps += time - last;
    last = time;
  }
  lost += gaps;
}

__attribute__((noinline)) static void descend(int depth) {
  volatile char frame[96] = {0};
  depth > 1 ? descend(depth - 1) : spin();
  ++frame[0];
}

static void* run_on(void* cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET((long)cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
  descend(frames - frames_of_others);
  return NULL;
}

int main(int argc, char** argv) {
  length = (argc > 1 ? atof(argv[1]) : 1) * 1e9;
  cpu_set_t all;
  sched_getaffinity(0, sizeof all, &all);
  static pthread_t threads[CPU_SETSIZE];
  int count = 0;
  for (long cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &all)) pthread_create(&threads[count++], NULL, run_on, (void*)cpu);
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  printf("lost %f\n", 100.0 * lost / length / count);
  return 0;
}
