#include "analysis/compare/time_split.h"

#include <algorithm>

namespace ov::analysis {

TimeSplit split_wall_time(const Model& model) {
  const double workers = std::max(model.run.workers, 1U);
  TimeSplit split;
  Micros first_start = UINT64_MAX, last_end = 0;
  for (const Process& process : model.processes) {
    if (!does_the_work(model, process)) continue;
    first_start = std::min(first_start, process.offset);
    last_end = std::max(last_end, process.offset + process.lifetime);
    for (const Thread& thread : process.threads.of(model.threads)) {
      if (!thread.worker) continue;
      split.cpu += static_cast<double>(thread.activity.time) / workers;
      if (const std::optional<Micros> preempted = thread.activity.preempted)
        split.preempted = split.preempted.value_or(0) + static_cast<double>(*preempted) / workers;
    }
  }
  const double ready = split.cpu + split.preempted.value_or(0);
  const auto alive = static_cast<double>(std::min(excess(last_end, first_start), model.run.wall));
  split.blocked = std::max(0.0, alive - ready);
  split.outside = std::max(0.0, static_cast<double>(model.run.wall) - ready - split.blocked);
  return split;
}

}  // namespace ov::analysis
