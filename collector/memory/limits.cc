#include "collector/memory/limits.h"

#include "base/text.h"
#include "collector/procfs.h"

namespace ov::collector {
namespace {

bool lists_memory(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_until(controllers, ',') == "memory") return true;
  }
  return false;
}

std::optional<std::uint64_t> read_kill_count(const std::string& path) {
  return number_after(read_proc_file(path), "\noom_kill ");
}

// The process's group in the hierarchy that has the memory controller, and whether that is version 2.
std::pair<std::string_view, bool> memory_group_in(std::string_view membership) {
  std::string_view unified;
  while (!membership.empty()) {
    std::string_view line = take_until(membership, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if (lists_memory(controllers)) return {line, false};
    if (controllers.empty()) unified = line;
  }
  return {unified, true};
}

}  // namespace

std::uint64_t MemoryGroup::read_kills() const {
  return read_kill_count(kills_file_).value_or(0);
}

bool MemoryGroup::take_kill() {
  if (read_kills() <= kills_taken_) return false;
  ++kills_taken_;
  return true;
}

void MemoryGroup::forget_old_kills() {
  kills_taken_ = std::max(kills_taken_, std::exchange(kills_seen_, read_kills()));
}

MemoryLimits::MemoryLimits(std::string root) : root_(std::move(root)) {
  host_bytes_ = number_after(read_proc_file(root_ + "/proc/meminfo"), "MemTotal:").value_or(0) * 1024;
  const std::string mounts = read_proc_file(root_ + "/proc/self/mountinfo");
  for (std::string_view rest = mounts; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const std::size_t separator = line.find(" - cgroup");
    if (separator == std::string_view::npos) continue;
    const std::string_view source = line.substr(separator);
    const bool is_version_2 = word_at(source, 1) == "cgroup2";
    const std::string top(word_at(line, 3));
    if (is_version_2 || lists_memory(word_at(source, 3)))
      mounts_.push_back({is_version_2, top == "/" ? "" : top, root_ + std::string(word_at(line, 4))});
  }
}

MemoryGroup& MemoryLimits::group_of(const std::string& membership) {
  const auto known = groups_.find(membership);
  return known != groups_.end() ? known->second : groups_[membership] = read_group(membership);
}

void MemoryLimits::forget_old_kills() {
  for (auto& [membership, group] : groups_) group.forget_old_kills();
}

// A batch system may put the limit on the job, the step or the task, so each group above the process's
// counts.
MemoryGroup MemoryLimits::read_group(const std::string& membership) const {
  MemoryGroup group;
  group.limit_bytes = host_bytes_;
  const auto [path, is_version_2] = memory_group_in(membership);
  for (const Mount& mount : mounts_) {
    if (mount.is_version_2 != is_version_2 || !(std::string(path) + '/').starts_with(mount.top + '/'))
      continue;
    std::string below(path.substr(mount.top.size()));
    if (below == "/") below.clear();
    for (;; below.resize(below.rfind('/'))) {
      const std::string folder = mount.folder + below;
      const auto limit = read_number(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
      // Of equal limits the outermost is kept, since all the groups in it share that one.
      if (limit && *limit < host_bytes_ && *limit <= group.limit_bytes)
        group.limit_bytes = *limit, group.limited_by = folder;
      const std::string kills = folder + (is_version_2 ? "/memory.events" : "/memory.oom_control");
      if (group.kills_file_.empty() && read_kill_count(kills)) group.kills_file_ = kills;
      if (below.empty()) break;
    }
    break;
  }
  if (group.kills_file_.empty()) group.kills_file_ = root_ + "/proc/vmstat";
  group.kills_taken_ = group.kills_seen_ = group.read_kills();
  return group;
}

}  // namespace ov::collector
