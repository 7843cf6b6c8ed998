// The cost of memory sampling. Usage: page_faults malloc | once | again | huge
// It prints the CPU time in nanoseconds for each malloc and free, or for each page.
#include <string.h>
#include <sys/mman.h>

#include "timing.h"

static void* volatile block;

static void allocate_and_free(void) {
  block = malloc(64);
  free(block);
}

static void fault_in(size_t size, int times, int advice) {
  const uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  for (int i = 0; i < times; ++i) {
    volatile char* const memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void*)memory, size, advice);
    for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
    munmap((void*)memory, size);
  }
  printf("page %.2f\n", (double)(nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start) * 4096 / (double)size / times);
}

int main(int argc, char** argv) {
  const char* const what = argc > 1 ? argv[1] : "";
  outlast_start_up();
  if (strcmp(what, "malloc") == 0) time_steps("malloc", allocate_and_free, 10000);
  if (strcmp(what, "once") == 0) fault_in(1 << 30, 1, MADV_NOHUGEPAGE);
  if (strcmp(what, "again") == 0) fault_in(32 << 20, 32, MADV_NOHUGEPAGE);
  if (strcmp(what, "huge") == 0) fault_in(1 << 30, 16, MADV_HUGEPAGE);
  return 0;
}
