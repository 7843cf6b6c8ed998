// spawns: starts /bin/true 5,050 times, one after another, and prints the nanoseconds that one takes.
#include <spawn.h>
#include <sys/wait.h>

#include "timing.h"

extern char** environ;

static void spawn(void) {
  pid_t child;
  if (posix_spawn(&child, "/bin/true", NULL, NULL, (char*[]){"true", NULL}, environ) != 0) abort();
  waitpid(child, NULL, 0);
}

int main(void) {
  time_steps("process", spawn, 50);
  return 0;
}
