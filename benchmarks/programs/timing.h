#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline uint64_t nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline uint64_t now(void) {
  return nanoseconds(CLOCK_MONOTONIC);
}

// A thread is on the timer until the collector has opened the host's first perf event.
static inline void outlast_start_up(void) {
  while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < 60000000) {
    for (const uint64_t start = now(); now() - start < 1000000;) continue;
  }
}

static inline int compare_times(const void* a, const void* b) {
  return (*(const uint64_t*)a > *(const uint64_t*)b) - (*(const uint64_t*)a < *(const uint64_t*)b);
}

// Prints the nanoseconds that one step takes, in the median of many short batches. That leaves samples out.
static inline void time_steps(const char* name, void (*step)(void), int batch) {
  enum { batches = 101 };
  uint64_t times[batches];
  for (int i = 0; i < batches; ++i) {
    const uint64_t start = now();
    for (int j = 0; j < batch; ++j) step();
    times[i] = now() - start;
  }
  qsort(times, batches, sizeof *times, compare_times);
  printf("%s %.1f\n", name, (double)times[batches / 2] / batch);
}
