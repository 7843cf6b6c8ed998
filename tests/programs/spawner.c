// spawner HOW COUNT COMMAND...: runs the command that many times, one after another, and then prints the CPU
// seconds that the kernel has counted for itself and all its descendants. HOW is fork, spawn or system; for
// system the command is one word.
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern char** environ;

static double cpu_seconds(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static int run(const char* how, char** command) {
  if (strcmp(how, "system") == 0) return system(command[0]);
  pid_t child = 0;
  if (strcmp(how, "spawn") == 0) {
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0) return 1;
  } else if ((child = fork()) == 0) {
    execvp(command[0], command);
    _exit(127);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child ? status : 1;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  for (int count = atoi(argv[2]); count > 0; --count) {
    if (run(argv[1], argv + 3) != 0) return 1;
  }
  printf("%f\n", cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
  return 0;
}
