// full_node SECONDS [PROCESS_NAME...]: spins on the clock with a thread on each CPU, and prints the
// percentage of their time that they lost, in two ways:
//
//   lost     every gap in the clock, whatever caused it
//   counted  the short gaps in which the thread kept its CPU, and the CPU time of the processes whose names
//            start as given. That leaves out other programs' turns, and the stalls of a virtual machine
#define _GNU_SOURCE
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "timing.h"

enum { frames = 35, frames_of_others = 5, shortest_gap = 700, longest_interrupt = 250000 };

static uint64_t length;
static pthread_barrier_t warm, counting;
static _Atomic uint64_t lost, in_interrupts;

static long switches(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw + usage.ru_nvcsw;
}

__attribute__((noinline)) static void spin(void) {
  outlast_start_up();
  pthread_barrier_wait(&warm);
  pthread_barrier_wait(&counting);
  uint64_t gaps = 0, interrupts = 0;
  long switches_before = switches();
  const uint64_t start = now();
  for (uint64_t last = start, time; last - start < length; last = time) {
    time = now();
    const uint64_t gap = time - last;
    if (gap <= shortest_gap) continue;
    const long switches_now = switches();
    gaps += gap;
    if (switches_now == switches_before && gap < longest_interrupt) interrupts += gap;
    switches_before = switches_now;
    time = now();
  }
  lost += gaps;
  in_interrupts += interrupts;
}

static struct {
  clockid_t clock;
  uint64_t at_start;
} watched[64];
static int watched_count;

static void watch_processes(char** names) {
  glob_t files;
  glob("/proc/[0-9]*/comm", 0, NULL, &files);
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    char name[32] = "";
    FILE* const file = fopen(files.gl_pathv[i], "r");
    if (file == NULL) continue;
    const int has_name = fgets(name, sizeof name, file) != NULL;
    fclose(file);
    clockid_t clock;
    if (!has_name || clock_getcpuclockid(atoi(files.gl_pathv[i] + strlen("/proc/")), &clock) != 0) continue;
    for (char** each = names; *each != NULL; ++each) {
      if (strncmp(name, *each, strlen(*each)) != 0 || watched_count == 64) continue;
      watched[watched_count].clock = clock;
      watched[watched_count++].at_start = nanoseconds(clock);
    }
  }
  globfree(&files);
}

// One that has gone was left over from an earlier trial.
static uint64_t cpu_time_of_watched(void) {
  uint64_t total = 0;
  for (int i = 0; i < watched_count; ++i) {
    if (clock_getres(watched[i].clock, NULL) == 0)
      total += nanoseconds(watched[i].clock) - watched[i].at_start;
  }
  return total;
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
  pthread_barrier_init(&warm, NULL, CPU_COUNT(&all) + 1);
  pthread_barrier_init(&counting, NULL, CPU_COUNT(&all) + 1);
  int count = 0;
  for (long cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &all)) pthread_create(&threads[count++], NULL, run_on, (void*)cpu);
  }
  pthread_barrier_wait(&warm);
  watch_processes(argv + (argc > 1 ? 2 : 1));
  pthread_barrier_wait(&counting);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  const double in_processes = cpu_time_of_watched(), percent = 100.0 / length / count;
  printf("lost %f\ncounted %f\n", percent * lost, percent * (in_interrupts + in_processes));
  printf("processes %f\n", percent * in_processes);
  return 0;
}
