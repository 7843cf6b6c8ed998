// Hydra gives its ranks no variable that names the launch. Its proxy on each host has that on its command
// line: the address of mpiexec, and the number of the process group, which MPI_Comm_spawn counts up.
#include "job/hydra.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "job/environment.h"

namespace ov::job {
namespace {

// Carries the answer to descendants that can't see the proxy: daemons, and those in a PID namespace.
constexpr const char* inherited_world = "OVCOLLECT_HYDRA_WORLD";
constexpr int most_ancestors = 32;

template <std::size_t capacity>
std::string_view read_proc(int pid, const char* file, char (&buffer)[capacity]) {
  std::snprintf(buffer, capacity, "/proc/%d/%s", pid, file);
  // Raw calls, since the interposer wraps libc's.
  const long descriptor = syscall(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  const long size = syscall(SYS_read, descriptor, buffer, capacity);
  syscall(SYS_close, descriptor);
  return {buffer, size > 0 ? static_cast<std::size_t>(size) : 0};
}

std::uint64_t proxy_world(int pid) {
  char buffer[2048];
  std::string_view words = read_proc(pid, "cmdline", buffer);
  std::string_view address;
  std::string_view group;
  while (!words.empty()) {
    const std::string_view word = take_until(words, '\0');
    if (word == "--control-port") address = take_until(words, '\0');
    if (word == "--pgid") group = take_until(words, '\0');
  }
  return address.empty() ? 0 : hash_text(group, hash_text(address));
}

}  // namespace

std::uint64_t hydra_world() {
  int pid = getppid();
  for (int level = 0; level < most_ancestors && pid > 0; ++level) {
    char buffer[128];
    std::string_view stat = read_proc(pid, "stat", buffer);  // PID (NAME) STATE PARENT ...
    if (stat.find("(hydra_pmi_proxy)") != std::string_view::npos) {
      const std::uint64_t world = proxy_world(pid);
      if (world != 0) set_variable(inherited_world, Hex(world).text);
      return world;
    }
    stat.remove_prefix(stat.rfind(')') + 1);
    take_until(stat, ' ');
    take_until(stat, ' ');
    pid = parse_integer<int>(take_until(stat, ' ')).value_or(0);
  }
  return parse_integer<std::uint64_t>(variable(inherited_world), 16).value_or(0);
}

}  // namespace ov::job
