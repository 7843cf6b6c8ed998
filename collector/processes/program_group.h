// The sum of many short processes of one program, in the form of one process.
//
// It has one thread, which is the members' main threads laid end to end, plus the CPU time of their other
// threads. So that thread's life is longer than the group's if members ran at the same time.
#pragma once

#include <map>
#include <tuple>

#include "collector/io/io_group.h"
#include "collector/timeline/timeline_budget.h"
#include "profile/process.h"

namespace ov::collector {

class ProgramGroup {
 public:
  // A member may itself be a group.
  void add(const profile::Process& member);
  void add_exit_cpu(profile::Micros time) { sum_.status.exit_cpu += time; }

  bool empty() const { return sum_.threads.empty(); }
  profile::Micros cpu() const { return empty() ? 0 : profile::cpu_time_of(sum_); }
  // Blocked in a known call.
  profile::Micros blocked() const { return blocked_; }
  bool has_samples() const { return has_samples_; }
  const IoGroup& io() const { return io_; }

  // A group of one is that process as it was.
  profile::Process as_process() const;

 private:
  std::vector<std::uint32_t> add_contexts(const profile::Process& member);
  void add_thread(const profile::Process& member, const profile::Thread& thread,
                  const std::vector<std::uint32_t>& contexts);
  std::uint32_t add_named_frame(const profile::NamedFrame& frame);
  void add_named_regions(const profile::Process& member, const std::vector<std::uint32_t>& contexts);
  void add_timeline(const profile::Process& member, const std::vector<std::uint32_t>& contexts);

  profile::Process sum_;
  TimelineBudget timeline_budget_;
  std::optional<profile::Process> only_member_;
  profile::Micros blocked_ = 0;
  bool has_samples_ = false;
  IoGroup io_;
  std::map<std::string, std::uint32_t> modules_;
  std::map<std::pair<NamedFrameKind, std::uint64_t>, std::uint32_t> named_frames_;
  // By parent, kind, module or named frame, and address or line.
  std::map<std::tuple<std::uint32_t, ContextKind, std::uint32_t, std::uint64_t>, std::uint32_t> contexts_;
};

}  // namespace ov::collector
