#include "analysis/compare/time_split.h"

#include <algorithm>

namespace ov::analysis {

namespace {

// From the first start to the last end of the processes that do the work.
std::pair<Micros, Micros> working_span(const Model& model) {
  Micros first_start = UINT64_MAX, last_end = 0;
  for (const Process& process : model.processes) {
    if (!does_the_work(model, process)) continue;
    first_start = std::min(first_start, process.offset);
    last_end = std::max(last_end, process.offset + process.lifetime);
  }
  return {first_start, last_end};
}

}  // namespace

double time_beside_ranks(const Model& model) {
  const auto [first_start, last_end] = working_span(model);
  Micros time = 0;
  for (const Process& process : model.processes) {
    if (!does_the_work(model, process) && process.under == none &&
        (process.offset + process.lifetime <= first_start || process.offset >= last_end))
      time += process.activity.time;
  }
  // Several may have run at once.
  return static_cast<double>(std::min(time, excess(model.run.wall, excess(last_end, first_start))));
}

TimeSplit split_wall_time(const Model& model) {
  const double workers = std::max(model.run.workers, 1U);
  TimeSplit split;
  for (const Process& process : model.processes) {
    if (!does_the_work(model, process)) continue;
    for (const Thread& thread : process.threads.of(model.threads)) {
      if (!thread.worker) continue;
      split.cpu += static_cast<double>(thread.activity.time) / workers;
      if (const std::optional<Micros> preempted = thread.activity.preempted)
        split.preempted = split.preempted.value_or(0) + static_cast<double>(*preempted) / workers;
    }
  }
  const double ready = split.cpu + split.preempted.value_or(0);
  const auto [first_start, last_end] = working_span(model);
  const auto alive = static_cast<double>(std::min(excess(last_end, first_start), model.run.wall));
  split.blocked = std::max(0.0, alive - ready);
  const double beside = time_beside_ranks(model);
  split.cpu += beside;
  split.outside = std::max(0.0, static_cast<double>(model.run.wall) - ready - beside - split.blocked);
  return split;
}

}  // namespace ov::analysis
