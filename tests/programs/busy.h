#pragma once

#include <time.h>

static inline double thread_cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// Uses this much CPU time in the caller's own frame, however busy the machine is.
__attribute__((always_inline)) static inline void use_cpu(double ms) {
  for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
    for (volatile int i = 0; i < 100000; ++i) {
    }
  }
}
