// The cost of memory sampling. Usage: page_faults malloc | once | again | huge
//
// For malloc it prints the nanoseconds for each malloc and free. Otherwise it faults in pages, and so does a
// twin process that no profiler follows. They take short turns on one CPU, so that a change in the machine's
// speed affects both alike. Each line has the CPU time of one turn in nanoseconds: this process's, and the
// twin's.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

enum { turns = 64 };

static void* volatile block;

static void allocate_and_free(void) {
  block = malloc(64);
  free(block);
}

static void pass(int from, int to, void* data, ssize_t size) {
  if ((to >= 0 && write(to, data, size) != size) || (from >= 0 && read(from, data, size) != size)) exit(1);
}

static void fault_in(size_t size, int times, int advice) {
  int to_twin[2], from_twin[2];
  cpu_set_t cpu;
  CPU_ZERO(&cpu);
  CPU_SET(sched_getcpu(), &cpu);
  if (sched_setaffinity(0, sizeof cpu, &cpu) + pipe(to_twin) + pipe(from_twin) != 0) exit(1);
  // This runs no fork handler.
  const int is_twin = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0;
  const size_t piece = size * times / turns;
  uint64_t own[turns], twins[turns] = {0};
  volatile char* memory = NULL;
  if (is_twin) pass(to_twin[0], -1, twins, sizeof *twins);
  for (size_t turn = 0, at = 0; turn < turns; ++turn) {
    const uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    if (at == 0) {
      memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      madvise((void*)memory, size, advice);
    }
    for (const size_t end = at + piece; at < end; at += 4096) memory[at] = 1;
    if (at == size) munmap((void*)memory, size), at = 0;
    own[turn] = twins[turn] = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    if (is_twin) pass(turn + 1 < turns ? to_twin[0] : -1, from_twin[1], &twins[turn], sizeof *twins);
    if (!is_twin) pass(from_twin[0], to_twin[1], &twins[turn], sizeof *twins);
  }
  if (is_twin) _exit(0);
  wait(NULL);
  for (int turn = 0; turn < turns; ++turn) printf("%lu %lu\n", own[turn], twins[turn]);
}

int main(int argc, char** argv) {
  const char* const what = argc > 1 ? argv[1] : "";
  outlast_start_up();
  if (strcmp(what, "malloc") == 0) time_steps("malloc", allocate_and_free, 10000);
  if (strcmp(what, "once") == 0) fault_in(1 << 30, 1, MADV_NOHUGEPAGE);
  if (strcmp(what, "again") == 0) fault_in(32 << 20, 32, MADV_NOHUGEPAGE);
  if (strcmp(what, "huge") == 0) fault_in(1 << 30, 8, MADV_HUGEPAGE);
  return 0;
}
