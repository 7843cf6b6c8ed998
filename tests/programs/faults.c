// Each mode has one performance fault, for one finding. Usage: faults MODE
// A comment that starts with @ names its line for the tests.
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

__attribute__((noinline)) void work(double ms) {
  use_cpu(ms);
}

__attribute__((noinline)) void prepare(double ms) {
  use_cpu(ms);
  __asm__ volatile("");
}

__attribute__((noinline)) double recurrence(double x) {
  for (int i = 0; i < 1000000; ++i) x = x * 0.999 + 0.5;  // @recurrence
  return x;
}

static void team(double first_ms, double other_ms) {
#pragma omp parallel num_threads(2)  // @team
  work(omp_get_thread_num() == 0 ? first_ms : other_ms);
}

// Binds the calling thread to the nth CPU of those that it started with.
static void bind_to(int nth) {
  static cpu_set_t allowed;
  if (CPU_COUNT(&allowed) == 0) sched_getaffinity(0, sizeof allowed, &allowed);
  cpu_set_t one;
  CPU_ZERO(&one);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && nth-- == 0) CPU_SET(cpu, &one);
  }
  sched_setaffinity(0, sizeof one, &one);
}

static void touch_fresh_memory(void) {
  const size_t size = 8 << 20;
  char* memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < size; i += 4096) ((volatile char*)memory)[i] = 1;  // @touch
  munmap(memory, size);
}

// Computes for 3 parts of the time, and is blocked for 7.
static int write_to_slow_pipe(void) {
  static char block[1 << 18];
  int ends[2];
  if (pipe(ends) != 0) return 1;
  if (fork() == 0) {
    close(ends[1]);
    if (read(ends[0], block, 1) != 1) _exit(1);
    usleep(1400000);
    while (read(ends[0], block, sizeof block) > 0) {
    }
    _exit(0);
  }
  work(600);
  const ssize_t written = write(ends[1], block, sizeof block);  // @write
  close(ends[1]);
  wait(0);
  return written != sizeof block;
}

int main(int argc, char** argv) {
  const char* mode = argv[argc - 1];
  if (!strcmp(mode, "healthy")) work(500);
  if (!strcmp(mode, "brief")) work(30);
  if (!strcmp(mode, "serial")) prepare(600), team(50, 50);
  if (!strcmp(mode, "uneven")) team(100, 600);
  if (!strcmp(mode, "one_core")) bind_to(0), team(400, 400);
  if (!strcmp(mode, "sleepy")) work(200), usleep(600000);
  if (!strcmp(mode, "pipe")) return write_to_slow_pipe();
  for (int i = 0; !strcmp(mode, "restless") && i < 300; ++i) bind_to(i % 2), work(1);
  while (!strcmp(mode, "faults") && thread_cpu_ms() < 600) touch_fresh_memory();
  for (volatile double x = 0; !strcmp(mode, "scalar") && thread_cpu_ms() < 500;) x = recurrence(x);
  return 0;
}
