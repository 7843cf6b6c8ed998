// WORK(name) defines name(ms), which computes for that much CPU time in its own body.
#pragma once

#include <stdio.h>
#include <time.h>

static inline double now_s(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define WORK(name)                                                \
  __attribute__((noipa)) void name(double ms) {                   \
    const double end = now_s(CLOCK_THREAD_CPUTIME_ID) + ms / 1e3; \
    while (now_s(CLOCK_THREAD_CPUTIME_ID) < end) {                \
      for (volatile int i = 0; i < 100000; ++i) continue;         \
    }                                                             \
  }
