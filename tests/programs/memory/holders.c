// Holds known amounts of memory under known functions. Usage: holders SCENARIO [ENDING]
// It prints "holds FUNCTION MEBIBYTES" for each. ENDING is `kill`, or `free` to give all back before the
// exit.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "busy.h"

#define APART __attribute__((noipa))
#define MIB ((size_t)1 << 20)

static void* blocks[4096];
static int block_count;

static char* take(size_t size) {
  return blocks[block_count++] = malloc(size);
}

static inline __attribute__((always_inline)) void touch(volatile char* memory, size_t size, size_t stride) {
  for (size_t i = 0; i < size; i += stride) memory[i] = 1;
}

static void holds(const char* function, size_t mebibytes) {
  printf("holds %s %zu\n", function, mebibytes);
}

// clang-format off
APART void first(char* memory, size_t size) { touch(memory, size, 4096); }
APART void second(char* memory, size_t size) { memset(memory, 2, size); __asm__ volatile("" ::: "memory"); }
APART void third(char* memory, size_t size) { touch(memory, size, 4096); }
APART void temporary(char* memory, size_t size) { touch(memory, size, 4096); }
APART void in_parts(char* memory, size_t size) { touch(memory, size, 8 * 4096); }
// clang-format on

APART void from_file(int file, char* memory, size_t size, size_t piece) {
  for (size_t done = 0; done < size; done += piece) {
    if (read(file, memory + done, piece) != (ssize_t)piece) abort();  // @read
  }
}

APART long only_reads(const volatile char* memory, size_t size) {
  long sum = 0;
  for (size_t i = 0; i < size; i += 4096) sum += memory[i];
  return sum;
}

static char* with_advice(size_t size, int advice) {
  char* memory = blocks[block_count++] = aligned_alloc(2 * MIB, size);
  madvise(memory, size, advice);
  return memory;
}

static void three_arrays(int advice) {
  first(with_advice(120 * MIB, advice), 120 * MIB), holds("first", 120);
  second(with_advice(80 * MIB, advice), 80 * MIB), holds("second", 80);
  third(with_advice(40 * MIB, advice), 40 * MIB), holds("third", 40);
}

static void use_temporary(size_t size) {
  char* memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  temporary(memory, size);
  munmap(memory, size);
}

APART void scratch(size_t size) {
  char* memory = malloc(size);
  temporary(memory, size);
  free(memory);
}

APART void keeper(size_t size) {
  touch(malloc(size), size, 4096);
}

// glibc keeps the freed scratch block, and cuts the next kept one from it.
static void keep_beside_scratch(size_t scratch_size, size_t kept_size) {
  for (size_t kept = 0; kept < 160 * MIB; kept += kept_size) scratch(scratch_size), keeper(kept_size);
  holds("keeper", 160);
}

int main(int argc, char** argv) {
  const char *scenario = argv[1], *ending = argc > 2 ? argv[2] : "";
  // The collector has answered once a thread has mapped its perf events.
  for (int i = 0; i < 2000; ++i) {
    char line[512];
    int has_event = 0;
    FILE* maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) has_event += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    if (has_event >= 3) break;
    use_cpu(2);
  }
  if (strcmp(scenario, "arrays") == 0) three_arrays(MADV_NOHUGEPAGE);
  if (strcmp(scenario, "huge") == 0) three_arrays(MADV_HUGEPAGE);
  if (strcmp(scenario, "reused") == 0) use_temporary(200 * MIB), three_arrays(MADV_NOHUGEPAGE);
  if (strcmp(scenario, "huge_after_small") == 0) {
    first(with_advice(100 * MIB, MADV_NOHUGEPAGE), 100 * MIB), holds("first", 100);
    third(with_advice(40 * MIB, MADV_HUGEPAGE), 40 * MIB), holds("third", 40);
    second(with_advice(40 * MIB, MADV_HUGEPAGE), 40 * MIB), holds("second", 40);
  }
  // Each block lies where the temporary has just been. A sample stands for about 4 MiB, and the blocks
  // get 50.
  if (strcmp(scenario, "between") == 0) {
    for (int step = 0; step < 200; ++step) use_temporary(6 * MIB), first(take(MIB), MIB);
    holds("first", 200);
  }
  if (strcmp(scenario, "large_from_scratch") == 0) keep_beside_scratch(20 * MIB, 8 * MIB);
  if (strcmp(scenario, "small_from_scratch") == 0) keep_beside_scratch(MIB, MIB / 16);
  if (strcmp(scenario, "small_from_large_scratch") == 0) keep_beside_scratch(12 * MIB, MIB / 4);
  if (strcmp(scenario, "larger_than_scratch") == 0) keep_beside_scratch(4 * MIB, 8 * MIB);
  if (strcmp(scenario, "interleaved") == 0) {
    char* const pool = with_advice(300 * MIB, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < 300 * MIB; i += 16384) (rand() % 2 == 0 ? first : third)(pool + i, 16384);
    holds("first", 150), holds("third", 150);
  }
  if (strcmp(scenario, "sparse") == 0) {
    in_parts(with_advice(800 * MIB, MADV_NOHUGEPAGE), 800 * MIB), holds("in_parts", 100);
    only_reads(with_advice(100 * MIB, MADV_NOHUGEPAGE), 100 * MIB);
    first(take(100 * MIB), 100 * MIB), holds("first", 100);
  }
  if (strcmp(scenario, "read") == 0) {
    const int zeros = open("/dev/zero", O_RDONLY);
    use_temporary(100 * MIB);
    from_file(zeros, take(60 * MIB), 60 * MIB, 60 * MIB);
    from_file(zeros, take(60 * MIB), 60 * MIB, 16384), holds("from_file", 120);
    first(take(60 * MIB), 60 * MIB), holds("first", 60);
  }
  if (strcmp(scenario, "realloc") == 0) {
    char* memory = NULL;
    for (size_t size = 0; size < 160 * MIB; size += 8 * MIB) {
      memory = realloc(memory, size + 8 * MIB);
      first(memory + size, 8 * MIB);
      use_cpu(5);
    }
    holds("first", 160);
  }
  fflush(stdout);
  if (strcmp(ending, "kill") == 0) raise(SIGKILL);
  while (strcmp(ending, "free") == 0 && block_count > 0) free(blocks[--block_count]);
  return 0;
}
