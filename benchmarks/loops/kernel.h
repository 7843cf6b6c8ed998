// What the kernels share. Usage: PROGRAM SECONDS [NAME...]
//
// Each kernel is called again and again for about that much CPU time, and then prints its iterations.
// A comment that starts with @ gives its hot loop's trip count (`-` if that varies), the FLOPs in an
// iteration, and the strides of its accesses (`i` for an indirect one).
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static int is_wanted(const char* name, int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    if (strcmp(argv[i], name) == 0) return 1;
  }
  return argc == 2;
}

// A few short batches of calls show how many the last one needs, so the clock is seldom read.
#define RUN(name, iterations, ...)                                                                  \
  if (is_wanted(#name, argc, argv)) {                                                               \
    const double seconds = atof(argv[1]), began = cpu_seconds();                                    \
    long done = 0;                                                                                  \
    for (long calls = 1; calls > 0;) {                                                              \
      for (long call = 0; call < calls; ++call) {                                                   \
        name(__VA_ARGS__);                                                                          \
        __asm__ volatile("" ::: "memory");                                                          \
      }                                                                                             \
      done += calls;                                                                                \
      const double taken = cpu_seconds() - began;                                                   \
      calls = taken < seconds / 50 ? done : (seconds / taken - 1) * done * (taken < seconds * 0.8); \
    }                                                                                               \
    printf("%s %g\n", #name, done*(double)(iterations));                                            \
  }
