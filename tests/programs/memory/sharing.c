// Three processes that share 96 MiB, and have 32 MiB each of their own. Usage: sharing mapping | fork
// They hold it until their standard input ends.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

static char* filled(size_t size, int sharing) {
  return memset(mmap(0, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0), 1, size);
}

int main(int argc, char** argv) {
  const size_t size = 96 << 20;
  const volatile char* const shared =
      filled(size, argc > 1 && strcmp(argv[1], "fork") == 0 ? MAP_PRIVATE : MAP_SHARED);
  if (fork() != 0) fork();
  for (size_t i = 0; i < size; i += 4096) (void)shared[i];
  filled(32 << 20, MAP_PRIVATE);
  use_cpu(100);
  while (getchar() != EOF) {
  }
  while (wait(NULL) > 0) {
  }
  return 0;
}
