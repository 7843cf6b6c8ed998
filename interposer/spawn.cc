// An intermediate child starts the collector and exits, which leaves it to init. Both share our memory until
// then, as vfork's children do, so nothing is copied and no fork handler runs.
#include "interposer/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "job/rendezvous.h"

// Sanitizers intercept clone, and take it for a fork.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace ov::interposer {
namespace {

using sampler::system_call;

constexpr std::size_t child_stack_size = 16384;

struct Spawn {
  const char* path;
  long listener;
  bool stays;
  long error;
  const char* environment[512];
  alignas(16) char stacks[2][child_stack_size];
};

// The application's libraries and preloads are not the collector's.
void choose_environment(Spawn& spawn) {
  std::size_t count = 0;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable(*entry);
    const bool wanted = variable.starts_with("HWLOC_") || variable.starts_with("LIBPFM_") ||
                        variable.starts_with("OVCOLLECT_") || variable.starts_with("QEMU_");
    if (wanted && count + 1 < std::size(spawn.environment)) spawn.environment[count++] = *entry;
  }
}

// Before Linux 5.9 there is no close_range, and the collector closes the rest itself.
void keep_only(long listener) {
  constexpr long close_range_call = 436;
  const long copy = system_call(SYS_fcntl, listener, F_DUPFD, job::listener_descriptor);
  if (copy != job::listener_descriptor) system_call(SYS_dup3, copy, job::listener_descriptor, 0);
  for (int fd = 0; fd < job::listener_descriptor; ++fd) {
    system_call(SYS_close, fd);
    system_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
  system_call(close_range_call, job::listener_descriptor + 1, ~0U, 0);
}

int run_collector(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  const char* const arguments[] = {spawn.path, nullptr};
  spawn.error = system_call(SYS_execve, spawn.path, arguments, spawn.environment);
  return 127;
}

int run_intermediate(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  system_call(SYS_setsid);
  keep_only(spawn.listener);
  if (__clone(run_collector, spawn.stacks[1] + child_stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn) <
      0) {
    spawn.error = -EAGAIN;
  }
  if (spawn.stays) {
    // Without close_range, this process would hold the application's pipes open.
    for (int fd = job::listener_descriptor; fd < FD_SETSIZE; ++fd) system_call(SYS_close, fd);
    system_call(SYS_wait4, -1, 0, __WALL, 0);
  }
  return 0;
}

// An orphan would come back to such a process as an ordinary child.
bool adopts_orphans() {
  int is_subreaper = 0;
  system_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper != 0 || system_call(SYS_getpid) == 1;
}

}  // namespace

long spawn_collector(const char* path, long listener, const sampler::SignalsBlocked&) {
  if (const long error = system_call(SYS_faccessat, AT_FDCWD, path, X_OK)) return error;
  Spawn* const spawn = reinterpret_cast<Spawn*>(sampler::map_private(sizeof(Spawn)));
  if (spawn == nullptr) return -ENOMEM;
  spawn->path = path;
  spawn->listener = listener;
  spawn->stays = adopts_orphans();
  choose_environment(*spawn);

  // With no exit signal, the intermediate is hidden from every wait that lacks __WCLONE.
  const int sharing = spawn->stays ? 0 : CLONE_VM | CLONE_VFORK;
  const int child = __clone(run_intermediate, spawn->stacks[0] + child_stack_size, sharing, spawn);
  if (child > 0 && !spawn->stays) system_call(SYS_wait4, child, 0, __WCLONE, 0);
  const long error = child < 0 ? -errno : spawn->error;
  system_call(SYS_munmap, spawn, sizeof(Spawn));
  return error;
}

}  // namespace ov::interposer
