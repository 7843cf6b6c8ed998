// deny_calls ERRNO CALL[,CALL...] COMMAND...: runs it with those system calls refused, as a container's
// filter or an old kernel does. Of madvise, only MADV_WIPEONFORK is refused.
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 4) return 125;
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  for (const char* name = strtok(argv[2], ","); name != NULL; name = strtok(NULL, ",")) {
    const unsigned conditions = strcmp(name, "madvise") == 0;
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(atoi(argv[1])), seccomp_syscall_resolve_name(name),
                         conditions, SCMP_A2(SCMP_CMP_EQ, MADV_WIPEONFORK)) != 0) {
      return 125;
    }
  }
  if (seccomp_load(filter) != 0) return 125;
  execvp(argv[3], argv + 3);
  return 127;
}
