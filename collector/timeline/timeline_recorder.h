// Notes when each amount in the logs of one process was measured.
#pragma once

#include <utility>

#include "collector/timeline/timeline_budget.h"

namespace ov::collector {

class TimelineRecorder {
 public:
  // `logged` counts from the process's start. The slice of `cell` is ignored.
  void add(const profile::TimelineCell& cell, profile::Micros logged) {
    constexpr std::size_t least_combined = 4096;
    changes_.coarsen(logged / profile::Timeline::max_slices + 1);
    // A time is logged as it ends, and may reach back over many slices.
    changes_.spread(cell, logged - (is_time(cell.metric) ? std::min(logged, cell.amount) : 0), logged);
    if (is_cpu_time(cell.metric)) changes_.count_samples(logged / changes_.slice_length, 1);
    // Checkpoints of a long run are far apart.
    if (changes_.cells.size() < std::max(least_combined, 2 * combined_)) return;
    combine(changes_.cells);
    combined_ = changes_.cells.size();
  }

  // What was added since the last call.
  profile::Timeline take() {
    combine(changes_.cells);
    combined_ = 0;
    return std::exchange(changes_, {.slice_length = changes_.slice_length, .is_detailed = true});
  }

  // Keeps the sum of all that was taken within the budget. Later changes then have slices as long as its.
  void limit(profile::Timeline& total, std::span<const std::uint32_t> functions) {
    budget_.enforce(total, functions);
    changes_.coarsen(total.slice_length);
  }

 private:
  profile::Timeline changes_{.is_detailed = true};
  std::size_t combined_ = 0;  // The cells that were left when they were last summed.
  TimelineBudget budget_;
};

}  // namespace ov::collector
