// ovcollect-collector: started by the first process of a job on each host, with the listening socket.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstdio>
#include <cstdlib>

#include "collector/collector.h"

int main() {
  using ov::job::listener_descriptor;
  int listening = 0;
  socklen_t size = sizeof listening;
  if (::getsockopt(listener_descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) != 0 ||
      listening == 0) {
    std::fputs("ovcollect-collector: this is started by profiled programs; run `ovcollect -- PROGRAM`\n",
               stderr);
    return 2;
  }

  // On a kernel without close_range, the application's descriptors are still open.
  std::error_code error;
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    inherited.push_back(std::atoi(entry.path().filename().c_str()));
  }
  for (const int fd : inherited) {
    if (fd > listener_descriptor) ::close(fd);
  }
  std::filesystem::current_path("/", error);
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
  // Each further arena reserves 64 MB, and a thread that can't get one takes a page for every allocation.
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    ::mallopt(M_ARENA_MAX, 1);
  // hwloc's plug-ins are for devices, and loading them takes longer than all else.
  ::setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 0);

  ov::collector::Collector collector{ov::Descriptor(listener_descriptor)};
  collector.run();
  // Work in the background is of no more use.
  std::_Exit(0);
}
