// step_cgroup COMMAND...: runs the command, and then kills every process that it left, daemons too, as
// Slurm's proctrack/cgroup does at the end of a step. Build it static, so that it is not profiled itself.
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t task = fork();
  if (task == 0) {
    execvp(argv[1], argv + 1);
    _exit(127);
  }
  int status = 0;
  waitpid(task, &status, 0);

  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  FILE* const children = fopen(path, "r");
  if (children == NULL) return 2;
  for (int child; fscanf(children, "%d", &child) == 1;) kill(child, SIGKILL);
  return WEXITSTATUS(status);
}
