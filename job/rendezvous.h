// Where a job's processes find their collector: an abstract socket, which leaves nothing behind in any
// folder. Anyone can connect to one or take its name, so each side checks the other's user.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>
#include <initializer_list>

#include "base/text.h"
#include "job/launch.h"

namespace ov::job {

// A connection carries one of these bytes.
enum class Call : char {
  attach = 'A',  // With the descriptor of the caller's shared memory.
  exit = 'E',    // The caller's header says that it is exiting.
  flush = 'F',
  offer = 'O',    // With the descriptor of a library that the caller is loading.
  exclude = 'X',  // The caller is a launcher or a tool, whose CPU time is no part of the job's.
};

// The descriptor on which a new collector finds its listening socket.
inline constexpr int listener_descriptor = 3;

struct Rendezvous {
  // There is a collector for each host name, PID namespace and time namespace, so that it sees its processes'
  // own ids and clocks; for each job step; and for each folder, since a script may give each of its commands
  // another.
  Rendezvous(std::uint64_t job, std::string_view folder) {
    job = hash_text(Hex(current_step()).text, job);
    utsname host{};
    ::uname(&host);
    for (const char* const path : {"/proc/self/ns/pid", "/proc/self/ns/time"}) {
      struct stat space {};
      ::syscall(SYS_newfstatat, AT_FDCWD, path, &space, 0);  // Past our own wrapper of stat.
      job = hash_text(Hex(space.st_ino).text, job);
    }
    const Hex name(hash_text(host.nodename, hash_text(folder, job)));
    std::memcpy(address.sun_path + 1, "ovcollect-", 10);
    std::memcpy(address.sun_path + 11, name.text, 16);
  }

  sockaddr_un address{.sun_family = AF_UNIX};
  static constexpr socklen_t size = offsetof(sockaddr_un, sun_path) + 27;
};

// A collector that is stopped, dead or gone is not worth waiting for.
inline bool is_awake(long pid) {
  char text[128] = "/proc/";
  std::memcpy(std::to_chars(text + 6, text + 32, pid).ptr, "/stat", 6);
  const long fd = ::syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return ::syscall(SYS_kill, pid, 0) == 0;
  const long size = ::syscall(SYS_read, fd, text, sizeof text);
  ::syscall(SYS_close, fd);
  const std::string_view status(text, size > 0 ? size : 0);
  const std::size_t name_end = status.rfind(')');
  if (name_end == std::string_view::npos || name_end + 2 >= status.size()) return false;
  return status[name_end + 2] != 'T' && status[name_end + 2] != 'Z';
}

}  // namespace ov::job
