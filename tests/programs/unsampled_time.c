// Programs whose CPU time is easy to miss.
//   threads COUNT MS   that many threads, all alive at once, each of which uses MS
//   raw MS             a thread that libc never hears of uses MS
//   memory MB          touches that much memory, which the kernel must free at exit
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "busy.h"

static pthread_barrier_t barrier;
static double work_ms;
static atomic_int is_done;

__attribute__((noipa)) static void* member(void* unused) {
  pthread_barrier_wait(&barrier);
  use_cpu(work_ms);
  return unused;
}

static int raw_member(void* unused) {
  use_cpu(work_ms);
  is_done = 1;
  return unused != NULL;
}

static void run_threads(int count) {
  pthread_t* const threads = malloc(count * sizeof *threads);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&barrier, NULL, count);
  for (int i = 0; i < count; ++i) {
    if (pthread_create(&threads[i], &small, member, NULL) != 0) exit(1);
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  work_ms = atof(argv[argc - 1]);
  if (strcmp(argv[1], "threads") == 0) run_threads(atoi(argv[2]));
  if (strcmp(argv[1], "raw") == 0) {
    static char stack[1 << 18] __attribute__((aligned(16)));
    clone(raw_member, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_FILES | CLONE_FS,
          NULL);
    while (!is_done) usleep(10000);
  }
  if (strcmp(argv[1], "memory") == 0) {
    const size_t size = (size_t)atoi(argv[2]) << 20;
    char* const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
  }
  return 0;
}
