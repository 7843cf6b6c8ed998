// How long the profiler's own work took.
#pragma once

#include "profile/schema.h"

namespace ov::profile {

// The values are part of the file format.
enum class TimingId : std::uint8_t {
  // In each process of the job.
  load_unwinder,
  read_modules,
  reach_collector,
  start_sampling,
  application,  // The rest of the process's life.
  stop_sampling,
  // In the collector.
  make_folder,
  monitor_process,  // From a process's start until its last checkpoint.
  write_checkpoints,
  write_snapshot,
  read_topology,
  write_topology,
  monitor_job,  // From the collector's start until its last process has ended.
  resolve_names,
  count
};

struct Timing {
  TimingId id = TimingId::count;
  Micros time = 0;

  static void fields(auto& self, auto&& field) {
    field(3, self.time);
    field(4, self.id);
  }
  bool operator==(const Timing&) const = default;
};

}  // namespace ov::profile
