// Watches the memory of all the job's processes on this host. They are read in one round, so that their sizes
// can be added up.
//
// Rounds come often while a young process's memory changes, and a process can ask for one as it passes a
// size that we set. All of this work draws on one allowance of CPU time. Where many ranks use that up, only
// the readings go on, at the longest interval, and the rest takes turns as the allowance returns.
#pragma once

#include "collector/memory/limits.h"
#include "collector/process_monitor.h"

namespace ov::collector {

class HostMemory {
 public:
  void add(ProcessMonitor& monitor);
  // Must be called after ProcessMonitor::end, and before its last checkpoint.
  void end(ProcessMonitor& monitor, profile::ProcessState state);
  void forget(int pid) { watched_.erase(pid); }

  Nanos next_round() const { return watched_.empty() ? sampler::unknown_time : next_round_; }
  // Reads the processes, if a round is due or one of them has asked for it.
  void visit();

 private:
  struct Watched {
    ProcessMonitor* monitor = nullptr;
    MemoryGroup* group = nullptr;  // Null until the first reading.
    bool has_alarm = false;
    bool is_read = false;  // In this round.
    // Of its resident memory, what an earlier process has too; and its sizes when that was measured.
    std::uint64_t repeated_bytes = 0;
    MemoryUsage at_sharing;
    MemoryUsage at_change;  // When its sizes last differed notably from those before.

    MemoryRecorder& memory() const { return monitor->memory(); }
    bool has_rung() const { return has_alarm && monitor->view().header().memory_alarm == 0; }
  };

  bool read(Watched& watched);
  void update_peak(Watched& watched);
  void find_sharing();
  std::uint64_t family_of(const Watched& watched) const;
  std::uint64_t total_bytes() const;
  void update_host_limit();
  profile::MemoryLimit limit_of(const Watched& watched) const;
  // What is left of the allowance, after the work since the last call.
  std::int64_t allowance();

  std::map<int, Watched> watched_;
  std::optional<MemoryLimits> limits_;
  std::optional<NumaNodes> nodes_;
  std::uint64_t host_limit_ = 0;
  Nanos next_round_ = sampler::unknown_time;
  Nanos kills_read_at_ = 0;
  bool has_lost_sharer_ = false;
  int last_surveyed_ = 0;
  std::int64_t allowance_ = 0;
  Nanos allowance_at_ = 0, cpu_at_allowance_ = 0;
};

}  // namespace ov::collector
