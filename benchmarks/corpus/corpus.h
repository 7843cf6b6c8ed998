// What the corpus's programs share. Usage: PROGRAM PAIR [fixed]
// At exit it prints the process's wall time, and the longest that one of its threads waited for a CPU.
// A comment that starts with @ names its line for pairs.py.
#pragma once

#define _GNU_SOURCE
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../tests/programs/busy.h"

static double corpus_start_s, corpus_cpu_wait_s;
static cpu_set_t corpus_cpus;
static const char* corpus_pair = "";
static int fixed;  // Whether to follow the advice.

static inline int is_pair(const char* name) {
  return strcmp(corpus_pair, name) == 0;
}

// Call it before a thread ends, since its figures go with it.
static inline void note_cpu_waits(void) {
  glob_t files;
  if (glob("/proc/self/task/*/schedstat", 0, NULL, &files) != 0) return;
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    FILE* file = fopen(files.gl_pathv[i], "r");
    double waited_ns;
    if (file == NULL) continue;
    if (fscanf(file, "%*f %lf", &waited_ns) == 1 && waited_ns / 1e9 > corpus_cpu_wait_s)
      corpus_cpu_wait_s = waited_ns / 1e9;
    fclose(file);
  }
  globfree(&files);
}

// Binds the calling thread to the nth of the CPUs that the process started with.
static inline void bind_to(int nth) {
  cpu_set_t one;
  CPU_ZERO(&one);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &corpus_cpus) && nth-- == 0) CPU_SET(cpu, &one);
  }
  sched_setaffinity(0, sizeof one, &one);
}

// glibc passes main's arguments to constructors.
__attribute__((constructor)) static void start_timers(int argc, char** argv) {
  corpus_start_s = wall_s();
  sched_getaffinity(0, sizeof corpus_cpus, &corpus_cpus);
  if (argc > 1) corpus_pair = argv[1];
  fixed = argc > 2 && strcmp(argv[2], "fixed") == 0;
}

__attribute__((destructor)) static void print_timers(void) {
  const double wall = wall_s() - corpus_start_s;
  note_cpu_waits();
  printf("corpus: wall_s=%.4f cpu_wait_s=%.4f\n", wall, corpus_cpu_wait_s);
}
