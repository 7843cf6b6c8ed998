#pragma once

#include <span>

#include "profile/process.h"

namespace ov::analysis {

// Makes each thread's cells (its times by call path) add up to its clocks. User and kernel time add up to
// Thread::cpu. Blocked time adds up to the thread's life less `cpu` and, where it is known, `preempted`.
// Time that no sample accounts for goes to the root context, which stands for an unknown call path.
// Files hold the samples' unscaled weights, so call this before summing any cells.
void scale_to_clocks(profile::Process& process);

// After that, scales the timeline to the same totals: each thread's, if it is detailed. Kernel time with no
// stack is spread over the slices as the rest of the CPU time is, and user time with no stack over the gaps
// that its samples left. Blocked time with no stack is left out, since nothing says when it was.
void scale_timeline(profile::Process& process);

// Those of one thread, among cells that are in order.
std::span<const profile::TimelineCell> cells_of_thread(std::span<const profile::TimelineCell> cells,
                                                       std::uint32_t serial);

// Rounds the running sum rather than each cell, so that the metric adds up to `target` exactly.
template <class Row>
void scale_metric(profile::Table<Row>& cells, Metric metric, std::uint64_t target) {
  const std::uint64_t sum = sum_of(cells, metric);
  if (sum == 0 || sum == target) return;
  const double factor = static_cast<double>(target) / static_cast<double>(sum);
  std::uint64_t seen = 0;
  std::uint64_t given = 0;
  for (Row& cell : cells) {
    if (cell.metric != metric) continue;
    seen += cell.amount;
    const std::uint64_t due =
        seen == sum ? target : std::min<std::uint64_t>(target, static_cast<double>(seen) * factor);
    cell.amount = due - given;
    given = due;
  }
}

}  // namespace ov::analysis
