// The memory limit that applies to a process: the least of its control groups', or the host's memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ov::collector {

// The control group that a process is in, under version 1 or 2.
class MemoryGroup {
 public:
  std::uint64_t limit_bytes = 0;
  std::string limited_by;  // The folder of the group that has that limit. Empty if it is the host's memory.

  // Whether the kernel has killed one more of its processes for lack of memory than this has yet said.
  bool take_kill();
  // Kills that no process of ours has accounted for by the second call from now were of other processes.
  void forget_old_kills();

 private:
  friend class MemoryLimits;

  std::uint64_t read_kills() const;

  std::string kills_file_;
  std::uint64_t kills_taken_ = 0, kills_seen_ = 0;
};

class MemoryLimits {
 public:
  // `root` is put before every path, for tests.
  explicit MemoryLimits(std::string root = "");

  std::uint64_t host_bytes() const { return host_bytes_; }  // 0 if it is unknown.
  // `membership` is the text of /proc/PID/cgroup.
  MemoryGroup& group_of(const std::string& membership);
  void forget_old_kills();

 private:
  struct Mount {
    bool is_version_2 = false;
    std::string top;  // The group that is mounted, as /proc/PID/cgroup names it.
    std::string folder;
  };

  MemoryGroup read_group(const std::string& membership) const;

  std::string root_;
  std::uint64_t host_bytes_ = 0;
  std::vector<Mount> mounts_;
  std::map<std::string, MemoryGroup> groups_;
};

}  // namespace ov::collector
