// deny_perf COMMAND...: runs it with perf_event_open refused, as a container's filter does.
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char** argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (argc < 2 || seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(perf_event_open), 0) != 0)
    return 125;
  if (seccomp_load(filter) != 0) return 125;
  execvp(argv[1], argv + 1);
  return 127;
}
