// Files that a process names, such as its Python sources.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "collector/procfs.h"

namespace ov::collector {

// Through the process's own root while it lives, since it may be in a container. Only a regular file is
// opened: opening a device or a FIFO has effects of its own.
inline Descriptor open_process_file(const ProcessFolder& process, const std::string& path) {
  for (const std::string& candidate : {process.path().empty() ? "" : process.path() + "root" + path, path}) {
    struct stat status {};
    if (::stat(candidate.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    return Descriptor(::open(candidate.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  }
  return {};
}

// At most `limit` bytes. Empty if the file can't be read.
inline std::string read_from(const Descriptor& file, std::uint64_t offset, std::uint64_t limit) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || static_cast<std::uint64_t>(status.st_size) <= offset) return {};
  std::string bytes(std::min(status.st_size - offset, limit), '\0');
  bytes.resize(
      std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset))));
  return bytes;
}

}  // namespace ov::collector
