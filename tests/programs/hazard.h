// For programs that are hard on a profiler. Each checks its own behaviour, and names its scenarios in main.
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

#define EXPECT(condition)                                                                 \
  do {                                                                                    \
    if (condition) break;                                                                 \
    fprintf(stderr, "%s:%d: not %s (errno %d)\n", __FILE__, __LINE__, #condition, errno); \
    _exit(99);                                                                            \
  } while (0)

// A function that keeps its frame and its name.
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

// In main: runs the function, if the first argument is its name.
#define SCENARIO(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), puts("done"), 0

// The tests know how long each scenario spends in here.
FRAME __attribute__((unused)) static void work(double ms) {
  use_cpu(ms);
}

static inline pthread_t start_thread(void* (*routine)(void*), void* argument, size_t stack_size) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  if (stack_size != 0) EXPECT(pthread_attr_setstacksize(&attributes, stack_size) == 0);
  EXPECT(pthread_create(&thread, &attributes, routine, argument) == 0);
  return thread;
}

static inline void expect_success(pid_t child) {
  int status = -1;
  EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
