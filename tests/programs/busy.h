#pragma once

#include <time.h>

static inline double wall_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static inline double wall_ms(void) {
  return 1e3 * wall_s();
}

static inline double thread_cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// Uses this much CPU time in the caller's own frame, however busy the machine is. It reads the clock seldom,
// since each reading is kernel time, and on a busy machine can end the thread's turn before any tick.
__attribute__((always_inline)) static inline void use_cpu(double ms) {
  double now = thread_cpu_ms(), turns = 100000;
  for (const double end = now + ms; now < end;) {
    for (volatile long i = 0, count = (long)turns; i < count; ++i) continue;
    const double before = now;
    now = thread_cpu_ms();
    const double next_ms = end - now > 50 ? 10 : (end - now) / 5 + 0.05;
    turns *= next_ms / (now - before + 0.001);
  }
}
