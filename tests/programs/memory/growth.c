// Memory that rises for about a second in different ways. Usage: growth WAY [FILE]
// With a file, it ends as the kernel would end it at a limit: it raises the count of kills there, and dies.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "busy.h"

enum { steps = 48, piece = 2 << 20 };

static char* map(size_t size) {
  return mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noipa)) void fill(volatile char* memory, size_t size) {
  for (size_t i = 0; i < size; i += 4096) memory[i] = 1;
}

static const char *way, *kills_path;

static void* grow(void* unused) {
  char* const whole = map((size_t)steps * piece);
  const double start = wall_s();
  for (int step = 0; step < steps; ++step) {
    if (strcmp(way, "leak") == 0) fill(map(piece), piece);
    if (strcmp(way, "one_array") == 0) fill(whole + (size_t)step * piece, piece);
    if (strcmp(way, "temporary") == 0) {
      const size_t size = (size_t)(step + 1) * piece / 2;
      char* const memory = map(size);
      madvise(memory, size, MADV_HUGEPAGE);
      fill(memory, size);
      munmap(memory, size);
    }
    while (wall_s() < start + 0.024 * (step + 1)) use_cpu(1);
  }
  printf("%f\n", (double)steps * piece / (wall_s() - start));
  fflush(stdout);
  FILE* const kills = kills_path != NULL ? fopen(kills_path, "w") : NULL;
  if (kills == NULL) exit(0);
  fputs("oom 1\noom_kill 1\n", kills);
  fclose(kills);
  raise(SIGKILL);
  return unused;
}

// The main thread ends first, after which /proc shows no memory under its id.
int main(int argc, char** argv) {
  way = argv[1];
  kills_path = argc > 2 ? argv[2] : NULL;
  pthread_t thread;
  pthread_create(&thread, NULL, grow, NULL);
  pthread_exit(NULL);
}
