#include <map>
#include <span>
#include <utility>

#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/model/basics.h"

namespace ov::analysis {
namespace {

using profile::Timeline;
using profile::TimelineCell;

// The part of a timeline that some threads made, and the moments between which they lived.
struct TimelinePart {
  Timeline timeline;
  std::uint32_t serial = 0;
  Micros start = 0;
  Micros end = 0;
};

// A thread too short to be sampled is given time that no sample of its own placed.
void add_lent_cells(TimelinePart& part, const profile::Thread& thread) {
  profile::Table<TimelineCell>& cells = part.timeline.cells;
  const std::size_t ordered = cells.size();
  for (const profile::Cell& cell : thread.cells) {
    if (!is_cpu_time(cell.metric) || cell.samples > 0 || cell.context == 0) continue;
    if (std::ranges::binary_search(std::span(cells).first(ordered), cell.context, {}, &TimelineCell::context))
      continue;
    part.timeline.spread({cell.context, 0, cell.metric, cell.amount, part.serial}, part.start, part.end);
  }
  combine(cells, ordered);
}

// Cells whose amounts are the time in each slice that nothing accounts for, and are never all 0. With its
// waits for a CPU, the thread took `slowdown` times its CPU time.
profile::Table<TimelineCell> gaps_of(const TimelinePart& part, Metric metric, double slowdown) {
  Timeline gaps{part.timeline.slice_length};
  gaps.spread({0, 0, metric, std::max<Micros>(excess(part.end, part.start), 1), part.serial}, part.start,
              part.end);
  for (const TimelineCell& cell : part.timeline.cells) {
    const std::size_t at = cell.slice - gaps.cells.front().slice;
    if (!is_time(cell.metric) || at >= gaps.cells.size()) continue;
    const double taken = static_cast<double>(cell.amount) * (is_cpu_time(cell.metric) ? slowdown : 1);
    gaps.cells[at].amount = std::max<Micros>(excess(gaps.cells[at].amount, static_cast<Micros>(taken)), 1);
  }
  return gaps.cells;
}

void scale_part(TimelinePart& part, std::span<const profile::Thread> threads, bool is_detailed) {
  std::array<Micros, time_metrics> placed{}, unplaced{};
  std::map<Metric, std::uint64_t> others;
  for (const profile::Thread& thread : threads) {
    for (const profile::Cell& cell : thread.cells) {
      if (is_time(cell.metric)) {
        (cell.context == 0 ? unplaced : placed)[index(cell.metric)] += cell.amount;
      } else {
        others[cell.metric] += cell.amount;
      }
    }
  }
  profile::Table<TimelineCell>& cells = part.timeline.cells;
  profile::Table<TimelineCell> activity;
  for (const TimelineCell& cell : cells) {
    if (is_cpu_time(cell.metric) && cell.amount > 0)
      activity.push_back({0, cell.slice, Metric::user, cell.amount, part.serial});
  }
  combine(activity);
  std::erase_if(cells, [](const TimelineCell& cell) { return cell.context == 0 && is_time(cell.metric); });
  for (std::size_t i = 0; i < time_metrics; ++i) scale_metric(cells, static_cast<Metric>(i), placed[i]);
  for (const auto& [metric, amount] : others) scale_metric(cells, metric, amount);

  const double slowdown = is_detailed ? 1 + share_of(threads[0].preempted.value_or(0), threads[0].cpu) : 1;
  // Waits with no caller leave gaps too.
  const bool are_gaps_kernel_time = unplaced[index(Metric::kernel)] > unplaced[index(Metric::blocked)];
  for (const Metric metric : {Metric::user, Metric::kernel}) {
    if (unplaced[index(metric)] == 0) continue;
    const bool fills_gaps =
        activity.empty() || (is_detailed && (metric == Metric::user || are_gaps_kernel_time));
    profile::Table<TimelineCell> without_stack = fills_gaps ? gaps_of(part, metric, slowdown) : activity;
    for (TimelineCell& cell : without_stack) cell.metric = metric;
    scale_metric(without_stack, metric, unplaced[index(metric)]);
    add_cells(cells, without_stack);
  }
}

}  // namespace

std::span<const TimelineCell> cells_of_thread(std::span<const TimelineCell> cells, std::uint32_t serial) {
  return {std::ranges::lower_bound(cells, serial, {}, &TimelineCell::thread),
          std::ranges::upper_bound(cells, serial, {}, &TimelineCell::thread)};
}

void scale_timeline(profile::Process& process) {
  Timeline& timeline = process.timeline;
  Micros end = process.status.end;
  for (const profile::Thread& thread : process.threads) end = std::max(end, thread.end);
  // The one thread of a group of short processes is all their lives, end to end.
  if (process.status.merged_processes) end = process.status.end;
  timeline.coarsen(end / Timeline::slice_limit + 1);
  const profile::Table<TimelineCell> all = std::exchange(timeline.cells, {});
  if (!timeline.is_detailed) {
    TimelinePart part{{timeline.slice_length, all}, 0, 0, end};
    scale_part(part, process.threads, false);
    timeline.cells = std::move(part.timeline.cells);
    return;
  }
  for (const profile::Thread& thread : process.threads) {
    TimelinePart part{{timeline.slice_length}, thread.serial, thread.start, thread.end};
    if (process.status.merged_processes) part.start = 0, part.end = end;
    const auto own = cells_of_thread(all, thread.serial);
    part.timeline.cells.assign(own.begin(), own.end());
    add_lent_cells(part, thread);
    scale_part(part, {&thread, 1}, true);
    timeline.cells.insert(timeline.cells.end(), part.timeline.cells.begin(), part.timeline.cells.end());
  }
}

}  // namespace ov::analysis
